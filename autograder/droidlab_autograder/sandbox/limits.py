"""What one answer may use. Time limits belong to each check."""

MB = 1_000_000
MEMORY_BYTES = 600 * MB
"""Beyond what the libraries take when imported."""
THREADS = 64
OPEN_FILES = 64
SCRATCH_BYTES = 200 * MB
SCRATCH_FILES = 500
PRINTED_CHARACTERS = 1_000
HEADER_BYTES = 64_000
HELPER_CALLS = 5_000
