"""Run all in Colab's IPython, with nothing of droidlab's. For each folder named on standard input,
it prints which answers were right where the lesson checked them, or at the end."""

import json
import os
import sys
import types
from pathlib import Path

import IPython
import matplotlib.pyplot  # noqa: F401
import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

RIGHT = {"scale": lambda v: np.multiply(v, 3), "shift": lambda v: np.add(v, 3), "total": np.sum}
VALUES = np.array([1.5, 2.25, 7.0])


class Shell(InteractiveShell):
    __module__ = "google.colab._shell"

    def enable_matplotlib(self, gui=None):
        return None, "agg"


class Lab:
    def __init__(self, scope):
        self.scope, self.right, self.right_given_scale = scope, set(), set()

    def ready(self, *names):
        return True

    def check(self, name):
        if self._works(name):
            self.right.add(name)
        elif name == "total":
            own, self.scope["scale"] = self.scope["scale"], RIGHT["scale"]
            self.right_given_scale |= {name} if self._works(name) else set()
            self.scope["scale"] = own

    def pack(self):
        for name in RIGHT:
            self.check(name)

    def _works(self, name):
        try:
            got, right = self.scope[name](VALUES.copy()), RIGHT[name](VALUES)
            return np.shape(got) == np.shape(right) and np.allclose(got, right)
        except Exception:
            return False


def run_all(folder):
    os.chdir(folder)
    os.environ["IPYTHONDIR"] = str(folder / ".ipython")
    sys.path[0] = str(folder)
    colab = types.ModuleType("google.colab")
    colab.files = None
    colab.drive = types.SimpleNamespace(
        mount=lambda path: Path(path, "MyDrive").mkdir(parents=True, exist_ok=True)
    )
    sys.modules.update({"google": types.ModuleType("google"), "google.colab": colab})
    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))
    lab = shell.user_ns["lab"] = Lab(shell.user_ns)
    for cell in json.loads((folder / "habits.ipynb").read_text())["cells"][1:]:
        result = shell.run_cell(cell["source"].replace("/content", str(folder)), store_history=True)
        if not result.success:
            return {
                "error": f"{result.error_before_exec or result.error_in_exec!r} in {cell['source']}"
            }
    # One mistake is charged once.
    return {"right": sorted(lab.right | (set() if "scale" in lab.right else lab.right_given_scale))}


if __name__ == "__main__":
    assert IPython.__version__.startswith("7.34"), IPython.__version__
    replies = os.fdopen(os.dup(1), "w")
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    for line in sys.stdin:
        if not (child := os.fork()):
            os.setsid()
            print(json.dumps(run_all(Path(line.strip()))), file=replies, flush=True)
            os.killpg(0, 9)  # With any pool that the notebook has left running.
        os.waitpid(child, 0)
