"""The students' repository: it works from its first cell, leaks nothing and loses nothing."""

import io
import json
import pickle
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from droidlab.main import main
from droidlab.publish import students_repository
from droidlab_autograder.answer_key import AnswerKey
from submissions import web_site, write_files, zipped

RAW = "https://raw.githubusercontent.com/school/numbers/main"


@pytest.fixture
def course(small_course, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(small_course, tmp_path / "course"))
    return tmp_path / "course"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "students"


@pytest.fixture
def write(course, out):
    return lambda *more: main(
        ["students-repo", "--out", str(out), "--github", "school/numbers", *more]
    )


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def first_cell(out):
    cells = json.loads((out / "small" / "small.ipynb").read_bytes())["cells"]
    return next("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")


def change_handout(course, files):
    path = course / "dist" / "small" / "handout.zip"
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    path.write_bytes(zipped(members | files))


def git(out, *arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.edu"]
    subprocess.run(["git", *who, "-C", out, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("limit", [students_repository.MAX_FILE_BYTES, 100_000])
def test_the_first_cell_alone_fetches_everything(write, out, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(students_repository, "MAX_FILE_BYTES", limit)
    assert write() == 0
    assert max(map(len, contents(out).values())) <= limit
    assert (out / "small" / "handout.zip.002").exists() == (limit == 100_000)
    readme = (out / "README.md").read_text()
    assert readme.startswith("# Numbers 101\n") and "[Scales and errors](small/README.md)" in readme
    assert "colab.research.google.com/github/school/numbers/blob/main/small/small.ipynb" in readme
    with web_site(out) as address:
        cell = first_cell(out).replace(RAW, address)
        assert "githubusercontent" not in cell
        (colab := tmp_path / "colab").mkdir()
        script = f"{cell}\nprint(len(lab.load('numbers.p')))"
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=colab)
    assert printed.split()[-1] == b"240"


def test_with_an_address_of_its_own_a_course_publishes_no_data(write, course, out, capsys):
    assert write() == 0
    assert "Pushing publishes small's data" in capsys.readouterr().out
    (course / "course.toml").write_text('handout_url = "https://example.edu/{name}.zip"')
    assert write() == 0
    assert set(contents(out / "small")) == {"small.ipynb", "README.md"}
    assert "'https://example.edu/small.zip'" in first_cell(out)


def as_npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def words(key):
    return [key.manifest.classes[label][0] for label in key.labels]


RETYPED = """
def standardize(table):
\treturn (table-table.mean(axis = 0))  /  table.std(axis=0)  # easy
"""
PLANTS = {
    "solved.ipynb": ("dist/small/reference/small.ipynb", "the solution to small's standardize"),
    "grader.zip": ("dist/small/autograder.zip", "small's"),
    "checks.txt": ("solutions/small/checks.py", "a hidden check"),
    "samples.txt": ("solutions/small/samples.py", "sample answers"),
    "guesses.p": ("dist/small/reference/guesses.p", "small.s reference|hidden labels"),
    "secret": (".droidlab/secret", "the course secret"),
    "hints.md": (
        lambda key: f"Voilà{RETYPED}".encode("cp1252"),
        "the solution to small's standardize",
    ),
    "next_week.py": (lambda key: "def f():\n    ### BEGIN SOLUTION\n", "a marked solution"),
    "a.npy": (lambda key: as_npy(key.labels.astype("f4")), "hidden labels"),
    "b.npy": (lambda key: as_npy(key.is_public), "private part"),
    "a.p": (lambda key: pickle.dumps(words(key)), "hidden labels"),
    "b.p": (lambda key: pickle.dumps({"x": "…", "y": key.labels.tolist()}), "hidden labels"),
    "c.p": (lambda key: pickle.dumps(np.eye(3)[key.labels]), "hidden labels"),
    "a.json": (lambda key: json.dumps({"y": key.labels.tolist()}), "hidden labels"),
    "a.csv": (
        lambda key: "".join(f"{n};{word};seen\r\n" for n, word in enumerate(words(key)[:130])),
        "hidden labels",
    ),
    "deep.zip": (lambda key: zipped({"in.zip": zipped({"y": str(key.labels)})}), "hidden labels"),
}


@pytest.mark.parametrize(
    ("name", "place"),
    [*((name, "repository") for name in PLANTS), ("hints.md", "handout"), ("b.p", "handout")],
)
def test_a_planted_secret_is_found(write, course, out, capsys, name, place):
    source, named = PLANTS[name]
    key = AnswerKey.from_zip(course / "dist" / "small" / "autograder.zip")
    planted = {f"extra/{name}": source(key) if callable(source) else (course / source).read_bytes()}
    write_files(out, planted) if place == "repository" else change_handout(course, planted)
    before = contents(out)
    assert write() == 1
    said = [line for line in capsys.readouterr().err.splitlines() if f"extra/{name}" in line]
    assert any(re.search(named, line.partition(" holds ")[2]) for line in said)
    assert contents(out) == before


def test_a_deleted_solution_is_found_in_the_history(write, course, out, capsys):
    write_files(out, {"oops.py": (course / "solutions" / "small" / "solution.py").read_bytes()})
    git(out, "init")
    git(out, "add", "-A")
    git(out, "commit", "-m", "Add")
    git(out, "rm", "oops.py")
    git(out, "commit", "-m", "Remove")
    assert write() == 1
    assert "oops.py, in the git history, holds the solution" in capsys.readouterr().err
    assert write("--allow", "oops") == 1
    assert write("--allow", "oops.py") == 0


def test_allowing_a_path_excuses_nothing_else(write, out, capsys):
    marked = "### BEGIN SOLUTION\n"
    write_files(out, {"old/a.py": marked, "old copy.py": marked, "b.zip": zipped({"c.py": marked})})
    assert write("--allow", "./old/", "--allow", "b.zip/c.py", "--allow", "") == 1
    assert re.findall(r"(?m)^- (.*) holds", capsys.readouterr().err) == ["old copy.py"]


def test_a_clone_keeps_all_that_is_the_instructors(write, course, out, capsys):
    write_files(out, {"README.md": "# Mine\r\n", "small/tips.md": "Start early.", "LICENSE": "…"})
    git(out, "init", "-b", "spring")
    assert write() == 0
    git(out, "add", "-A")
    git(out, "commit", "-m", "Publish")
    readme = (out / "README.md").read_bytes() + b"Office hours: Monday.\n"
    assert readme.startswith(b"# Mine\r\n") and b"/blob/spring/" in readme
    write_files(out, {"README.md": readme, "small/README.md": "# Scales and errors\nEdited."})
    before = contents(out)
    assert write() == 0
    assert contents(out) == before

    change_handout(course, {"README.md": "# Corrected"})
    assert write() == 1
    assert "your own small/README.md" in capsys.readouterr().err
    assert contents(out) == before

    (out / "small" / "README.md").unlink()
    assert write() == 0
    assert (out / "README.md").read_bytes() == readme.replace(b"Scales and errors", b"Corrected")
    assert (out / "small" / "tips.md").read_text() == "Start early."


@pytest.mark.parametrize(
    ("more", "said"),
    [
        (["--github", "https://github.com/school/numbers.git"], ""),
        (["--github", "git@github.com:school/numbers.git"], ""),
        (["--github", "numbers"], "OWNER/REPO"),
        (["--github", 'a/b"; import os'], "OWNER/REPO"),
        (["--release", "nowhere"], "Run `droidlab release` first"),
        (["smal"], "only small"),
    ],
)
def test_options_as_people_type_them(write, out, capsys, more, said):
    assert write(*more) == bool(said)
    assert said in capsys.readouterr().err
    assert not out.exists() if said else f"{RAW}/small/handout.zip" in first_cell(out)
