"""What keeps grading quick and small: nothing outlives its check, and little is done twice."""

import gc
import signal
import weakref
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from droidlab_autograder.limits import MEMORY_BYTES
from droidlab_autograder.process import to_preload
from droidlab_autograder.sandbox.launcher import Sandbox
from droidlab_autograder.student.child_link import Children
from droidlab_autograder.student.notebook_run import NotebookRun
from droidlab_autograder.work import Work, imported_by
from droidlab_check import Mistake, expect, lazy, once, setup
from droidlab_check.notebook.cells import Cell
from droidlab_check.questions import Check
from droidlab_check.remote.code import Solution
from droidlab_check.run import CheckRun

RIGHT = "def total(x):\n    return (x + table).sum()"


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox(hidden=[]) as started:
        yield started


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@contextmanager
def run_of(function, answer, sandbox):
    works = (Work([Cell("cell 1", text)], {}) for text in (answer, RIGHT))
    theirs, ours = (NotebookRun(work, Children(sandbox)) for work in works)
    check = Check(function, "total", 1, "", hidden=False, graded=True, seconds=10)
    with theirs, ours:
        yield CheckRun(
            check, theirs.code_at(theirs.end), Solution(partial(ours.link_at, ours.end)), 0
        )


@pytest.mark.parametrize("body", ["(x + table).sum()", "0", "1 / 0", "__import__('os')._exit(0)"])
def test_a_checks_arrays_are_freed_when_it_ends(sandbox, no_collector, body):
    arrays = []

    def total(student, solution):
        table = np.ones(3_000_000)
        arrays.append(weakref.ref(table))
        setup({"table": lazy(lambda: table)})
        right = solution.total(table)
        try:
            expect(student.total(table), right)
        except Mistake as mistake:
            kept = mistake  # It refers to this very frame.
            raise kept from None

    with run_of(total, f"def total(x):\n    return {body}", sandbox) as run:
        assert run.result().right == ("sum" in body)
        assert arrays[0]() is None


def test_checks_share_a_result_only_of_the_same_code(sandbox):
    seen = []

    def total(student):
        seen.append(once(student, "draw", student.total))

    def with_a_variable(student):
        setup({"table": 1})
        total(student)

    answer = "import os\ndef total():\n    return os.urandom(8)"
    with run_of(total, answer, sandbox) as run, run_of(total, answer, sandbox) as other:
        changed = replace(run, check=replace(run.check, function=with_a_variable))
        assert all(one.result().right for one in (run, run, other, changed))
    assert seen[0] == seen[1] and len(set(seen)) == 3


@pytest.mark.parametrize(
    ("line", "loaded"),
    [
        ("from scipy.spatial.distance import cdist", ["scipy.linalg", "scipy.spatial"]),
        ("from sklearn import metrics", ["sklearn", "sklearn.metrics"]),
        ("import numpy.f2py.__main__, scipy.conftest", ["scipy.linalg"]),
    ],
)
def test_only_listed_modules_are_loaded_outside_the_sandbox(line, loaded):
    assert to_preload(imported_by([line])) == sorted([*to_preload(set()), *loaded])


def test_a_childs_files_end_with_it(sandbox):
    child = sandbox.start(set(), MEMORY_BYTES)
    assert Path(child.scratch).exists()
    assert child.end() == -signal.SIGKILL
    assert not Path(child.scratch).exists()
