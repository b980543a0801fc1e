"""Classes from Canvas, Moodle, nbgrader and GitHub Classroom."""

import json
import zipfile
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.export import open_export
from droidlab_leaderboard.classroom.export_systems import Reading
from droidlab_leaderboard.classroom.times import read_time
from submissions import notebook, write_files, zipped

RIGHT = "def mean_squared_error(a, b):\n    return float(((a - b) ** 2).mean())"
WORK = notebook(RIGHT, "ANSWER_1 = 'Units.'")
COURSE = 'time_zone = "Europe/Berlin"\nlate_percent_per_day = 50\n[scales]\ndeadline = 2027-03-14'
BERLIN = ZoneInfo("Europe/Berlin")


def regrade(term, starter, files, *options):
    write_files(term.path, {"class.zip": zipped(files), "course.toml": COURSE})
    assert term.run("regrade", starter, "class.zip", "--out", term.out, *options) == 0
    term.mark(*(f"{row['submission']},ANSWER_1,0," for row in term.rows()))


def read(tmp_path, names, **reading):
    files = names if isinstance(names, dict) else dict.fromkeys(names, "")
    (tmp_path / "class.zip").write_bytes(zipped(files))
    with open_export(tmp_path / "class.zip", reading=Reading(**reading)) as found:
        return {s.id: sorted(p.name for p in s.path.rglob("*")) or s.path.name for s in found}


def test_canvas(starter, term, capsys):
    export = """\
Student,ID,SIS User ID,SIS Login ID,Section,Scales (5)
    Points Possible,,,,,{most}
"Li, Wei",11,,,S1,{}
"Li, Wei",12,,,S1,{}
"Peña, Cy",13,,,S1,{}
"""
    files = {
        "liwei_11_901_scales-1.ipynb": notebook("from helper import *"),
        "liwei_11_902_helper-2.py": RIGHT,
        "liwei_12_903_work.zip": zipped({"scales.ipynb": notebook("x = 1")}),
        "peñacy_LATE_13_904_scales.ipynb": WORK,
    }
    regrade(term, starter, files)
    term.gradebook()
    most = term.totals("max_points")[0]
    write_files(term.path, {"lms.csv": export.format("", "", "", most=most)})
    assert term.gradebook("--into", "lms.csv", "--column", "Scales") == 3
    assert (term.path / "final.csv").read_text("utf-8") == export.format("2", "0", "", most=most)
    assert "peñacy (Canvas 13): its lateness is unknown" in capsys.readouterr().out
    with zipfile.ZipFile(term.out / "feedback.zip") as returned:
        assert {*returned.namelist()} == files.keys() - {"liwei_11_902_helper-2.py"}
        (cell,) = json.loads(returned.read("liwei_11_901_scales-1.ipynb"))["cells"]
        assert f"2 / {most}" in cell["outputs"][0]["data"]["text/html"]
        inner = zipfile.ZipFile(returned.open("liwei_12_903_work.zip"))
        assert f"0 / {most}" in inner.read("feedback.html").decode()

    term.mark("liwei_11,ANSWER_1,1,")
    renamed = {name.replace("liwei_11", "leeway_11"): content for name, content in files.items()}
    write_files(term.path, {"class.zip": zipped(renamed)})
    term.run("regrade", starter, "class.zip", "--out", term.out)
    assert not (term.out / "feedback.zip").exists()
    term.gradebook()
    assert (term.totals("submission")[0], term.totals()[0]) == ("leeway_11", "3")


def test_moodle(starter, term, capsys):
    worksheet = """\
ID,"Vollständiger Name",E-Mail-Adresse,Bewertung,Bestwertung,"Zuletzt geändert (Abgabe)"
Teilnehmer/in7,"Wei Li",a@example.edu,,"{most},00","Sonntag, 14. März 2027, 23:59"
Teilnehmer/in8,"Wei Li",b@example.edu,,"{most},00","Montag, 15. März 2027, 00:10"
Teilnehmer/in9,"Di Wray",di@example.edu,,"{most},00",-
"""
    files = {
        "Wei Li_7_assignsubmission_file/scales.ipynb": WORK,
        "Wei Li_7_assignsubmission_onlinetext/onlinetext.html": "Hello",
        "Wei Li_8_assignsubmission_file_scales.ipynb": notebook(RIGHT),
    }
    regrade(term, starter, files)
    assert term.gradebook() == 3 and "--class-list" in capsys.readouterr().out
    most = int(term.totals("max_points")[0]) * 10
    write_files(term.path, {"sheet.csv": worksheet.format(most=most)})
    regrade(term, starter, files, "--class-list", "sheet.csv")
    assert term.gradebook("--into", "sheet.csv", "--column", "Bewertung") == 0
    assert term.totals("Bewertung") == ["20", "10", ""]
    names = zipfile.ZipFile(term.out / "feedback.zip").namelist()
    assert names == [f"Wei Li_{n}_assignsubmission_file_feedback.html" for n in (7, 8)]
    # Without the list, the late work would count as on time.
    assert term.run("regrade", starter, "class.zip", "--out", term.out) == 1
    assert "Give --class-list again" in capsys.readouterr().err


def test_nbgrader(starter, term, capsys):
    files = {
        "submitted/ada/ps1/scales.ipynb": WORK,
        "submitted/ada/ps1/timestamp.txt": "2027-03-14 22:59:59.123456 UTC",
        "submitted/ada/ps2/other.ipynb": notebook("x = 1"),
        "submitted/bo/ps1/scales.ipynb": notebook(RIGHT),
        "submitted/bo/ps1/timestamp.txt": "2027-03-15 00:00:01.000001 CET\n",
        "submitted/cy/ps2/other.ipynb": WORK,
    }
    regrade(term, starter, files)
    assert "submitted/cy" in capsys.readouterr().out
    write_files(term.path, {"lms.csv": "Name,Username,HW\nAda L,ada,\nBo D,bo,\n"})
    assert term.gradebook("--into", "lms.csv", "--column", "HW") == 0
    assert term.totals("HW") == ["2", "1"]


def test_github_classroom(starter, term, capsys):
    grades = """\
"github_username","roster_identifier","student_repository_name","submission_timestamp"
"ada-l","0071","hw-1-ada-l","2027-03-14 22:00:00 UTC"
"octo","bo@example.edu","hw-1-octo","2027-03-15 09:00:00 UTC"
"ghost","","hw-1-ghost","2027-03-14 09:00:00 UTC"
"""
    lms = "Name,SID,Email,Username,HW\nAda L,71,,ada-l,\nBo D,72,bo@example.edu,bd,\n"
    write_files(term.path, {"grades.csv": grades, "lms.csv": lms})
    files = {"hw-1-ada-l/scales.ipynb": WORK, "hw-1-octo/scales.ipynb": notebook(RIGHT)}
    for options, filled in (((), ["2", ""]), (("--class-list", "grades.csv"), ["2", "1"])):
        regrade(term, starter, files, *options)
        term.gradebook("--into", "lms.csv", "--column", "HW")
        assert term.totals("HW") == filled
    assert "ghost, who has a time in grades.csv but no files" in capsys.readouterr().out


def test_marks_of_0_3_0_follow_a_canvas_submission_to_its_new_name(starter, term):
    regrade(term, starter, {"liwei_11_901_scales.ipynb": WORK})
    record = json.loads(term.read("class.json"))
    del record["entries"][0]["files"]
    record["entries"][0] |= {"id": "liwei_11_901_scales", "files_digest": "of the file alone"}
    write_files(
        term.out, {"class.json": json.dumps(record), "results/liwei_11_901_scales.json": ""}
    )
    term.mark("liwei_11_901_scales,ANSWER_1,1,")
    term.run("regrade", starter, "class.zip", "--out", term.out)
    assert term.gradebook() == 0 and term.totals() == ["3"]


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["hw_4_71_ada.ipynb", "hw_4_72_bo.ipynb"], ["hw_4_71_ada", "hw_4_72_bo"]),
        (["1_71_a.zip", "1_72_b.zip", "2_73_c.zip"], ["1_71_a", "1_72_b", "2_73_c"]),
        (["hw_2027_1_ada.ipynb", "hw_2027_1_bo.ipynb"], ["hw_2027_1_ada", "hw_2027_1_bo"]),
        (
            ["all/a_b_late_7_91_hw.ipynb", "all/a_b_late_7_92_best.p", "all/c_8_text.html"],
            ["a_b_7", "c_8"],
        ),
        (["LATE_anon_x7Kq2_91_hw.ipynb", "anon_Ab3dE_92_hw.ipynb"], ["anon_Ab3dE", "anon_x7Kq2"]),
        (["a_7_91_hw.ipynb", "b_8_92_hw.ipynb", "by_email.ipynb"], ["a_7", "b_8", "by_email"]),
        (["A B_7_assignsubmission_file_/hw.ipynb"], ["A B_7"]),
        (["a/x/timestamp.txt", "b/hw.ipynb", "c/hw.ipynb"], ["a", "b", "c"]),
    ],
)
def test_nobody_is_merged_or_dropped(tmp_path, names, found):
    assert list(read(tmp_path, names)) == found


def test_one_of_nbgraders_assignments_may_need_naming(tmp_path):
    names = ["course/source/x.ipynb", *(f"course/submitted/ada/{n}/{n}.py" for n in ("ps1", "ps2"))]
    with pytest.raises(UserError, match="several assignments: ps1, ps2"):
        read(tmp_path, names, assignment="hw")
    assert read(tmp_path, names, assignment="ps2") == {"ada": ["ps2.py"]}


@pytest.mark.parametrize(
    "typed",
    [
        "Sunday, 14 March 2027, 11:58 PM",
        "dimanche 14 mars 2027, 23:58",
        "domingo, 14 de marzo de 2027, 23:58",
        "14.03.2027 23:58",
        "3/14/2027 23:58",
        "2027-03-14T22:58:00Z",
        "2027-03-14 18:58:00 America/New_York",
        "2027-03-14 15:58:00.000000 PDT",
    ],
)
def test_times(typed):
    assert read_time(typed, BERLIN) == datetime(2027, 3, 14, 22, 58, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "zone", "message"),
    [
        ("04/03/2027 10:00", BERLIN, "either of two days"),
        ("2027-03-14", BERLIN, "not a date with a time"),
        ("23:58", BERLIN, "not a date with a time"),
        ("14 March 2027, 23:58", None, "Set time_zone"),
    ],
)
def test_a_doubtful_time_is_refused(typed, zone, message):
    with pytest.raises(UserError, match=message):
        read_time(typed, zone)
