"""`droidlab release` and `droidlab skeletons`."""

import argparse
from pathlib import Path

from droidlab_kit.errors import UserError


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("release", help="build handouts and autograders")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every assignment")
    parser.add_argument("--data", help="'download', or a folder; default: a generated sample")
    parser.add_argument("--out", type=Path, default=Path("dist"), help="default: dist")
    parser.add_argument("--extra-test", type=Path, help="a class-folder set for the test side")
    parser.add_argument(
        "--handout-url", default="", help="where notebooks fetch handout.zip; {name} is filled in"
    )
    parser.add_argument(
        "--secret", type=Path, default=Path(".droidlab/secret"), help="default: .droidlab/secret"
    )
    parser.set_defaults(run=_release)

    parser = commands.add_parser("skeletons", help="write the blank student files, without data")
    parser.add_argument(
        "--out", type=Path, default=Path("assignments"), help="default: assignments"
    )
    parser.set_defaults(run=_skeletons)


def _release(options: argparse.Namespace) -> None:
    from droidlab.release.builder import release
    from droidlab.release.content import find_content
    from droidlab.release.secret import course_secret
    from droidlab_datasets.prepared import DataRequest

    chosen = find_content(options.names)
    if options.handout_url and not options.handout_url.startswith(("https://", "http://")):
        raise UserError("The handout's address must start with https:// or http://.")
    request = DataRequest(options.data, course_secret(options.secret), options.extra_test)
    for content in chosen:
        release(content, request, options.out, options.handout_url.replace("{name}", content.name))


def _skeletons(options: argparse.Namespace) -> None:
    from droidlab.release.content import find_content
    from droidlab.release.skeleton import student_files

    for content in find_content([]):
        folder = options.out / content.name
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in student_files(content).items():
            (folder / name).write_text(text, encoding="utf-8")
