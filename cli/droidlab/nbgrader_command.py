"""`droidlab nbgrader`."""

import argparse
from pathlib import Path


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("nbgrader", help="export releases to an nbgrader course")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every release")
    parser.add_argument("--release", type=Path, default=Path("dist"), help="default: dist")
    parser.add_argument("--out", type=Path, required=True, help="the course's folder, new or not")
    parser.set_defaults(run=_export)


def _export(options: argparse.Namespace) -> None:
    from droidlab.publish.nbgrader_course import write_course
    from droidlab.publish.released import find_releases

    write_course(options.out, find_releases(options.release, options.names))
