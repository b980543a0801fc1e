"""The notebook in a real kernel: on a student's computer, and in a stand-in for Colab."""

import shutil
import subprocess
import sys
import zipfile

import nbformat

from student.working import STAND_INS, Colab, run_all
from submissions import Results, web_site

NAME = "portraits.ipynb"


def test_run_all_on_the_skeleton_says_what_is_left(release, tmp_path, worker):
    shutil.unpack_archive(release / "handout.zip", tmp_path)
    said = run_all(tmp_path, NAME)
    left = said.partition("Left to do: ")[2].partition("\n")[0]
    for name in ("flatten_faces", "detector.py", "best.p", "MASK_VIDEO_LINK", "mean.png"):
        assert name in left
    assert "SAMPLE DATA" in said
    assert worker.grade(tmp_path / "submission.zip")["score"] == 0


def test_colab_from_an_empty_runtime_through_a_reset(release, tmp_path, monkeypatch, worker):
    colab = Colab(tmp_path, NAME, monkeypatch)
    solved = (release / "reference" / NAME).read_text()
    with web_site(release) as address:
        linked = solved.replace(r"HANDOUT_URL = \"", rf"HANDOUT_URL = \"{address}/handout.zip")
        assert "TRAINING" in colab.run_all("first", nbformat.reads(linked, 4))
    assert Results(worker.grade(colab.computer / "submission.zip")).score == 35

    (colab.computer / "submission.zip").unlink()
    shutil.copy(release / "handout.zip", colab.computer / "handout (1).zip")
    after_reset = colab.run_all("second", nbformat.reads(solved, 4))
    assert "TRAINING" not in after_reset
    assert "best.p is reused" in after_reset
    with zipfile.ZipFile(colab.computer / "submission.zip") as packed:
        assert packed.read("best.p") == (tmp_path / "first" / "best.p").read_bytes()


def test_a_declined_drive_does_not_stop_the_first_cell(release, tmp_path):
    shutil.unpack_archive(release / "handout.zip", tmp_path)
    script = "import google.colab; from droidlab_kit.lab import Lab; Lab({}, True).save('a.p', 1)"
    settings = {"PYTHONPATH": str(STAND_INS)}
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=settings)
    assert b"Drive is not in use" in said and b"Saved a.p" in said
