"""Grading a whole class: the batch, what it keeps between runs, and what it writes."""
