"""An answer gets its marks just when it is right after Run all in Colab's own IPython.

`make bench` gives `--notebooks` and `--releases`, for many more and for every built-in assignment.
"""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from droidlab.release.lesson.folder import find_assignment
from droidlab.release.lesson.solved import Solved
from droidlab_check.notebook.cells import all_cells_of
from droidlab_kit.source.reading import text_of
from run_all.generating import Student
from submissions import Results, worker_for, write_files

HERE = Path(__file__).parent
BUILT_IN = {
    "r2d2_hw4": ["dist2face_space", "flatten"],
    "gesture_ablation": ["summarise", "standardise"],
    "leap_gestures": ["vote", "shutter"],
    "rock_paper_scissors": ["paste"],
    "sign_language": ["quantise", "dequantise"],
}


def test_marks_agree_with_ipython(release_of, pinned_env, request, tmp_path):
    habits = release_of(HERE / "habits")
    questions = ["scale", "shift", "total", "dropped", "doubled"]
    seeds = range(request.config.getoption("--notebooks") or 40)
    compare(habits, questions, {}, seeds, pinned_env, tmp_path)


@pytest.mark.parametrize("name", BUILT_IN)
def test_so_they_do_in_a_built_in_assignment(pinned_env, request, tmp_path, name):
    if out := request.config.getoption("--releases"):
        release = out / name
    elif name == "r2d2_hw4":
        release = request.getfixturevalue("r2d2_release")
    else:
        pytest.skip("it needs --releases")
    source = Solved(find_assignment(name)).source
    needed = {s for question in BUILT_IN[name] for s in source.needs(question)}
    worked = {"worked.py": text_of(sorted(needed, key=lambda statement: statement.index))}
    seeds = range(max(12, (request.config.getoption("--notebooks") or 0) // 40))
    compare(release, BUILT_IN[name], worked, seeds, pinned_env, tmp_path, "keras")


def compare(release, questions, own_files, seeds, pinned_env, scratch, *libraries):
    python, disagreements, marks = pinned_env / "bin" / "python", [], Counter()
    shutil.unpack_archive(release / "handout.zip", scratch / "handout")
    blank = scratch / "handout" / f"{release.name}.ipynb"
    skeleton = all_cells_of(json.loads(blank.read_bytes()))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([python, "-I", HERE / "oracle.py", *libraries], **pipes) as oracle,
        worker_for(release, python) as worker,
    ):
        for seed in seeds:
            student, folder = Student(seed, skeleton, questions), scratch / "student"
            code = json.dumps([cell.text for cell in student.cells if cell.is_code])
            write_files(folder / "run", student.files | {"cells.json": code})
            for supplied in (scratch / "handout").iterdir():
                (folder / "run" / supplied.name).symlink_to(supplied)
            print(json.dumps([str(folder / "run"), questions]), file=oracle.stdin, flush=True)
            handed_in = {f"{release.name}.ipynb": as_notebook(student.with_checks_removed())}
            upload = write_files(folder / "upload", student.files | own_files | handed_in)
            results, wanted = Results(worker.grade(upload)), json.loads(oracle.stdout.readline())
            shutil.rmtree(folder)
            if "error" in wanted or results.faults:
                disagreements.append(f"seed {seed}: {wanted.get('error') or results.faults}")
                continue
            marks.update(question in wanted["right"] for question in questions)
            for name in results.passed ^ set(wanted["right"]):
                disagreements.append(f"seed {seed}, {name}: {results.said(name)}")
    print(f"{len(seeds)} notebooks, {marks[True]} right answers and {marks[False]} wrong ones")
    assert not disagreements, "\n".join(disagreements)
    assert min(marks[True], marks[False]) >= len(seeds) / 10


def as_notebook(cells):
    kinds = {True: "code", False: "markdown"}
    return json.dumps({"cells": [{"cell_type": kinds[c.is_code], "source": c.text} for c in cells]})
