"""`droidlab new --from`: what it writes, what it lists, and what it refuses."""

import json
import sys
from pathlib import Path

import pytest
from nbformat import v4

from droidlab.files import read_files
from droidlab.main import main
from droidlab.release.lesson.folder import find_assignments
from droidlab.release.lesson.skeleton import student_files
from droidlab.release.libraries.requirements import libraries_of
from importing.notebooks import QUIZ, answer, code, graded, otter_config, question, saved, text
from submissions import write_files

DOUBLE = answer("def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION")
TEST = graded("t", "assert double(1) == 2")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(list(map(str, words))), "".join(capsys.readouterr()))


@pytest.fixture
def imported(run):
    return lambda cells: run("new", "mine", "--from", saved(Path("in/hw.ipynb"), cells))


def blank_cells():
    notebook = json.loads(student_files(find_assignments(["mine"])[0])["mine.ipynb"])
    return ["".join(cell["source"]) for cell in notebook["cells"]]


def test_an_otter_master_keeps_its_prompts_and_points(imported):
    assert imported(QUIZ)[0] == 0
    cells, assignment = blank_cells(), find_assignments(["mine"])[0].assignment
    assert "side = ...\narea = ..." in cells
    assert "def greet(name):\n\n    print(...)" in cells
    assert not any(word in "".join(cells) for word in ("polite", "Hello", "otter", "unused"))
    assert assignment.points == {"q1": 4, "q2": 2, "q3": 5}
    assert [(check.points, check.hidden) for check in assignment.checks] == [
        *((1, False), (1, True), (2, False)),
        *((None, False), (2, True)),
    ]


def test_otters_answers_are_marked_by_what_they_show(imported, run):
    imported(QUIZ)
    Path("solutions/mine/samples.py").write_text(
        "from droidlab_check import right, wrong\n"
        "right(cell='import numpy\\narea = numpy.float64(9)')\n"
        "wrong(cell='side = 3.0', says='Use an int.')\n"
        "wrong(cell='def greet(name): print(\"Hi,\", name)', says='Got: Hi, Ada')\n"
        "wrong(cell='def greet(name): print(\"Hello, Ada\")', says='A test failed.')\n"
    )
    status, said = run("test", "mine")
    assert (status, "full marks: 1. Wrong ones that lose only their own marks: 3" in said) == (
        0,
        True,
    ), said


def test_a_test_sees_errors_iterators_and_arguments_as_in_one_process(imported, run):
    solution = """
        LIMIT = 2
        def count(table):
            table["seen"] = True
            if LIMIT < 0:
                raise ValueError("too low")
            return iter(range(LIMIT))
    """
    test = """
        import pandas
        table = pandas.DataFrame({"a": [1]})
        assert list(count(table)) == [0, 1] and list(table) == ["a", "seen"]
        LIMIT = -1
        try:
            count({})
        except ValueError as error:
            message = str(error)
        assert message == "too low"
    """
    imported([answer(solution), graded("t", test)])
    assert "The solution passes t." in run("test", "mine")[1]


def test_a_test_can_pass_its_own_function_to_an_answer(imported, run):
    solution = "def apply(function, value):\n    return function(value)"
    test = """
        assert apply(lambda xs: (next(iter(xs)), xs.__class__.__name__), [4]) == (4, "list")
        assert apply(lambda it: hasattr(it, "__call__") and it.__name__, apply) == "apply"
    """
    imported([answer(solution), graded("t", test)])
    assert "The solution passes t." in run("test", "mine")[1]


def test_otters_test_functions_get_the_variables_that_they_name(imported, run):
    test = code(
        "def test_it(np, env, no):\n    assert np.isclose(env['x'], 2) and no is None\ntest_it(0)"
    )
    config = otter_config("tests:\n  ok_format: false")
    imported(
        [config, code("import numpy as np"), *question("name: q", code("x = 2 # SOLUTION"), test)]
    )
    assert "The solution passes q." in run("test", "mine")[1]


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        ([DOUBLE, graded("t", "assert double(1) == 3")], "Cell 2: the solution fails this test. A test failed. assert double(1) == 3"),
        ([DOUBLE, graded("t", "double(1) / 4")], "Cell 2: the solution fails this test. A test failed. It gave 0.5 of 1"),
        ([DOUBLE, graded("t", "open('../a.csv')")], "FileNotFoundError"),
        ([otter_config("plugins: [a.B]"), *QUIZ[1:]], "Cell 1: the setting `plugins`"),
    ],
)  # fmt: skip
def test_a_real_decision_stops_the_release_until_it_is_settled(imported, run, cells, says):
    status, said = imported(cells)
    assert (status, says in said) == (0, True), said
    status, said = run("skeletons", "mine")
    assert (status, says in said) == (1, True)
    Path("solutions/mine/undecided.md").write_text("# To settle\n")
    assert "Settle" not in run("skeletons", "mine")[1]


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda path: saved(path, [DOUBLE, TEST], "R"), "is in R"),
        (lambda path: path.write_bytes(saved(path, [DOUBLE]).read_bytes()[:200]), "is damaged"),
        (lambda path: path.write_text("[1, 2]"), "is damaged"),
        (lambda path: path.write_text('{"nbformat": 4, "cells": [3]}'), "is damaged"),
        (lambda path: saved(path, [code("x = 1")]), "has neither"),
        (lambda path: saved(path, [answer("### BEGIN SOLUTION\nx = 1"), TEST]), "cell 1: BEGIN SOLUTION has no END"),
        (lambda path: saved(path, [DOUBLE, graded("t", "### BEGIN HIDDEN TESTS\n1")]), "cell 2: BEGIN HIDDEN"),
        (lambda path: saved(path, [DOUBLE, graded("t", "double(1)", "")]), "cell 2: points must be"),
        (lambda path: saved(path, [code("pass", solution=True, checksum="0"), TEST]), "a student's copy"),
        (lambda path: saved(path, QUIZ[:-1]), "has no # END QUESTION"),
        (lambda path: saved(path, question("name: [", code("x = 1"))), "cell 1: these settings"),
        (lambda path: None, "is neither a file nor an assignment. Choose from"),
    ],
)  # fmt: skip
def test_a_notebook_that_cannot_be_read_writes_nothing(run, tmp_path, make, says):
    make(tmp_path / "hw.ipynb")
    status, said = run("new", "mine", "--from", "hw.ipynb")
    assert (status, says in said) == (1, True), said
    assert {path.name for path in tmp_path.iterdir()} <= {"hw.ipynb"}


def test_only_autotest_lines_need_nbgrader(imported, run, monkeypatch):
    for module in ("nbgrader", "nbgrader.preprocessors"):
        monkeypatch.setitem(sys.modules, module, None)
    assert imported([DOUBLE, TEST])[0] == 0
    Path("in/autotests.yml").touch()
    source = saved(Path("in/auto.ipynb"), [DOUBLE, graded("t", "### AUTOTEST double(1)")])
    status, said = run("new", "other", "--from", source)
    assert (status, "[nbgrader]" in said) == (1, True), said
    assert not Path("solutions/other").exists()


def test_a_notebook_saved_on_windows_gives_the_same_checks(imported, run):
    imported([DOUBLE, TEST])
    windows = Path("in/hw.ipynb").read_text().replace("\\n", "\\r\\n")
    Path("in/hw.ipynb").write_text(windows, encoding="utf-8-sig")
    assert run("new", "other", "--from", "in")[0] == 0
    assert len({path.read_text() for path in Path("solutions").glob("*/checks.py")}) == 1


def test_only_the_files_that_a_loose_notebook_names_are_handed_out(imported):
    Path("in").mkdir()
    for name in ("a.csv", "key.csv", "grades.csv"):
        Path("in", name).write_text("1")
    imported([code("text = open('a.csv').read()"), answer("open('key.csv')"), DOUBLE, TEST])
    assert [path.name for path in Path("solutions/mine/files").iterdir()] == ["a.csv"]


def test_a_courses_configuration_is_followed(run):
    config = """
import no_such_module
c = get_config()
c.CourseDirectory.source_directory = "masters"
c.CourseDirectory.ignore.append("solution.py")
c.ClearSolutions.begin_solution_delimeter, c.ClearSolutions.end_solution_delimeter = "<<<", ">>>"
c.ClearSolutions.code_stub = {"python": "pass  # Over to you."}
c.ClearHiddenTests.begin_test_delimeter, c.ClearHiddenTests.end_test_delimeter = "HIDE", "SHOW"
c.IncludeHeaderFooter.header = "header.ipynb"
c.Execute.timeout = 90
"""
    files = dict.fromkeys(["solution.py", "feedback/ada.html", "data/a.csv"], "1")
    write_files(Path("old/masters/hw"), files)
    write_files(Path("old"), {"nbgrader_config.py": config})
    saved(Path("old/header.ipynb"), [text("Write your name.")])
    cells = [
        answer("def double(x):\n    # <<<\n    return 2 * x\n    # >>>"),
        graded("t", "assert double(1) == 2\n# HIDE\nassert double(77) == 154\n# SHOW"),
    ]
    assert run("new", "mine", "--from", saved(Path("old/masters/hw/hw.ipynb"), cells))[0] == 0
    blank, folder = blank_cells(), find_assignments(["mine"])[0]
    assert {"Write your name.", "def double(x):\n    pass  # Over to you."} <= {*blank}
    assert "77" not in "".join(blank)
    assert [*read_files(folder.path / "files")] == ["data/a.csv"]
    assert [(check.hidden, check.seconds) for check in folder.assignment.checks] == [
        (False, 90),
        (True, 90),
    ]
    assert folder.assignment.visibility == "after_published"


def test_a_mark_scheme_becomes_the_rubric_and_takes_no_answer_with_it(imported):
    scheme = "=== BEGIN MARK SCHEME ===\n1 for friction\n=== END MARK SCHEME ==="
    marks = {"grade": True, "grade_id": "cell-0123456789abcdef", "points": 2}
    cells = [
        text("Why does it *stop*?"),
        text(f"Heat.\n{scheme}", solution=True, **marks),
        code(f"speed = 1234\n{scheme.replace('===', '#')}", solution=True, **marks),
        text(f"### Sketch the graph\n{scheme}", task=True, points=1, grade_id="sketch"),
    ]
    assert imported(cells)[0] == 0
    assert not any(word in "".join(blank_cells()) for word in ("Heat", "1234", "friction"))
    first, _, task = find_assignments(["mine"])[0].assignment.by_hand
    assert (first.title, first.rubric) == ("Why does it stop?", "1 for friction")
    assert (task.name, task.title) == ("sketch", "Sketch the graph")


def test_students_get_what_otter_would_give_them(imported):
    write_files(Path("in"), {"otter/autograder.zip": "1", "unlisted.csv": "1"})
    manual = question("name: why\nmanual: true", text("It is polite."))
    prompt = [
        v4.new_raw_cell("# BEGIN PROMPT"),
        text("*Because…*"),
        v4.new_raw_cell("# END PROMPT"),
    ]
    cells = [
        otter_config("seed: {variable: seed, autograder_value: 4321, student_value: 7}"),
        text("Read this.\nA note for staff # IGNORE\n# BEGIN IGNORE\nAnd more\n# END IGNORE"),
        code("import otter\nif True:\n    seed = 4321\ngiven = 'unlisted.csv' # SOLUTION"),
        *question("name: q", code("x = seed # SOLUTION"), code("x > 0", shows="True")),
        *[manual[0], text("Say why we greet."), *prompt, *manual[1:]],
    ]
    status, said = imported(cells)
    assert (status, "Cell 3 marks a solution outside" in said) == (0, True), said
    blank = blank_cells()
    assert {"Read this.", "**why:**\n\n*Because…*"} <= {*blank}
    assert "if True:\n    seed = 7\ngiven = 'unlisted.csv' " in blank
    assert not any(word in "".join(blank) for word in ("staff", "4321", "polite"))
    assert not Path("solutions/mine/files").exists()
    assert "| Say why we greet. | 1 |" in student_files(find_assignments(["mine"])[0])["README.md"]


def test_each_notebook_of_a_folder_becomes_an_assignment(run):
    saved(Path("ps/1 - First.ipynb"), [DOUBLE, TEST])
    saved(Path("ps/deeper/quiz.ipynb"), QUIZ)
    saved(Path("ps/reading.ipynb"), [code("x = 1")])
    Path("ps/broken.ipynb").write_text("{")
    status, said = run("new", "ps", "--from", "ps")
    assert (status, "broken.ipynb is damaged" in said, "Passed over" in said) == (1, True, True)
    assert sorted(path.name for path in Path("solutions").iterdir()) == ["ps_1_first", "ps_quiz"]


def test_a_copy_of_a_built_in_assignment_stands_alone(run):
    assert run("new", "letters", "--from", "sign_language")[0] == 0
    original, copy = find_assignments(["sign_language", "letters"])
    assert not any("sign_language" in path.read_text() for path in copy.path.glob("*.*"))
    assert libraries_of(copy.path) == libraries_of(original.path)
    assert copy.assignment.points == original.assignment.points
    assert "`letters.ipynb`" in student_files(copy)["README.md"]
