"""Starts the engine that lies beside this file."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    source = Path(__file__).resolve().parent
    sys.path.insert(0, str(source / "library"))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

    from droidlab_autograder.entry import main

    main(source, sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)  # All is written and cleared away, and unloading the libraries takes a while.
