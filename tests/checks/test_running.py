"""Slow cells, hangs, crashes and memory hogs, with the grader's time limits scaled down."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

from droidlab.release.proof.prover import upload_of
from droidlab.workers import Worker, unpacked
from droidlab_autograder import limits
from droidlab_autograder.grader import Grader
from droidlab_autograder.judge import AutograderJudge
from droidlab_autograder.results import results
from droidlab_autograder.sandbox.launcher import Sandbox
from submissions import Results, notebook, released, write_files

NAMES = [f"add_{n}" for n in range(1, 7)]
CHECKS = """
from droidlab_check import check, expect


def declare(name, amount):
    @check(points=1, question=name, seconds=0.4 if amount < 5 else 10)
    def adds(student):
        expect(getattr(student, name)(10), 10 + amount)


for number in range(1, 7):
    declare(f"add_{number}", number)

for part in range(3):

    @check(points=2 / 3, question="thirds")
    def third(student):
        assert student.thirds == 3
"""
WORK = "import time\nend = time.process_time() + {}\nwhile time.process_time() < end: pass\n"
HANGS = {
    "a loop": "while True: pass",
    "a sleep": "import time; time.sleep(1e6)",
    "deaf to interrupts": "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
}
DISASTERS = HANGS | {
    "a crash": "import ctypes; ctypes.string_at(0)",
    "an exit": "import os; os._exit(0)",
    "all the memory": "x = []\nwhile True: x.append(bytearray(10**7) + b'x')",
}
SAID = dict.fromkeys(HANGS, "time limit") | {
    "a crash": "Segmentation fault",
    "an exit": "made Python exit",
    "all the memory": "out of memory",
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    solution = "    ### BEGIN SOLUTION\n    return x + {}\n    ### END SOLUTION"
    blocks = [f"def add_{n}(x):\n{solution.format(n)}\nlab.check('add_{n}')" for n in range(1, 7)]
    blocks += ["### BEGIN SOLUTION\nthirds = 3\n### END SOLUTION", "lab.pack()"]
    lesson = "# Adding\n\n```python setup=true\n```\n\n"
    lesson += "".join(f"```python\n{block}\n```\n\n" for block in blocks)
    folder = tmp_path_factory.mktemp("author") / "adding"
    write_files(folder, {"checks.py": CHECKS, "lesson.md": lesson})
    release = released(folder, tmp_path_factory.mktemp("course"))
    with unpacked(release / "autograder.zip") as source:
        yield source


@pytest.fixture(scope="module")
def grader(source):
    with Sandbox([source]) as sandbox:
        yield Grader(AutograderJudge(source), sandbox)


@pytest.fixture
def grade(grader, monkeypatch):
    """Its results have `runs`: how many processes the submission took."""
    started, start = [], grader.launcher.start
    monkeypatch.setattr(grader.launcher, "start", lambda *a: started.append(a) or start(*a))

    def graded(*cells):
        started.clear()
        report = grader.report(upload_of({"adding.ipynb": notebook(*cells)}))
        found = Results(results(grader.judge.assignment, report, sample=False))
        found.runs = len(started)
        return found

    return graded


@pytest.fixture
def hurry(monkeypatch):
    """Scales the limits on statements down, for a test that waits them out."""

    def scale(patient=1):
        monkeypatch.setattr(limits, "STATEMENT_SECONDS", 0.4)
        monkeypatch.setattr(limits, "PATIENT_SECONDS", patient)

    return scale


def answers(**bodies):
    """Each is right unless it is given, and is followed by its check. The last two have longer."""
    right = {name: f"return x + {n}" for n, name in enumerate(NAMES, start=1)}
    indented = {name: body.replace("\n", "\n    ") for name, body in (right | bodies).items()}
    return [f"def {name}(x):\n    {body}\nlab.check('{name}')" for name, body in indented.items()]


def test_a_right_notebook_is_run_once(grade):
    found = grade(*answers(), "thirds = 3")
    assert (found.score, found.runs) == (8, 1)


def test_shared_points_add_up_exactly(grade):
    entry = grade("thirds = 3").tests["thirds"]
    assert (entry["score"], entry["max_score"], entry["status"]) == (2, 2, "passed")


def test_a_slow_cell_costs_no_marks_and_is_paid_for_once(grade, hurry):
    hurry(patient=4)
    using = {name: f"return x + ONE * {n}" for n, name in enumerate(NAMES, start=1)}
    found = grade("import time\nONE = time.sleep(1.2) or 1", *answers(**using))
    assert (found.passed, found.runs) == ({*NAMES}, 2)


def test_a_hang_does_not_use_up_the_time_of_a_slow_cell(grade, hurry, monkeypatch):
    hurry(patient=2)
    monkeypatch.setattr(limits, "SLOW_STATEMENT_SECONDS", 1)
    slow = f"{WORK.format(0.6)}ONE = 1".replace("\n", "\n    ")
    cells = HANGS["a loop"], f"if True:\n    {slow}", *answers(add_1="return x + ONE")
    assert grade(*cells).passed == {*NAMES}


def test_a_name_that_an_endless_loop_had_may_be_used_again(grade, hurry):
    hurry()
    cells = "for n in range(10**12):\n    pass", "n = 1", *answers(add_1="return x + n")
    assert grade(*cells).passed == {*NAMES}


@pytest.mark.parametrize("kind", DISASTERS)
def test_a_disaster_in_a_cell_costs_only_what_needs_it(grade, hurry, kind):
    if kind in HANGS:
        hurry()
    body = DISASTERS[kind].replace("\n", "\n    ")
    cell = f"def make():\n    {body}\nONE = make()\nTWO = 2"
    found = grade(cell, *answers(add_1="return x + ONE", add_2="return x + TWO"))
    assert (found.passed, found.faults) == ({*NAMES[1:]}, {})
    assert "Skipped cell 1, line" in found.said("add_1") and SAID[kind] in found.said("add_1")


@pytest.mark.parametrize("kind", DISASTERS)
def test_a_disaster_in_an_answer_is_charged_once(grade, kind):
    first, second = NAMES[:2] if kind in HANGS else NAMES[-2:]
    found = grade(*answers(**{first: DISASTERS[kind], second: f"return {first}(x) + 1"}))
    assert (found.passed, found.faults) == ({*NAMES} - {first}, {})
    assert SAID[kind] in found.said(first)
    assert f"with a correct {first} in place of yours" in found.said(second)


@pytest.mark.parametrize("kind", ["a loop", "a crash"])
def test_so_it_is_when_a_variable_is_made_with_that_answer(grade, hurry, kind):
    hurry()
    found = grade(*answers(add_1=DISASTERS[kind]), "thirds = add_1(2)")
    assert (found.passed, found.faults) == ({*NAMES[1:], "thirds"}, {})


def test_memory_that_a_cell_keeps_costs_an_answer_nothing(grade):
    needs_room = "return x + 6 + bytearray(b'\\0' * 100_000_000)[0]"
    assert grade("kept = b'x' * 520_000_000", *answers(add_6=needs_room)).passed == {*NAMES}


def test_an_endless_answer_does_not_stall_the_cells_that_wait_for_it(grade, hurry):
    hurry()
    first, *others = answers(add_1=HANGS["a loop"])
    found = grade(first, "if lab.ready('add_1'):\n    add_1(0)", *others)
    assert (found.passed, found.runs) == ({*NAMES[1:]}, 1)


def test_many_mistakes_take_few_runs(grade):
    found = grade(*answers(**dict.fromkeys(NAMES, "return 0")))
    assert (found.score, found.faults) == (0, {})
    assert found.runs == 3  # The first, one with earlier answers mended, and the solution's.


def test_a_second_mistake_is_told_of_the_first(grade):
    found = grade(*answers(add_1="return 0", add_2="return add_1(x) + 5"))
    assert found.passed == {*NAMES[2:]}
    assert "It uses add_1, which you have yet to get right." in found.said("add_2")


def test_a_wrong_answer_cannot_keep_the_solutions_for_itself(grade):
    cells = answers(add_1="return 0", add_2="return 0")
    found = grade(*cells, "kept = add_1\ndef add_1(x):\n    return kept(x)")
    assert found.passed == {*NAMES[2:]}


def test_running_out_of_time_is_no_final_grade(grade, grader, monkeypatch):
    first, *others = answers()
    assert grade(first).passed == {"add_1"}  # The libraries are now loaded, off the clock.
    monkeypatch.setattr(grader, "seconds", 3)
    found = grade(first, *["import time; time.sleep(0.5)"] * 20, *others)
    assert found.passed == {"add_1"}
    assert found.faults.keys() >= {*NAMES[1:]} and found.output.startswith("THIS IS NOT YOUR GRADE")


def test_nor_is_being_ended_by_the_system(grade):
    found = grade(*answers(add_1="import os; os.kill(os.getpid(), 9)"))
    assert (found.passed, [*found.faults]) == ({*NAMES[1:]}, ["add_1"])


def test_a_regrade_finishes_what_gradescope_had_no_time_for(source, tmp_path):
    hurried = shutil.copytree(source, tmp_path / "source")
    with next(hurried.rglob("droidlab_autograder/limits.py")).open("a") as file:
        file.write("GRADESCOPE_SECONDS = 0\n")
    write_files(tmp_path, {"submission/adding.ipynb": notebook(*answers())})
    (tmp_path / "results").mkdir()
    subprocess.run([sys.executable, hurried / "grade.py", "gradescope", tmp_path], check=True)
    found = Results(json.loads((tmp_path / "results/results.json").read_bytes()))
    assert "ran out of time" in found.faults["add_1"]
    with Worker(hurried, [tmp_path / "results"]) as worker:
        found = Results(worker.grade(tmp_path / "submission"))
    assert found.passed >= {*NAMES} and not found.faults


def test_a_busy_machine_gives_the_same_result(grade):
    """Each answer uses a third of its limit, and the load makes it take longer than all of it."""
    in_a_thread = "return Pool().submit(add_3, x).result() + 1"
    cells = answers(
        add_1="return 0",
        add_2="return sum(add_1(x) for _ in range(200)) / 200 + 1",
        add_3=WORK.format(0.13) + "return x + 3",
        add_4=in_a_thread,
    )
    cells.insert(0, "from concurrent.futures import ThreadPoolExecutor as Pool")
    quiet = grade(*cells)
    with ExitStack() as stack:
        # One core is crowded, so that other tests keep theirs.
        cores, this = os.sched_getaffinity(0), psutil.Process()
        for process in (this, *this.children()):
            os.sched_setaffinity(process.pid, {min(cores)})
            stack.callback(os.sched_setaffinity, process.pid, cores)
        spinning = f"import time\nwhile time.time() < {time.time() + 60}: pass"
        for _ in range(5):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-Sc", spinning]))
            stack.callback(spinner.kill)
        busy = grade(*cells)
    assert busy.data == quiet.data
    assert quiet.passed == {*NAMES[1:]}
