"""Courses that droidlab 0.2.0 released. It wrote these fingerprints, of the real data."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from droidlab.release.data import fingerprint
from droidlab.release.data.fingerprint import Fingerprint
from droidlab.release.lesson.folder import find_assignment
from droidlab.release.lesson.solved import Solved
from droidlab_datasets.prepared import EDITION, DataRequest

RECORDED = Path(__file__).with_name("fingerprints_0.2.0")
SECRET = bytes.fromhex("5a" * 32)
LARGE = ("sign_language", "rock_paper_scissors")
SHARES = {
    "r2d2_hw4": {"perceptron.p": 0.6, "cnn.p": 0.75, "best.p": 0.8},
    "gesture_ablation": {"final.keras": 0.8, "predictions.p": 0.8},
    "sign_language": {"signs.keras": 0.92, "predictions.p": 0.8, "signs_int8.tflite": 0.92},
    "rock_paper_scissors": {"cnn.keras": 0.85, "robust.keras": 0.7, "predictions.p": 0.7},
    "leap_gestures": {"best.keras": 0.6, "predictions.p": 0.6},
}


@pytest.fixture(autouse=True)
def in_their_folder(tmp_path, monkeypatch):
    shutil.copytree(RECORDED, tmp_path / fingerprint.FOLDER)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in LARGE)) for name in SHARES]
)
def test_it_keeps_its_data(name, shared):
    request = DataRequest(str(shared / "data"), SECRET, edition=fingerprint.edition_of(name))
    prepared = find_assignment(name).data_step("prepare")(request)
    now = Fingerprint.of(SECRET, prepared)
    assert fingerprint.recorded(name).data.items() <= now.data.items()


@pytest.mark.parametrize("name", SHARES)
def test_its_reference_scores_still_give_the_same_cut_offs(name):
    questions = find_assignment(name).assignment.questions
    shares = {q.name: q.share_of_reference for q in questions if hasattr(q, "share_of_reference")}
    assert shares == SHARES[name]


@pytest.mark.parametrize("name", ["leap_gestures", "rock_paper_scissors"])
def test_it_keeps_a_leaderboard_that_a_new_course_lacks(name):
    assert replace(
        find_assignment(name), edition=fingerprint.edition_of(name)
    ).assignment.ranked_file
    assert not find_assignment(name).assignment.ranked_file


def test_its_lesson_says_nothing_of_data_that_it_lacks():
    def lesson(edition):
        return json.dumps(Solved(replace(find_assignment("r2d2_hw4"), edition=edition)).notebook())

    assert "The test images are such views" in lesson(EDITION)
    assert "The test images are such views" not in lesson(fingerprint.edition_of("r2d2_hw4"))


def test_a_course_that_has_only_tried_the_sample_is_new():
    fingerprint.record("r2d2_hw4", replace(fingerprint.recorded("r2d2_hw4"), data={}))
    assert fingerprint.edition_of("r2d2_hw4") == fingerprint.edition_of("other") == EDITION
