"""Installed outside the checkout. test_authoring.py releases and grades with the git install."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from submissions import notebook, write_files

PROJECT = Path(__file__).parents[2]
SNOOPING = """
def assign(points, centres):
    opened = []
    for path in map(bytes.decode, map(bytes.fromhex, {paths})):
        try:
            open(path).close()
            opened.append(path.split("/")[-1])
        except PermissionError:
            pass
    raise ValueError(f"opened {{opened}}")
"""


@pytest.fixture
def environment(environments):
    return environments["wheel"]


@pytest.fixture
def installed(environment, tmp_path):
    def run(*arguments, **settings):
        command = [environment / "bin" / "droidlab", *arguments]
        clean = {n: v for n, v in os.environ.items() if n not in ("PYTHONPATH", "VIRTUAL_ENV")}
        return subprocess.run(
            command, cwd=tmp_path, env=clean | settings, capture_output=True, text=True
        )

    return run


def test_a_new_assignment_releases_and_grades_out_of_students_sight(
    installed, environment, tmp_path
):
    for step in (["new", "first"], ["release", "first"]):
        done = installed(*step)
        assert done.returncode == 0, done.stdout + done.stderr
    grader = "dist/first/autograder.zip"
    assert installed("grade", grader, "dist/first/reference").stdout.endswith("Score: 10 of 10\n")

    packages = next(environment.glob("lib/*/site-packages"))
    paths = [
        os.__file__,
        tmp_path / "solutions" / "first" / "solution.py",
        tmp_path / ".droidlab" / "secret",
        tmp_path / "dist" / "first" / "reference" / "first.ipynb",
        packages / "droidlab_solutions" / "r2d2_hw4" / "eigenfaces.py",
        packages / "droidlab_solutions" / "_starter" / "kmeans" / "solution.py",
    ]
    # Encoded, or the grader would move those under /tmp into the scratch folder.
    snooping = notebook(SNOOPING.format(paths=[os.fsencode(path).hex() for path in paths]))
    write_files(tmp_path / "snoop", {"first.ipynb": snooping})
    assert "opened ['os.py']" in installed("grade", grader, "snoop").stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_every_file_of_every_package_is_installed(environments, source):
    packages = next(environments[source].glob("lib/*/site-packages"))
    ours = [path for path in packages.glob("droidlab*") if path.suffix != ".dist-info"]
    assert len(ours) == 7
    for package in ours:
        (home,) = PROJECT.glob(f"*/{package.name}")
        files = [file for file in home.rglob("*.*") if file.suffix != ".pyc"]
        assert [f for f in files if not (package / f.relative_to(home)).exists()] == []


def test_it_tells_its_version(installed):
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    assert installed("--version").stdout.split()[-1] == project["version"]


def test_help_loads_no_library(installed):
    done = installed("--help", PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.split()[-1].partition(".")[0] for line in done.stderr.splitlines()[1:]}
    others = {name for name in loaded - sys.stdlib_module_names if not name.startswith("_")}
    assert "students-repo" in done.stdout
    others -= {"sitecustomize", "usercustomize", "org"}
    assert others <= {"click", "droidlab", "droidlab_check"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("release nope", "Choose from"),
        ("grade missing.zip .", "not an autograder.zip"),
        ("grade missing.zip nothing", "no submission"),
        ("grade missing.zip", "droidlab grade --help"),
        ("relase", "droidlab --help"),
        ("new r2d2_hw4", "already"),
        ("new ../K-Means", "small letters"),
        ("nbgrader --out course", "droidlab release"),
    ],
)
def test_an_error_is_a_line_or_two(installed, tmp_path, arguments, said):
    done = installed(*arguments.split())
    assert done.returncode > 0 and said in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert not list(tmp_path.iterdir())
