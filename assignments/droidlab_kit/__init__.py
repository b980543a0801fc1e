"""The student kit: everything the notebooks and detectors import. It holds no solution."""
