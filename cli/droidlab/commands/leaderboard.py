"""`droidlab leaderboard` and its actions."""

import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import click

from droidlab.commands import PATH, announce, assignment_option, class_list_option
from droidlab_check.errors import UserError

if TYPE_CHECKING:
    from droidlab_leaderboard.classroom.deadlines import Deadline
    from droidlab_leaderboard.classroom.people import Person
    from droidlab_leaderboard.server.enrolment import Enrolment
    from droidlab_leaderboard.server.roster import Roster
    from droidlab_leaderboard.server.rules import ContestRules

_MOST_LISTED = 10
_AUDIT_FAILED = 4

_autograder = click.argument("autograder", type=PATH, metavar="AUTOGRADER_ZIP")
_database = click.option("--database", "path", type=PATH, default="leaderboard.db")
_team_column = click.option(
    "--team-column", metavar="HEADING", help="The column that names teams. It is remembered."
)
_deadline = click.option(
    "--deadline",
    "typed_deadline",
    metavar="TIME",
    help="As in '2027-03-14 23:59', or none. Default: course.toml's.",
)
_time_zone = click.option("--time-zone", metavar="ZONE", help="As in America/New_York.")


@click.group(no_args_is_help=False)
def leaderboard() -> None:
    """Rank predictions and award the bonus.

    WHO is an email, student id, name or pseudonym.
    """


@leaderboard.command()
@_autograder
@click.argument("source", type=PATH, metavar="EXPORT_OR_DATABASE")
@click.option("--out", type=PATH, required=True, metavar="DIR")
@click.option(
    "--bonus",
    "places",
    metavar="POINTS",
    help="For each place, as in 5,3,1. Default: the course's.",
)
@click.option("--exclude", multiple=True, metavar="WHO", help="Leave an entry unranked.")
@_deadline
@_time_zone
@click.option(
    "--earlier",
    multiple=True,
    type=PATH,
    metavar="EXPORT",
    help="Earlier submissions, for students whose last one is late or was held back.",
)
@class_list_option
@assignment_option
@click.option("--names", is_flag=True, help="Put real names on the page.")
@click.option("--anonymous", is_flag=True, help="Put not even pseudonyms on the page.")
def final(
    autograder: Path,
    source: Path,
    out: Path,
    places: str | None,
    exclude: tuple[str, ...],
    typed_deadline: str | None,
    time_zone: str | None,
    earlier: tuple[Path, ...],
    class_list: Path | None,
    assignment: str | None,
    names: bool,
    anonymous: bool,
) -> None:
    """Rank on the private part of the test set."""
    from droidlab_autograder.answer_key import AnswerKey
    from droidlab_leaderboard.classroom.export_systems import Reading
    from droidlab_leaderboard.entries import excluding
    from droidlab_leaderboard.server.database import Database, is_database
    from droidlab_leaderboard.standings.from_database import database_entries
    from droidlab_leaderboard.standings.from_export import ExportReader
    from droidlab_leaderboard.standings.report import Show, write_report
    from droidlab_leaderboard.standings.table import parse_bonus, rank_entries

    if names and anonymous:
        raise UserError("Give --names or --anonymous, not both.")
    key = AnswerKey.from_zip(autograder)
    bonus = key.manifest.bonus if places is None else parse_bonus(places)
    if is_database(source):
        with closing(Database(source, key)) as database:
            rules = database.rules()
            deadline, zone = _final_deadline(key.manifest.name, typed_deadline, time_zone, rules)
            entries = database_entries(database, deadline)
    else:
        deadline, zone = _final_deadline(key.manifest.name, typed_deadline, time_zone)
        clock = ZoneInfo(zone) if zone else None
        reading = Reading(assignment or key.manifest.name, clock, class_list)
        entries = ExportReader(key, deadline, reading).entries(source, earlier)
    entries = excluding(entries, exclude)
    standings = rank_entries(entries, key, bonus)
    _say_deadline(deadline, zone, [person for entry in entries for person in entry.people])
    if not standings:
        _list_first("Not ranked", [f"{entry.id}: {' '.join(entry.notes)}" for entry in entries])
        raise UserError(
            f"No entry has a usable {key.ranked_file} that was in time, so nothing was written. "
            "Are the autograder.zip and the deadline right?"
        )
    show: Show = "names" if names else "nothing" if anonymous else "pseudonyms"
    flags = write_report(out, key, entries, standings, show)
    print(f"Ranked {len(standings)} of {len(entries)} entries on the private part.")
    for standing in standings[:_MOST_LISTED]:
        people = "; ".join(person.name for person in standing.entry.people)
        points = f"+{standing.bonus:<3g} " if bonus else ""
        _say(f"{standing.rank:4}  {standing.score:.4f}  {points}{people}")
    _list_first("To look into", flags)
    print(f"For the gradebook: {out / 'standings.csv'}")
    print(f"To publish:        {out / 'standings.html'}")
    if key.manifest.sample:
        print("This release uses generated sample data, not the course's real test set.")
    is_open = time.time() <= deadline.latest if deadline else is_database(source)
    if is_open:
        print("The board is still open. Do not publish these private scores yet.")


@leaderboard.command()
@_autograder
@click.argument("model", type=PATH)
@click.argument("submission", type=PATH)
def audit(autograder: Path, model: Path, submission: Path) -> int:
    """Check an entry against its saved model.

    MODEL is the entrant's .keras file. SUBMISSION may be their predictions file alone.
    """
    from droidlab.workers import solution_files
    from droidlab_leaderboard.audit import audit

    announce(f"Running {model} on the test images")
    hidden = solution_files([autograder])
    found = audit(autograder, model, submission, hidden)
    print(found)
    return 0 if found.reproduces and found.holds_up else _AUDIT_FAILED


@leaderboard.command()
@_autograder
@_database
@_team_column
@click.option("--roster", "roster_csv", type=PATH, metavar="CSV", help="Enrol its new students.")
@_deadline
@_time_zone
@click.option("--daily-limit", type=int, metavar="N", help="Scored uploads a day (at first: 5).")
@click.option(
    "--max-mb", type=float, metavar="MB", help="Largest upload (at first, and at most: 10)."
)
@click.option("--host", default="127.0.0.1")
@click.option("--port", default=8000, help="0 picks a free one.")
def serve(
    autograder: Path,
    path: Path,
    team_column: str | None,
    roster_csv: Path | None,
    typed_deadline: str | None,
    time_zone: str | None,
    daily_limit: int | None,
    max_mb: float | None,
    host: str,
    port: int,
) -> None:
    """Run the upload server.

    The deadline, time zone and limits are kept in the database until changed. Extensions are
    read from course.toml at each start.
    """
    from droidlab.course import read_course
    from droidlab_autograder.answer_key import AnswerKey
    from droidlab_leaderboard.server import students
    from droidlab_leaderboard.server.app import create_app
    from droidlab_leaderboard.server.contest import Contest
    from droidlab_leaderboard.server.database import Database
    from droidlab_leaderboard.server.enrolment import enrol
    from droidlab_leaderboard.serving import listen, serve_until_stopped

    key, course = AnswerKey.from_zip(autograder), read_course()
    name = key.manifest.name
    in_course = course.deadline_of(name)
    roster = _read_roster(roster_csv, team_column, path) if roster_csv else None
    with (
        listen(host, port) as listener,
        closing(Database(path, key, create=True)) as database,
    ):
        rules = database.rules().filled_in(in_course, course.zone_of(name))
        rules = rules.changed(typed_deadline, time_zone, daily_limit, max_mb)
        if roster:
            _say_enrolled(roster, enrol(database, roster, time.time(), only_new=True))
        database.set_rules(rules)
        contest = Contest(database, key, in_course)
        with database.reading() as sql:
            enrolled = [s.person for s in students.all_students(sql) if not s.is_removed]
        print(f"{key.manifest.title}{' (generated sample data)' if key.manifest.sample else ''}")
        print(f"Students: {len(enrolled) or 'none yet; run `droidlab leaderboard roster CSV`'}")
        _say_deadline(contest.deadline, rules.time_zone, enrolled)
        if in_course and in_course.due != rules.deadline:
            print(f"course.toml says {rules.in_words(in_course.due)}, which `final` will go by.")
        print(f"Uploads:  {rules.daily_limit} a day, from midnight {rules.time_zone or 'UTC'}")
        host, port = listener.getsockname()[:2]
        if not host.startswith("127.") and host != "::1":
            print("Tokens cross the network unencrypted unless a TLS proxy stands in front.")
        print(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
        serve_until_stopped(create_app(contest), listener)


@leaderboard.command()
@click.argument("roster_csv", type=PATH, metavar="CSV")
@_database
@_team_column
@click.option("--force", is_flag=True, help="Move students even if their entry then changes.")
def roster(roster_csv: Path, path: Path, team_column: str | None, force: bool) -> None:
    """Enrol students and write their tokens, or change their details and teams."""
    from droidlab_leaderboard.server.database import Database
    from droidlab_leaderboard.server.enrolment import enrol

    listed = _read_roster(roster_csv, team_column, path)
    with closing(Database(path)) as database:
        _say_enrolled(listed, enrol(database, listed, time.time(), force=force))


@leaderboard.command()
@click.argument("who")
@_database
def token(who: str, path: Path) -> None:
    """Replace a student's token, or bring one back."""
    from droidlab_leaderboard.server import students
    from droidlab_leaderboard.server.database import Database

    with closing(Database(path)) as database:
        student = students.find_student(database, who)
        _say(f"{student.person.name}: {students.reissue_token(database, student)}")


@leaderboard.command()
@click.argument("who")
@_database
def remove(who: str, path: Path) -> None:
    """Take a student out of the contest."""
    from droidlab_leaderboard.server import students
    from droidlab_leaderboard.server.database import Database

    with closing(Database(path)) as database:
        student = students.find_student(database, who)
        students.remove(database, student)
    _say(f"Removed {student.person.name}. `droidlab leaderboard token` brings them back.")


@leaderboard.command()
@click.argument("who")
@click.argument("pseudonym")
@_database
@click.option("--unlock", is_flag=True, help="Let the student change it again.")
def rename(who: str, pseudonym: str, path: Path, unlock: bool) -> None:
    """Change a pseudonym, and keep the student from changing it back."""
    from droidlab_leaderboard.server import students
    from droidlab_leaderboard.server.database import Database

    with closing(Database(path)) as database:
        student = students.find_student(database, who, any_teammate=True)
        students.set_pseudonym(database, student, pseudonym, lock=not unlock)
    _say(f"{student.person.name} is now {pseudonym}.")


@leaderboard.command()
@click.argument("destination", type=PATH, metavar="FILE")
@_database
def backup(destination: Path, path: Path) -> None:
    """Copy the database, even while it is served."""
    from droidlab_leaderboard.server.database import Database

    with closing(Database(path)) as database:
        database.back_up(destination)
    print(f"Wrote {destination}.")


def _read_roster(roster_csv: Path, heading: str | None, path: Path) -> "Roster":
    from droidlab_leaderboard.server.database import Database
    from droidlab_leaderboard.server.enrolment import team_column
    from droidlab_leaderboard.server.roster import read_roster

    if heading is None and path.is_file() and path.stat().st_size:
        with closing(Database(path)) as database:
            heading = team_column(database)
    return read_roster(roster_csv, heading)


def _final_deadline(
    assignment: str, typed: str | None, time_zone: str | None, server: "ContestRules | None" = None
) -> tuple["Deadline | None", str | None]:
    """The deadline and its zone: as typed, or else course.toml's, or else the server's."""
    from droidlab.course import read_course
    from droidlab_leaderboard.server.rules import ContestRules

    course, server = read_course(), server or ContestRules()
    in_course = course.deadline_of(assignment)
    rules = ContestRules(
        in_course.due if in_course else server.deadline,
        course.zone_of(assignment) or server.time_zone,
    ).changed(typed, time_zone)
    return rules.with_extensions(in_course), rules.time_zone


def _say_deadline(deadline: "Deadline | None", zone: str | None, people: list["Person"]) -> None:
    from droidlab_leaderboard.server.rules import ContestRules

    if not deadline:
        print("Deadline: none")
        return
    passed = " (passed)" if time.time() > deadline.due else ""
    extensions = f"; extensions: {len(deadline.extensions)}" if deadline.extensions else ""
    print(f"Deadline: {ContestRules(time_zone=zone).in_words(deadline.due)}{passed}{extensions}")
    for warning in deadline.doubtful_extensions(people):
        _say(warning)


def _say_enrolled(roster: "Roster", done: "Enrolment") -> None:
    _list("To check", roster.warnings)
    _list("Changed", done.changes)
    _list("Not moved to the roster's team; `droidlab leaderboard roster` does that", done.not_moved)
    print(f"Roster:   {done.added} new, {len(roster.teams) - done.added} enrolled already")
    if teams := Counter(team.casefold() for team in roster.teams.values() if team):
        largest, size = teams.most_common()[0]
        _say(f"Teams:    {len(teams)}; the largest is {largest}, with {size}")
    if done.tokens:
        print(f"Tokens:   {done.tokens} (the only copy; send each student theirs, then delete it)")


def _list(heading: str, lines: list[str]) -> None:
    if lines:
        print(f"{heading}:")
    for line in lines:
        _say(f"  {line}")


def _list_first(heading: str, lines: list[str]) -> None:
    _list(heading, lines[:_MOST_LISTED])
    if len(lines) > _MOST_LISTED:
        print(f"  and {len(lines) - _MOST_LISTED} more")


def _say(text: str) -> None:
    """Print text that holds names, with terminal control characters removed."""
    print("".join(c if c.isprintable() else " " for c in text))
