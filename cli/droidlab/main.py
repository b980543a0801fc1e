"""The `droidlab` command."""

import io
import os
import sys

import click

from droidlab.commands import grade, leaderboard, new, publish, release, term
from droidlab.installation import EXTRAS, course_hint, extra_command
from droidlab_check.errors import UserError


class Commands(click.Group):
    """The engine's commands, and any that an installed course adds."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *_added_commands()})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or _added_commands().get(cmd_name)


def _added_commands() -> dict[str, click.Command]:
    from importlib.metadata import entry_points

    return {entry.name: entry.load() for entry in entry_points(group="droidlab.commands")}


cli = Commands(
    "droidlab",
    [
        *(release.release, release.skeletons, release.test, new.new, grade.grade),
        *(term.regrade, term.mark, term.gradebook, leaderboard.leaderboard),
        *(publish.students_repo, publish.nbgrader),
    ],
    help="Write, release and grade notebook assignments.",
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
        if words and words[0] not in cli.commands and (hint := course_hint()):
            print(hint.strip(), file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        if (extra := EXTRAS.get(str(error.name).partition(".")[0])) is None:
            raise
        print(f"droidlab: this needs {error.name}. Run: {extra_command(extra)}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # As with `| head`. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"droidlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
