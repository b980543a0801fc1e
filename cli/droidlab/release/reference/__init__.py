"""Step 5: running the solved notebook, whose models set the accuracy marks."""
