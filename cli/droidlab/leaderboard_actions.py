"""What each action of `droidlab leaderboard` does and prints."""

import time
from argparse import Namespace
from contextlib import closing

from droidlab.workers import solution_files
from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.archive import read_manifest
from droidlab_check.errors import UserError
from droidlab_leaderboard import students
from droidlab_leaderboard.contest import Contest
from droidlab_leaderboard.database import Database, is_database
from droidlab_leaderboard.entries import excluding, read_entries
from droidlab_leaderboard.report import write_report
from droidlab_leaderboard.roster import Roster, read_roster
from droidlab_leaderboard.standings import parse_bonus, rank_entries

_MOST_LISTED = 10
_AUDIT_FAILED = 4


def final(options: Namespace) -> None:
    key = AnswerKey.from_zip(options.autograder)
    bonus = key.bonus if options.bonus is None else parse_bonus(options.bonus)
    aliases = read_manifest(options.autograder)["aliases"].get(key.ranked_file, ())
    entries = excluding(read_entries(options.source, key, aliases), options.exclude)
    standings = rank_entries(entries, key, bonus)
    flags = write_report(options.out, key, entries, standings, options.anonymous)
    print(f"Ranked {len(standings)} of {len(entries)} entries on the private part.")
    for standing in standings[:_MOST_LISTED]:
        names = "; ".join(person.name for person in standing.entry.people)
        points = f"+{standing.bonus:<3g} " if bonus else ""
        _say(f"{standing.rank:4}  {standing.score:.4f}  {points}{names}")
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


def audit(options: Namespace) -> int:
    from droidlab_leaderboard.audit import audit  # The sandbox needs Linux; no other action does.

    hidden = solution_files([options.autograder])
    found = audit(options.autograder, options.model, options.submission, hidden)
    print(found)
    return 0 if found.reproduces and found.holds_up else _AUDIT_FAILED


def serve(options: Namespace) -> None:
    from droidlab_leaderboard import server  # Slow to import.

    key = AnswerKey.from_zip(options.autograder)
    roster = options.roster and read_roster(options.roster, options.team_column)
    with (
        server.listen(options.host, options.port) as listener,
        closing(Database(options.database, key, create=True)) as database,
    ):
        rules = database.rules().changed(
            options.deadline, options.time_zone, options.daily_limit, options.max_mb
        )
        if roster:
            _enrol(database, roster, options)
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


def roster(options: Namespace) -> None:
    with closing(Database(options.database)) as database:
        _enrol(database, read_roster(options.roster, options.team_column), options)


def token(options: Namespace) -> None:
    with closing(Database(options.database)) as database:
        student = students.find_student(database, options.who)
        _say(f"{student.person.name}: {students.reissue_token(database, student)}")


def remove(options: Namespace) -> None:
    with closing(Database(options.database)) as database:
        student = students.find_student(database, options.who)
        students.remove(database, student)
    _say(f"Removed {student.person.name}. `droidlab leaderboard token` brings them back.")


def rename(options: Namespace) -> None:
    with closing(Database(options.database)) as database:
        student = students.find_student(database, options.who)
        students.set_pseudonym(database, student, options.pseudonym)
    _say(f"{student.person.name} is now {options.pseudonym}.")


def backup(options: Namespace) -> None:
    with closing(Database(options.database)) as database:
        database.back_up(options.destination)
    print(f"Wrote {options.destination}.")


def _enrol(database: Database, roster: Roster, options: Namespace) -> None:
    added, tokens = students.enrol(database, roster, set_teams=bool(options.team_column))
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
