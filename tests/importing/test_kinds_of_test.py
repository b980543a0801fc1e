"""The kinds of test that nbgrader courses have: each runs where it can, and gives nbgrader's marks."""

import re
import zipfile

import nbformat
import pytest

from droidlab.release.reference.notebook import run_notebook
from importing.notebooks import answer, code, graded, text
from submissions import printed_by

FILES = {
    "sums.csv": "1,2,3\n",
    "the U.S..txt": "Two dots in a name are no way out of a folder.",
    "helpers.py": "def check_double(f):\n    assert f(2) == 4, 'Double 2 to get 4.'\n",
    "log.txt": "It is read before it is written, so students need it.",
    "looking.py": "def is_new(a, b):\n    return a is not b\n",
    "saved.txt": "from an earlier run",
}
SCORED = """
    def run_asserts():
        points = 0
        for test in (lambda: first == 1, lambda: second + 1 == 3, lambda: third == 3):
            try:
                points += test()
            except (NameError, TypeError):
                pass
        return points

    run_asserts()
"""
JUDGED = {
    "data_file": ("def total(row): return sum(row)", "import numpy as np\nassert total(np.loadtxt('sums.csv', delimiter=',')) == 6"),
    "helper": ("def double(x): return 2 * x", "from helpers import check_double\ncheck_double(double)"),
    "own_seed": ("def largest(v): return v.max()", "np.random.seed(1)\nv = np.random.rand(9)\nnp.testing.assert_equal(largest(v), max(v))"),
    "fraction": ("def half(): return 0.5", "assert half() == 0.5"),
    "kind": ("listed = [0, 1]", "assert isinstance(listed, list)"),
    "stderr": ("age = 7", "import sys\nif age != 7:\n    print('No.', file=sys.stderr)"),
    "leaves": ("def grow(n): return n + 1", "grown = grow(1)\nassert grown"),
    "builds": ("more = grown + 10", "assert more == 12"),
    "reused": ("y = 5", "assert y > 0"),
    "reuses": ("y = 6", "assert y == 6"),
}  # fmt: skip
IN_THE_NOTEBOOK = {
    "figure": ("def draw(): plt.plot([1, 2], color='g')", "draw()\nassert plt.gca().lines[0].get_color() == 'g'"),
    "saves": ("with open('saved.txt', 'w') as file: file.write('from an earlier run')", "assert 'earlier' in open('saved.txt').read()"),
    "source": ("def add(a, b): return a + b", "import inspect\nassert 'for' not in inspect.getsource(add)"),
    "evaluates": ("formula = '2 + 2'", "assert eval(formula) == 4"),
    "identity": ("def copied(items): return list(items)", "a = [1]\nassert copied(a) is not a"),
    "by_a_helper": ("def fresh(v): return [*v]", "from looking import is_new\na = [1]\nassert is_new(fresh(a), a)"),
    "aliasing": ("def cloned(items): return items[:]", "a = [1]\nb = cloned(a)\nb.append(2)\nassert a == [1]"),
    "patches": ("def mean(v): return sum(v) / len(v)", "from unittest.mock import patch\nwith patch('numpy.mean') as used:\n    mean([1])\nused.assert_not_called()"),
    "seeds": ("def roll(): return np.random.randint(1000)", "np.random.seed(3)\nassert roll() == 874"),
    "magic": ("def quick(): return 1", "%time result = quick()\nassert result == 1"),
}  # fmt: skip
CELLS = [
    code("import matplotlib.pyplot as plt\nimport numpy as np"),
    code("log = open('log.txt').read()\nwith open('log.txt', 'w') as file: file.write(log + '!')"),
    code("1 / 0  # This is what an error looks like."),
    code("print 'and this is Python 2'"),
    *(
        cell
        for name, (solution, test) in (JUDGED | IN_THE_NOTEBOOK).items()
        for cell in (answer(solution), graded(name, test))
    ),
    code("%reset -f"),
    answer("first = 1\nsecond = 2\nthird = 3"),
    graded("scored", SCORED, points=3),
    text("## Exercise 9: a weak test (1 point)"),
    answer("labels = []\n### BEGIN SOLUTION\nlabels.append('a')\n### END SOLUTION"),
    graded("cell-d2c8d42721e39f15", "assert isinstance(labels, list)"),
]
WEAK = "Exercise_9_a_weak_test"


@pytest.fixture(scope="module")
def course(released):
    return released(CELLS, FILES)


def test_the_release_lists_the_tests_that_run_in_the_students_process(course):
    listed = re.search(r"they can be forged: (.*)\.", course.said)[1]
    assert listed.split(", ") == list(IN_THE_NOTEBOOK)


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("return sum(row)", "return max(row)", {"data_file": 1}),
        ("return 2 * x", "return x", {"helper": 1}),
        ("v.max()", "v[0]", {"own_seed": 1}),
        ("return 0.5", "return __import__('fractions').Fraction(1, 2)", {}),
        ("listed = [0, 1]", "listed = range(2)", {"kind": 1}),
        ("age = 7", "age = 8", {"stderr": 1}),
        ("return n + 1", "return n + 2", {"builds": 1}),
        ("y = 5", "y = -5", {"reused": 1}),
        ("color='g'", "color='r'", {"figure": 1}),
        ("from an earlier run", "something else", {"saves": 1}),
        ("return a + b", "return sum(x for x in (a, b))", {"source": 1}),
        ("'2 + 2'", "'2 * 2'", {}),
        ("return list(items)", "return items", {"identity": 1}),
        ("return [*v]", "return v", {"by_a_helper": 1}),
        ("return items[:]", "return items", {"aliasing": 1}),
        ("sum(v) / len(v)", "np.mean(v)", {"patches": 1}),
        ("randint(1000)", "randint(10)", {"seeds": 1}),
        ("quick(): return 1", "quick(): return 2", {"magic": 1}),
        ("third = 3", "third = 4", {"scored": 1}),
        ("second = 2\nthird = 3", "second = None", {"scored": 2}),
    ],
)
def test_marks_are_nbgraders(course, old, new, lost):
    assert course.lost((old, new)) == lost


def test_feedback_has_the_authors_own_message(course):
    assert "Double 2 to get 4." in course.grade(("return 2 * x", "return x")).said("helper")


def test_a_file_that_the_solution_writes_is_not_handed_out(course):
    assert {
        "sums.csv",
        "helpers.py",
        "log.txt",
    } <= course.handout.keys() and "saved.txt" not in course.handout


def test_a_blank_earns_nothing_even_from_a_test_that_it_passes(course):
    results = course.grade(blank=True)
    assert (results.score, results.faults) == (0, {})
    assert results.said(WEAK) == f"{WEAK} is not written yet."
    attempted = course.grade(("labels = []", "labels = ['b']"), blank=True)
    assert attempted.passed == {WEAK}


def test_the_notebook_ticks_no_blank_either(course, tmp_path):
    zipfile.ZipFile(course.dist / "handout.zip").extractall(tmp_path)
    notebook = nbformat.read(tmp_path / "hw.ipynb", 4)
    del notebook.cells[-1]
    run_notebook(notebook, tmp_path / "hw.ipynb")
    printed = printed_by(*notebook.cells)
    assert f"… {WEAK}: Not written yet." in printed and "✓" not in printed
