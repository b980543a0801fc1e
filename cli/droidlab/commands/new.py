"""`droidlab new`."""

import re
import sys
import tempfile
from pathlib import Path

import click

from droidlab.installation import course_hint
from droidlab_check.errors import UserError

_STARTER = Path(__file__).parents[1] / "starter"
_MAX_NAME = 60


@click.command()
@click.argument("name")
@click.option(
    "--from",
    "source",
    metavar="SOURCE",
    help="An nbgrader or otter notebook, a folder of them, or an assignment's name.",
)
def new(name: str, source: str | None) -> int:
    """Start an assignment of your own, in solutions/NAME.

    NAME is such as linear_regression. Each notebook of a folder becomes NAME_ and its own name.
    """
    if not re.fullmatch(rf"[a-z][a-z0-9_]{{0,{_MAX_NAME - 1}}}", name):
        raise UserError(
            f"A name has up to {_MAX_NAME} small letters, digits and underscores, and starts with "
            "a letter, like linear_regression."
        )
    return _make(name, source)


def _from_folder(name: str, folder: Path) -> int:
    """A notebook that cannot be imported does not stop the others."""
    from droidlab.importing.draft import NotASource

    found = sorted(path.relative_to(folder) for path in folder.rglob("*.ipynb"))
    found = [path for path in found if not any(part.startswith(".") for part in path.parts)]
    if len(found) == 1:
        return _make(name, str(folder / found[0]))
    statuses, stems = [], [path.stem for path in found]
    for number, path in enumerate(found, start=1):
        own = path.stem if stems.count(path.stem) == 1 else str(path.with_suffix(""))
        words = [name, *(re.findall("[a-z0-9]+", own.lower()) or [str(number)])]
        try:
            statuses.append(_make("_".join(words)[:_MAX_NAME], str(folder / path)))
        except NotASource:
            print(f"Passed over {folder / path}, which is not an instructor's notebook.")
        except UserError as error:
            print(error, file=sys.stderr)
            statuses.append(1)
    if not statuses:
        raise UserError(f"{folder} holds no nbgrader source notebook and no otter master.")
    return max(statuses)


def _make(name: str, source: str | None) -> int:
    from droidlab.importing.converting import from_assignment, from_notebook
    from droidlab.release.lesson.folder import (
        OWN_SOLUTIONS,
        UNDECIDED,
        AssignmentFolder,
        find_assignments,
    )

    folder, known = OWN_SOLUTIONS / name, {one.name: one for one in find_assignments([])}
    if source and source not in known and Path(source).is_dir():
        return _from_folder(name, Path(source))
    if folder.exists() or name in known:
        raise UserError(f"There is an assignment named {name} already. Choose another name.")
    if source is None or source in known:
        original = known[source] if source else AssignmentFolder("kmeans", home=_STARTER)
        converted = from_assignment(original, name)
    elif not Path(source).exists():
        choices = f" Choose from: {', '.join(known)}." if known else ""
        raise UserError(f"{source} is neither a file nor an assignment.{choices}{course_hint()}")
    elif isinstance(imported := from_notebook(Path(source), name), int):
        return imported
    else:
        converted = imported
    _write(folder, converted.files)
    for note in converted.notes:
        print(note)
    if converted.undecided:
        print(f"Settle these before a release. They are listed in {folder / UNDECIDED}.")
        print(*converted.undecided, sep="\n")
    else:
        print(f"Try `droidlab test {name}` and `droidlab release {name}`, then make it your own.")
    return 0


def _write(folder: Path, files: dict[str, bytes]) -> None:
    from droidlab.course import FILE
    from droidlab.files import write_files

    folder.parent.mkdir(exist_ok=True)
    # A full disk must not leave half an assignment.
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        write_files(Path(scratch, folder.name), files)
        Path(scratch, folder.name).rename(folder)
    if not Path(FILE).exists():
        settings = (_STARTER / FILE).read_bytes()
        Path(FILE).write_bytes(settings.replace(b"my_assignment", folder.name.encode()))
        print(f"Wrote {FILE}")
    for file in sorted(files):
        print(f"Wrote {folder / file}")
