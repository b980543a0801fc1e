"""The browser, a spreadsheet and a regrade, in any order."""

import random

import pytest

from submissions import write_files
from term.classes import ADA, BO, CY, HandedIn, lesson, text_cell
from term.marker import client, give, saved


@pytest.fixture
def marker(term):
    """Ada has 1 for her answer, and everybody 2 for their plot."""
    term.regrade(HandedIn([ADA]), HandedIn([BO]))
    term.mark("submission_1,WHY,1,", "submission_1,loss.png,2,", "submission_2,loss.png,2,")
    term.gradebook()
    return client(term)


def save_copy(term, text):
    write_files(term.out, {"marks.csv": text})


def test_an_older_copy_takes_nothing_away_and_keeps_its_own_edit(term, marker, capsys):
    older = term.read("marks.csv")
    give(marker, 1, "3", "Good.")
    give(marker, 2, "2")
    save_copy(term, older.replace("submission_2,loss.png,2", "submission_2,loss.png,0"))
    assert "lacked 2 later marks" in marker.get("./").text
    assert term.gradebook() == 0 and term.totals() == ["15", "12"]
    assert "lacked 2 later marks" in capsys.readouterr().out
    assert ("submission_1", "WHY", "3", "Good.") in saved(term)


@pytest.mark.parametrize(("keeps_the_row", "total"), [(True, "14"), (False, "15")])
def test_a_mark_changed_in_both_waits_for_a_decision(term, marker, capsys, keeps_the_row, total):
    header, first, *rest = term.read("marks.csv").splitlines()
    give(marker, 1, "3")
    save_copy(term, "\n".join([header, edited := first.replace("WHY,1", "WHY,2"), *rest]))
    assert term.gradebook() == 1
    said = capsys.readouterr().err
    assert "line 2: submission_1 WHY was given 3 after this copy" in said
    give(marker, 2, "0")
    assert "not final yet" in term.read("feedback/submission_1.html")
    chosen = [f"{edited.rpartition(',')[0]},{said.split()[-1].rstrip('.')}"] * keeps_the_row
    save_copy(term, "\n".join([header, *chosen, *rest]))
    assert term.gradebook() == 0 and term.totals() == [total, "12"]


def test_a_row_typed_anew_is_not_taken_for_an_older_copy(term, marker, capsys):
    for points in "23":
        give(marker, 2, points)
    rows = [row for row in term.read("marks.csv").splitlines() if "2,WHY" not in row]
    save_copy(term, "\n".join([*rows, "submission_2,WHY,2,"]))
    assert term.gradebook() == 1 and "was given 3" in capsys.readouterr().err


def test_a_spreadsheet_that_stays_open_can_be_saved_again(term, marker):
    opened = term.read("marks.csv")
    for points, total in (("2", "14"), ("3", "15")):
        save_copy(term, opened.replace("WHY,1", f"WHY,{points}"))
        term.gradebook()
        assert term.totals()[0] == total


def test_clearing_a_row_removes_its_mark_and_deleting_the_file_does_not(term, marker):
    (term.out / "marks.csv").unlink()
    term.gradebook()
    assert term.totals() == ["13", ""]
    save_copy(term, term.read("marks.csv").replace("WHY,1", "WHY,"))
    term.gradebook()
    assert term.totals() == ["", ""]


def test_an_unquoted_comma_does_not_spill_into_the_version(term, marker, capsys):
    save_copy(term, term.read("marks.csv") + "submission_2,WHY,1,5,Good")
    assert term.gradebook() == 1 and "more cells" in capsys.readouterr().err


def test_a_mark_follows_the_work_and_not_the_graders_reading_of_it(term):
    def regrade(found, second):
        notebook = lesson(below=[text_cell("WHY: One."), text_cell(second)])
        term.regrade(HandedIn([ADA], why=found, files={"hw.ipynb": notebook}))

    regrade("", "Two.")
    term.mark_all(1)
    regrade("One.", "Two.")
    assert term.gradebook() == 0
    regrade("One.", "Three.")
    assert term.gradebook() == 3


@pytest.mark.parametrize("seed", range(4))
def test_no_order_of_steps_loses_a_mark(term, seed):
    rng, people = random.Random(seed), [HandedIn([person]) for person in (ADA, BO, CY)]
    term.regrade(*people)
    term.mark_all(3)
    term.gradebook()
    marker, meant, copies = client(term), ["2"] * 3, []
    for step in range(12):
        copies.append(term.read("marks.csv"))
        action, number, points = rng.random(), rng.randrange(3), f"0.{step + 11}"
        if action < 0.5:
            give(marker, number + 1, points)
            meant[number] = points
        elif action < 0.9:
            save_copy(term, rng.choice(copies))
        else:
            term.regrade(*people)
    assert term.gradebook() == 0
    assert [float(total) for total in term.totals()] == pytest.approx(
        [11 + float(p) for p in meant]
    )
