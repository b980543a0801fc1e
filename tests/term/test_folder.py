"""What a regrade writes, and what it keeps."""

import base64
import shutil
from pathlib import Path

from bs4 import BeautifulSoup

from droidlab_leaderboard.classroom.people import Person
from submissions import notebook, zipped
from term.classes import ADA, BO, CY, DI, PNG, HandedIn


def part(term, section):
    page = BeautifulSoup(term.read("report.html"), "html.parser")
    return [" ".join(item.text.split()) for item in page.select(f"#{section} .item")]


def test_the_report_names_who_made_each_mistake(term):
    def wrong(person, mistake, digest="", kind="diagnosed"):
        returned = {"returned": {"digest": digest, "summary": f"{digest}s"}} if digest else {}
        return HandedIn([person], 0, mistake={"mistake": mistake, "kind": kind} | returned)

    people = [Person(name, email=f"{name}@example.edu") for name in "EFG"]
    term.regrade(
        wrong(ADA, "Off by 1.25."),
        wrong(BO, "Off by 300."),
        wrong(CY, "mean is not written yet.", kind="missing"),
        *(wrong(p, "Wrong.", digest) for p, digest in zip(people, "xyx", strict=True)),
    )
    assert part(term, "mistakes") == ["mean2 Off by 1.25. Who Ada Lovelace; Bo Diddley"]
    assert part(term, "undiagnosed") == ["mean2 Returned xs Who E; G", "mean1 Returned ys Who F"]
    assert part(term, "missing")[1:] == ["mean1 Who Cy Peña"]
    assert part(term, "missing")[0].startswith("loss.png6 Who Ada Lovelace")
    links = BeautifulSoup(term.read("report.html"), "html.parser").select("#students a")
    assert len(links) == 6 and all((term.out / link["href"]).exists() for link in links)


def test_the_median_of_two_is_between_them(term):
    term.regrade(HandedIn([ADA], 1), HandedIn([BO], 6))
    assert "median 7.5" in term.read("report.html")


def test_staff_are_shown_every_odd_submission(term):
    same = notebook("x = 1")
    term.regrade(
        HandedIn([ADA], files={"a.ipynb": same}),
        HandedIn([BO], files={"b.zip": zipped({"b.ipynb": same})}),
        HandedIn([CY], files={"hw.zip": b"PK"}),
        HandedIn([DI], files={}),
        HandedIn([Person("Di W", "74", "DI@example.edu")], files={"hw.pdf": ""}),
        HandedIn([Person("Ada Lovelace", "99", "other@example.edu")]),
    )
    expected = ["identical", "identical", "hw.zip", "no files", "no notebook, only hw.pdf"]
    assert all(text in item for text, item in zip(expected, part(term, "attention"), strict=True))
    assert [row["score"] for row in term.rows()] == ["10", "10", "10", "", "", "10"]
    assert term.rows()[3]["status"] == "in 2 submissions"


def test_a_regrade_shows_whose_mark_changed(term):
    term.regrade(HandedIn([ADA], 2), HandedIn([BO]), HandedIn([CY]), HandedIn([DI], 1))
    term.regrade(HandedIn([BO]), HandedIn([CY], 5), HandedIn([DI], 1), HandedIn([ADA]), first=2)
    assert part(term, "changes") == [
        "Cy Peña 10 → 9 mean: 6 to 5.",
        "Ada Lovelace 6 → 10 Replaces submission_1. mean: 2 to 6.",
    ]
    assert not (term.out / "feedback" / "submission_1.html").exists()


def test_a_feedback_page_is_rendered_and_has_no_rubric(term, capsys):
    plot = PNG + bytes(200_000)
    why = "See [it](https://example.edu/v?a=1&b=2). <script>x</script> \x1b[2J \ud800 $\\frac12$"
    term.regrade(HandedIn([ADA], why=why, files={"a.ipynb": notebook(), "Loss (1).png": plot}))
    page = BeautifulSoup(term.read("feedback/submission_1.html"), "html.parser")
    assert [link["href"] for link in page("a")] == ["https://example.edu/v?a=1&b=2"]
    assert page.img["src"].endswith(base64.b64encode(plot).decode()) and not page.script
    assert "<script>x</script> \\x1b[2J \\ud800" in page.text and page.mfrac
    assert "Used hw.ipynb." in page.text and "out of a further" not in page.text
    assert "for a reason" not in page.text
    assert "\x1b" not in term.read("grades.csv") + capsys.readouterr().out


def test_an_unreadable_notebook_is_not_among_the_mistakes(term):
    mistake = {"mistake": "hw.ipynb could not be read.", "kind": "diagnosed"}
    term.regrade(HandedIn([ADA], 0, mistake=mistake, files={"hw.ipynb": b'{"cells": ['}))
    assert part(term, "mistakes") == [] and "could not be read" in part(term, "attention")[0]


def test_problems_in_the_results_are_shown_but_none_of_their_html(term):
    plot = '<img src="data:image/png;base64,iVBORw0KGgo="'

    class WithMore(HandedIn):
        def results(self):
            results = super().results()
            results["extra_data"]["problems"] = ["No <b>notebook</b>."]
            output = f'<p>{plot} onerror="a()"><img src="//x/y"><script>b()</script></p>'
            results["tests"].append({"name": "loss.png: The loss", "output": output})
            return results

    term.regrade(WithMore([ADA], files={}))
    page = term.read("feedback/submission_1.html")
    assert not any(text in page for text in ("<img", "onerror", "//x/y", "<script"))
    assert part(term, "attention") == ["Ada Lovelace submission_1 No <b>notebook</b>."]


def test_only_its_owner_can_read_the_folder(term):
    term.out.mkdir(0o755)
    term.regrade(HandedIn([ADA], files={"loss.png": PNG}))
    term.gradebook()
    files = [term.path / "final.csv", *term.out.rglob("*")]
    assert [f for f in files if f.stat().st_size and f.stat().st_mode & 0o077] == []


def test_another_assignment_needs_another_folder(term, capsys):
    term.regrade(HandedIn([ADA]))
    assert term.regrade(HandedIn([ADA], 0), name="other") == 1
    assert "holds the grades of hw" in capsys.readouterr().err
    term.gradebook()
    assert term.totals("automatic") == ["10"]


def test_a_damaged_record_is_named_and_a_regrade_repairs_it(term, capsys):
    term.regrade(HandedIn([ADA]))
    term.mark_all(1)
    (term.out / "class.json").write_text('{"entries": [')
    assert term.gradebook() == 1 and "class.json is damaged" in capsys.readouterr().err
    assert term.regrade(HandedIn([ADA])) == term.gradebook() == 0
    assert term.totals() == ["13"]


def test_an_edited_grades_csv_is_backed_up_and_named_until_it_is_deleted(term, capsys):
    term.regrade(HandedIn([ADA], 5.5))
    term.mark_all(1)
    term.regrade(HandedIn([ADA], 5.5))
    assert not list(term.out.glob("grades-*"))
    typed = term.read("grades.csv").replace(",5.5,", ",6,")
    (term.out / "grades.csv").write_text(typed, "utf-8")
    term.gradebook()
    assert term.totals() == ["12.5"] and "grades.csv has been edited" in capsys.readouterr().out
    for command in (lambda: term.regrade(HandedIn([ADA], 5.5)), term.gradebook):
        command()
        assert "grades-earlier-1.csv may hold marks" in capsys.readouterr().out
    assert term.read("grades-earlier-1.csv") == typed
    (term.out / "grades-earlier-1.csv").unlink()
    term.gradebook()
    assert part(term, "attention") == []


def test_a_folder_of_0_3_0_keeps_every_mark_with_or_without_a_regrade(term, capsys):
    """Ada has a plot, Bo an override, and Cy's answer changed after it was marked."""
    shutil.copytree(Path(__file__).with_name("folder_0.3.0"), term.out)
    (term.out / "feedback").mkdir()
    for _ in ("as it was stored", "after a regrade"):
        assert term.gradebook() == 3 and term.totals() == ["13", "12", ""]
        assert "WHY has changed since it was marked" in capsys.readouterr().out
        assert "<img" in term.read("feedback/submission_1.html")
        assert "Très bien." in term.read("feedback/submission_2.html")
        ada = HandedIn([ADA], files={"Loss (1).png": PNG + b"plot"})
        bo, cy = ({"hw.ipynb": notebook(f"def mean(x):\n    return {n}")} for n in (2, 3))
        term.regrade(ada, HandedIn([BO], 2, files=bo), HandedIn([CY], why="Second.", files=cy))
    assert part(term, "changes") == [] and not list(term.out.glob("grades-*"))


def test_a_folder_of_0_2_0_needs_one_regrade_which_keeps_what_was_typed(term, capsys):
    shutil.copytree(Path(__file__).with_name("folder_0.2.0"), term.out)
    typed = term.read("grades.csv").replace("By validation.", "4.5")
    (term.out / "grades.csv").write_text(typed, "utf-8")
    term.mark_all(1)
    assert term.gradebook() == 1 and "regrade into it once" in capsys.readouterr().err
    assert term.regrade(HandedIn([ADA])) == 1
    assert "holds the grades of another assignment" in capsys.readouterr().err
    questions = typed.splitlines()[0].split(",")[6:13]
    term.regrade(HandedIn([ADA]), points=dict.fromkeys([*questions, "mean", "best.p"], 5))
    assert "grades-earlier-1.csv may hold marks" in capsys.readouterr().out
    assert term.read("grades-earlier-1.csv") == typed
    term.gradebook()
    assert term.totals("staff") == ["3"]
