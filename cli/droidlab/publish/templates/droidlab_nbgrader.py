"""Joins this notebook to nbgrader. It holds no answers; leave it as it is."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

GRADERS = "droidlab_graders"
_folder = Path.cwd()


def start() -> None:
    """Staff run the solved notebook in a copy: nbgrader would hand out what it saves in source/."""
    global _folder
    if _folder.parent.name == "source" and (graders := _folder.parents[1] / GRADERS).is_dir():
        _folder = Path(shutil.copytree(_folder, graders / _folder.name, dirs_exist_ok=True))
        os.chdir(_folder)


def mark(assignment: str, question: str) -> float:
    """nbgrader takes a cell's value as its mark, and an error as no marks."""
    test = next(test for test in _results(assignment)["tests"] if test["name"] == question)
    if not test["score"] and test["max_score"]:
        raise AssertionError(test["output"]) from None
    print(test["output"])
    return float(test["score"])


@cache
def _results(assignment: str) -> dict[str, Any]:
    places = [parent / GRADERS / f"{assignment}.zip" for parent in _folder.parents]
    grader = next((place for place in places if place.exists()), None)
    if grader is None:
        _give_up(f"{GRADERS}/{assignment}.zip is not in the course's folder.")
    # The student's zip may hold older copies of the files beside it, so it must not be graded.
    (_folder / "submission.zip").unlink(missing_ok=True)
    command = [sys.executable, "-P", "-m", "droidlab", "grade", str(grader), str(_folder), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        _give_up(done.stderr.strip())
    return dict(json.loads(done.stdout))


def _give_up(reason: str) -> NoReturn:
    """An error would be recorded as 0. With a dead kernel, nbgrader records nothing and says so."""
    message = f"droidlab could not grade {_folder}: {reason}"
    if os.environ.get("NBGRADER_EXECUTION") != "autograde":
        raise RuntimeError(message)
    # The kernel has redirected its own standard error into the notebook, which is thrown away.
    os.write(getattr(sys.stderr, "_original_stdstream_copy", 2), f"{message}\n".encode())
    os._exit(1)
