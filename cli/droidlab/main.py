"""The `droidlab` command."""

import io
import os
import sys

import click

from droidlab.commands import camera, grade, leaderboard, new, publish, release, term
from droidlab_check.errors import UserError

cli = click.Group(
    "droidlab",
    [
        *(release.release, release.skeletons, release.test, new.new, grade.grade),
        *(term.regrade, term.mark, term.gradebook, leaderboard.leaderboard),
        *(camera.camera, publish.students_repo, publish.nbgrader),
    ],
    help="An autograded vision course.",
    no_args_is_help=False,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
click.version_option(package_name="droidlab")(cli)


def main(arguments: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if arguments is None else list(arguments)
    try:
        with cli.make_context("droidlab", words) as context:
            return cli.invoke(context) or 0
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "droidlab"
        print(f"{command}: {error.format_message()}\nSee `{command} --help`.", file=sys.stderr)
        return 2
    except BrokenPipeError:  # As with `| head`. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"droidlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
