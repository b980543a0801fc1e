"""An otter assignment with a seed, files for its grader alone, and hidden scores."""

import json

import pytest

from importing.notebooks import code, otter_config, question

SETTINGS = """
files: [given.txt]
autograder_files: [key.txt]
generate: {seed: 987654, points_possible: 100}
"""
CELLS = [
    otter_config(SETTINGS),
    code("import random"),
    *question(
        "name: drawn",
        code("number = random.randrange(1000) # SOLUTION"),
        code("number < 1000", shows="True"),
        code("# HIDDEN\nnumber == random.Random(987654).randrange(1000)", shows="True"),
    ),
    *question(
        "name: keyed",
        code("word = open('given.txt').read().upper() # SOLUTION"),
        code("# HIDDEN\nword == open('key.txt').read()", shows="True"),
        code("# HIDDEN\neval('word') == open('key.txt').read()", shows="True"),
    ),
    *question("name: stale", code("n = 3 # SOLUTION"), code("n == 3", shows="3")),
]


@pytest.fixture(scope="module")
def course(released):
    return released(CELLS, {"given.txt": "plum", "key.txt": "PLUM", "notes.txt": "For staff"})


def test_the_points_add_up_to_those_possible(course):
    assert [test["max_score"] for test in course.grade().tests.values()] == [33.33, 33.34, 33.33]


def test_the_grader_has_the_seed_and_the_files_and_students_do_not(course):
    everything = b"".join(course.handout.values())
    assert not any(secret in everything for secret in (b"987654", b"PLUM", b"For staff"))
    assert course.lost() == {}
    assert course.lost((".upper()", ".title()")) == {"keyed": 33.34}


def test_students_see_only_how_the_public_tests_came_out(course):
    def seen(results):
        tests = [test for test in results.data["tests"] if test["visibility"] != "hidden"]
        return json.dumps([results.output, tests])

    right, hidden_wrong = course.grade(), course.grade(("randrange(1000)", "randrange(2)"))
    assert hidden_wrong.score < right.score and seen(hidden_wrong) == seen(right)
    assert "- drawn: Correct." in right.output
    assert "Got: False" in course.grade(("n = 3", "n = 4")).output
