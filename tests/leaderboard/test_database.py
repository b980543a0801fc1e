import sqlite3
import stat
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from droidlab.main import main
from droidlab_check.errors import UserError
from droidlab_leaderboard.server import database as schema
from droidlab_leaderboard.server import students
from droidlab_leaderboard.server.contest import Contest
from droidlab_leaderboard.server.database import Database
from droidlab_leaderboard.server.rules import ContestRules
from leaderboard.builders import best_p, column, enrol, guesses, person, write_release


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


@pytest.fixture
def old_database(tmp_path, release, key):
    """Its path and its answer key."""
    with closing(sqlite3.connect(tmp_path / "old.db")) as sql:
        sql.executescript(Path(__file__).with_name("database_0.2.0.sql").read_text())
    return tmp_path / "old.db", write_release(release, count=40)


def test_a_database_of_0_2_0_opens_whole(old_database, final):
    path, key = old_database
    with closing(Database(path, key)) as database:
        contest = Contest(database, key)
        assert contest.rules == ContestRules().changed("2027-03-20 23:59", "America/New_York", 4)
        assert [(row.pseudonym, row.public_score) for row in contest.board()] == [
            ("Chopper", 0.825),
            ("Gonk", 0.725),
        ]
        assert students.authenticate(database, "droid_3") is None
        student = students.authenticate(database, "droid_1")
        assert contest.upload(student, best_p(key, 0), 1.801e9).number == 4
        history = contest.history(student, 1.801e9)
        assert (history.counted, history.is_pinned, history.teammates) == (2, True, [person(0)])

    def private_scores(*options):
        rows = sorted(final(path, *options)[0], key=lambda row: row["name"])
        return [float(score) for score in column(rows, "score") if score]

    def of_seeds(*seeds):
        return pytest.approx([key.private_score(guesses(key, 0.2, n)) for n in seeds], abs=1e-6)

    assert private_scores() == of_seeds(2, 2, 4)
    assert private_scores("--deadline", "2027-01-15 08:30Z") == of_seeds(1, 1)
    # As a server would that has been running since before the upgrade.
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.execute("UPDATE entrants SET counted = 3 WHERE pseudonym = 'Gonk'")
    assert private_scores() == of_seeds(3, 3, 4)


def test_damage_is_named_and_never_backed_up(database, key, release, tmp_path, capsys):
    contest = Contest(database, key)
    for n, token in enumerate(enrol(database, 40)):
        contest.upload(students.authenticate(database, token), best_p(key, 0.2, n), 1e9)
    database.back_up(tmp_path / "whole.db")
    whole = (tmp_path / "whole.db").read_bytes()
    noise = np.random.default_rng(0).bytes(4096)
    stored = schema.pack(guesses(key, 0.2, 0))
    damaged = [whole[:at] + noise + whole[at + 4096 :] for at in range(0, len(whole), 4096)]
    damaged += [whole[:50], whole[:-5000], whole.replace(stored, stored[:-9] + bytes(9))]
    path, out = tmp_path / "damaged.db", tmp_path / "out"
    for content in damaged:
        path.write_bytes(content)
        for words in (["backup", out, "--database", path], ["final", release, path, "--out", out]):
            assert main(["leaderboard", *map(str, words)]) == 1
            assert "damaged.db is damaged" in capsys.readouterr().err
        assert path.read_bytes() == content
    assert not list(tmp_path.glob("*out*"))


def test_a_backup_makes_its_folder(database, tmp_path):
    copy = tmp_path / "backups" / "board.db"
    assert main(["leaderboard", "backup", str(copy), "--database", str(database.path)]) == 0
    assert [stat.S_IMODE(path.stat().st_mode) for path in (copy.parent, copy)] == [0o700, 0o600]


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
    rules = ContestRules().changed(typed, "america/new york")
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
        ContestRules().changed(*options)


def test_a_day_runs_from_local_midnight_even_when_clocks_change():
    day = ContestRules(time_zone="America/New_York").day_around(moment("2027-03-15T03:00Z"))
    assert day == (moment("2027-03-14T05:00Z"), moment("2027-03-15T04:00Z"))
