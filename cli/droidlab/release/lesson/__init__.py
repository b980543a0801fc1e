"""Step 1: from an author's folder to the solved notebook and the blank one."""
