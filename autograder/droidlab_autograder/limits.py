"""What a notebook may use. Each check has a time limit of its own."""

MB = 1_000_000

MEMORY_BYTES = 600 * MB
"""Memory beyond what the libraries take when imported."""
THREADS = 64
OPEN_FILES = 64

# What it may write, beyond the handout's files and those handed in.
SCRATCH_BYTES = 200 * MB
SCRATCH_FILES = 10_000

# The student's own modules and data files that are put beside the notebook.
HELPERS = 200
HELPER_BYTES = 5 * MB
ALL_HELPERS_BYTES = 30 * MB

HEADER_BYTES = 6 * MB
"""The JSON part of one reply."""
RETURNED_BYTES = 350 * MB
"""All that is returned to one check."""

STATEMENT_SECONDS = 10
"""The time for each statement, in the first run."""
PATIENT_SECONDS = 200
"""The time for all slow statements together, in a later run."""
SLOW_STATEMENT_SECONDS = 70
"""The least time for one slow statement when later cells need time too."""
GRADESCOPE_SECONDS = 540
"""The time for a submission, by the clock. At 600, Gradescope replaces the results with a zero."""
REGRADE_SECONDS = 1800
"""The same on staff's machines. A slow notebook with several mistakes is run up to five times."""

CHECKS_OF_A_QUESTION = 20
"""How many of a question's `lab.check` calls count."""
