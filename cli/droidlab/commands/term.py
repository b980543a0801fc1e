"""`droidlab regrade`, `droidlab mark` and `droidlab gradebook`."""

import sys
from pathlib import Path
from typing import Any, Literal

import click

from droidlab.commands import (
    GRADER_FAULT,
    PATH,
    assignment_option,
    class_list_option,
    pinned_option,
)

_INCOMPLETE = 3

_folder = click.argument("folder", type=PATH, metavar="DIR")


@click.command()
@click.argument("autograder_zip", type=PATH)
@click.argument("export", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="DIR")
@class_list_option
@assignment_option
@click.option("--jobs", type=int, metavar="N", help="Default: one for each core.")
@pinned_option
@click.option("--afresh", is_flag=True, help="Grade again even what has not changed.")
@click.option(
    "--earlier",
    "other_years",
    type=PATH,
    multiple=True,
    metavar="EXPORT",
    help="Also look for copies of these submissions from another year.",
)
@click.option("--reference", type=PATH, help="Also look for copies of this solution.")
def regrade(autograder_zip: Path, export: Path, out: Path, **options: Any) -> int:
    """Grade a whole class.

    EXPORT is the submissions as Gradescope, Canvas, Moodle, nbgrader or GitHub Classroom gives
    them, or a plain folder of them.
    """
    from droidlab.term.regrade import Options, regrade

    cohort = regrade(autograder_zip, export, out, Options(**options))
    if faults := sum(bool(submission.faults) for submission in cohort.submissions):
        print(f"{faults:,} have no final score; the status column says why.", file=sys.stderr)
    return GRADER_FAULT if faults else 0


@click.command()
@_folder
@click.option("--port", default=0, metavar="N", help="On loopback; 0 picks a free one.")
@click.option("--hide-names", is_flag=True, help="Start with students' names hidden.")
def mark(folder: Path, port: int, hide_names: bool) -> None:
    """Mark written answers, plots and links in a browser.

    DIR is the folder that `droidlab regrade` wrote. Marks go to DIR/marks.csv.
    """
    from droidlab.term.folder import Folder
    from droidlab.term.marking.desk import Desk
    from droidlab.term.marking.server import serve

    serve(Desk(Folder(folder)), port, hide_names)


@click.command()
@_folder
@click.option("--out", type=PATH, required=True, metavar="FILE")
@click.option("--into", type=PATH, metavar="CSV", help="Your gradebook system's own export.")
@click.option("--column", default="", metavar="TITLE", help="The column of that export to fill in.")
@click.option(
    "--out-of",
    type=click.FloatRange(0, 1e6, min_open=True),
    metavar="POINTS",
    help="That column's maximum, if the export does not state it.",
)
@click.option(
    "--above-maximum",
    type=click.Choice(["keep", "cap"]),
    help="What to do with a total above it, which Moodle and Brightspace may refuse.",
)
@click.option(
    "--standings", type=PATH, help="From `leaderboard final`. Default: DIR/standings.csv, if any."
)
@click.option(
    "--gradescope", type=PATH, metavar="CSV", help="Take staff marks from its Download Grades."
)
@click.option(
    "--use", multiple=True, metavar="SUBMISSION", help="The one to count, for a student in several."
)
@click.option(
    "--forget", is_flag=True, help="Drop the --standings, --gradescope and --use of earlier runs."
)
def gradebook(
    folder: Path,
    out: Path,
    into: Path | None,
    column: str,
    out_of: float | None,
    above_maximum: Literal["keep", "cap"] | None,
    **options: Any,
) -> int:
    """Write one total for each student.

    DIR is the folder that `droidlab regrade` wrote. The exit status is 3 while a student who
    handed in has no total.
    """
    if bool(into) != bool(column):
        raise click.UsageError("Give --into and --column together.")

    from droidlab.term.folder import Folder
    from droidlab.term.gradebook.lms import Destination
    from droidlab.term.gradebook.writing import write_gradebook

    destination = Destination(into, column, out_of, above_maximum) if into else None
    return 0 if write_gradebook(Folder(folder), out, destination, **options) else _INCOMPLETE
