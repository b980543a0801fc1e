"""What a notebook may use. Each check has a time limit of its own."""

MB = 1_000_000

MEMORY_BYTES = 600 * MB
"""Beyond what the libraries take when imported."""
THREADS = 64
OPEN_FILES = 64
SCRATCH_BYTES = 200 * MB
SCRATCH_FILES = 10_000
"""Both beyond the handout's files and those handed in."""
HEADER_BYTES = 6 * MB
RETURNED_BYTES = 350 * MB
"""All that is returned to one check."""
STATEMENT_SECONDS = 10
"""For each statement, in the first run."""
PATIENT_SECONDS = 200
"""For all slow statements together, in a later run. With half a CPU it takes twice as long."""
SLOW_STATEMENT_SECONDS = 70
"""What a slow statement gets of that, at least, when others come after it."""
SUBMISSION_SECONDS = 540
"""By the clock. At 600, Gradescope would replace our results with a zero."""
CHECKS_OF_A_QUESTION = 20
"""How many of its `lab.check` calls count."""
