import stat

import pytest

from droidlab.main import main
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.server import students
from droidlab_leaderboard.server.contest import Contest
from droidlab_leaderboard.server.roster import read_roster
from leaderboard.builders import best_p, enrol, person

CLASS = [Person("Zoë Núñez", "00123", "zoe@example.edu"), Person("Bo Li", "456", "bo@example.edu")]
PLAIN = "Name,SID,Email\nZoë Núñez,00123,zoe@example.edu\nBo Li,456,bo@example.edu\n"
GRADESCOPE = """First Name,Last Name,SID,Email,Role
Zoë,Núñez,00123,zoe@example.edu,Student
Tam,Aide,,ta@example.edu,TA
Bo,Li,456,bo@example.edu,Student
"""
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (1)
,,,,,Manual Posting
    Points Possible,,,,,10
"Núñez, Zoë",71,00123,zoe@example.edu,A,9
"Li, Bo",72,456,boli,A,8
"Student, Test",73,,5d4f,A,
"""


def read(tmp_path, content, *options):
    path = tmp_path / "roster.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_roster(path, *options)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        GRADESCOPE,
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("cp1252"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        "sep=;\nVision, spring;;\n;;\n" + PLAIN.replace(",", ";") + ";;\n",
        PLAIN.replace("Name,SID,Email", " FULL NAME , student_id,E-mail Address"),
        PLAIN + "Bo Li,456,bo@example.edu\n",
    ],
)
def test_rosters_as_they_are_saved(tmp_path, content):
    assert list(read(tmp_path, content).teams) == CLASS


def test_a_short_utf8_roster_is_not_taken_for_another_encoding(tmp_path):
    assert list(read(tmp_path, "Name,SID\r\nИлья Li,228\r\n").teams) == [Person("Илья Li", "228")]


@pytest.mark.parametrize(
    "row",
    [
        "Tam,9,t@example.edu,Teaching Assistant",
        "Tam,9,,Student Assistant",
        "Total,2,,",
        "2,TOTAL:,,",
    ],
)
def test_staff_and_totals_are_skipped_with_a_word(tmp_path, row):
    roster = read(tmp_path, PLAIN.replace("Email", "Email,Role") + row)
    assert list(roster.teams) == CLASS
    (warning,) = roster.warnings
    assert "line 4: skipped" in warning


@pytest.mark.parametrize("encoding", ["cp1251", "koi8_r", "gbk", "utf-8", "utf-16"])
def test_names_are_right_or_staff_are_told(tmp_path, encoding):
    roster = read(tmp_path, "Name,SID\nИлья,228\n".encode(encoding))
    is_right = list(roster.teams) == [Person("Илья", "228")]
    assert is_right == encoding.startswith("utf")
    assert ["CSV UTF-8" in warning for warning in roster.warnings] == [True] * (not is_right)


def test_ways_to_write_no_team(tmp_path):
    typed = ["N/A", "n.a.", "none", "-", "—", "?", "TBD", "No team", "#N/A", "0", "Nano", "🚀"]
    content = "Name,SID,Team\n" + "".join(f"A,{n},{team}\n" for n, team in enumerate(typed, 1))
    assert list(read(tmp_path, content, "Team").teams.values()) == [""] * 9 + typed[9:]


def test_students_whose_id_is_a_placeholder_are_enrolled_apart(tmp_path, database):
    roster = read(tmp_path, "Name,SID,Email\nAda,N/A,a@x.edu\nBo,N/A,b@x.edu\nCy,N/A,N/A\n")
    assert len(enrol(database, roster.teams)) == 2 and enrol(database, roster.teams) == []
    assert roster.warnings == ["roster.csv, line 4: skipped Cy, who has no student id or email."]


def test_canvas_gradebook(tmp_path):
    assert list(read(tmp_path, CANVAS).teams) == [
        Person("Núñez, Zoë", "00123", "zoe@example.edu"),
        Person("Li, Bo", "456"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a header row"),
        ("Name,SID\n", "lists no students"),
        (
            PLAIN + "Cy,123,cy@example.edu\n",
            r"line 4: it has the same student id \(123\) as line 2",
        ),
        (PLAIN.replace("456", "4.56E+11"), "line 3: Excel has rounded"),
        (PLAIN.replace("Bo Li", "Li, Bo"), "line 3: more cells"),
        (PLAIN.replace("Zoë", '"Zoë'), "line 2: a quote is unclosed"),
        (PLAIN.replace("bo@", "bo "), "not an email"),
    ],
)
def test_unclear_rosters_are_refused(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_teams_come_only_from_the_named_column(tmp_path):
    content = "Name,SID,Group\nA,1,Lab 1\nB,2,\n"
    assert list(read(tmp_path, content).teams.values()) == ["", ""]
    assert list(read(tmp_path, content, "group").teams.values()) == ["Lab 1", ""]
    with pytest.raises(UserError, match="no column 'Team'"):
        read(tmp_path, content, "Team")


def test_tokens_are_stored_hashed_and_survive_a_new_import(database, tmp_path):
    zoe, _ = enrol(database, dict.fromkeys(CLASS, ""))
    changed = {Person("Zoë N", "123", "new@example.edu"): "", person(1): ""}
    (late,) = enrol(database, changed)
    assert students.authenticate(database, zoe).person == Person(
        "Zoë N", "00123", "new@example.edu"
    )
    assert students.authenticate(database, f" {late}\n").person == person(1)
    assert not any(zoe[6:].encode() in f.read_bytes() for f in tmp_path.glob("leaderboard.db*"))
    assert zoe in (tmp_path / "leaderboard-tokens-1.csv").read_text("utf-8")
    assert {stat.S_IMODE(f.stat().st_mode) for f in tmp_path.glob("leaderboard*")} == {0o600}


def test_a_conflicting_import_changes_nothing(database):
    enrol(database, dict.fromkeys(CLASS, ""))
    with pytest.raises(UserError, match="different students"):
        enrol(database, {person(1): "", Person("Bo", "456", "zoe@example.edu"): ""})
    with database.reading() as sql:
        assert [student.person for student in students.all_students(sql)] == CLASS


def test_staff_rename_remove_and_restore(database, key, capsys):
    def staff(*words):
        return main(["leaderboard", *words, "--database", str(database.path)])

    token, _ = enrol(database, 2)
    contest = Contest(database, key)
    contest.upload(students.authenticate(database, token), best_p(key, 0), 1e9)
    assert staff("rename", "7000000", "Gonk") == 0
    assert staff("remove", "gonk") == 0
    assert (contest.board(), contest.records()) == ([], [])
    assert staff("token", "nobody") == 1
    assert staff("token", "s0@example.edu") == 0
    assert students.authenticate(database, token) is None
    assert students.authenticate(database, capsys.readouterr().out.split()[-1]).person == person(0)
    assert [row.pseudonym for row in contest.board()] == ["Gonk"]
    assert contest.records() == [(1e9, 1.0)]
