"""What keeps grading quick and small: nothing outlives its check, and little is done twice."""

import gc
import os
import signal
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from droidlab_autograder.limits import MEMORY_BYTES
from droidlab_autograder.process import to_preload
from droidlab_autograder.sandbox.launcher import Sandbox
from droidlab_autograder.student.link import Children, in_child
from droidlab_check import Mistake, expect, lazy, once, setup
from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.lesson import Lesson
from droidlab_check.notebook.sliced import Sliced
from droidlab_check.notebook.slicing import Source
from droidlab_check.notebook.work import Work
from droidlab_check.questions import Check
from droidlab_check.run import Run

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


def run_of(function, answer, sandbox):
    student, solution = (Work(Source([Cell("cell 1", text)]), Lesson()) for text in (answer, RIGHT))
    theirs = Sliced(student, ["total"], lambda *given: in_child(Children(sandbox), *given))
    check = Check(function, "total", 1, "", hidden=False, graded=True, seconds=10)
    return Run(check, theirs, Sliced(solution, ["total"]), seed=0)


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

    run = run_of(total, f"def total(x):\n    return {body}", sandbox)
    assert run.result().right == ("sum" in body)
    assert arrays[0]() is None


def test_a_waiting_child_that_dies_costs_no_marks(sandbox):
    def total(student):
        setup({"table": np.ones(2)})
        expect(student.total(1), 4)

    (first := sandbox.start(set(), MEMORY_BYTES)).end()
    first.exit_code()
    servers = [p for p in psutil.Process().children() if sandbox._folder == p.cwd()]
    (waiting,) = servers[0].children()
    os.kill(waiting.pid, signal.SIGKILL)
    while waiting.status() != psutil.STATUS_ZOMBIE:
        pass
    assert run_of(total, RIGHT, sandbox).result().right


def test_checks_share_a_result_only_of_the_same_code(sandbox):
    seen = []

    def total(student):
        seen.append(once(student, "draw", student.total))

    def with_a_variable(student):
        setup({"table": 1})
        total(student)

    answer = "import os\ndef total():\n    return os.urandom(8)"
    run, other = run_of(total, answer, sandbox), run_of(total, answer, sandbox)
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
    statements = Source([Cell("", line)]).statements
    assert to_preload({name for statement in statements for name in statement.modules}) == loaded


def test_no_childs_files_outlast_the_next_child_or_the_sandbox():
    with Sandbox(hidden=[]) as sandbox:
        children = []
        for _ in range(3):
            children.append(sandbox.start(set(), MEMORY_BYTES))
            children[-1].end()
        assert not any(Path(child.scratch).exists() for child in children[:-1])
        assert children[-1].exit_code() == -signal.SIGKILL
    assert not Path(children[-1].scratch).exists()
