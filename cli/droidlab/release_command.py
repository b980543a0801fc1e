"""`droidlab release` and `droidlab skeletons`."""

import argparse
import signal
import sys
from pathlib import Path

from droidlab.workers import SECRET
from droidlab_check.errors import UserError


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("release", help="build handouts and autograders")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every assignment")
    parser.add_argument("--data", help="'download', a folder, or 'sample' (the default)")
    parser.add_argument("--out", type=Path, default=Path("dist"), help="default: dist")
    parser.add_argument("--extra-test", help="a class-folder set for the test side")
    parser.add_argument(
        "--handout-url", default="", help="where notebooks fetch handout.zip; {name} is filled in"
    )
    parser.add_argument("--secret", type=Path, default=SECRET, help=f"default: {SECRET}")
    parser.set_defaults(run=_release)

    parser = commands.add_parser("skeletons", help="write the blank student files, without data")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every assignment")
    parser.add_argument(
        "--out", type=Path, default=Path("assignments"), help="default: assignments"
    )
    parser.set_defaults(run=_skeletons)


def _release(options: argparse.Namespace) -> None:
    from droidlab.course import read_course
    from droidlab.release.content import find_content
    from droidlab.release.parallel import release_all
    from droidlab.release.secret import course_secret
    from droidlab_datasets.prepared import DataRequest

    if sys.platform != "linux":
        raise UserError("A release proves its grader, which needs Linux. Use WSL 2 or a Linux VM.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    given = {name: getattr(options, name) for name in ("data", "extra_test", "handout_url")}
    course = read_course().model_copy(update={n: value for n, value in given.items() if value})
    if course.handout_url and not course.handout_url.startswith(("https://", "http://")):
        raise UserError("The handout's address must start with https:// or http://.")
    chosen = find_content(options.names, course)
    if len(chosen) > 1 and course.handout_url and "{name}" not in course.handout_url:
        raise UserError("Each assignment has its own handout, so put {name} in their address.")
    source = None if course.data == "sample" else course.data
    extra_test = Path(course.extra_test) if course.extra_test else None
    release_all(chosen, DataRequest(source, course_secret(options.secret), extra_test), options.out)


def _skeletons(options: argparse.Namespace) -> None:
    from droidlab.release.content import find_content
    from droidlab.release.skeleton import student_files

    for content in find_content(options.names):
        folder = options.out / content.name
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in student_files(content).items():
            (folder / name).write_text(text, encoding="utf-8")
