"""What one answer may use. Each check has a time limit of its own."""

MB = 1_000_000

MEMORY_BYTES = 600 * MB
"""Beyond what the libraries take when imported."""
THREADS = 64
OPEN_FILES = 64
SCRATCH_BYTES = 200 * MB
SCRATCH_FILES = 500
HEADER_BYTES = 6 * MB
RETURNED_BYTES = 350 * MB
"""All that one process returns."""
STATEMENT_SECONDS = 2
"""When the whole notebook is run, for a statement that the answer does not seem to need."""
IMPORT_SECONDS = 30
SUBMISSION_SECONDS = 540
"""By the clock. At 600, Gradescope would replace our results with a zero."""
RESERVED_SECONDS = 25
"""Kept back for each question that is still to come and runs code."""
