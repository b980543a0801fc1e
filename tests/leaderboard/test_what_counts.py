"""Deadlines and the daily limit, in the final standings."""

from datetime import datetime

import pytest

from droidlab_autograder.daily_limit import DailyLimit
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.server import students
from droidlab_leaderboard.server.contest import Contest
from leaderboard.builders import best_p, column, enrol, guesses, person, write_export, write_release

COURSE = """
time_zone = "America/New_York"
[r2d2_hw4]
deadline = "2027-03-01 23:59"
extensions = { "s1@example.edu" = "2027-03-08 23:59" }
"""
LAST_SECOND, LATE = "2027-03-02T04:59:59.9Z", "2027-03-08T04:59:59Z"


@pytest.fixture
def key(release):
    return write_release(release, described={"daily_attempts": 2})


def submitted(key, n, *uploads):
    """The last of these (time, error rate), with the record that the grader kept of them all."""
    record = []
    for when, error_rate in uploads:
        attempts = DailyLimit(datetime.fromisoformat(when), record)
        attempts.admit("best.p", guesses(key, error_rate), 0.5, limit=2)
        record = attempts.record
    return [person(n)], {"best.p": best_p(key, error_rate)}, when, record


def score(key, error_rate):
    return str(round(key.private_score(guesses(key, error_rate)), 6))


def test_late_work_gets_no_place_unless_it_has_an_extension(final, key, tmp_path):
    export = [submitted(key, n, (when, n / 10)) for n, when in enumerate([LATE, LATE, LAST_SECOND])]

    def bonuses(*options):
        return column(sorted(final(export, *options)[0], key=lambda row: row["name"]), "bonus")

    assert bonuses() == ["5", "3", "3"]
    assert bonuses("--deadline", "2027-03-01", "--time-zone", "America/New_York") == ["0", "0", "5"]
    (tmp_path / "course.toml").write_text(COURSE)
    assert bonuses() == ["0", "5", "3"]
    assert bonuses("--deadline", "2027-03-01 12:00") == ["0", "5", "0"]
    assert bonuses("--deadline", "none") == ["5", "3", "3"]
    late = final(export)[0][-1]
    assert (late["rank"], late["notes"]) == ("", "Late by 6 d. Not ranked.")


def test_a_late_submission_of_predictions_that_were_scored_in_time_counts(final, key, tmp_path):
    (tmp_path / "course.toml").write_text(COURSE)
    same = submitted(key, 2, (LAST_SECOND, 0.1), (LATE, 0.1))
    improved = submitted(key, 3, (LAST_SECOND, 0.2), (LATE, 0))
    rows, _ = final([same, improved])
    assert column(rows, "score") == [score(key, 0.1), ""]
    assert "The one that counts is of 02 Mar 04:59" in rows[1]["notes"]
    earlier = [submitted(key, 3, (LAST_SECOND, 0.2)), submitted(key, 3, (LATE, 0.01))]
    rows, _ = final([same, improved], "--earlier", write_export(tmp_path / "earlier", earlier))
    assert column(rows, "score") == [score(key, 0.1), score(key, 0.2)]
    assert "--earlier" not in rows[1]["notes"]


def test_a_late_student_is_never_ranked_on_anothers_predictions(final, key, tmp_path):
    (tmp_path / "course.toml").write_text(COURSE)
    ada, bo = (Person(name, "N/A", f"{name}@example.edu") for name in ("ada", "bo"))
    on_time = ([ada], {"best.p": best_p(key, 0)}, LAST_SECOND)
    late = ([bo], {"best.p": best_p(key, 0.3)}, LATE)
    rows, _ = final([on_time, late], "--earlier", write_export(tmp_path / "earlier", [on_time]))
    assert [(row["name"], row["rank"]) for row in rows] == [("ada", "1"), ("bo", "")]


def test_a_file_that_the_daily_limit_held_back_is_not_ranked(final, key, tmp_path):
    day = [(f"2027-02-01T1{hour}:00:00Z", rate) for hour, rate in enumerate([0.3, 0.2, 0])]
    export = [submitted(key, 0, *day), submitted(key, 1, *day[:2])]
    export.append(submitted(key, 2, *day, ("2027-02-01T15:00:00Z", 0.3)))
    rows, _ = final(export)
    assert column(rows, "score") == [score(key, 0.2), score(key, 0.3), ""]
    assert "The daily limit held this best.p back" in rows[2]["notes"]
    folder = tmp_path / "by hand" / "S0@example.edu"
    folder.mkdir(parents=True)
    (folder / "best.p").write_bytes(best_p(key, 0.2))
    rows, _ = final(export, "--earlier", folder.parent)
    assert (rows[0]["name"], rows[0]["score"]) == ("Student 0", score(key, 0.2))
    assert rows[0]["entry"] == "S0@example.edu"
    assert rows[0]["submitted_at"] == "2027-02-01 11:00:00+00:00"


def test_the_server_gives_what_counted_at_each_deadline(final, key, database, tmp_path):
    (tmp_path / "course.toml").write_text(COURSE)
    everyone = [students.authenticate(database, token) for token in enrol(database, 4)]
    contest = Contest(database, key)
    in_time, late = (datetime.fromisoformat(when).timestamp() for when in (LAST_SECOND, LATE))
    for student in everyone[:3]:
        contest.upload(student, best_p(key, 0.1), in_time - 9)
        contest.upload(student, best_p(key, 0.2), in_time)
    for student in everyone:
        contest.upload(student, best_p(key, 0), late)
    contest.choose(everyone[2], contest.history(everyone[2], late).uploads[0].id, late)
    rows, _ = final(database.path)
    assert column(rows, "name") == [f"Student {n}" for n in (1, 0, 2, 3)]
    assert column(rows, "score") == ["1.0", score(key, 0.2), score(key, 0.2), ""]
    assert ["late by 6 d" in notes.lower() for notes in column(rows, "notes")] == [0, 1, 1, 1]
