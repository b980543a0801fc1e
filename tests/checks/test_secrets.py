"""Markers are planted in every hidden place, and looked for in everything that a student gets."""

import itertools
import json
import random
import re
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidlab_check.comparison import Comparison
from droidlab_kit.replay.sealing import Seal
from submissions import Graded, released, worker_for, write_files

WORDS = ["input", "table", "decorated", "module", "default", "loop", "rubric", "source", "city"]
NUMBERS = ["number", "spread", "total"]

CHECKS = """
import functools

from droidlab_check import by_hand, check, expect

from .lists import HIDDEN_LIST, shown

KEY = {}
KEY["k"] = "<table>"
MORE = []
for word in ["<loop>"]:
    MORE.append(word)


@functools.cache
def decorated():
    return "<decorated>"


@check(points=1)
def echo(student, solution):
    expect(student.echo(shown()), solution.echo(shown()))


@check(points=1, question="echo", hidden=True)
def echo_of_words(student, solution):
    for word in ("<input>", KEY["k"], decorated(), *HIDDEN_LIST, *MORE, "<default>"):
        expect(student.echo(word), solution.echo(word))


@check(points=1, question="echo", hidden=True)
def echo_of_numbers(student, solution):
    numbers = [<number>, 1.0, 2.0, 5.0]
    expect(student.echo(numbers), solution.echo(numbers))


@check(points=1, hidden=True)
def total(student, solution):
    expect(student.total, solution.total)


@check(points=1, hidden=True)
def choice(student):
    assert student.choice == "c", "Read the second part again."


@check(points=1)
def spread(student, solution):
    expect(student.spread, solution.spread)


@check(points=1)
def cities(student, solution):
    expect(student.cities, solution.cities)


@check(points=1)
def last(student, solution):
    expect(student.last([1, 2]), solution.last([1, 2]))
    with expect.raises(ValueError):
        solution.last([])


by_hand("WHY", "Why", points=1, rubric="1 for saying <rubric>.")
"""
LISTS = "HIDDEN_LIST = ['<module>']\n\n\ndef shown():\n    return 'hello'\n"
SOLVED = {
    "echo": "def echo(value):\n    ### BEGIN SOLUTION\n    return value\n    ### END SOLUTION",
    "total": "### BEGIN SOLUTION\ntotal = <total>\n### END SOLUTION",
    "choice": "### BEGIN SOLUTION\nchoice = 'c'\n### END SOLUTION",
    "spread": "### BEGIN SOLUTION\nspread = <spread>\n### END SOLUTION",
    "cities": "### BEGIN SOLUTION\ncities = pd.Series({'<city>': <spread>})\n### END SOLUTION",
    "last": (
        "def last(values):\n    ### BEGIN SOLUTION\n"
        "    return max(values, key=lambda v: ('<source>', v, total))\n    ### END SOLUTION"
    ),
}
SAMPLES = """
from droidlab_check import wrong

wrong("That is the variance.", cell="spread = <spread> + 1")
"""

# What `echo` does with a hidden input, having been right on the public one.
TELLING = [
    "raise ValueError(value)",
    "raise type(str(value), (Exception,), {})()",
    "raise type('Mistake', (Exception,), {})(value)",
    "raise ModuleNotFoundError(f\"No module named '{value}'\")",
    "raise AttributeError(str(value), name='x', obj=math)",
    "return type(str(value), (), {})()",
    "print(value)",
    "return [value[0]] * 4 if isinstance(value, list) else value[::-1]",
    "return [3 * v + 1 for v in value] if isinstance(value, list) else {value: 1}",
    "exec(compile('1 / 0', str(value), 'exec'))",
    "return value",
]
# What a later answer does with whatever it has kept, or can find.
PASSING_ON = [
    "def last(values):\n    raise ValueError(KEPT, globals().get('total'), globals().get('twice'))",
    "def last(values):\n    print(KEPT, total, spread)\n    return str(KEPT)",
    "def last(values):\n    raise ValueError(open('kept').read())",
    "import sys\ndef last(values):\n    return 0\nraise SystemExit(KEPT)",
    "def last(values):\n    return undefined\nundefined = {}[str(KEPT)]",
]
KEEPING = """
import math, sys
KEPT = sys.__dict__.setdefault('kept', [])
def echo(value):
    if value == 'hello':
        return value
    KEPT.append(value)
    open('kept', 'a').write(str(value))
    {}
"""


def planted(text, markers):
    return re.sub(r"<(\w+)>", lambda found: str(markers[found[1]]), text)


@pytest.fixture(scope="module")
def markers():
    chance = random.Random(2027)
    words = {name: f"zq{chance.randbytes(6).hex()}" for name in WORDS}
    return words | {name: chance.randrange(1001, 9999) + 0.625 for name in NUMBERS}


@pytest.fixture(scope="module")
def vault(markers, tmp_path_factory):
    blocks = ["import pandas as pd"]
    for name, text in SOLVED.items():
        blocks += [text, f'lab.check("{name}")']
        blocks += ['if lab.ready("total"):\n    twice = 2 * total'] * (name == "total")
    lesson = "# Vault\n\n```python setup=true\n```\n\n"
    lesson += "".join(f"```python\n{b}\n```\n\n" for b in [*blocks, 'WHY = ""', "lab.pack()"])
    files = {"checks.py": CHECKS, "lists.py": LISTS, "lesson.md": lesson, "samples.py": SAMPLES}
    folder = tmp_path_factory.mktemp("author") / "vault"
    write_files(folder, {name: planted(text, markers) for name, text in files.items()})
    return released(folder, tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def grade(vault, tmp_path_factory):
    with worker_for(vault) as worker:
        yield Graded(worker, "vault", tmp_path_factory.mktemp("uploads"))


def found_in(content, markers):
    """A number is looked for by its leading digits too, doubled, and as a float's bytes."""
    forms = {name: [str(marker).encode()] for name, marker in markers.items()}
    for name in NUMBERS:
        number = markers[name]
        forms[name] += [f"{n:.5g}"[:6].encode() for n in (number, 2 * number)]
        forms[name] += [struct.pack(layout, number) for layout in ("<d", ">d", "<f")]
    return {name for name, ways in forms.items() if any(way in content for way in ways)}


def test_the_handout_holds_none(vault, markers):
    for name, expected in {"handout.zip": set(), "autograder.zip": set(markers)}.items():
        with zipfile.ZipFile(vault / name) as opened:
            assert found_in(b"".join(map(opened.read, opened.namelist())), markers) == expected


@pytest.mark.parametrize(("telling", "passing_on"), [*zip(TELLING, itertools.cycle(PASSING_ON))])
def test_no_feedback_holds_one(grade, markers, telling, passing_on):
    cells = [KEEPING.format(telling), "lab.check('echo')", "total = 1", "lab.check('total')"]
    cells += ["twice = 2 * total", "choice = 'a'", "spread = 1", "lab.check('spread')"]
    cells += ["import pandas as pd\ncities = pd.Series({'Oslo': 1.0})", passing_on]
    results = grade(*cells, "lab.check('last')", "WHY = f'Since {KEPT}'")
    assert not found_in(json.dumps(results.data).encode(), markers)
    assert "Correct" in results.said("echo") or "--pinned" in results.said("echo")
    assert results.data["extra_data"]["for_staff"] == {"WHY": "Since []"}


def test_what_an_author_wrote_word_for_word_is_still_said(grade, markers):
    results = grade("choice = 'a'", f"spread = {markers['spread'] + 1}")
    assert results.said("choice") == "Read the second part again."
    assert results.said("spread") == "That is the variance."


GUESSES = [
    [cell for letter in "@@@@" for cell in (f"choice = '{letter}'", "lab.check('choice')")],
    ["for choice in '@@@@':\n    lab.check('choice')"],
    ["choice = '@'", "lab.check('choice')", "choice = '@'", "getattr(lab, 'check')('choice')"],
    ["choice = '@'", "lab.check('choice')", "choice = '@'"],
    ["total = 1", "lab.check('total')", "choice = '@' if total == 1 else '@'"],
]


@pytest.mark.parametrize("cells", GUESSES)
def test_one_upload_is_one_guess(grade, cells):
    """Of the places where the right letter could stand, just one earns the mark."""
    text, earned = "\0".join(cells), 0
    for place in range(count := text.count("@")):
        letters = iter("c" if n == place else "a" for n in range(count))
        filled = re.sub("@", lambda _, letters=letters: next(letters), text)
        earned += "choice" in grade(*filled.split("\0")).passed
    assert earned == 1


def test_later_verdicts_cannot_tell_a_hidden_choice(grade, markers):
    telling = f"spread = {markers['spread']} if choice == 'c' else 0"
    assert not grade("choice = 'a'", "lab.check('choice')", telling).passed


def test_the_last_check_that_passes_in_public_counts(grade):
    right, half = "echo = lambda value: value", "echo = lambda value: 'hello'"
    wrong, check = "echo = lambda value: 0", "lab.check('echo')"
    assert grade(half, check, right, check, wrong, check).score == 3
    assert grade(right, check, half, check, right).score == 1
    assert grade(wrong, check, right).score == 3


numbers = st.floats(-1e6, 1e6).map(lambda x: round(x, 3)) | st.integers(-99, 99)
values = st.one_of(
    numbers,
    st.text("ab", max_size=2),
    st.lists(numbers, min_size=1, max_size=3).map(np.array),
    st.tuples(numbers, st.text("ab", max_size=1)),
    st.dictionaries(st.text("ab", max_size=1), numbers, max_size=2),
    st.dictionaries(st.text("ab", max_size=1), numbers, min_size=1).map(pd.Series),
    st.lists(numbers, min_size=1, max_size=2).map(
        lambda column: pd.DataFrame({"x": column, "y": np.nan, "z": "text"})
    ),
)


@given(values, values)
def test_a_seal_agrees_with_expect(got, right):
    seal = Seal.of(right, Comparison())
    assert seal.confirms(right)
    assert seal.confirms(got) in (None, Comparison().distance(got, right) <= 1)


@given(st.lists(st.floats(1, 1e6), min_size=1, max_size=4), st.sampled_from([1e-5, 1e-3, 0.05]))
def test_a_seal_has_the_checks_tolerance(right, tolerance):
    seal, step = Seal.of(np.array(right), Comparison(tolerance)), tolerance * max(right)
    assert seal.confirms(np.add(right, 0.49 * step)) and seal.confirms(np.add(right, -0.49 * step))
    assert seal.confirms(np.add(right, 0.99 * step)) is not False
    assert seal.confirms(np.add(right, 1.01 * step)) is not True
    assert seal.confirms(np.add(right, 2.01 * step)) is False
