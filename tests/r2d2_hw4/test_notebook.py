"""Robot Exercise 4 in a real kernel: on a student's computer, and in a stand-in for Colab."""

import os
import shutil
import subprocess
import sys
import zipfile

from droidlab.course import Course
from droidlab.release.lesson.folder import find_assignment
from droidlab.release.lesson.solved import Solved
from student.working import Colab, left_to_do, run_all
from submissions import Results, web_site

NAME = "r2d2_hw4.ipynb"
QUICK_TRAINING = {
    "train_cnn": """def train_cnn(model, images, labels, validation):
    print("TRAINING")
    model.compile("sgd", "sparse_categorical_crossentropy")
    return model.fit(images[:16], labels[:16], verbose=0)""",
    "train_best": "def train_best(images, labels):\n    raise NotImplementedError",
}


def test_run_all_on_the_skeleton_says_what_is_left(release, tmp_path, worker):
    shutil.unpack_archive(release / "handout.zip", tmp_path)
    left = left_to_do(run_all(tmp_path, NAME))
    for name in ("flatten_faces", "build_cnn", "train_best", "best.p", "MASK_VIDEO_LINK"):
        assert name in left
    assert worker.grade(tmp_path / "submission.zip")["score"] == 0


def test_tensorflow_starts_in_silence(release, tmp_path):
    shutil.unpack_archive(release / "handout.zip", tmp_path)
    script = "from droidlab_kit.lab import Lab; Lab({}); import keras; keras.ops.ones(2)"
    settings = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, check=True)
    assert done.stderr == b""


def solved(handout_url):
    notebook = Solved(find_assignment("r2d2_hw4", Course(handout_url=handout_url))).notebook()
    for cell in notebook.cells:
        answer = cell.metadata.get("nbgrader", {}).get("grade_id")
        cell.source = QUICK_TRAINING.get(answer, cell.source)
    return notebook


def test_a_trained_network_outlasts_a_reset_in_colab(release, tmp_path, monkeypatch, worker):
    colab = Colab(tmp_path, NAME, monkeypatch)
    with web_site(release) as address:
        assert "TRAINING" in colab.run_all("first", solved(f"{address}/handout.zip"))
    results = Results(worker.grade(colab.computer / "submission.zip"))
    assert results.passed >= set(results.tests) - {"cnn.p", "best.p"}

    (colab.computer / "submission.zip").unlink()
    shutil.copy(release / "handout.zip", tmp_path / "drive" / "MyDrive" / "handout (1).zip")
    after_reset = colab.run_all("second", solved(""))
    assert "TRAINING" not in after_reset
    assert "cnn.keras is reused" in after_reset
    with zipfile.ZipFile(colab.computer / "submission.zip") as packed:
        assert packed.read("cnn.p") == (tmp_path / "first" / "cnn.p").read_bytes()
