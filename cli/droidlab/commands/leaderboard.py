"""`droidlab leaderboard` and its actions."""

import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from droidlab.commands import PATH
from droidlab_check.errors import UserError

if TYPE_CHECKING:
    from droidlab_leaderboard.server.database import Database
    from droidlab_leaderboard.server.roster import Roster

_MOST_LISTED = 10
_AUDIT_FAILED = 4

_autograder = click.argument("autograder", type=PATH, metavar="AUTOGRADER_ZIP")
_database = click.option("--database", "path", type=PATH, default="leaderboard.db")
_team_column = click.option("--team-column", metavar="HEADING", help="The column that names teams.")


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
@click.option("--anonymous", is_flag=True, help="Put no names or pseudonyms on the page.")
def final(
    autograder: Path,
    source: Path,
    out: Path,
    places: str | None,
    exclude: tuple[str, ...],
    anonymous: bool,
) -> None:
    """Rank on the private part of the test set."""
    from droidlab_autograder.answer_key import AnswerKey
    from droidlab_autograder.archive import read_manifest
    from droidlab_leaderboard.server.database import Database, is_database
    from droidlab_leaderboard.entries import excluding, read_entries
    from droidlab_leaderboard.standings.report import write_report
    from droidlab_leaderboard.standings.table import parse_bonus, rank_entries

    key = AnswerKey.from_zip(autograder)
    bonus = key.bonus if places is None else parse_bonus(places)
    aliases = read_manifest(autograder)["aliases"].get(key.ranked_file, ())
    entries = excluding(read_entries(source, key, aliases), exclude)
    standings = rank_entries(entries, key, bonus)
    flags = write_report(out, key, entries, standings, anonymous)
    print(f"Ranked {len(standings)} of {len(entries)} entries on the private part.")
    for standing in standings[:_MOST_LISTED]:
        names = "; ".join(person.name for person in standing.entry.people)
        points = f"+{standing.bonus:<3g} " if bonus else ""
        _say(f"{standing.rank:4}  {standing.score:.4f}  {points}{names}")
    _list("To look into", flags, "in standings.csv")
    print(f"For the gradebook: {out / 'standings.csv'}")
    print(f"To publish:        {out / 'standings.html'}")
    if key.sample:
        print("This release uses generated sample data, not the course's real test set.")
    if is_database(source):
        with closing(Database(source)) as database:
            if not database.rules().is_closed(time.time()):
                print("The board is still open. Do not publish these private scores yet.")
    if not standings:
        raise UserError(
            f"No entry has a usable {key.ranked_file}. Is this the right autograder.zip?"
        )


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

    hidden = solution_files([autograder])
    found = audit(autograder, model, submission, hidden)
    print(found)
    return 0 if found.reproduces and found.holds_up else _AUDIT_FAILED


@leaderboard.command()
@_autograder
@_database
@_team_column
@click.option("--roster", "roster_csv", type=PATH, metavar="CSV", help="Enrol these first.")
@click.option("--deadline", metavar="TIME", help="As in '2027-03-14 23:59', or none.")
@click.option(
    "--time-zone", metavar="ZONE", help="As in America/New_York; days start at its midnight."
)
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
    deadline: str | None,
    time_zone: str | None,
    daily_limit: int | None,
    max_mb: float | None,
    host: str,
    port: int,
) -> None:
    """Run the upload server.

    The deadline, time zone and limits are kept in the database until changed.
    """
    from droidlab_autograder.answer_key import AnswerKey
    from droidlab_leaderboard.server import server, students
    from droidlab_leaderboard.server.contest import Contest
    from droidlab_leaderboard.server.database import Database
    from droidlab_leaderboard.server.roster import read_roster

    key = AnswerKey.from_zip(autograder)
    roster = read_roster(roster_csv, team_column) if roster_csv else None
    with (
        server.listen(host, port) as listener,
        closing(Database(path, key, create=True)) as database,
    ):
        rules = database.rules().changed(deadline, time_zone, daily_limit, max_mb)
        if roster:
            _enrol(database, roster, team_column)
        database.set_rules(rules)
        with database.reading() as sql:
            enrolled = sum(not student.is_removed for student in students.all_students(sql))
        print(f"{key.title}{' (generated sample data)' if key.sample else ''}")
        print(f"Students: {enrolled or 'none yet; run `droidlab leaderboard roster CSV`'}")
        passed = " (passed)" if rules.is_closed(time.time()) else ""
        print(f"Deadline: {rules.in_words(rules.deadline) if rules.deadline else 'none'}{passed}")
        print(f"Uploads:  {rules.daily_limit} a day, from midnight {rules.time_zone or 'UTC'}")
        host, port = listener.getsockname()[:2]
        if not host.startswith("127.") and host != "::1":
            print("Tokens cross the network unencrypted unless a TLS proxy stands in front.")
        print(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
        server.serve(Contest(database, key), listener)


@leaderboard.command()
@click.argument("roster_csv", type=PATH, metavar="CSV")
@_database
@_team_column
def roster(roster_csv: Path, path: Path, team_column: str | None) -> None:
    """Enrol students and write their tokens."""
    from droidlab_leaderboard.server.database import Database
    from droidlab_leaderboard.server.roster import read_roster

    with closing(Database(path)) as database:
        _enrol(database, read_roster(roster_csv, team_column), team_column)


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
def rename(who: str, pseudonym: str, path: Path) -> None:
    """Change a student's pseudonym."""
    from droidlab_leaderboard.server import students
    from droidlab_leaderboard.server.database import Database

    with closing(Database(path)) as database:
        student = students.find_student(database, who)
        students.set_pseudonym(database, student, pseudonym)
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


def _enrol(database: "Database", roster: "Roster", team_column: str | None) -> None:
    from droidlab_leaderboard.server import students

    added, tokens = students.enrol(database, roster, set_teams=bool(team_column))
    _list("Skipped", roster.skipped, "")
    print(f"Roster:   {added} new, {len(roster.teams) - added} enrolled already")
    if tokens:
        print(f"Tokens:   {tokens} (the only copy; send each student theirs, then delete it)")


def _list(heading: str, lines: list[str], where_the_rest_are: str) -> None:
    if lines:
        print(f"{heading}:")
    for line in lines[:_MOST_LISTED]:
        _say(f"  {line}")
    if len(lines) > _MOST_LISTED:
        print(f"  and {len(lines) - _MOST_LISTED} more {where_the_rest_are}".rstrip())


def _say(text: str) -> None:
    """Print text that holds names, without letting one steer the terminal."""
    print("".join(c if c.isprintable() else " " for c in text))
