"""The manual's commands, its course.toml and its links. The authors' guide has its own test."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import click
import pytest

from droidlab.course import read_course
from droidlab.main import cli
from droidlab.release.lesson.folder import find_assignments
from submissions import DROIDLAB, write_files, zipped

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for pattern in ("*.md", "docs/*.md", "benchmarks/*.md", "tests/*.md", "solutions/*/*/README.md")
    for page in sorted(ROOT.glob(pattern))
]
COMMANDS = [
    line.removeprefix(".venv/bin/")
    for page in PAGES
    if page.name != "authoring.md"
    for block in re.findall(r"(?ms)^```sh\n(.*?)^```$", page.read_text())
    for line in block.replace("\\\n", " ").splitlines()
]
RUN_HERE = re.compile(
    r"droidlab (release r2d2_hw4$|(grade|regrade|leaderboard final) dist/r2d2_hw4(?!.*--earlier))"
)
"""The rest are servers, downloads, installs or slow, or need a second export. Each has a test."""


def test_the_commands_work_as_typed(release, tmp_path):
    """But for the assignment's name."""
    shutil.copytree(release, tmp_path / "dist" / release.name)
    handed_in = {file.name: file.read_bytes() for file in (release / "reference").glob("*.p*")}
    export = {f"ada/{name}": content for name, content in handed_in.items()}
    write_files(tmp_path, {"submission.zip": zipped(handed_in), "submissions.zip": zipped(export)})
    settings = os.environ | {"PATH": f"{DROIDLAB.parent}:{os.environ['PATH']}"}
    commands = [c.replace("r2d2_hw4", release.name) for c in COMMANDS if RUN_HERE.match(c)]
    said = ""
    for command in commands:
        # A course that has moved is released again, so that command runs where the course lies.
        folder = release.parents[1] if command.startswith("droidlab release") else tmp_path
        said += subprocess.check_output(command, shell=True, cwd=folder, env=settings, text=True)
    assert "Score: 35 of 35" in said and "is up to date" in said
    assert "ada" in (tmp_path / "grades" / "grades.csv").read_text()
    assert "ada" in (tmp_path / "standings" / "standings.csv").read_text()


@pytest.mark.parametrize("command", [c for c in COMMANDS if re.match("droidlab|make|python", c)])
def test_every_command_and_option_exists(command):
    program, *words = shlex.split(command, comments=True)
    if program == "make":
        dry_run = subprocess.check_output(["make", "-n", *words], cwd=ROOT, text=True)
        assert all(word.partition("=")[2] in dry_run for word in words)
    elif program == "droidlab":
        action = cli
        while isinstance(action, click.Group):
            action = action.get_command(click.Context(action), words.pop(0))
        assert action.make_context(program, words).params
    elif words[0].startswith("benchmarks/"):
        script = (ROOT / words[0]).read_text()
        assert [word for word in words if word[:2] == "--" and f'"{word}"' not in script] == []


def test_the_example_course_is_valid(tmp_path):
    text = re.search(r"(?s)```toml\n(.*?)```", (ROOT / "docs/instructors.md").read_text())[1]
    course = read_course(write_files(tmp_path, {"course.toml": text}) / "course.toml")
    assert find_assignments([], course)[0].assignment.automatic_points == 57


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
