"""Comparing an answer with what is expected. The notebook and the autograder share this."""
