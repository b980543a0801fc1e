"""Run all in Colab's IPython, with nothing of droidlab's grader.

For each line of standard input, a folder and its questions, it prints which answers were right
where the lesson checked them, or at the end. Its arguments are libraries to load first.
"""

import importlib
import json
import os
import pickle
import shutil
import sys
import types
from pathlib import Path

import IPython
import matplotlib.pyplot  # noqa: F401
import numpy as np
import pandas as pd
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

RIGHT = {"scale": lambda v: np.multiply(v, 3), "shift": lambda v: np.add(v, 3), "total": np.sum}
VALUES = np.array([1.5, 2.25, 7.0])
DAYS = {"dropped": pd.DataFrame({"mm": [1.0, 4.0]}, [0, 2])}
DAYS["doubled"] = DAYS["dropped"] * 2


class Shell(InteractiveShell):
    __module__ = "google.colab._shell"

    def enable_matplotlib(self, gui=None):
        return None, "agg"


class Lab:
    sample = True

    def __init__(self, scope, questions, mended):
        """The `mended` answers are put right where they are checked."""
        self.scope, self.questions, self.mended, self.right = scope, questions, mended, set()

    def ready(self, *names):
        return False

    def load(self, name):
        return pickle.loads(Path(name).read_bytes())

    def check(self, name):
        if "scale" in self.mended:
            self.scope["scale"] = RIGHT["scale"]
        if name == "dropped" and name in self.mended:
            self.scope["days"] = DAYS[name].copy()
        if name in self.questions and name not in self.mended and self._works(name):
            self.right.add(name)

    def pack(self):
        for name in set(self.questions) - set(self.mended):
            self.check(name)

    def _works(self, name):
        try:
            if name in DAYS:
                return self.scope["days"].equals(DAYS[name])
            got, right = self.scope[name](VALUES.copy()), RIGHT.get(name, np.negative)(VALUES)
            return np.shape(got) == np.shape(right) and np.allclose(got, right)
        except Exception:
            return False


def run_all(folder, questions, mended):
    worked = sys.modules["worked"] = types.ModuleType("worked")
    vars(worked).update(dict.fromkeys(questions, np.negative))
    os.chdir(folder)
    os.environ["IPYTHONDIR"] = str(folder / ".ipython")
    sys.path[0] = str(folder)
    colab = types.ModuleType("google.colab")
    colab.files = None
    colab.drive = types.SimpleNamespace(
        mount=lambda path: Path(path, "MyDrive").mkdir(parents=True, exist_ok=True)
    )
    sys.modules.setdefault("google", types.ModuleType("google"))
    sys.modules["google.colab"] = colab
    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))
    lab = shell.user_ns["lab"] = Lab(shell.user_ns, questions, mended)
    for text in json.loads((folder / "cells.json").read_text())[1:]:
        result = shell.run_cell(text.replace("/content", str(folder)), store_history=True)
        if not result.success:
            return {"error": f"{result.error_before_exec or result.error_in_exec!r} in {text}"}
    return {"right": sorted(lab.right)}


def in_a_fork(original, questions, mended):
    folder = Path(shutil.copytree(original, f"{original} {len(mended)}", symlinks=True))
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.setsid()
        os.write(writing, json.dumps(run_all(folder, questions, mended)).encode())
        os.killpg(0, 9)  # With any pool that the notebook has left running.
    os.waitpid(child, 0)
    os.close(writing)
    with os.fdopen(reading) as reply:
        return json.load(reply)


if __name__ == "__main__":
    assert IPython.__version__.startswith("7.34"), IPython.__version__
    replies = os.fdopen(os.dup(1), "w")
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    for library in sys.argv[1:]:
        importlib.import_module(library)
    for line in sys.stdin:
        folder, questions = json.loads(line)
        found = in_a_fork(folder, questions, [])
        # One mistake is charged once.
        if wrong := {"scale", "dropped"}.intersection(questions) - {*found.get("right", questions)}:
            found["right"] += in_a_fork(folder, questions, sorted(wrong)).get("right", [])
        print(json.dumps(found), file=replies, flush=True)
