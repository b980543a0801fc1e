"""An assignment with a small library that is not installed. Its wheels come from a folder."""

import importlib.metadata
import os
import shutil
import sys
from pathlib import Path

import pytest

from droidlab.release.libraries import locking
from release.installing import Installation, wheel
from submissions import write_files

SPREAD = "import tiny_part\n\ndef spread(table):\n    return table.std(axis=0)\n"
GRADE = "grade dist/scales/autograder.zip dist/scales/reference"


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    made = wheel("tiny-stats", "1.0", ["numpy", "tiny-part"], "tiny_stats", SPREAD)
    made |= wheel("tiny-stats", "2.0", ["numpy", "tiny-part"], "tiny_stats", SPREAD, ">=3.13")
    made |= wheel("tiny-part", "1.0", module="tiny_part")
    made |= wheel("numpy", importlib.metadata.version("numpy"))
    for name, package in locking.locked().items():
        made |= wheel(name, package.version, package.needs)
    return write_files(tmp_path_factory.mktemp("wheels"), made)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = tmp_path_factory.mktemp("course")
    folder = shutil.copytree(Path(__file__).with_name("scales"), course / "solutions" / "scales")
    for file in (folder / "solution.py", folder / "lesson.md"):
        text = file.read_text().replace("as np\n", "as np\nimport tiny_stats\n")
        file.write_text(text.replace("table.std(axis=0)", "tiny_stats.spread(table)"))
    write_files(folder, {"requirements.txt": "tiny-stats"})
    return course


@pytest.fixture(scope="module")
def python(tmp_path_factory, wheels):
    """An environment with this one's packages, so that this one gains no folder."""
    python = Installation(tmp_path_factory.mktemp("python"))
    ours = [entry for entry in sys.path if entry.endswith("-packages")]
    lines = [f"import site; site.addsitedir({entry!r})\n" for entry in ours]
    write_files(python.packages, {"ours.pth": "".join(lines)})
    script = f"#!/bin/sh\nexec '{python.folder}/bin/python' -P -m droidlab \"$@\"\n"
    write_files(python.folder, {"bin/droidlab": script})
    (python.folder / "bin" / "droidlab").chmod(0o755)
    cache = str(tmp_path_factory.mktemp("cache"))
    python.settings |= {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(wheels)}
    python.settings |= {"UV_CACHE_DIR": cache, "XDG_CACHE_HOME": cache}
    return python


@pytest.fixture(scope="module")
def released(python, course):
    return python.run("release scales", course)


def test_a_release_installs_what_is_missing_and_no_more(python, released):
    assert "The solution gets 5 of 5" in released.stdout, released.stderr
    assert "Installing tiny-stats" in released.stderr
    added = {path.name for path in python.folder.glob("added-libraries/*/lib/*/site-packages/*")}
    assert {"tiny_stats", "tiny_part"} <= added and not {"numpy", "pandas"} & added
    assert not (python.packages / "tiny_stats").exists()


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("test scales", "The solution passes standardize"),
        (GRADE, "Score: 5 of 5"),
        ("regrade dist/scales/autograder.zip class --out grades", "Graded 1 submission"),
    ],
)
def test_other_commands_use_it_with_no_network(python, course, released, command, says):
    shutil.copytree(course / "dist/scales/reference", course / "class/ada", dirs_exist_ok=True)
    done = python.run(command, course, UV_FIND_LINKS=os.devnull)
    assert done.returncode == 0 and says in done.stdout, done.stderr
    assert "Installing" not in done.stderr


def test_a_library_that_cannot_be_had_costs_a_student_nothing(python, course, released, tmp_path):
    shutil.rmtree(python.folder / "added-libraries")
    done = python.run(GRADE, course, UV_FIND_LINKS=str(tmp_path), UV_CACHE_DIR=str(tmp_path))
    assert done.returncode == 3 and "(not final)" in done.stdout
    assert "tiny-stats cannot be added" in done.stderr and "--pinned" in done.stderr
