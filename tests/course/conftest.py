import shutil
from pathlib import Path

import pytest

from submissions import droidlab, write_files

COURSE = """\
name = "Robots *101*"
data = "mint"
assignments = ["coins"]
handout_url = "https://example.edu/{name}.zip"
daily_attempts = 2

[coins]
bonus = [4, 2, 2]
points.best.p = 8
"""


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    """An instructor's folder, with an assignment of their own released on real data."""
    folder = tmp_path_factory.mktemp("coins")
    write_files(folder, {"course.toml": COURSE, "mint/count": "40"})
    shutil.copytree(Path(__file__).with_name("coins"), folder / "solutions" / "coins")
    done = droidlab("release", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder
