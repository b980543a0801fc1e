"""Wording for answers that could not be run: missing, unparsable, or raising an exception."""

import re
import sys

from droidlab_autograder.faults import GraderFault
from droidlab_autograder.sandbox.conversation import Error, Raised
from droidlab_autograder.sandbox.nursery import LIBRARIES
from droidlab_check.notebook.parsing import Broken
from droidlab_check.notebook.slicing import Program, Source
from droidlab_kit.judging.observation import Miss, brief

COLAB_PYTHON = (3, 13)

_HINTS = {
    "NotImplementedError": "Remove the `raise NotImplementedError` line from your answer.",
    "SystemExit": "Return the result; do not call exit().",
    "EOFError": "Nobody is there to answer input().",
    "PermissionError": "Answers cannot use the network, start programs or open the grader's files.",
    "FileNotFoundError": "Your data files are not here: work from the function's arguments.",
    "ModuleNotFoundError": f"Answers can import the standard library, {', '.join(LIBRARIES)}.",
}


def not_written(source: Source, name: str) -> Miss:
    if broken := source.syntax_error(name):
        return Miss(syntax_message(source, broken))
    if source.definitions(name):
        return Miss(f"{name} is not written yet.")
    return Miss(f"No function named {name} was found. Keep the name that the handout gives.")


def syntax_message(source: Source, broken: Broken) -> str:
    refuse_if_too_old(broken)
    return f"SyntaxError: {broken.reason}\n{_location(source, broken.place, broken.line)}"


def refuse_if_too_old(broken: Broken) -> None:
    if sys.version_info < (3, 12) and broken.may_be_newer_syntax:
        raise GraderFault(
            f"Python {sys.version_info.major}.{sys.version_info.minor} cannot parse "
            f"{broken.place}, line {broken.line}, which may be right in Colab's "
            f"{COLAB_PYTHON[0]}.{COLAB_PYTHON[1]}. Grade again with --pinned"
        )


def exception_message(source: Source, program: Program, raised: Raised) -> str:
    error = raised.error
    lines = [f"It raised {_error_text(source, error)}"]
    if error.kind == "NameError":
        name = re.search(r"'(\w+)'", error.text)
        if name and name[1] in program.undefined and (broken := source.syntax_error(name[1])):
            lines.append(
                f"{name[1]} was never defined, because of this {syntax_message(source, broken)}"
            )
        elif name and source.definitions(name[1]):
            lines.append(f"`{name[1]}` is a variable of the notebook's. Did you mean an argument?")
        for cause in raised.failed_steps[:2]:
            lines.append(f"A line that it depends on had raised {_error_text(source, cause)}")
    return "\n".join(lines)


def _error_text(source: Source, error: Error) -> str:
    own = [frame for frame in error.frames if source.line_text(*frame)]
    headline = f"{error.kind}: {brief(error.text)}" if error.text else error.kind
    lines = [headline, *(_location(source, *frame) for frame in dict.fromkeys(own[-2:]))]
    return "\n".join(filter(None, [*lines, _HINTS.get(error.kind)]))


def _location(source: Source, place: str, line: int) -> str:
    return f"  at {place}, line {line}: {source.line_text(place, line)[:160]}"
