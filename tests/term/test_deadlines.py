from datetime import datetime, timedelta
from pathlib import Path

import pytest

from droidlab.course import read_course
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.deadlines import in_words
from droidlab_leaderboard.classroom.people import Person

ADA, BO = Person("Ada", "007", "ada@example.edu"), Person("Bo", "8", "bo@example.edu")
ZONE = 'time_zone = "America/New_York"\n'


def deadline(tmp_path, text):
    (tmp_path / "course.toml").write_text(text)
    return read_course(tmp_path / "course.toml").deadline_of("hw")


def at(text):
    return datetime.fromisoformat(text + "Z")


@pytest.mark.parametrize(
    "typed",
    ['"2027-03-14 23:59"', "2027-03-14", "2027-03-14 23:59:00", "2027-03-15T03:59:59Z"],
)
def test_the_last_minute_counts_whole(tmp_path, typed):
    due = deadline(tmp_path, f"{ZONE}[hw]\ndeadline = {typed}")
    assert not due.lateness([ADA], at("2027-03-15 03:59:59.9"))
    assert due.lateness([ADA], at("2027-03-15 04:00")) == timedelta(seconds=1)


def test_the_manuals_example(tmp_path):
    page = (Path(__file__).parents[2] / "docs/running-a-term.md").read_text()
    due = deadline(tmp_path, page.split("```toml")[1].split("```")[0].replace("r2d2_hw4", "hw"))
    assert due.lateness([BO], at("2027-03-16 12:00"))
    assert not due.lateness([ADA], at("2027-03-16 12:00"))


def test_extensions_and_grace(tmp_path):
    due = deadline(
        tmp_path,
        f"{ZONE}grace_minutes = 10\n[hw]\ndeadline = 2027-03-14\n"
        'extensions = { "ADA@example.edu" = 2027-03-16, 8 = 2027-03-01, cy.lee = 2027-03-20 }',
    )
    assert not due.lateness([BO], at("2027-03-15 04:09"))
    assert in_words(due.lateness([BO], at("2027-03-16 06:30"))) == "1 d 2 h 31 min"
    assert not due.lateness([ADA], at("2027-03-16 06:30"))
    assert not due.lateness([BO, ADA], at("2027-03-16 06:30"))
    [warning] = due.doubtful_extensions([ADA, BO, ADA])
    assert "cy.lee fits 0 people" in warning


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[hw]\ndeadline = 2027-03-14", "set time_zone"),
        ("deadline = 2027-03-14", "belongs in an assignment's table"),
        (f'{ZONE}[hw]\ndeadline = "14/3/27"', r"the deadline in \[hw\]: .* is not a deadline"),
        (f"{ZONE}[hw]\nextensions = {{ ada = 2027-03-14 }}", "no deadline"),
        ('time_zone = "Eastern"', "not a time zone"),
        ('late_percent_per_day = "10%"', "a number from 0 to 100"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        deadline(tmp_path, text)
