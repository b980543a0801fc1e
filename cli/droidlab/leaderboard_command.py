"""The options of `droidlab leaderboard`. Each action is a function in `leaderboard_actions`."""

import argparse
from pathlib import Path


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("leaderboard", help="rank predictions and award the bonus")
    parser.set_defaults(run=_run)
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary)

    final = action("final", "rank on the private part of the test set")
    audit = action("audit", "check an entry against its saved model")
    serve = action("serve", "run the upload server")
    roster = action("roster", "enrol students and write their tokens")
    token = action("token", "replace a student's token, or bring one back")
    remove = action("remove", "take a student out of the contest")
    rename = action("rename", "change a student's pseudonym")
    backup = action("backup", "copy the database, even while it is served")

    for each in (final, audit, serve):
        each.add_argument("autograder", type=Path, metavar="AUTOGRADER_ZIP")
    for each in (token, remove, rename):
        each.add_argument("who", metavar="WHO", help="email, student id, name or pseudonym")
    for each in (serve, roster):
        each.add_argument("--team-column", metavar="HEADING", help="the column that names teams")
    for each in (serve, roster, token, remove, rename, backup):
        add = each.add_argument
        add("--database", type=Path, default="leaderboard.db", help="default: %(default)s")

    add = final.add_argument
    add("source", type=Path, metavar="EXPORT_OR_DATABASE")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--bonus", metavar="POINTS", help="for each place, as in 5,3,1 (default: the course's)")
    add("--exclude", action="append", default=[], metavar="WHO", help="leave an entry unranked")
    add("--anonymous", action="store_true", help="put no names or pseudonyms on the page")

    add = audit.add_argument
    add("model", type=Path, metavar="MODEL", help="the entrant's .keras file")
    add("submission", type=Path, metavar="SUBMISSION", help="or their predictions file alone")

    serve.epilog = "The deadline, time zone and limits are kept in the database until changed."
    add = serve.add_argument
    add("--roster", type=Path, metavar="CSV", help="enrol these students first")
    add("--deadline", metavar="TIME", help="as in '2027-03-14 23:59', or none")
    add("--time-zone", metavar="ZONE", help="as in America/New_York; days start at its midnight")
    add("--daily-limit", type=int, metavar="N", help="scored uploads a day (at first: 5)")
    add("--max-mb", type=float, metavar="MB", help="largest upload (at first, and at most: 10)")
    add("--host", default="127.0.0.1", help="default: %(default)s")
    add("--port", type=int, default=8000, help="default: %(default)s; 0 picks a free one")

    roster.add_argument("roster", type=Path, metavar="CSV")
    rename.add_argument("pseudonym", metavar="PSEUDONYM")
    backup.add_argument("destination", type=Path, metavar="FILE")


def _run(options: argparse.Namespace) -> int | None:
    from droidlab import leaderboard_actions

    return getattr(leaderboard_actions, options.action)(options)
