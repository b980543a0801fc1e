"""The notebook in a real kernel: on a student's computer, and in a stand-in for Colab."""

import functools
import http.server
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

from droidlab.course import Course
from droidlab.release.lesson.folder import find_assignment
from droidlab.release.lesson.solved import Solved
from droidlab.release.reference.notebook import run_notebook
from submissions import Results, write_files

NAME = "r2d2_hw4.ipynb"
QUICK_TRAINING = {
    "train_cnn": """def train_cnn(model, images, labels, validation):
    print("TRAINING")
    model.compile("sgd", "sparse_categorical_crossentropy")
    return model.fit(images[:16], labels[:16], verbose=0)""",
    "train_best": "def train_best(images, labels):\n    raise NotImplementedError",
}


def printed(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return "".join(output.get("text", "") for output in outputs)


@pytest.fixture
def site(tmp_path):
    """A course web site on loopback."""
    folder = write_files(tmp_path / "site", {})
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_run_all_on_the_skeleton_says_what_is_left(release, tmp_path, worker):
    shutil.unpack_archive(release / "handout.zip", tmp_path)
    notebook = nbformat.read(tmp_path / NAME, 4)
    run_notebook(notebook, tmp_path / NAME)
    left = printed(notebook).partition("Left to do: ")[2].partition("\n")[0]
    for name in ("flatten_faces", "build_cnn", "train_best", "best.p", "MASK_VIDEO_LINK"):
        assert name in left
    assert "SAMPLE DATA" in printed(notebook)
    assert worker.grade(tmp_path / "submission.zip")["score"] == 0


@pytest.mark.slow
def test_colab_from_an_empty_runtime_through_a_reset(release, site, tmp_path, monkeypatch, worker):
    folder, address = site
    shutil.copy(release / "handout.zip", folder)
    computer = write_files(tmp_path / "computer", {})
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "stand_ins"))
    monkeypatch.setenv("STAND_IN_DRIVE", str(tmp_path / "drive"))
    monkeypatch.setenv("STAND_IN_COMPUTER", str(computer))
    monkeypatch.setenv("STAND_IN_NOTEBOOK", str(tmp_path / NAME))

    def run(runtime, handout_url):
        notebook = Solved(find_assignment("r2d2_hw4", Course(handout_url=handout_url))).notebook()
        for cell in notebook.cells:
            answer = cell.metadata.get("nbgrader", {}).get("grade_id")
            cell.source = QUICK_TRAINING.get(answer, cell.source)
            cell.source = cell.source.replace("SAVE_TO_DRIVE = False", "SAVE_TO_DRIVE = True")
        nbformat.write(notebook, tmp_path / NAME)
        start = f"import os, google.colab; os.remove({NAME!r})"
        notebook.cells.insert(0, v4.new_code_cell(start))
        run_notebook(notebook, write_files(tmp_path / runtime, {}) / NAME)
        return printed(notebook)

    assert "TRAINING" in run("first", f"{address}/handout.zip")
    results = Results(worker.grade(computer / "submission.zip"))
    assert results.passed >= set(results.tests) - {"cnn.p", "best.p"}

    (computer / "submission.zip").unlink()
    shutil.copy(release / "handout.zip", computer / "handout (1).zip")
    after_reset = run("second", "")
    assert "TRAINING" not in after_reset
    assert "cnn.keras is reused" in after_reset
    with zipfile.ZipFile(computer / "submission.zip") as packed:
        assert packed.read("cnn.p") == (tmp_path / "first" / "cnn.p").read_bytes()


def test_a_declined_drive_does_not_stop_the_first_cell(release, tmp_path):
    shutil.unpack_archive(release / "handout.zip", tmp_path)
    script = "import google.colab; from droidlab_kit.lab import Lab; Lab({}, True).save('a.p', 1)"
    settings = {"PYTHONPATH": str(Path(__file__).parents[1] / "stand_ins")}
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=settings)
    assert b"Drive is not in use" in said and b"Saved a.p" in said
