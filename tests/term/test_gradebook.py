import re
import shutil
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from droidlab_leaderboard.classroom.people import Person
from submissions import write_files
from term.classes import ADA, BO, COURSE, CY, DI, MANIFEST, HandedIn


@pytest.fixture
def marked(term):
    """Ada has 13 and Bo 9.5. Cy is unmarked."""
    term.regrade(HandedIn([ADA]), HandedIn([BO], 2.5), HandedIn([CY]))
    term.mark_all(2)
    return term


def test_a_total_and_its_parts(term, capsys):
    standings = "name,sid,email,bonus,entry\nA,71,ada@example.edu,5,entrant_1\nEd,9,e@x.edu,3,\n"
    write_files(term.path, {"course.toml": COURSE, "ranks/standings.csv": standings})
    late = "2027-03-16 04:00:00 Z"
    term.regrade(
        HandedIn([ADA], at="2027-03-15 03:59:59.9 Z"),
        HandedIn([BO], 0, at=late),
        HandedIn([CY], at=late),
        HandedIn([DI], at="2027-03-18 04:00:00 Z"),
    )
    assert [row["lateness"] for row in term.rows()] == ["", "1 d 1 min", "", "3 d 1 min"]
    assert term.rows()[0]["submitted_at"] == "2027-03-14 23:59:59-04:00"
    term.mark_all(4, "submission_2,mean,3,Right but for a typo.")
    assert term.gradebook("--standings", "ranks") == 3
    assert term.totals() == ["18", "8", "13", "0"]
    parts = ("automatic", "staff", "bonus", "late_penalty", "max_points")
    assert [term.totals(name)[1] for name in parts] == ["7", "3", "0", "2", "15"]
    assert "Ed has a bonus (standings.csv, line 3)" in capsys.readouterr().out
    page = term.read("feedback/submission_2.html")
    assert "Right but for a typo." in page and "costs 20%" in page
    assert shown_total(term, 2).startswith("Total 8 / 15 Marked automatically 7 / 10")
    assert shown_total(term, 1).startswith("Total 18 / 15") and "bonus +5" in shown_total(term, 1)
    assert [row.split()[-3] for row in students_in_report(term)] == term.totals()


def shown_total(term, number):
    page = BeautifulSoup(term.read(f"feedback/submission_{number}.html"), "html.parser")
    return " ".join(page.select_one(".final").get_text(" ").split())


def students_in_report(term):
    rows = BeautifulSoup(term.read("report.html"), "html.parser").select("#students tr")[1:]
    return [row.get_text(" ") for row in rows]


def test_later_commands_go_by_the_same_files_from_anywhere(term, monkeypatch, tmp_path_factory):
    write_files(
        term.path, {"course.toml": COURSE, "s.csv": "name,email,bonus\nA,ada@example.edu,5"}
    )
    late = HandedIn([ADA], at="2027-03-15 12:00:00 Z")
    term.regrade(late, HandedIn([BO]), HandedIn([BO], 1))
    term.mark_all(3)
    assert term.gradebook("--standings", "s.csv", "--use", "submission_2") == 0
    monkeypatch.chdir(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    write_files(elsewhere, {"course.toml": "name = 'Another course'"})
    assert term.gradebook() == 0 and term.totals() == ["16.7", "13"]
    assert term.gradebook("--use", "submission_3") == 0 and term.totals() == ["16.7", "8"]
    term.out = Path(shutil.copytree(term.out, elsewhere / "deeper" / "grades"))
    assert term.gradebook() == 0 and term.totals() == ["16.7", "8"]
    assert term.gradebook("--forget") == 3 and term.totals() == ["11.7", ""]


@pytest.mark.parametrize(
    ("due", "at", "total"),
    [
        ("2027-11-06", "2027-11-08 04:30:00 Z", "11.7"),
        ("2027-11-06", "2027-11-08 05:00:00 Z", "10.4"),
        ("2027-03-13", "2027-03-15 03:59:00 Z", "11.7"),
        ("2027-03-13", "2027-03-15 04:30:00 Z", "10.4"),
    ],
)
def test_a_late_day_is_a_day_on_the_courses_clock(term, due, at, total):
    write_files(term.path, {"course.toml": COURSE.replace("2027-03-14", due)})
    term.regrade(HandedIn([ADA], at=at))
    term.mark_all(1)
    term.gradebook()
    assert term.totals() == [total]


def test_extensions_given_on_gradescope_count(term):
    download = """\
Name,Email,Lateness (H:M:S),1: Autograder (10.0 pts),2: Why (5.0 pts)
Ada,ada@example.edu,00:00:00,10,3
Bo,bo@example.edu,00:00:00,10,3
Di,di@example.edu,32:00:59,10,3
"""
    write_files(term.path, {"course.toml": COURSE, "scores.csv": download})
    at = "2027-03-16 11:59:59 Z"
    ada = HandedIn([ADA], at=at, extension="2027-03-16T07:59:00-04:00")
    term.regrade(ada, HandedIn([BO], at=at), HandedIn([DI], at=at))
    term.mark_all(3)
    assert term.gradebook() == 0 and term.totals() == ["13", "10.4", "10.4"]
    assert term.gradebook("--gradescope", "scores.csv") == 0
    assert term.totals() == ["13", "13", "10.4"]


def test_an_extension_by_email_fits_a_folder_named_after_the_login(term):
    write_files(term.path, {"course.toml": COURSE})
    term.regrade(HandedIn([Person("cy")], at="2027-03-16 12:00:00 Z"))
    term.mark_all(1)
    assert term.gradebook() == 0 and term.totals() == ["13"]


def test_extra_credit_is_written_with_a_plus(marked):
    marked.mark_all(2, "submission_3,WHY,3+1.5,", "submission_3,loss.png,2,")
    assert marked.gradebook() == marked.gradebook() == 0 and marked.totals()[2] == "16.5"


@pytest.mark.parametrize(("ranked_at", "total"), [("15 12", ""), ("14 12", "16.7")])
def test_only_predictions_from_before_the_deadline_take_a_bonus(term, ranked_at, total):
    row = f"Ada,ada@example.edu,5,submission_1,2027-03-{ranked_at}:00:00+00:00"
    standings = f"name,email,bonus,entry,submitted_at\n{row}"
    write_files(term.path, {"course.toml": COURSE, "grades/standings.csv": standings})
    term.regrade(HandedIn([ADA], at="2027-03-15 12:00:00 Z"))
    term.mark_all(1)
    term.gradebook()
    assert term.totals() == [total]


def test_nobody_gets_a_guess(term, capsys):
    class_ = [HandedIn([ADA, BO]), HandedIn([BO], 1), HandedIn([CY], None), HandedIn([DI])]
    assert term.regrade(*class_) == 3
    term.mark_all(3, "submission_4,WHY,1,")
    assert term.gradebook() == 3 and term.totals() == ["13", "", "", ""]
    said = capsys.readouterr().out
    assert "Bo Diddley (bo@example.edu): in 2 submissions" in said
    assert "Cy Peña (cy@example.edu): grader fault: the disk is full" in said
    assert "Di Wray (di@example.edu): unmarked: loss.png" in said
    term.mark_all(4, "submission_3,mean,5,Read by staff.")
    assert term.gradebook("--use", "submission_2") == 0
    assert term.totals() == ["13", "8", "12", "13"]


def test_a_mark_waits_while_its_answer_differs_from_the_one_marked(term):
    term.regrade(HandedIn([ADA]), HandedIn([BO], 1), HandedIn([CY]))
    term.mark_all(3, "submission_2,mean,4,The check was unfair.")
    term.gradebook()
    before = (term.out / "marks.csv").read_bytes()
    for _ in range(2):
        term.regrade(HandedIn([ADA], why="New."), HandedIn([BO], 6), HandedIn([CY], 5))
        assert term.gradebook() == 3 and term.totals() == ["", "", "12"]
    assert (term.out / "marks.csv").read_bytes() == before
    assert "WHY has changed since staff marked it" in term.read("report.html")
    (term.out / "marks.csv").write_bytes(before.replace(b"1,WHY,2,", b"1,WHY,2,Read again."))
    term.regrade(HandedIn([ADA], why="New."), HandedIn([BO], 1), HandedIn([CY], 5))
    assert term.gradebook() == 0 and term.totals() == ["13", "11", "12"]


def test_marks_wait_when_their_question_is_worth_more(marked):
    why, loss = MANIFEST["staff_marks"]
    marked.regrade(HandedIn([ADA]), staff_marks=[why | {"points": 30}, loss])
    marked.gradebook()
    assert marked.totals("status") == ["WHY has changed since it was marked"]


def test_folders_with_one_name_are_one_student(term):
    term.regrade(*(HandedIn([p]) for p in (ADA, Person("ada lovelace"), Person("Ada_Lovelace"))))
    term.mark_all(3)
    term.gradebook()
    assert term.totals() == ["13", ""]


@pytest.mark.parametrize(
    ("standings", "totals"),
    [
        (["Li Wei,,5", "Wei Li,,0"], ["18", "13"]),
        (["Li Wei,1,5", "Wei Li,2,0"], ["", ""]),
        (["Li Wei,1,5"], ["", ""]),
    ],
)
def test_li_wei_and_wei_li_share_neither_a_total_nor_a_bonus(term, standings, totals):
    term.regrade(HandedIn([Person("Li Wei")]), HandedIn([Person("Wei Li")]))
    term.mark_all(2)
    write_files(term.out, {"standings.csv": "\n".join(["name,sid,bonus", *standings])})
    assert term.gradebook() == (0 if all(totals) else 3)
    assert term.totals() == totals


def test_a_mark_does_not_follow_a_student_to_a_new_submission(marked, capsys):
    marked.regrade(HandedIn([BO], 2.5), HandedIn([CY]), HandedIn([ADA]), first=2)
    assert marked.gradebook() == 3 and marked.totals() == ["9.5", "", ""]
    assert "line 2: submission_1 is no longer in the export" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("row", "message"),
    [
        *((f"submission_3,WHY,{p},", "WHY takes 0 to 3") for p in ("4", "-1", "nan", "2/3", "two")),
        ("submission_9,WHY,1,", "there is no submission"),
        ("submission_3,WHO,1,", "there is no question"),
        ("submission_3,mean,1,", "Overriding mean needs a reason"),
        ("submission_1,WHY,3,", "line 2 has another mark"),
        ("submission_3,WHY,1,5,Good", "more cells"),
        ("submission_3,WHY,4+1,", "WHY takes 0 to 3"),
        ('submission_3,WHY,1,"Good', "a quote"),
    ],
)
def test_a_bad_mark_is_refused_with_its_line(marked, capsys, row, message):
    marked.mark_all(2, row)
    assert marked.gradebook() == 1
    assert f"marks.csv, line 6: {message}" in capsys.readouterr().err
    assert not (marked.path / "final.csv").exists()


def test_marks_as_a_spreadsheet_saves_them(marked):
    text = "Marks\r\n\r\nPoints;Question;By;Submission;Comment\r\n1,5;why;me;Submission_1;Très bien"
    text += "\r\n;;;;\r\n2 ;loss.png;;submission_1\r\n;WHY;;submission_2;Later.\r\n"
    (marked.out / "marks.csv").write_bytes(text.encode("cp1252"))
    marked.gradebook()
    assert marked.totals() == ["13.5", "", ""]
    assert "Très bien" in marked.read("feedback/submission_1.html")


CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Homework (12),Homework 2 (13),Current Score
,,,,,Manual Posting,,
    Points Possible,,,,,15.00,9.00,(read only)
"Lovelace, Ada",72,0071,al1,"S, 1",{},1.00,
"Diddley, Bo",71,,bo@example.edu,S1,{},,
"Peña, Cy",3,73,cp,S1,7.00,,
"Wray, Di",4,74,dw,S1,6.00,,
"Student, Test",5,,a1b2,S1,,,
"""
MOODLE = """\
"First name","Last name","ID number","Email address","Assignment: Homework (Real)"
Ada,Lovelace,,Ada@Example.edu,{}
Bo,Diddley,72,bd@mail.example,{}
Cy,Peña,,cy@example.edu,-"""
BLACKBOARD = """\
"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"Homework [Total Pts: 15 Score] |53"
"Lovelace"\t"Ada"\t"ada"\t""\t"{}"
"Diddley"\t"Bo"\t"bd"\t"0072"\t"{}"
"Peña"\t"Cy"\t"cy"\t""\t"Needs Grading"
"""
BRIGHTSPACE = """\
OrgDefinedId,Username,Homework Points Grade <Numeric MaxPoints:15 Weight:10>,\
Homework Scheme Symbol,End-of-Line Indicator
#0071,#al1,{},,#
#9,#bo@example.edu,{},,#
"""
GERMAN = """\
Vorname;Nachname;ID-Nummer;Abteilung;E-Mail-Adresse;"Aufgabe: Homework (Punkte)"
Ada;Lovelace;;1,2;ada@example.edu;{}
Bo;Diddley;72;1,25;;{}
"""
FRENCH = """\
Prénom,"Nom de famille","Numéro d\u2019identification","Adresse de courriel",\
"Devoir\xa0: Homework (Brut)"
Ada,Lovelace,71,,{}
Bo,Diddley,,bo@example.edu,{}
"""


@pytest.mark.parametrize(
    ("export", "encoding", "grade"),
    [
        (CANVAS, "utf-8-sig", "9.5"),
        (
            re.sub(r",(?! )", ";", CANVAS).replace(".00", ",00").replace("\n", "\r\n"),
            "cp1252",
            "9,5",
        ),
        (MOODLE, "utf-8", "9.5"),
        (BLACKBOARD, "utf-16", "9.5"),
        (BRIGHTSPACE, "utf-8", "9.5"),
        (GERMAN, "utf-8", "9.5"),
        (FRENCH, "cp1252", "9.5"),
    ],
    ids=[
        "Canvas",
        "Canvas with decimal commas",
        "Moodle",
        "Blackboard",
        "Brightspace",
        "German",
        "French",
    ],
)
def test_only_known_totals_change_in_an_export(marked, capsys, export, encoding, grade):
    (marked.path / "lms.csv").write_bytes(export.format("", "2").encode(encoding))
    assert marked.gradebook("--into", "lms.csv", "--column", "homework") == 3
    assert (marked.path / "final.csv").read_bytes() == export.format("13", grade).encode(encoding)
    said = capsys.readouterr().out
    assert "Bo Diddley (bo@example.edu) had 2, and now has 9.5" in said and "Test" not in said
    assert [row["staff"] for row in marked.rows("grades/totals.csv")] == ["3", "3", ""]


@pytest.mark.parametrize("cell", ["B+", "N/A", "0 (misconduct)"])
def test_a_cell_that_holds_no_number_is_left_and_listed(marked, capsys, cell):
    write_files(marked.path, {"lms.csv": MOODLE.format(cell, "")})
    assert marked.gradebook("--into", "lms.csv", "--column", "Homework") == 3
    assert marked.totals("Assignment: Homework (Real)") == [cell, "9.5", "-"]
    assert f"their cell holds {cell!r}" in capsys.readouterr().out
    assert shown_total(marked, 1).startswith("Total 13 / 15")


@pytest.mark.parametrize(
    ("export", "options", "grades"),
    [
        (CANVAS, "", ("16", "9.5")),
        (CANVAS.replace("15.00", "100.00"), "", ("106.67", "63.33")),
        (BRIGHTSPACE.replace(":15", ":30"), "", ("", "19")),
        (MOODLE, "", ("", "9.5")),
        (MOODLE, "--above-maximum keep", ("16", "9.5")),
        (MOODLE, "--above-maximum cap --out-of 100", ("100", "63.33")),
    ],
)
def test_a_total_fits_the_columns_maximum(marked, export, options, grades):
    standings = "name,email,bonus\nAda,ada@example.edu,3"
    write_files(marked.path, {"lms.csv": export.format("", ""), "grades/standings.csv": standings})
    marked.gradebook("--into", "lms.csv", "--column", "Homework", *options.split())
    assert (marked.path / "final.csv").read_text("utf-8") == export.format(*grades)


@pytest.mark.parametrize(
    ("people", "rows", "filled"),
    [
        ([ADA], ["Ada Lovelace,99,,"], [""]),
        ([ADA], ["Al Other,71,al@example.edu,"], [""]),
        ([ADA], ["Al Other,99,ada,"], [""]),
        ([ADA], ["Ada Lovelace,71,,", "Ada L,,ada@example.edu,"], ["", ""]),
        ([ADA], ["Ada Lovelace,71,,EX"], ["EX"]),
        ([Person("ada"), Person("0071")], ["Ada Lovelace,71,ada,"], [""]),
        ([Person("Jo Li")], ["Jo Li,1,a,", "Li Jo,2,b,"], ["", ""]),
        ([Person("lovelace_ada"), Person("bd")], ["Ada Lovelace,1,a,", "Bo,2,bd,"], ["13", "13"]),
    ],
)
def test_a_student_is_matched_only_beyond_doubt(term, people, rows, filled):
    term.regrade(*(HandedIn([person]) for person in people))
    term.mark_all(len(people))
    (term.path / "lms.csv").write_text("\n".join(["Name,Student ID,Username,HW", *rows]))
    assert term.gradebook("--into", "lms.csv", "--column", "HW") == (0 if all(filled) else 3)
    assert term.totals("HW") == filled


@pytest.mark.parametrize(
    ("export", "filled"),
    [
        ("Student Name,Student Email,HW\nAda L,ada@example.edu,", "13"),
        ("Name,ID,HW\nAda L,71,", "13"),
        ("Student,ID,Section,HW\nAl Other,71,S1,", ""),
    ],
    ids=["a roster's headings", "a plain ID", "Canvas's own ID"],
)
def test_headings_of_a_class_list(term, export, filled):
    term.regrade(HandedIn([ADA]))
    term.mark_all(1)
    write_files(term.path, {"lms.csv": export})
    term.gradebook("--into", "lms.csv", "--column", "HW")
    assert term.totals("HW") == [filled]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--into lms.csv --column Home", "no columns named Home"),
        ("--into lms.csv --column ID", "does not take points"),
        ("--into grades/report.html --column x", "needs a header row"),
        ("--into lms.csv", "together"),
        ("--standings lms.csv", "no bonus column"),
        ("--standings standings", "leave out --standings"),
        ("--gradescope lms.csv", "worth 0 points, but staff mark 5"),
        ("--use submission_7", "no such submission"),
        ("--out grades/marks.csv", "would replace"),
    ],
)
def test_wrong_options_write_nothing(marked, capsys, options, message):
    (marked.path / "lms.csv").write_text(CANVAS)
    assert marked.gradebook(*options.split()) in (1, 2)
    assert message in capsys.readouterr().err and not (marked.path / "final.csv").exists()


def test_staff_marks_from_gradescope(term, capsys):
    ed = Person("Ed", "75", "ed@example.edu")
    term.regrade(*(HandedIn([person]) for person in (ADA, BO, CY, DI, ed)))
    term.mark("submission_5,WHY,3,", "submission_5,loss.png,2,")
    download = """\
First Name,Last Name,SID,Email,Status,Submission ID,1: Autograder (10.0 pts),2: Why (3.0 pts),\
3: Plot (2.0 pts)
Ada,Lovelace,0071,ada@example.edu,Graded,1.0,0.0,2.5,2.0
Bo,Diddley,0072,bo@example.edu,Ungraded,2,10.0,3.0,
Cy,Peña,0073,cy@example.edu,Graded,77,10.0,3.0,2.0
Di,Wray,0074,di@example.edu,Missing
Ed,E,75,ed@example.edu,Graded,5,10.0,1.0,1.0
Flo,F,76,flo@example.edu,Graded,6,10.0,1.0,1.0
"""
    write_files(term.path, {"scores.csv": download})
    assert term.gradebook("--gradescope", "scores.csv") == 3
    assert term.totals() == ["14.5", "", "", "", ""]
    said = capsys.readouterr().out
    assert all(text in said for text in ("marks submission_77", "different staff", "Flo F handed"))
