"""`droidlab new`."""

import re
import tempfile
from pathlib import Path

import click

from droidlab.installation import course_hint
from droidlab_check.errors import UserError


@click.command()
@click.argument("name")
@click.option(
    "--from",
    "source",
    metavar="SOURCE",
    help="An nbgrader source notebook, an otter master notebook, or an assignment's name.",
)
def new(name: str, source: str | None) -> None:
    """Start an assignment of your own, in solutions/NAME.

    NAME is such as linear_regression.
    """
    from droidlab.course import FILE
    from droidlab.files import write_files
    from droidlab.importing.converting import from_assignment, from_notebook
    from droidlab.release.lesson.folder import (
        OWN_SOLUTIONS,
        UNDECIDED,
        AssignmentFolder,
        find_assignments,
    )

    starter = Path(__file__).parents[1] / "starter"
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
        raise UserError(
            "A name has up to 60 small letters, digits and underscores, and starts with a letter, "
            "like linear_regression."
        )
    folder, known = (
        OWN_SOLUTIONS / name,
        {one.name: one for one in find_assignments([])},
    )
    if folder.exists() or name in known:
        raise UserError(f"There is an assignment named {name} already. Choose another name.")
    if source is None or source in known:
        original = known[source] if source else AssignmentFolder("kmeans", home=starter)
        converted = from_assignment(original, name)
    elif Path(source).exists():
        converted = from_notebook(Path(source))
    else:
        choices = f" Choose from: {', '.join(known)}." if known else ""
        raise UserError(f"{source} is neither a file nor an assignment.{choices}{course_hint()}")
    OWN_SOLUTIONS.mkdir(exist_ok=True)
    # A full disk must not leave half an assignment.
    with tempfile.TemporaryDirectory(dir=OWN_SOLUTIONS, prefix=".") as scratch:
        write_files(Path(scratch, name), converted.files)
        Path(scratch, name).rename(folder)
    if not Path(FILE).exists():
        Path(FILE).write_bytes(
            (starter / FILE).read_bytes().replace(b"my_assignment", name.encode())
        )
        print(f"Wrote {FILE}")
    for file in sorted(converted.files):
        print(f"Wrote {folder / file}")
    if converted.undecided:
        print(f"Settle these before a release. They are listed in {folder / UNDECIDED}.")
        print(*converted.undecided, sep="\n")
    else:
        print(f"Try `droidlab test {name}` and `droidlab release {name}`, then make it your own.")
