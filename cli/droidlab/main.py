"""The `droidlab` command. Each subcommand imports its heavy parts only when it runs."""

import argparse
import sys

from droidlab import camera_command, grade_command, leaderboard_command, release_command
from droidlab_kit.errors import UserError


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="droidlab", description="An autograded vision course.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (release_command, grade_command, leaderboard_command, camera_command):
        module.register(commands)
    options = parser.parse_args(arguments)
    try:
        return options.run(options) or 0
    except (UserError, OSError) as error:
        print(f"droidlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
