"""`droidlab test`, and what an author is told of an error in their own files."""

import shutil
from pathlib import Path

import pytest

from droidlab.main import main

STARTER = Path(__file__).parents[2] / "examples" / "kmeans"


@pytest.fixture
def run_after(tmp_path, monkeypatch, capsys, request):
    """Edit one file of the starter, and run a command on it."""
    name = f"mine_{abs(hash(request.node.name))}"
    folder = shutil.copytree(STARTER, tmp_path / "solutions" / name)
    monkeypatch.chdir(tmp_path)

    def run(file="checks.py", old="", new="", command="test"):
        text = (folder / file).read_text() if (folder / file).exists() else ""
        assert old in text
        (folder / file).write_text(text.replace(old, new, 1) if old else text + new)
        status = main([command, name])
        return status, "".join(capsys.readouterr()).replace(f"{folder}/", "")

    run.folder = folder
    return run


def test_the_starter_passes(run_after):
    status, said = run_after()
    assert status == 0
    assert "full marks: 1. Wrong ones that lose only their own marks: 2" in said


def test_a_check_can_read_an_answers_source_with_its_helpers(run_after):
    check = (
        "from droidlab_check import source\n"
        "@check(question='assign')\n"
        "def has_no_loop(student):\n"
        "    assert 'for ' not in source(student, 'assign'), 'Do it with no loop.'\n"
    )
    looping = (
        "def gaps(points, centres):\n"
        "    return np.array([np.linalg.norm(points - c, axis=1) for c in centres])\n"
        "@wrong(says='no loop')\n"
        "def assign(points, centres):\n"
        "    return gaps(points, centres).argmin(axis=0)\n"
    )
    (run_after.folder / "samples.py").write_text("from droidlab_check import wrong\n" + looping)
    status, said = run_after(new=check)
    assert status == 0 and "own marks: 1" in said, said


def test_many_samples_are_shared_among_the_cores(run_after, monkeypatch, tmp_path):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr("droidlab.workers.core_count", lambda: 2)
    doubled = "\n@wrong(says='should be')\ndef move(points, labels, centres):\n    return points\n"
    note = "open('pids', 'a').write(f'{__import__(\"os\").getpid()} ')\n"
    status, said = run_after(
        "samples.py", new=note + 40 * doubled + doubled.replace("should", "may")
    )
    assert status == 1 and said.count("samples.py, line") == 1 and "not told 'may be'" in said
    assert len(set((tmp_path / "pids").read_text().split())) == 2


@pytest.mark.parametrize(
    ("file", "old", "new", "says"),
    [
        ("checks.py", "rng.normal(size=(6, 3))", "rng.nromal(3)", "checks.py, line 8: AttributeError"),
        ("checks.py", "    expect(student.move(", "    student.move(points, labels, centres)\n    expcet(student.move(", "checks.py, line 17: NameError"),
        ("checks.py", "def assign(student,", "def assign(studnet,", "checks.py, line 6: TypeError: a check cannot take `studnet`"),
        ("checks.py", "@check(points=4)", "@check", "checks.py, line 6: TypeError: write @check(points=...)"),
        ("checks.py", "@check(points=4)", "@check()", "no check of assign has points"),
        ("checks.py", "rng):", "rng)", "checks.py, line 7: SyntaxError"),
        ("checks.py", "import numpy", "import yaml, numpy", "checks.py, line 1: the autograder would lack yaml"),
        ("checks.py", "solution.assign(points, centres))", "student.assign(points, centres))", "samples.py, line 11: assign kept its marks."),
        ("checks.py", "solution.assign(", "solution.asign(", "the solution has no asign where this question is checked"),
        ("solution.py", "    ### END SOLUTION\n", "", "solution.py, line 4: in assign, put the answer between"),
        ("solution.py", ".argmin(axis=1)", ".argmin(axis=1", "solution.py, line 7: SyntaxError"),
        ("samples.py", "", "\nwrong(says='x')", "samples.py, line 21: decorate a function"),
        ("samples.py", "", "\nwrong(says='wraps', cell='def move(p, l, c): return c')", "samples.py, line 21: it was not told 'wraps'"),
        ("samples.py", "", "\nright(cell='def move(p, l, c): return c')", "samples.py, line 21: move lost its marks"),
        ("lesson.md", 'if lab.ready("assign", "move"):', "if True:", "lesson.md, line 37: this needs assign"),
        ("lesson.md", 'lab.check("move")', 'lab.check("mvoe")', "lesson.md, line 32: there is no check of mvoe"),
        ("lesson.md", "solution.move", "solution.mvoe", "lesson.md, line 28: solution.py does not define mvoe"),
        ("lesson.md", "ANSWER_1 =", "answer =", "Staff mark ANSWER_1"),
        ("lesson.md", "lab.pack()", "", "calls lab.pack()"),
        ("lesson.md", "@points(move)", "@points(mvoe)", "names mvoe"),
        ("lesson.md", 'ready("assign"', 'ready("asign"', "waits for an undefined asign"),
        ("checks.py", "import numpy", "from solution import move\nimport numpy", "`from .solution import`"),
        ("samples.py", "", "\nwrong(question='mvoe', cell='x = 1')", "line 21: give `question=`, one of: assign, move"),
        ("data.py", "", "def perpare(request):\n    pass", "data.py, line 1: rename perpare to prepare"),
    ],
)  # fmt: skip
def test_an_error_is_reported_with_its_file_and_line(run_after, file, old, new, says):
    status, said = run_after(file, old, new)
    assert status == 1
    assert says in said


def test_a_sample_with_no_diagnosis_is_named_and_no_samples_are_too(run_after):
    status, said = run_after("samples.py", "", "\nwrong(cell='def move(p, l, c): return c**2')")
    assert (status, "With no diagnosis: samples.py, line 21." in said) == (0, True)
    (run_after.folder / "samples.py").unlink()
    assert "No wrong sample tries assign, move." in run_after()[1]


def test_checks_that_import_the_solution_are_not_handed_out(run_after):
    using = (
        "from .solution import assign as right\n@check(points=1)\ndef other():\n    assert right"
    )
    status, said = run_after("checks.py", "", using, "release")
    assert status == 1
    assert "students get this file, so it cannot import solution.py" in said


def test_a_cell_may_fail_on_purpose_if_it_is_tagged(run_after):
    cells = '\n```python tags=["raises-exception"]\nprint "old"\n```\n\n```python\n1 / 0\n```\n'
    status, said = run_after("lesson.md", "", cells, "release")
    assert (status, "starts `1 / 0`" in said, "the tag raises-exception" in said) == (1, True, True)


def test_a_result_that_was_left_among_the_files_is_not_handed_out(run_after):
    (run_after.folder / "files").mkdir()
    (run_after.folder / "files" / "result.csv").write_text("42")
    cell = "\n```python\nwith open('result.csv', 'w') as file:\n    file.write('42')\n```\n"
    status, said = run_after("lesson.md", "", cell, "release")
    assert (status, "writes result.csv, so students must not get it" in said) == (1, True), said


def test_skeletons_follow_the_course(run_after, tmp_path):
    name = run_after.folder.name
    (tmp_path / "course.toml").write_text(f"[{name}]\npoints = {{ assign = 9, ANSWER_1 = 5 }}")
    assert run_after(command="skeletons")[0] == 0
    handout = (tmp_path / "assignments" / name / "README.md").read_text()
    assert "| `assign` | 9 |" in handout
    assert "| Why it stops | 5 |" in handout and "falling cost" not in handout
