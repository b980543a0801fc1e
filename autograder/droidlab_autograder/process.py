"""What the judge needs of a child process, whether or not it is confined."""

import importlib
import os
import socket
import sys
from typing import Protocol

from droidlab_autograder import limits
from droidlab_check.errors import GraderFault, Stopped

IS_LINUX = sys.platform == "linux" and hasattr(os, "fork")
NO_SANDBOX = "this system has no sandbox. It needs Linux with libseccomp; WSL 2 or a VM will do"

TORCH = "torch._dynamo"
"""The module that PyTorch's first optimiser imports. It takes as long as the rest of PyTorch."""
PRELOADED = {
    "PIL": "PIL.Image",
    "cv2": "cv2",
    "datascience": "datascience",
    "ipywidgets": "ipywidgets",
    "keras": "keras",
    "matplotlib": "matplotlib.pyplot",
    "networkx": "networkx",
    "pandas": "pandas",
    "scipy": "scipy.linalg",
    "seaborn": "seaborn",
    "skimage": "skimage",
    "sklearn": "sklearn",
    "statsmodels": "statsmodels.api",
    "sympy": "sympy",
    "tensorflow": "keras",
    "torch": TORCH,
    "torchvision": TORCH,
    "tqdm": "tqdm",
}
"""For each library, the module to load before the student's clock starts."""
_SUBPACKAGES = {
    "scipy": "cluster integrate interpolate ndimage optimize signal sparse spatial special stats",
    "skimage": "color exposure filters io measure morphology transform",
    "sklearn": """cluster compose datasets decomposition ensemble feature_extraction impute
        linear_model metrics model_selection naive_bayes neighbors neural_network pipeline
        preprocessing svm tree""",
}
PRELOADED |= {f"{t}.{n}": f"{t}.{n}" for t, names in _SUBPACKAGES.items() for n in names.split()}

_FOR_EVERY_CHILD = (
    *("droidlab_autograder.student.shell", "droidlab_check.api", "droidlab_kit"),
    *("concurrent.futures.thread", "numpy.random"),
)

ONE_THREAD = dict.fromkeys(
    [
        *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
        *("TF_NUM_INTEROP_THREADS", "TF_NUM_INTRAOP_THREADS"),
    ],
    "1",
)
SETTINGS = ONE_THREAD | {
    "CUDA_VISIBLE_DEVICES": "-1",
    "JOBLIB_MULTIPROCESSING": "0",
    "KERAS_BACKEND": "tensorflow",
    "MPLBACKEND": "Agg",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "1",  # Some processors have it off, which is much slower.
}


class NoConfinement(GraderFault):
    """Student code cannot be confined on this machine, so none is run."""


class OutOfTime(GraderFault):
    """The submission has used its time by the clock, which depends on the machine."""


class OutOfMemory(Stopped):
    pass


class Killed(OutOfMemory):
    """The system ended the child before its limit. A larger machine might have let it finish."""


class Watch(Protocol):
    """Measures one child, and holds it to its limits."""

    memory_used: int

    def seconds_used(self, is_silent: bool = False) -> float:
        """Raises Stopped if the child has passed a limit other than time.

        `is_silent` says that the judge has been waiting for it in vain since it last asked.
        """

    def count_files_from_now(self) -> None: ...


class Process(Protocol):
    channel: socket.socket
    scratch: str
    watch: Watch

    def interrupt(self) -> None:
        """Raise KeyboardInterrupt in it, as a notebook's stop button does."""

    def end(self) -> int:
        """Kill it and remove its files. Returns its exit code."""


class Launcher(Protocol):
    def prepare(self, libraries: set[str]) -> None:
        """Start loading these libraries, since a child will soon want them."""

    def start(self, libraries: set[str], memory_bytes: int) -> Process: ...


def can_confine() -> bool:
    try:
        return IS_LINUX and bool(importlib.import_module("pyseccomp"))
    except (ImportError, RuntimeError):  # The second is for a missing libseccomp.
        return False


def out_of_memory(memory_bytes: int) -> OutOfMemory:
    return OutOfMemory(
        f"It ran out of memory (the limit is {memory_bytes // limits.MB} MB).",
        "Look for a list that grows forever, or a broadcast that makes a huge array.",
    )


def homes_in(folder: str) -> dict[str, str]:
    """Environment variables that make libraries keep their settings there."""
    return {"KERAS_HOME": f"{folder}/.keras", "IPYTHONDIR": f"{folder}/.ipython"}


def to_preload(libraries: set[str]) -> list[str]:
    known = {PRELOADED[name] for name in libraries if name in PRELOADED}
    return sorted({*known, *_FOR_EVERY_CHILD})
