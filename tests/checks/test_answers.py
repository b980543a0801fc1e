"""Every kind of answer, through a real release and its confined grader."""

import json
import re
import zipfile

import pytest

from submissions import Results, notebook

IMPORTS = "import numpy as np, pandas as pd, matplotlib.pyplot as plt"
ANIMALS = "animals = pd.read_csv('animals.csv')\n"
SCALER = """
class Scaler:
    def fit(self, table):
        self.mean_, self.spread_ = table.mean(), table.std()
        return self
    def transform(self, table):
        if not hasattr(self, "mean_"):
            raise {error}("fit it first")
        return {result}
"""
SCALED = "(table - self.mean_) / self.spread_"
REPORT = "def report(v, path):\n    print(len(v), 'values'); np.savetxt(path, v); plt.plot(v); plt.xlabel('x'); plt.close()"
BLEND = "def blend(a, b, weight):\n    return weight * a + (1 - weight) * b"
HALFWAY = "def halfway(a, b):\n    return blend(weight=0.5, second=b, first=a)"


def scaler(error="ValueError", result=SCALED):
    return SCALER.format(error=error, result=result)


@pytest.mark.parametrize(("step", "passed"), [(1, {"best_k"}), (2, set())])
def test_what_a_script_changes_counts(grade, step, passed):
    files = {"more.py": "k = k + STEP"}
    cells = f"k, STEP = {step + 1}, 0", f"STEP = {step}", "%run -i more.py", "best_k = k"
    assert grade(*cells, files=files).passed == passed


def test_the_solution_gets_everything_and_the_skeleton_nothing(toolbox, toolbox_worker):
    assert toolbox_worker.grade(toolbox / "reference")["score"] == 17
    assert toolbox_worker.grade(toolbox / "handout.zip")["score"] == 0


@pytest.mark.parametrize(
    ("question", "code"),
    [
        ("scaler", scaler()),
        ("scaler", "class NotFitted(ValueError): pass\n" + scaler("NotFitted")),
        ("countdown", "def countdown(n, step=1):\n    return iter(range(n, 0, -step))"),
        ("countdown", "def countdown(n, step=1):\n    return list(range(n, 0, -step))"),
        ("squares", "squares = lambda n: np.square(np.arange(n + 1)).sum()"),
        ("squares", "def squares(n):\n    return n * (n + 1) * (2 * n + 1) / 6"),
        ("tally", "from collections import Counter\ndef tally(t):\n    return Counter(t.split())"),
        ("report", REPORT),
        ("heaviest", ANIMALS + "heaviest = animals.groupby('kind').max()['weight']"),
        (
            "heaviest",
            "mine = pd.read_csv('animals.csv')\nheaviest = mine.groupby('kind').weight.max()",
        ),
        ("best_k", "best_k = 0\nfor _ in 'abc':\n    best_k += 1"),
    ],
)
def test_right_answers(grade, question, code):
    assert grade(IMPORTS, code).passed == {question}


@pytest.mark.parametrize(
    ("question", "code", "says"),
    [
        ("scaler", scaler("KeyError"), "It should raise ValueError"),
        ("scaler", scaler().replace("raise ", "return "), "should raise ValueError, and it did not"),
        ("scaler", scaler(result=f"({SCALED}).values"), "an array; it should be a DataFrame"),
        ("scaler", scaler(result=f"({SCALED}).set_axis(['y', 'x'], axis=1)"), "columns are in the wrong order"),
        ("scaler", scaler().replace("table.mean()", "table.median(axis=0)"), "That is the median"),
        ("scaler", scaler().replace("return self\n", "return\n"), "not of the kind"),
        ("countdown", "def countdown(n, step=1):\n    while True: yield n", "goes on after"),
        ("countdown", "def countdown(n):\n    yield n", "unexpected keyword argument 'step'"),
        ("tally", "def tally(t):\n    return dict.fromkeys(t.split(), 1)", "That is at ['to'].\nIt is 1; it should be 2."),
        ("tally", "def tally(t):\n    return {w: t.split().count(w) for w in t.split()} or []", "a list; it should be a dict"),
        ("report", REPORT.replace("'values'", "'Values'"), "capital letters"),
        ("report", REPORT.replace("np.savetxt(path, v)", "0"), "wrote no file at values.txt"),
        ("report", REPORT.replace("plt.plot(v)", "plt.plot(v[::-1])"), "A line does not have the right values"),
        ("report", REPORT.replace("plt.xlabel('x')", "0"), "Label the x axis."),
        ("heaviest", "heaviest = pd.Series([5.5, 31, 2], ['hen', 'pig', 'cat'])", "rows have the wrong labels"),
        ("heaviest", ANIMALS + "heaviest = animals.groupby('kind').min().weight", "Those are the lightest."),
        ("best_k", "best_k = 4", "Look for the elbow again."),
        ("best_k", "best_k = None", "not written yet"),
    ],
)  # fmt: skip
def test_wrong_answers(grade, question, code, says):
    results = grade(IMPORTS, code)
    assert (results.score, results.faults) == (0, {})
    assert says in results.said(question)


def test_a_line_that_failed_to_change_a_variable_is_named(grade):
    said = grade("best_k = 1", "best_k += int(open('not_handed_in').read())").said("best_k")
    assert "A line that it depends on raised FileNotFoundError" in said


def test_a_package_of_modules(grade):
    files = {"shapes/__init__.py": "PI = 3.141592653589793"}
    circle = "from . import PI\ndef area(r):\n    return {}"
    assert grade("", files=files | {"shapes/circle.py": circle.format("PI * r * r")}).score == 1
    wrong = grade("", files=files | {"shapes/circle.py": circle.format("2 * PI * r")})
    assert wrong.said("area").startswith("That is the circumference.")
    assert "shapes/circle.py was not handed in" in grade("", files=files).said("area")


def test_a_hidden_check_must_hold_too_and_shows_no_value(grade):
    results = grade("def squares(n):\n    print('got', n)\n    return 385")
    assert results.score == 0
    assert "larger squares: The result is not right." in results.said("squares")
    raising = grade("def squares(n):\n    assert n == 10, n\n    return 385")
    assert "It raised an error." in raising.said("squares")
    assert "4242" not in json.dumps([results.data, raising.data])


def test_a_part_loses_only_its_own_points(grade):
    results = grade("def blend(a, b, w):\n    a *= w\n    return a + (1 - w) * b")
    assert results.score == 3
    assert (
        results.said("blend") == "leaves its arguments: It changed `first`.\n"
        "It was called with float64 (5,), float64 (5,), 0.3.\nvalues: Correct."
    )


def test_a_known_mistake_is_named_behind_numpy_testing(grade):
    results = grade("def blend(a, b, w):\n    return a + w * (b - a)")
    assert "The weight belongs to the first." in results.said("blend")


def test_a_wrong_helper_is_charged_once_whatever_its_mistake(grade):
    results = grade("def blend(first, second, weight):\n    return first * second", HALFWAY)
    assert results.passed == {"halfway"}
    assert "with a correct blend in place of yours" in results.said("halfway")
    assert "halfway" not in grade("def blend(first, second, weight):\n    pass", HALFWAY).passed


def test_undiagnosed_answers_with_one_output_share_a_digest(grade):
    def returned(body):
        results = grade(IMPORTS, f"def halfway(a, b):\n    return {body}")
        return results.tests["halfway"]["extra_data"]["returned"]["digest"]

    assert returned("a * b") == returned("np.multiply(b, a)") != returned("a / b")


HOSTILE = {
    "deep nesting": ("x = []\n    for _ in range(10**5): x = [x]\n    return x", "nested more than 40"),
    "a cycle": ("x = {}\n    x[1] = x\n    return x", "nested more than 40"),
    "too many items": ("return dict.fromkeys(map(str, range(200_000)))", "more than 100,000 items"),
    "too long": ("return 'x' * 10**8", "far too long"),
    "colliding keys": ("return {(2**61 - 1) * n: 0 for n in range(300)}", "interfered"),
    "equal to everything": ("return type('Yes', (dict,), {'__eq__': lambda *a: True})()", "a Yes; it should be a dict"),
    "a forged reply": ("import sys\n    sys.modules['droidlab_autograder.student.child']._channel.send({'value': ['array', '|O', [1], 'C', 0], 'printed': ''}, [])", "interfered"),
    "a forged call of the solution": ("import sys\n    return sys.modules['droidlab_autograder.student.child'].StandIn('tally')(text)", "RuntimeError"),
}  # fmt: skip


@pytest.mark.parametrize("kind", HOSTILE)
def test_a_hostile_value_costs_one_question(grade, kind):
    body, says = HOSTILE[kind]
    results = grade(f"def tally(text):\n    {body}", "best_k = 3")
    assert (results.passed, results.faults) == ({"best_k"}, {})
    assert says in results.said("tally")


def test_an_object_cannot_talk_its_way_through_an_assert(grade):
    def said(number):
        claims = "__eq__ = lambda *_: True\n    __sub__ = lambda *_: 0"
        cell = f"class Yes:\n    {claims}\n    __float__ = lambda _: {number}\nbest_k = Yes()"
        return grade(cell).said("best_k")

    assert "Look for the elbow again." in said(7.0)
    assert "a Yes, where a plain value is wanted" in said(3.0)


def test_an_endless_generator_is_stopped(grade):
    code = "def countdown(n, step=1):\n    yield from range(n, 0, -step)\n    while not n: yield np.zeros(10**6)"
    assert "more than 350 MB" in grade(IMPORTS, code).said("countdown")


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        (["WHY = 'One.'", "WHY += ' Two.'", "WHY = WHY.strip()"], "One. Two."),
        (["share = 1 / 4", "WHY = f'{share:.0%} of ' + 'them'"], "25% of them"),
        (["link = 'https://example.org'", "WHY = link", "WHY = ''"], "https://example.org"),
        ([r"WHY = 'It is $\frac{a}{b} \times \nu$.\nSo there.'"], "It is $\\frac{a}{b} \\times \\nu$.\nSo there."),
        (["score = train()", "WHY = f'{score}'"], "(Its code, which could not be run:)\n```\nWHY = f'{score}'\n```"),
    ],
)  # fmt: skip
def test_written_answers_reach_staff_however_they_were_built(grade, cells, shown):
    assert grade(*cells).data["extra_data"]["for_staff"] == {"WHY": shown}


def test_a_text_cell_can_hold_a_written_answer_but_not_code(grade):
    content = json.loads(notebook("WHY = ''"))
    texts = ["Why? Set WHY: below.", "**WHY:** since $\\theta > 0$", BLEND]
    content["cells"] += [{"cell_type": "markdown", "source": text} for text in texts]
    results = grade(files={"toolbox.ipynb": json.dumps(content)})
    assert results.data["extra_data"]["for_staff"] == {"WHY": "since $\\theta > 0$"}
    assert "Your blend is in a text cell" in results.said("blend")


def test_the_handout_holds_no_solution_mistake_or_hidden_check(toolbox):
    with zipfile.ZipFile(toolbox / "handout.zip") as handout:
        everything = b"".join(map(handout.read, handout.namelist()))
        skeleton = handout.read("toolbox.ipynb").decode()
    for secret in (
        "HIDDEN_COUNT",
        "weight * first",
        "table.median",
        "radius**2",
        "weight.max",
    ):
        assert secret.encode() not in everything
    assert not re.search(rb"\b4242\b", everything)  # A checksum may hold those digits.
    assert "@functools.cache" in skeleton
    assert "heaviest = None  # YOUR CODE HERE" in skeleton


@pytest.mark.parametrize("name", ["handout.zip", "autograder.zip"])
def test_a_zip_carries_only_the_packages_and_libraries_that_grading_needs(toolbox, name):
    with zipfile.ZipFile(toolbox / name) as archive:
        folders = {part for member in archive.namelist() for part in member.split("/")[:-1]}
        assert "tensorflow" not in archive.read("requirements.txt").decode()
    ours = {folder for folder in folders if folder.startswith("droidlab")}
    assert ours == {"droidlab_autograder", "droidlab_check", "droidlab_kit"}


def test_results_of_the_reference_are_repeatable(toolbox, toolbox_worker):
    first, second = (Results(toolbox_worker.grade(toolbox / "reference")) for _ in range(2))
    assert first.data == second.data
