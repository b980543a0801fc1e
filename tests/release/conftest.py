import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from release.installing import Installation, uv
from submissions import droidlab

PROJECT = Path(__file__).parents[2]
DATA = """
import numpy as np
from droidlab_datasets.prepared import PreparedData

def prepare(request):
    random = np.random.default_rng(list(request.secret))
    labels = random.integers(3, size=240)
    return PreparedData(
        {"numbers.p": labels + random.normal(0, 0.3, 240)},
        test_labels=labels,
        test_is_public=random.random(240) < 0.5,
        test_groups=np.arange(240),
        needs_download=False,
    )
"""
CHECKS = """
from droidlab_check import predictions_file, settings

settings(classes=[["low"], ["middle"], ["high"]], ranked_file="guesses.p")
predictions_file("guesses.p", points=4, share_of_reference=0.8)
"""
LESSON = """
if lab.ready("standardize"):
    lab.save("guesses.p", np.clip(lab.load("numbers.p").round(), 0, 2).astype(int).tolist())
lab.pack()
"""


@pytest.fixture(scope="session")
def small_course(tmp_path_factory):
    """A small assignment, given hidden labels and the course's own points, then released."""
    course = tmp_path_factory.mktemp("small")
    folder = shutil.copytree(Path(__file__).with_name("scales"), course / "solutions" / "small")
    (folder / "data.py").write_text(DATA)
    (folder / "checks.py").write_text((folder / "checks.py").read_text() + CHECKS)
    lesson = (folder / "lesson.md").read_text()
    (folder / "lesson.md").write_text(lesson.replace("lab.pack()", LESSON.strip()))
    (course / "course.toml").write_text(
        'name = "Numbers 101"\n[small]\npoints = { standardize = 3.5, ANSWER_1 = 2 }\n'
    )
    (course / ".droidlab").mkdir()
    (course / ".droidlab" / "secret").write_text("7c" * 32)
    done = droidlab("release", "small", cwd=course)
    assert done.returncode == 0, done.stdout + done.stderr
    return course


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree, committed: what .gitignore would leave out of a clone is left out."""
    copy = tmp_path_factory.mktemp("repository")
    for name in ("assignments", "autograder", "cli", "datasets", "leaderboard", "solutions"):
        shutil.copytree(PROJECT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, [*PROJECT.glob("[!.]*"), PROJECT / ".gitignore"]):
        shutil.copy(file, copy)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.edu"]
    for step in (["init"], ["add", "-A"], ["commit", "-m", "All"]):
        subprocess.run([*git, *step], cwd=copy, check=True, capture_output=True)
    return copy


@pytest.fixture(scope="session")
def wheels(repository, tmp_path_factory):
    """The engine's and the course's, each built from its source archive."""
    out = tmp_path_factory.mktemp("wheels")
    for project in (repository, repository / "solutions"):
        uv("build", "--python", sys.executable, "--out-dir", out, project)
    return next(out.glob("droidlab-*.whl")), next(out.glob("droidlab_solutions-*.whl"))


@pytest.fixture(scope="session")
def engine(wheels, tmp_path_factory):
    """The engine alone, with the versions of its libraries that this checkout has."""
    installation = Installation(tmp_path_factory.mktemp("engine"))
    return installation.add(wheels[0], "--constraints", PROJECT / "requirements.txt")
