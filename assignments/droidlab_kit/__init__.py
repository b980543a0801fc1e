"""The student kit: everything that notebooks import. It holds no solution."""

import os
import pkgutil

# In a clone, the course's modules of this package lie under solutions/.
__path__ = pkgutil.extend_path(__path__, __name__)

# TensorFlow leaves oneDNN off on some processors, where convolutions then train 4 times slower.
# It reads this once, as it is imported.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
# Its start-up log would fill a notebook with red lines about processors and drivers.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
