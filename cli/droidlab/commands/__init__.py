"""The subcommands. Each imports its heavy parts only when it runs, and returns its exit status."""

import sys
from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)
"""Unchecked, so that the command can say what is wrong with it."""

GRADER_FAULT = 3
"""The exit status when a result is not final, through a fault of the grader's."""

pinned_option = click.option(
    "--pinned", is_flag=True, help="Use the zip's own Python and library versions."
)
class_list_option = click.option(
    "--class-list",
    type=PATH,
    metavar="CSV",
    help="Names and times for a download: Moodle's grading worksheet, GitHub Classroom's grades "
    "or Canvas's gradebook.",
)
assignment_option = click.option(
    "--assignment", metavar="NAME", help="Which of those in nbgrader's submitted/ folder."
)


def announce(step: str) -> None:
    """Name a slow step. Only on a terminal, since scripts read the output."""
    if sys.stderr.isatty():
        print(f"{step}...", file=sys.stderr)
