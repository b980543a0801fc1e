"""Step 2: from an author's folder to the solved notebook and the blank one."""
