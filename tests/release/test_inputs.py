"""Which of a release's steps each kind of edit makes stale."""

import json
import os
import shutil
import subprocess
import sys
from unittest.mock import patch

import pytest

from droidlab.release.content import Content
from droidlab.release.inputs import Inputs, of_data
from droidlab.release.lesson import Solved
from droidlab_datasets.prepared import DataRequest

NAME = "r2d2_hw4"
EVERYTHING = {"notebook", "flatten", "dist2face_space"}


def keys(home):
    solved = Solved(Content(NAME, home=home))
    # Other tests add to the packages that this process can see.
    with patch("droidlab.release.freshness._installed", lambda: ""):
        data = of_data(solved.content, DataRequest(None, b"secret"))
    inputs = Inputs(solved, [], data)
    questions = (q for q in solved.assignment.questions if q.name in EVERYTHING)
    return {"data": data, "notebook": inputs.notebook} | {
        question.name: inputs.question(question) for question in questions
    }


@pytest.fixture(scope="module")
def before():
    """From another process, where sets have another order."""
    settings = os.environ | {"PYTHONHASHSEED": "1"}
    return json.loads(subprocess.check_output([sys.executable, __file__], env=settings))


@pytest.mark.parametrize(
    "file, old, new, stale",
    [
        ("lesson.md", "Your droid has", "The droid has", set()),
        ("masks.py", "Lay each image out", "Put each image", set()),
        ("checks.py", '@check(points=2, section="2.2")', '@check(points=7, section="2.2")', set()),
        ("checks.py", "rng.integers(5, 8)", "rng.integers(5, 9)", {"flatten"}),
        ("checks.py", "TOLERANCE = 1e-4", "TOLERANCE = 1e-3", EVERYTHING - {"notebook"}),
        ("face_space.py", "COUNT = 2000", "COUNT = 1999", EVERYTHING - {"notebook"}),
        ("lesson.md", "SEED = 0", "SEED = 1", EVERYTHING),
        ("masks.py", "/ 127.5 - 1", "/ 128 - 1", EVERYTHING),
        ("data.py", "MIN_SIDE = 12", "MIN_SIDE = 13", EVERYTHING | {"data"}),
        ("eigenfaces.py", "import numpy as np", "import numpy as np\nX = 1", EVERYTHING | {"data"}),
    ],
)
def test_an_edit_makes_stale_just_what_depends_on_it(before, tmp_path, file, old, new, stale):
    path = shutil.copytree(Content(NAME).folder, tmp_path / NAME) / file
    shutil.copy(Content(NAME).home / "requirements.txt", tmp_path)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    assert {name for name, key in keys(tmp_path).items() if key != before[name]} == stale


if __name__ == "__main__":
    print(json.dumps(keys(Content(NAME).home)))
