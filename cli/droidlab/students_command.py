"""`droidlab students-repo`."""

import argparse
import re
from functools import partial
from pathlib import Path

from droidlab_check.errors import UserError


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("students-repo", help="write a repository for students")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every release")
    parser.add_argument("--release", type=Path, default=Path("dist"), help="default: dist")
    parser.add_argument("--out", type=Path, required=True, help="a new folder, or a clone")
    parser.add_argument("--github", required=True, metavar="OWNER/REPO", help="where it will be")
    parser.add_argument("--branch", help="default: the clone's current one, or main")
    parser.add_argument(
        "--allow", action="append", default=[], metavar="PATH", help="publish it, secret or not"
    )
    parser.set_defaults(run=_write)


def _write(options: argparse.Namespace) -> None:
    from droidlab.course import read_course
    from droidlab.publish.leaks import Secrets
    from droidlab.publish.released import find_releases
    from droidlab.publish.students_repository import write_repository
    from droidlab.workers import SECRET

    github = re.fullmatch(
        r"(?:https://github\.com/|git@github\.com:)?([\w-]+/[\w.-]+?)(?:\.git)?/?",
        options.github,
        re.ASCII,
    )
    if not github:
        raise UserError("Give --github as OWNER/REPO, as in my-school/vision-2027.")
    chosen = find_releases(options.release, options.names)
    # Those of later weeks too, which are not being written.
    every = find_releases(options.release, [])
    secrets = Secrets(every, SECRET.read_bytes().strip() if SECRET.exists() else b"")
    search = partial(secrets.refuse_leaks, allowed=options.allow)
    write_repository(options.out, chosen, search, github[1], options.branch, read_course())
