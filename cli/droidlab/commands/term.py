"""`droidlab regrade`."""

from pathlib import Path

import click

from droidlab.commands import GRADER_FAULT, PATH, pinned_option


@click.command()
@click.argument("autograder_zip", type=PATH)
@click.argument("export", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="DIR")
@click.option("--jobs", type=int, metavar="N", help="Default: one for each core.")
@pinned_option
def regrade(autograder_zip: Path, export: Path, out: Path, jobs: int | None, pinned: bool) -> int:
    """Grade a whole class.

    EXPORT is Gradescope's export, or a folder of submissions.
    """
    from droidlab.term import batch

    return GRADER_FAULT if batch.regrade(autograder_zip, export, out, jobs, pinned) else 0
