"""The notebook in a real kernel: on a student's computer, and in a stand-in for Colab."""

import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest

from droidlab.release.reference.notebook import run_notebook
from droidlab_check.errors import UserError
from student.working import STAND_INS, Colab, left_to_do, run_all
from submissions import Results, web_site

NAME = "portraits.ipynb"


def test_run_all_on_the_skeleton_says_what_is_left(release, tmp_path, worker):
    shutil.unpack_archive(release / "handout.zip", tmp_path)
    said = run_all(tmp_path, NAME)
    left = left_to_do(said)
    for name in ("flatten_faces", "detector.py", "best.p", "MASK_VIDEO_LINK", "mean.png"):
        assert name in left
    assert "SAMPLE DATA" in said
    assert worker.grade(tmp_path / "submission.zip")["score"] == 0


def test_the_first_cell_is_folded_and_says_little(release, tmp_path):
    notebook = nbformat.read(release / "reference" / NAME, 4)
    first = next(cell for cell in notebook.cells if cell.cell_type == "code")
    assert first.metadata.jupyter.source_hidden and first.metadata.cellView == "form"
    notebook.cells = [first]
    with pytest.raises(UserError):
        run_notebook(notebook, tmp_path / NAME)
    assert first.outputs[0].traceback == [
        "Put handout.zip beside this notebook. When it is there, run this cell again."
    ]


def test_colab_from_an_empty_runtime_through_a_reset(release, tmp_path, monkeypatch, worker):
    colab = Colab(tmp_path, NAME, monkeypatch)
    solved = (release / "reference" / NAME).read_text()
    with web_site(release) as address:
        linked = solved.replace(r"HANDOUT_URL = \"", rf"HANDOUT_URL = \"{address}/handout.zip")
        assert "TRAINING" in colab.run_all("first", nbformat.reads(linked, 4))
    assert Results(worker.grade(colab.computer / "submission.zip")).score == 35

    (colab.computer / "submission.zip").unlink()
    shutil.copy(release / "handout.zip", tmp_path / "drive" / "MyDrive" / "handout (1).zip")
    after_reset = colab.run_all("second", nbformat.reads(solved, 4))
    assert "TRAINING" not in after_reset
    assert "best.p is reused" in after_reset
    with zipfile.ZipFile(colab.computer / "submission.zip") as packed:
        assert packed.read("best.p") == (tmp_path / "first" / "best.p").read_bytes()


@pytest.mark.parametrize("why", [{}, {"STAND_IN_ENTERPRISE": "1"}], ids=["declined", "Enterprise"])
def test_a_colab_with_no_drive_does_not_stop_the_first_cell(release, tmp_path, why):
    shutil.unpack_archive(release / "handout.zip", tmp_path)
    script = "import google.colab; from droidlab_kit.lab import Lab; Lab({}, True).save('a.p', 1)"
    settings = {"PYTHONPATH": str(STAND_INS)} | why
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=settings)
    assert b"Drive is not in use" in said and b"Saved a.p" in said
