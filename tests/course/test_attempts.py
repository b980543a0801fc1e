"""The daily limit, through a zip's own engine and Gradescope's account of earlier submissions."""

import json
import pickle
import shutil
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest

from droidlab.workers import Worker, unpacked
from droidlab_autograder.answer_key import AnswerKey
from submissions import Results, write_files

START = datetime.fromisoformat("2027-03-01T20:00:00.365582-08:00")


class Student:
    def __init__(self, worker, release, folder):
        self.worker, self.release, self.folder, self.history = worker, release, folder, []
        self.labels = AnswerKey.from_zip(release / "autograder.zip").labels

    def files(self, mistakes):
        shutil.copytree(self.release / "reference", self.folder, dirs_exist_ok=True)
        if mistakes is None:
            (self.folder / "best.p").unlink()
        else:
            wrong = np.arange(len(self.labels)) < mistakes
            (self.folder / "best.p").write_bytes(pickle.dumps(self.labels ^ wrong))
        return self.folder

    def metadata(self, hours):
        previous = [{k: v for k, v in s.items() if k != "results"} for s in self.history[:-1]]
        return {
            "created_at": (START + timedelta(hours=hours)).isoformat(),
            "previous_submissions": self.history[-1:] + previous,
        }

    def grade(self, hours, mistakes):
        return Results(self.worker.grade(self.files(mistakes), self.metadata(hours)))

    def submit(self, hours, mistakes):
        results, time = self.grade(hours, mistakes), self.metadata(hours)["created_at"]
        self.history.append({"submission_time": time, "results": results.data})
        return results


@pytest.fixture(scope="module")
def coins_worker(course):
    with unpacked(course / "dist/coins/autograder.zip") as source, Worker(source, []) as worker:
        yield worker


@pytest.fixture
def student(course, coins_worker, tmp_path):
    return Student(coins_worker, course / "dist" / "coins", tmp_path / "submission")


def held_back(results):
    return "Not scored" in results.said("best.p")


def test_past_the_limit_marks_stand_still_and_functions_are_graded(student):
    student.submit(0, 9)
    last = student.submit(1, 6)
    better, worse = student.submit(2, 0), student.submit(3, 20)
    assert "from 20:01 on 02 March (UTC-08:00)" in better.said("best.p")
    assert 2 < last.score < 10 and "read_weights" in better.passed
    assert (better.score, better.data["leaderboard"]) == (last.score, last.data["leaderboard"])
    assert better.data == worse.data
    assert student.submit(24.5, 0).score == 10
    assert held_back(student.submit(24.6, 1))


def test_only_new_predictions_use_an_attempt(student):
    for hour, mistakes in enumerate([None, None, None, 6, 6, 6, 0, 6, 0]):
        assert not held_back(student.submit(hour, mistakes))
    assert held_back(student.submit(10, 1))


@pytest.mark.parametrize("later_ones_are_listed", [False, True])
def test_a_regrade_agrees(student, later_ones_are_listed):
    made = list(zip([0, 1, 2, 25, 26, 27], range(6), strict=True))
    first = [student.submit(*submission).data for submission in made]
    history = student.history
    for index, submission in enumerate(made):
        student.history = history[:index] + history[index + 1 :] * later_ones_are_listed
        assert student.grade(*submission).data == first[index]


@pytest.mark.parametrize("ours", [False, True])
def test_submitting_during_a_run_does_not_reset_the_count(student, ours):
    student.submit(0, 1), student.submit(1, 2)
    student.history[-1] |= {"results": None, "autograder_error": ours}
    assert held_back(student.submit(1.01, 0)) != ours
    assert student.submit(24.5, 0).score == 10


def test_gradescopes_own_entry_reads_the_metadata(student, tmp_path, capfd):
    student.submit(0, 1), student.submit(1, 2), student.files(3)
    shutil.unpack_archive(student.release / "autograder.zip", tmp_path / "source")
    due, extended = {"due_date": "2027-03-14T23:59:00-04:00"}, "2027-03-16T23:59:00-04:00"
    dates = {
        "assignment": due,
        "users": [{"assignment": due}, {"assignment": {"due_date": extended}}],
    }
    write_files(tmp_path, {"submission_metadata.json": json.dumps(student.metadata(2) | dates)})
    (tmp_path / "results").mkdir()

    def run():
        subprocess.run([sys.executable, tmp_path / "source/grade.py", "gradescope", tmp_path])
        return Results(json.loads((tmp_path / "results/results.json").read_bytes()))

    assert held_back(graded := run())
    assert graded.data["extra_data"]["extension"] == extended
    assert "1 for brightness." in capfd.readouterr().out
    metadata = (tmp_path / "submission_metadata.json").read_text()
    write_files(tmp_path, {"submission_metadata.json": '{"created_at": "yesterday"}'})
    assert run().output.startswith("THIS IS NOT YOUR GRADE")
    write_files(tmp_path, {"submission_metadata.json": metadata})
    (tmp_path / "source" / "release.json").write_text("damaged")
    assert (broken := run()).faults
    assert broken.data["extra_data"]["attempts"] == graded.data["extra_data"]["attempts"] != []
