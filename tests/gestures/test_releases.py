"""Each assignment beside Robot Exercise 4, tested and released by the real commands."""

import shutil

import nbformat
import pytest

from droidlab.publish.leaks import Secrets
from droidlab.publish.released import Released
from droidlab.release.lesson.folder import find_assignments
from droidlab.release.lesson.solved import Solved
from droidlab.release.proof.samples import read_samples
from droidlab.release.reference.notebook import run_notebook
from student.working import left_to_do
from submissions import droidlab, printed_by, write_files

GESTURES = {
    "gesture_ablation": "summarise",
    "leap_gestures": "shutter",
    "rock_paper_scissors": "load_photo",
    "sign_language": "dequantise",
}
"""Each with a question that is quick to prove. The releases below prove all the others."""


@pytest.mark.parametrize(("name", "question"), GESTURES.items())
@pytest.mark.slow
def test_its_sample_answers_are_judged_rightly(name, question, tmp_path):
    (content,) = find_assignments([name])
    wrong = [not sample.is_right for sample in read_samples(Solved(content))]
    assert wrong.count(False) >= 8 and wrong.count(True) >= 15
    done = droidlab("test", name, question, cwd=tmp_path)
    assert f"The solution passes {question}." in done.stdout, done.stdout + done.stderr
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", GESTURES)
def test_it_is_proved_and_its_skeleton_says_what_is_left(name, tmp_path):
    (content,) = find_assignments([name])
    write_files(tmp_path, {".droidlab/secret": "5a" * 32})
    done = droidlab("release", name, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    handed_in = {file.name for file in (tmp_path / "dist" / name / "reference").iterdir()}
    plots = {item.name for item in content.assignment.by_hand if item.is_plot}
    assert plots & handed_in and plots - handed_in <= {"my_photos.png"}

    handout = tmp_path / "dist" / name / "handout.zip"
    assert not list(Secrets([Released(handout.parent)]).found_in("handout", handout.read_bytes()))

    shutil.unpack_archive(handout, tmp_path / "student")
    path = tmp_path / "student" / content.assignment.notebook
    run_notebook(notebook := nbformat.read(path, 4), path)
    left = left_to_do(printed_by(notebook.cells[-1]))
    assert all(item in left for item in content.assignment.points)
