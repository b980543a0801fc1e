"""The `droidlab` command. Each subcommand imports its heavy parts only when it runs."""

import argparse
import sys
from typing import NoReturn

from droidlab import (
    camera_command,
    grade_command,
    leaderboard_command,
    nbgrader_command,
    new_command,
    release_command,
    students_command,
)
from droidlab_check.errors import UserError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="droidlab", description="An autograded vision course.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (
        *(release_command, grade_command, leaderboard_command, camera_command),
        *(new_command, students_command, nbgrader_command),
    ):
        module.register(commands)
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = make_parser().parse_args(arguments)
    try:
        return options.run(options) or 0
    except (UserError, OSError) as error:
        print(f"droidlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
