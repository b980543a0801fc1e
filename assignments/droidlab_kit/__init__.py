"""The student kit: everything the notebooks and detectors import. It holds no solution."""

import os

# TensorFlow leaves oneDNN off on some processors, where convolutions then train 4 times slower.
# It reads this once, as it is imported.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
