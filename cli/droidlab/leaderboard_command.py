"""`droidlab leaderboard`: final standings, the audit, the upload server and its upkeep."""

import argparse
import socket
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from droidlab_kit.errors import UserError

if TYPE_CHECKING:
    from droidlab_leaderboard.database import Database
    from droidlab_leaderboard.roster import Roster

_MOST_LISTED = 10
_AUDIT_FAILED = 4


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("leaderboard", help="rank predictions and award the bonus")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for add in (_add_final, _add_audit, _add_serve, _add_upkeep):
        add(actions)


def _action(
    actions: argparse._SubParsersAction,
    name: str,
    run: Callable[[argparse.Namespace], int | None],
    summary: str,
) -> argparse.ArgumentParser:
    parser = actions.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def _add_final(actions: argparse._SubParsersAction) -> None:
    add = _action(actions, "final", _final, "rank on the private part of the test set").add_argument
    add("autograder", type=Path, metavar="AUTOGRADER_ZIP")
    add("source", type=Path, metavar="EXPORT_OR_DATABASE")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--bonus", metavar="POINTS", help="for each place (default: 5,3,3,1,1,1,1,1,1,1)")
    add("--exclude", action="append", default=[], metavar="WHO", help="leave an entry unranked")
    add("--anonymous", action="store_true", help="put no names or pseudonyms on the page")


def _add_audit(actions: argparse._SubParsersAction) -> None:
    add = _action(actions, "audit", _audit, "check an entry against its saved model").add_argument
    add("autograder", type=Path, metavar="AUTOGRADER_ZIP")
    add("model", type=Path, metavar="MODEL", help="the entrant's .keras file")
    add("submission", type=Path, metavar="SUBMISSION", help="their submission, or best.p alone")


def _add_serve(actions: argparse._SubParsersAction) -> None:
    serve = _action(actions, "serve", _serve, "run the upload server")
    serve.epilog = "The deadline, time zone and limits are kept in the database until changed."
    add = serve.add_argument
    add("autograder", type=Path, metavar="AUTOGRADER_ZIP")
    add("--roster", type=Path, metavar="CSV", help="enrol these students first")
    _add_team_column(serve)
    _add_database(serve)
    add("--deadline", metavar="TIME", help="as in '2027-03-14 23:59', or none")
    add("--time-zone", metavar="ZONE", help="as in America/New_York; days start at its midnight")
    add("--daily-limit", type=int, metavar="N", help="scored uploads a day (at first: 5)")
    add("--max-mb", type=float, metavar="MB", help="largest upload (at first, and at most: 10)")
    add("--host", default="127.0.0.1", help="default: %(default)s")
    add("--port", type=int, default=8000, help="default: %(default)s; 0 picks a free one")


def _add_upkeep(actions: argparse._SubParsersAction) -> None:
    roster = _action(actions, "roster", _roster, "enrol students and write their tokens")
    roster.add_argument("roster", type=Path, metavar="CSV")
    _add_team_column(roster)
    token = _action(actions, "token", _token, "replace a student's token, or bring one back")
    remove = _action(actions, "remove", _remove, "take a student out of the contest")
    rename = _action(actions, "rename", _rename, "change a student's pseudonym")
    for parser in (token, remove, rename):
        parser.add_argument("who", metavar="WHO", help="email, student id, name or pseudonym")
    rename.add_argument("pseudonym", metavar="PSEUDONYM")
    backup = _action(actions, "backup", _backup, "copy the database, even while it is served")
    backup.add_argument("destination", type=Path, metavar="FILE")
    for parser in (roster, token, remove, rename, backup):
        _add_database(parser)


def _add_database(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--database",
        type=Path,
        default="leaderboard.db",
        metavar="FILE",
        help="default: %(default)s",
    )


def _add_team_column(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--team-column", metavar="HEADING", help="the column that names teams")


def _audit(options: argparse.Namespace) -> int:
    from droidlab.workers import solution_files
    from droidlab_leaderboard.audit import audit

    found = audit(options.autograder, options.model, options.submission, solution_files())
    print(found)
    return 0 if found.reproduces and found.holds_up else _AUDIT_FAILED


def _final(options: argparse.Namespace) -> None:
    from droidlab_autograder.answer_key import AnswerKey
    from droidlab_leaderboard.database import Database, is_database
    from droidlab_leaderboard.entries import excluding, read_entries
    from droidlab_leaderboard.report import write_report
    from droidlab_leaderboard.standings import DEFAULT_BONUS, parse_bonus, rank_entries

    bonus = DEFAULT_BONUS if options.bonus is None else parse_bonus(options.bonus)
    key = AnswerKey.from_zip(options.autograder)
    entries = excluding(read_entries(options.source, key), options.exclude)
    standings = rank_entries(entries, key, bonus)
    flags = write_report(options.out, key, entries, standings, options.anonymous)
    print(f"Ranked {len(standings)} of {len(entries)} entries on the private part.")
    for standing in standings[:_MOST_LISTED]:
        names = "; ".join(person.name for person in standing.entry.people)
        _say(f"{standing.rank:4}  {standing.score:.4f}  +{standing.bonus:<3g} {names}")
    _list("To look into", flags, "in standings.csv")
    print(f"For the gradebook: {options.out / 'standings.csv'}")
    print(f"To publish:        {options.out / 'standings.html'}")
    if key.sample:
        print("This release uses generated sample data, not the course's real test set.")
    if is_database(options.source):
        with closing(Database(options.source)) as database:
            if not database.rules().is_closed(time.time()):
                print("The board is still open. Do not publish these private scores yet.")
    if not standings:
        raise UserError(
            f"No entry has a usable {key.ranked_file}. Is this the right autograder.zip?"
        )


def _serve(options: argparse.Namespace) -> None:
    from droidlab_autograder.answer_key import AnswerKey
    from droidlab_leaderboard.contest import Contest
    from droidlab_leaderboard.database import Database
    from droidlab_leaderboard.roster import read_roster
    from droidlab_leaderboard.server import serve
    from droidlab_leaderboard.students import all_students

    key = AnswerKey.from_zip(options.autograder)
    roster = options.roster and read_roster(options.roster, options.team_column)
    with (
        _listen(options.host, options.port) as listener,
        closing(Database(options.database, key, create=True)) as database,
    ):
        rules = database.rules().changed(
            options.deadline, options.time_zone, options.daily_limit, options.max_mb
        )
        if roster:
            _enrol(database, roster, options)
        database.set_rules(rules)
        with database.reading() as sql:
            enrolled = sum(not student.is_removed for student in all_students(sql))
        print(f"{key.title}{' (generated sample data)' if key.sample else ''}")
        print(f"Students: {enrolled or 'none yet; run `droidlab leaderboard roster CSV`'}")
        passed = " (passed)" if rules.is_closed(time.time()) else ""
        print(f"Deadline: {rules.in_words(rules.deadline) if rules.deadline else 'none'}{passed}")
        print(f"Uploads:  {rules.daily_limit} a day, from midnight {rules.time_zone or 'UTC'}")
        host, port = listener.getsockname()[:2]
        if not host.startswith("127.") and host != "::1":
            print("Tokens cross the network unencrypted unless a TLS proxy stands in front.")
        print(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
        serve(Contest(database, key), listener)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error}). Try another --port.") from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open(options: argparse.Namespace) -> "closing[Database]":
    from droidlab_leaderboard.database import Database

    return closing(Database(options.database))


def _roster(options: argparse.Namespace) -> None:
    from droidlab_leaderboard.roster import read_roster

    with _open(options) as database:
        _enrol(database, read_roster(options.roster, options.team_column), options)


def _enrol(database: "Database", roster: "Roster", options: argparse.Namespace) -> None:
    from droidlab_leaderboard.students import enrol

    added, tokens = enrol(database, roster, set_teams=bool(options.team_column))
    _list("Skipped", roster.skipped, "")
    print(f"Roster:   {added} new, {len(roster.teams) - added} enrolled already")
    if tokens:
        print(f"Tokens:   {tokens} (the only copy; send each student theirs, then delete it)")


def _token(options: argparse.Namespace) -> None:
    from droidlab_leaderboard.students import find_student, reissue_token

    with _open(options) as database:
        student = find_student(database, options.who)
        _say(f"{student.person.name}: {reissue_token(database, student)}")


def _remove(options: argparse.Namespace) -> None:
    from droidlab_leaderboard.students import find_student, remove

    with _open(options) as database:
        student = find_student(database, options.who)
        remove(database, student)
        _say(f"Removed {student.person.name}. `droidlab leaderboard token` brings them back.")


def _rename(options: argparse.Namespace) -> None:
    from droidlab_leaderboard.students import find_student, set_pseudonym

    with _open(options) as database:
        student = find_student(database, options.who)
        set_pseudonym(database, student, options.pseudonym)
        _say(f"{student.person.name} is now {options.pseudonym}.")


def _backup(options: argparse.Namespace) -> None:
    with _open(options) as database:
        database.back_up(options.destination)
    print(f"Wrote {options.destination}.")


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
