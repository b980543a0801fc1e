import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from droidlab_check.errors import UserError
from droidlab_leaderboard.server import database as schema
from droidlab_leaderboard.server import students
from droidlab_leaderboard.server.contest import Contest
from droidlab_leaderboard.server.database import Database
from droidlab_leaderboard.server.rules import Rules
from leaderboard.builders import best_p, enrol, write_release


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def test_another_split_is_refused(database, tmp_path):
    with pytest.raises(UserError, match="another test split"):
        Database(database.path, write_release(tmp_path / "other.zip", seed=1), create=True)


def test_a_later_version_migrates_and_an_earlier_one_refuses(database, key, monkeypatch):
    (token,) = enrol(database, 1)
    with monkeypatch.context() as later:
        later.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "ALTER TABLE students ADD note"])
        with closing(Database(database.path, key)) as upgraded:
            assert students.authenticate(upgraded, token)
    with pytest.raises(UserError, match="newer droidlab"):
        Database(database.path, key)


def test_other_files_are_left_alone(tmp_path, key):
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as other:
        other.execute("CREATE TABLE grades (x)")
    (tmp_path / "roster.csv").write_text("Name,SID\n" * 50)
    for path in (tmp_path / "gradebook.db", tmp_path / "roster.csv"):
        before = path.read_bytes()
        with pytest.raises(UserError, match="leaderboard"):
            Database(path, key, create=True)
        assert path.read_bytes() == before
    with pytest.raises(UserError, match="no database"):
        Database(tmp_path / "typo.db")


def test_a_backup_of_an_open_database_is_one_whole_file(database, key, tmp_path):
    contest = Contest(database, key)
    contest.upload(students.authenticate(database, enrol(database, 1)[0]), best_p(key, 0.1), 1e9)
    database.back_up(tmp_path / "copy.db")
    assert [path.name for path in tmp_path.glob("*copy*")] == ["copy.db"]
    with closing(Database(tmp_path / "copy.db", key)) as copy:
        assert Contest(copy, key).board() == contest.board() != []
    with pytest.raises(UserError, match="exists already"):
        database.back_up(database.path)


@pytest.mark.parametrize(
    ("typed", "last_second"),
    [
        ("2027-03-20 23:59", "2027-03-21T03:59:59Z"),
        ("2027-01-20", "2027-01-21T04:59:59Z"),
        ("2027-01-20T17:00", "2027-01-20T22:00:00Z"),
        ("2027-01-20 17:00+01:00", "2027-01-20T16:00:00Z"),
    ],
)
def test_deadlines(typed, last_second):
    rules = Rules().changed(typed, "america/new york")
    assert not rules.is_closed(moment(last_second) + 0.9)
    assert rules.is_closed(moment(last_second) + 1)
    assert rules.changed(daily_limit=2).deadline == rules.deadline
    assert rules.changed("none").deadline is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["2027-03-20 23:59"], "needs a time zone"),
        (["03/04/2027", "UTC"], "not a deadline"),
        (["2027-03-14 02:30", "America/New_York"], "clocks change"),
        (["2027-11-07 01:30", "America/New_York"], "clocks change"),
        ([None, "Eastern"], "not a time zone"),
        ([None, None, 0], "daily limit"),
        ([None, None, None, 11], "size limit"),
    ],
)
def test_unclear_rules_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        Rules().changed(*options)


def test_a_day_runs_from_local_midnight_even_when_clocks_change():
    day = Rules(time_zone="America/New_York").day_around(moment("2027-03-15T03:00Z"))
    assert day == (moment("2027-03-14T05:00Z"), moment("2027-03-15T04:00Z"))
