"""The engine alone, the course on top of it, and a system with no sandbox."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import urllib.request
import zipfile
from pathlib import Path

import pytest

from release.installing import Installation
from submissions import notebook, write_files

PROJECT = Path(__file__).parents[2]
ADDRESS = r"http://127\.0\.0\.1:\S+"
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


def release_and_regrade(installation, course):
    """The starter, with a class of one."""
    for command in ("new first", "release first"):
        installation.output(command, course)
    shutil.copytree(course / "dist/first/reference", course / "class" / "Zoë")
    installation.output("regrade dist/first/autograder.zip class --out grades", course)


def assert_marks_and_totals(installation, course):
    command = ["droidlab", "mark", "grades"]
    with subprocess.Popen(
        command, cwd=course, env=installation.settings, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = next(
                found[0] for line in server.stdout if (found := re.search(ADDRESS, line))
            )
            browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor)
            assert "Why it stops" in browser.open(address).read().decode()
        finally:
            server.terminate()
    write_files(
        course, {"grades/marks.csv": "submission,question,points,comment\nZoë,ANSWER_1,1,\n"}
    )
    installation.output("gradebook grades --out totals.csv", course)
    assert re.search("Zoë.*,11\\b", (course / "totals.csv").read_text("utf-8-sig"))


def assert_students_cannot_read(installation, course, *paths):
    # Encoded, or the grader would move those under /tmp into the scratch folder.
    encoded = [os.fsencode(path).hex() for path in (os.__file__, *paths)]
    write_files(course / "snoop", {"first.ipynb": notebook(SNOOPING.format(paths=encoded))})
    said = installation.output("grade dist/first/autograder.zip snoop", course)
    assert "opened ['os.py']" in said


@pytest.mark.slow
def test_the_engine_alone_runs_a_course(engine, tmp_path):
    release_and_regrade(engine, tmp_path)
    assert_marks_and_totals(engine, tmp_path)
    secrets = [
        "solutions/first/solution.py",
        ".droidlab/secret",
        "dist/first/reference/first.ipynb",
    ]
    starter = engine.packages / "droidlab/starter/kmeans/solution.py"
    assert_students_cannot_read(engine, tmp_path, starter, *(tmp_path / name for name in secrets))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["folder", "wheel", "git"])
def test_the_engine_is_light_and_the_course_goes_on_top(source, repository, wheels, tmp_path):
    origin = {"folder": repository, "wheel": wheels[0], "git": f"git+{repository.as_uri()}"}[source]
    installation = Installation(tmp_path / "venv").add(origin, "--compile-bytecode")
    assert sum(file.lstat().st_size for file in installation.folder.rglob("*")) < 700e6
    present = {path.name for path in installation.packages.iterdir()}
    assert {"matplotlib", "pandas", "scipy"} <= present
    assert not {"cv2", "droidlab_solutions", "keras", "tensorflow"} & present
    release_and_regrade(installation, course := write_files(tmp_path / "course", {}))
    assert_marks_and_totals(installation, course)

    advice = installation.run("release sign_language", course).stderr
    installation.add(wheels[1] if source == "wheel" else re.search('pip install "(.*)"', advice)[1])
    assert "passes quantise" in installation.output("test sign_language quantise", course)
    assert "camera" in installation.output("--help", course)
    solution = installation.packages / "droidlab_solutions/r2d2_hw4/eigenfaces.py"
    assert_students_cannot_read(installation, course, solution)


@pytest.mark.slow
def test_only_grading_needs_the_sandbox(engine, wheels, tmp_path):
    other = Installation(tmp_path / "venv").add(wheels[0])
    shutil.copy(Path(__file__).with_name("without_posix.py"), other.packages)
    write_files(other.packages, {"without_posix.pth": "import without_posix"})
    # As on Windows, a text file is not UTF-8 unless the code says so.
    other.settings |= {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    other.output("new first", course := write_files(tmp_path / "course", {}))
    assert "(2 diagnosed)" in other.output("test first", course)
    assert "The solution gets 10 of 10" in other.output("release first", course)

    shutil.copytree(course / "dist/first/reference", course / "class" / "Zoë")
    regrade = "regrade dist/first/autograder.zip class --out grades"
    for command in ("grade dist/first/autograder.zip class", regrade):
        refused = other.run(command, course)
        assert refused.returncode == 1 and "Refusing to run student code" in refused.stderr
    engine.output(regrade, course)
    assert_marks_and_totals(other, course)


def test_the_two_wheels_share_out_the_files_and_the_engine_has_no_solution(repository, wheels):
    engine, course = ({*zipfile.ZipFile(wheel).namelist()} for wheel in wheels)
    for names, pattern in ((engine, "[!s]*/droidlab*"), (course, "solutions/droidlab*")):
        files = {
            file.relative_to(package.parent).as_posix()
            for package in repository.glob(pattern)
            for file in filter(Path.is_file, package.rglob("*"))
        }
        assert files == {name for name in names if ".dist-info/" not in name}
    assert not engine & course
    with tarfile.open(next(wheels[0].parent.glob("droidlab-*.tar.gz"))) as archive:
        assert not [name for name in archive.getnames() if re.search("/(solutions|tests)/", name)]


def test_both_tell_one_version(engine, tmp_path):
    files = (PROJECT / "pyproject.toml", PROJECT / "solutions" / "pyproject.toml")
    versions = {tomllib.loads(file.read_text())["project"]["version"] for file in files}
    assert versions == {engine.output("--version", tmp_path).split()[-1]}


def test_help_loads_no_library(engine, tmp_path):
    done = engine.run("--help", tmp_path, PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.split()[-1].partition(".")[0] for line in done.stderr.splitlines()[1:]}
    others = {name for name in loaded - sys.stdlib_module_names if not name.startswith("_")}
    assert "students-repo" in done.stdout
    others -= {"sitecustomize", "usercustomize", "org"}
    assert {name for name in others if not name.startswith("droidlab")} == {"click"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("release r2d2_hw4", "pip install"),
        ("new mine --from r2d2_hw4", "pip install"),
        ("camera video.mp4", "pip install"),
        ("release", "droidlab new"),
        ("leaderboard serve a.zip", "[server]"),
        ("grade missing.zip .", "not an autograder.zip"),
        ("grade missing.zip nothing", "no submission"),
        ("grade missing.zip", "droidlab grade --help"),
        ("relase", "droidlab --help"),
        ("new ../K-Means", "small letters"),
        ("nbgrader --out course", "droidlab release"),
    ],
)
def test_an_error_is_short(engine, tmp_path, arguments, said):
    done = engine.run(arguments, tmp_path)
    assert done.returncode > 0 and said in done.stderr
    assert len(done.stderr.splitlines()) <= 3
    assert not list(tmp_path.iterdir())
