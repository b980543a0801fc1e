"""An answer gets its marks just when it is right after Run all in Colab's own IPython."""

import json
import subprocess
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from droidlab.workers import Worker, unpacked
from droidlab_check.notebook.cells import notebook_cells
from run_all.generating import generate
from submissions import Results, released, write_files

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def habits(tmp_path_factory):
    return released(HERE / "habits", tmp_path_factory.mktemp("course"))


@pytest.mark.parametrize(
    "seeds", [[*range(25), 1579], pytest.param(range(1000, 2000), marks=pytest.mark.slow)]
)
def test_marks_agree_with_ipython(habits, pinned_env, tmp_path, seeds):
    with zipfile.ZipFile(habits / "handout.zip") as handout:
        skeleton = [cell.text for cell in notebook_cells(handout.read("habits.ipynb"))]
    python, disagreements, marks = pinned_env / "bin" / "python", [], Counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([python, "-I", HERE / "oracle.py"], **pipes) as oracle,
        unpacked(habits / "autograder.zip") as source,
        Worker(source, [habits], python) as worker,
    ):
        for seed in seeds:
            cells, files = generate(seed, skeleton)
            cells = [{"cell_type": "code", "source": text} for text in cells]
            files["habits.ipynb"] = json.dumps({"cells": cells})
            print(write_files(tmp_path / f"run{seed}", files), file=oracle.stdin, flush=True)
            results = Results(worker.grade(write_files(tmp_path / str(seed), files)))
            wanted = json.loads(oracle.stdout.readline())
            if "error" in wanted:
                disagreements.append(f"seed {seed}: Run all stopped, with {wanted['error']}")
                continue
            marks.update(right=len(wanted["right"]), wrong=3 - len(wanted["right"]))
            for name in results.passed ^ set(wanted["right"]):
                disagreements.append(f"seed {seed}, {name}: {results.said(name)}")
    print(f"{len(seeds)} notebooks, {marks['right']} right answers and {marks['wrong']} wrong ones")
    assert not disagreements, "\n".join(disagreements)
    assert min(marks.values()) >= len(seeds) / 3
