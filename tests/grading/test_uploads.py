"""Whatever is handed in, the results say what happened."""

import io
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.intake import open_submission
from droidlab_autograder.zip_layout import read_manifest
from submissions import (
    AVERAGE,
    IMPORTS,
    Results,
    droidlab,
    notebook,
    write_files,
    zipped,
)


@pytest.fixture(scope="module")
def key(release):
    return AnswerKey.from_zip(release / "autograder.zip")


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({}, "holds no files"),
        ({"essay.pdf": "%PDF"}, "portraits.ipynb was not handed in"),
        ({"portraits.ipynb": notebook(AVERAGE)[:30]}, "cut short"),
        ({"portraits.ipynb": "<!DOCTYPE html>"}, "not a notebook"),
        ({"portraits.ipynb": '{"cells": [5]}'}, "no list of cells"),
        ({"portraits.ipynb": "[" * 100_000}, "not a notebook"),
        ({"portraits.ipynb": "[" + "[]," * 3_000_000 + "[]]"}, "too much output"),
        ({"portraits.ipynb": notebook("x = 1\n" * 21_000)}, "20,000 lines"),
        ({"portraits.ipynb": notebook("x = 1;" * 21_000)}, "20,000 lines"),
        ({"all.7z": "7z"}, "all.7z was not opened: hand in a zip"),
        ({"all.tar.gz": "not one"}, "not a tar file"),
        ({"essay.pdf": ""}, "There is essay.pdf"),
        ({"copy 1" * 40 + "x.p": ""}, "was not handed in"),
        ({"all.zip": zipped({"a": "b"})[:-10]}, "cut short or is not a zip"),
        ({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d": ""})})})}, "nested only 2 deep"),
        ({"a.zip": zipped({str(n): "" for n in range(20_001)})}, "first 20,000 files"),
    ],
)
def test_unusable_uploads(grade, files, says):
    results = grade(files=files)
    assert (results.score, results.faults) == (0, {})
    assert sum(test.get("max_score", 0) for test in results.tests.values()) == 35
    assert says in results.output + results.said("cal_avgface")


def test_a_zip_that_unpacks_past_the_limit_is_refused(worker, tmp_path):
    bomb = tmp_path / "bomb.zip"
    with (
        zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("average_face.p", "w") as member,
    ):
        for _ in range(21):
            member.write(bytes(10_000_000))
    assert "the limit is 200 MB" in Results(worker.grade(bomb)).said("average_face.p")


def test_a_link_to_the_reference_is_not_followed(worker, release, tmp_path):
    (tmp_path / "best.p").symlink_to(release / "reference" / "best.p")
    (tmp_path / "all").symlink_to(release / "reference")
    assert worker.grade(tmp_path)["score"] == 0


def test_a_pickle_runs_no_code(grade, tmp_path):
    class Runs:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    results = grade(files=dict.fromkeys(["best.p", "average_face.p"], pickle.dumps(Runs())))
    assert (results.score, results.faults) == (0, {})
    assert not (tmp_path / "ran").exists()


def test_marks_rise_with_accuracy_and_a_constant_gets_none(grade, key, release):
    baseline = read_manifest(release / "autograder.zip").baseline_scores["best.p"]
    scores = []
    for kept in (0, 2 * baseline - 1 + 0.03, 1):
        predictions = np.ones_like(key.labels)
        bare = np.flatnonzero((key.labels == 0) & key.is_public)
        predictions[bare[: round(kept * len(bare))]] = 0
        scores.append(grade(files={"best.p": pickle.dumps(predictions)}).score)
    assert scores[0] == 0 < scores[1] < scores[2] == 10


def test_nothing_shown_depends_on_the_private_part(grade, key):
    def results(private):
        predictions = np.where(key.is_public, key.labels, private)
        return grade(files={"best.p": pickle.dumps(predictions)}).data

    assert results(key.labels) == results(1 - key.labels)
    assert results(key.labels)["leaderboard"][0]["value"] == 1


@pytest.mark.parametrize("changed", [0, 2])
def test_one_set_of_predictions_counts_for_one_model(grade, key, changed):
    masked = np.flatnonzero(key.is_public & (key.labels == 1))

    def wrong_on(rows):
        return pickle.dumps(np.where(np.isin(np.arange(len(key.labels)), rows), 0, key.labels))

    files = {"upper.p": wrong_on(masked[:10]), "lower.p": wrong_on(masked[: 10 + changed])}
    results = grade(files=files | {"best.p": wrong_on([])})
    assert results.score == 15 and "same as those in upper.p" in results.said("lower.p")
    assert results.data["extra_data"]["flags"] == ["lower.p repeats the predictions of upper.p."]


def test_marks_kept_past_the_daily_limit_count_one_model_once_too(worker, key, tmp_path):
    masked, metadata = np.flatnonzero(key.is_public & (key.labels == 1)), {}

    def submit(hour, **wrong_rows):
        wrong = {n: np.isin(np.arange(len(key.labels)), rows) for n, rows in wrong_rows.items()}
        files = {f"{name}.p": pickle.dumps(key.labels ^ rows) for name, rows in wrong.items()}
        metadata["created_at"] = time = f"2027-03-01T{hour:02}:00:00+00:00"
        data = worker.grade(write_files(tmp_path / str(hour), files), metadata)
        metadata["previous_submissions"] = [{"submission_time": time, "results": data}]
        return Results(data)

    assert submit(0, upper=masked[:10]).score == submit(1, lower=masked[:10]).score == 5
    for hour in range(2, 10):
        submit(hour, best=masked[:hour])
    held_back = submit(10, upper=masked[10:20], lower=masked[20:30])
    assert "Not scored" in held_back.said("upper.p") and held_back.score == 5


def test_staff_get_the_video_links(grade):
    results = grade('FACE_VIDEO_LINK = ""', 'FACE_VIDEO_LINK = "https://example.org/<b>"')
    assert "Face detector video (5): https://example.org/<b>\n" in results.output
    assert "set MASK_VIDEO_LINK" in results.output
    assert results.data["output_format"] == "text"


def test_the_command_prints_marks_and_explains_a_wrong_zip(release, tmp_path):
    path = write_files(tmp_path, {"a.ipynb": notebook(IMPORTS, AVERAGE)}) / "a.ipynb"
    done = droidlab("grade", release / "autograder.zip", path)
    assert done.returncode == 0
    assert done.stdout.endswith("Score: 2 of 35\n")
    swapped = droidlab("grade", release / "handout.zip", path)
    assert swapped.returncode == 1
    assert "is not an autograder.zip" in swapped.stderr


def test_near_names_are_used_or_mentioned(grade, release):
    best = pickle.loads((release / "reference" / "best.p").read_bytes())
    np.save(saved := io.BytesIO(), best)
    results = grade(files={"best.p.npy": saved.getvalue(), "my_lower_v2.p": ""})
    assert results.passed == {"best.p"} and "Used best.p.npy as best.p" in results.said("best.p")
    assert "There is my_lower_v2.p" in results.said("lower.p")


def test_the_real_notebook_is_found_last_of_many_in_a_tar(grade, tmp_path):
    notebooks = {f"{letter}.ipynb": notebook("x = 1") for letter in "abcdefghij"}
    folder = write_files(tmp_path / "work", notebooks | {"z.ipynb": notebook(IMPORTS, AVERAGE)})
    packed = Path(shutil.make_archive(tmp_path / "work", "gztar", folder))
    assert grade(files={"work.tar.gz": packed.read_bytes()}).passed == {"cal_avgface"}


@pytest.mark.parametrize(
    ("name", "handed_in", "found"),
    [
        ("figure_1.png", ["figure_2.png", "figure_1.png"], ["figure_1.png"]),
        ("figure_1.png", ["figure_2.png", "Figure_1 (1).png"], ["Figure_1 (1).png"]),
        ("Loss.png", ["loss (2).png"], ["loss (2).png"]),
    ],
)
def test_numbers_and_capitals_in_a_wanted_name(tmp_path, name, handed_in, found):
    with open_submission(write_files(tmp_path, dict.fromkeys(handed_in, ""))) as upload:
        assert [file.path.name for file in upload.named(name)] == found
