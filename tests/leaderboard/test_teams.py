"""Roster changes, after students have uploaded."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from droidlab.main import main
from droidlab_check.errors import UserError
from droidlab_leaderboard.server import students
from droidlab_leaderboard.server.contest import Contest
from droidlab_leaderboard.server.database import Database
from droidlab_leaderboard.server.rules import ContestRules
from leaderboard.builders import best_p, enrol, person, served

FIRST = ["Red", "Red", "Blue", "Blue", "", ""]


class Class:
    """Everyone but the last student has uploaded, and the first chose their own upload."""

    def __init__(self, database, key):
        self.database, self.contest = database, Contest(database, key)
        self.tokens = enrol(database, {person(n): team for n, team in enumerate(FIRST)})
        for n in range(5):
            self.contest.upload(self.student(n), best_p(key, 0.05 * n), 1e9)
        self.contest.choose(self.student(0), 1, 1e9)
        self.contest.rename(self.student(0), "Gonk", 1e9)
        self.board = self.contest.board()

    def student(self, n):
        return students.authenticate(self.database, self.tokens[n])

    def entrants(self):
        return [self.student(n).entrant for n in range(len(FIRST))]

    def write(self, teams):
        rows = [f"{person(n).name},{person(n).sid},{team}\n" for n, team in enumerate(teams)]
        path = self.database.path.with_name("roster.csv")
        path.write_text("Name,SID,Team\n" + "".join(rows))
        return path

    def change(self, teams, *options):
        words = [self.write(teams), "--team-column=Team", "--database", self.database.path]
        return main(["leaderboard", "roster", *map(str, words), *options])


@pytest.fixture
def class_(database, key):
    return Class(database, key)


@pytest.mark.parametrize("names", [("Crimson", "Blue"), ("Blue", "Red")])
def test_renamed_teams_keep_everything_even_after_the_deadline(class_, names, capsys):
    class_.database.set_rules(ContestRules(deadline=2))
    before = class_.entrants()
    assert class_.change([names[0]] * 2 + [names[1]] * 2) == 0
    assert (class_.contest.board(), class_.entrants()) == (class_.board, before)
    assert class_.contest.history(class_.student(1), 1e9).is_pinned
    said = capsys.readouterr().out
    assert f"Gonk (Student 0; Student 1) goes from team red to team {names[0].lower()}" in said


def test_uploads_stay_with_the_entry_when_a_member_leaves(class_, capsys):
    assert class_.change(["Blue", *FIRST[1:]]) == 0
    assert class_.contest.board() == class_.board
    assert class_.student(0).entrant == class_.student(2).entrant
    said = capsys.readouterr().out
    assert "Student 0 goes from team red to team blue. Their uploads stay with Gonk." in said


def test_a_merge_or_a_move_after_the_deadline_takes_force(class_, capsys):
    merged = [*FIRST[:4], "Red", ""]
    assert class_.change(merged) == 1
    assert "which upload counts for Student 4" in capsys.readouterr().err
    assert class_.contest.board() == class_.board
    assert class_.change(merged, "--force") == 0
    assert "leaves the board" in capsys.readouterr().out
    assert class_.contest.board() == class_.board[:2]
    assert len(class_.contest.history(class_.student(4), 1e9).uploads) == 3

    class_.database.set_rules(ContestRules(deadline=2))
    assert class_.change(["Blue", *merged[1:]]) == 1
    assert "the deadline has passed" in capsys.readouterr().err
    for joining in ([*merged[:5], "Blue"], [*merged, "Blue"]):
        assert class_.change(joining) == 1
        assert "the deadline has passed" in capsys.readouterr().err
    assert class_.change([*merged, "Blue"], "--force") == 0


def test_the_column_of_teams_is_remembered(class_, capsys):
    def without_the_option(path):
        return main(["leaderboard", "roster", str(path), "--database", str(class_.database.path)])

    assert without_the_option(class_.write([*FIRST, "Blue"])) == 1
    assert "Name their column once" in capsys.readouterr().err
    assert (
        class_.change(FIRST) == without_the_option(class_.write([*FIRST[:5], "Red", "Blue"])) == 0
    )
    assert class_.student(5).entrant == class_.student(0).entrant
    assert "Student 6 joins team Blue" in capsys.readouterr().out


def test_the_latest_upload_may_be_an_earlier_file_sent_again(class_, key):
    student, contest = class_.student(5), class_.contest
    for error_rate in (0.1, 0.2, 0.1):
        contest.upload(student, best_p(key, error_rate), 1e9)
    contest.choose(student, contest.history(student, 1e9).uploads[0].id, 1e9)
    contest.choose(student, None, 1e9)
    assert contest.history(student, 1e9).counted == 1


def test_a_restart_with_the_first_roster_moves_nobody(class_, release):
    assert class_.change(["Crimson", "Blue", "Blue", "Blue", "", "Crimson"]) == 0
    before = class_.entrants()
    options = ["--roster", class_.write(FIRST), "--team-column", "Team"]
    with served(release, class_.database.path, *options):
        assert (class_.contest.board(), class_.entrants()) == (class_.board, before)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.sampled_from(["Red", "Blue", "Jade", ""]), max_size=6), max_size=4))
def test_no_roster_changes_the_board(key, rosters):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database(Path(folder, "board.db"), key, create=True)) as database,
    ):
        class_, teams = Class(database, key), FIRST
        for listed in rosters:
            try:
                enrol(database, {person(n): team for n, team in enumerate(listed)})
                teams = listed + teams[len(listed) :]
            except UserError as error:
                assert "--force" in str(error)
            assert class_.contest.board() == class_.board
            groups, entrants = [team or n for n, team in enumerate(teams)], class_.entrants()
            assert list(map(groups.index, groups)) == list(map(entrants.index, entrants))
