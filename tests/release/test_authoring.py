"""docs/authoring.md, followed outside the checkout with droidlab installed from git."""

import re
import subprocess
from pathlib import Path

import pytest

from droidlab_check import api
from release.installing import Installation

PROJECT = Path(__file__).parents[2]
GUIDE = (PROJECT / "docs" / "authoring.md").read_text()
EXAMPLE = [file.read_text() for file in (PROJECT / "examples" / "kmeans").glob("*.*")]
BLOCKS = re.findall(r"(?ms)^(`{3,})(\w+)\n(.*?)^\1$", GUIDE)


@pytest.mark.slow
def test_the_guides_commands_release_and_grade_kmeans(repository, tmp_path):
    (course := tmp_path / "course").mkdir()
    commands = "".join(text for _, language, text in BLOCKS if language == "sh")
    installation = Installation(tmp_path / "venv").add(f"git+{repository.as_uri()}")
    done = subprocess.run(
        ["sh", "-ec", commands],
        cwd=course,
        env=installation.settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall("Score: (.*)", done.stdout) == ["10 of 10", "0 of 10"]
    assert "(2 diagnosed)" in done.stdout
    assert "SAMPLE" not in done.stdout and "Pushing publishes" not in done.stdout
    assert (tmp_path / "for-students" / "kmeans" / "kmeans.ipynb").exists()
    assert (tmp_path / "nbgrader-course" / "source" / "kmeans" / "kmeans.ipynb").exists()


def test_the_guide_quotes_the_example():
    quoted = [text for _, language, text in BLOCKS if language not in ("sh", "text")]
    assert len(quoted) == 4
    assert [text for text in quoted if not any(text in file for file in EXAMPLE)] == []


def test_the_reference_names_the_whole_api():
    reference = (PROJECT / "docs" / "checks.md").read_text()
    assert [
        name for name in api.__all__ if not re.search(rf"[`@\s]{name}\b[(`]|@{name}\b", reference)
    ] == []
