"""`droidlab students-repo` and `droidlab nbgrader`."""

import re
from pathlib import Path

import click

from droidlab.commands import PATH
from droidlab_check.errors import UserError

_names = click.argument("names", nargs=-1, metavar="[NAME]...")
_release = click.option("--release", type=PATH, default="dist")


@click.command()
@_names
@_release
@click.option("--out", type=PATH, required=True, help="The course's folder, new or not.")
def nbgrader(names: tuple[str, ...], release: Path, out: Path) -> None:
    """Export releases to an nbgrader course.

    With no NAME, it exports every release.
    """
    from droidlab.publish.nbgrader_course import write_course
    from droidlab.publish.released import find_releases

    write_course(out, find_releases(release, list(names)))


@click.command()
@_names
@_release
@click.option("--out", type=PATH, required=True, help="A new folder, or a clone.")
@click.option("--github", required=True, metavar="OWNER/REPO", help="Where it will be.")
@click.option("--branch", help="Default: the clone's current one, or main.")
@click.option("--allow", multiple=True, metavar="PATH", help="Publish it, secret or not.")
def students_repo(
    names: tuple[str, ...],
    release: Path,
    out: Path,
    github: str,
    branch: str | None,
    allow: tuple[str, ...],
) -> None:
    """Write a repository for students.

    With no NAME, it holds every release.
    """
    from droidlab.course import read_course
    from droidlab.publish.leaks import Secrets
    from droidlab.publish.released import find_releases
    from droidlab.publish.students_repository import write_repository
    from droidlab.workers import SECRET

    repository = re.fullmatch(
        r"(?:https://github\.com/|git@github\.com:)?([\w-]+/[\w.-]+?)(?:\.git)?/?",
        github,
        re.ASCII,
    )
    if not repository:
        raise UserError("Give --github as OWNER/REPO, as in my-school/vision-2027.")
    chosen = find_releases(release, list(names))
    # Scan for the secrets of unpublished releases too.
    every = find_releases(release, [])
    secrets = Secrets(every, SECRET.read_bytes().strip() if SECRET.exists() else b"", allow)
    write_repository(out, chosen, secrets, repository[1], branch, read_course())
