"""Running a test's text as a notebook would run a cell, in whichever process it is called."""

import ast
import contextlib
import io
import traceback
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from droidlab_check.errors import GraderFault, Mistake

TEST = "<test>"

Parser = Callable[[str], ast.Module]


class Output(NamedTuple):
    printed: str
    stderr: str
    value: str
    """Its last value, as a cell would show it."""
    failure: str
    """The line that raised an error, and that error."""


def output_of(text: str, first: Iterable[str], names: dict[str, Any], parse: Parser) -> Output:
    """Run the texts in `first`, passing over statements that fail, and then the test itself."""
    value = failure = ""
    with warnings.catch_warnings(action="ignore"):
        for earlier in first:
            _prepare(earlier, names, parse)
        with (
            contextlib.redirect_stdout(io.StringIO()) as printed,
            contextlib.redirect_stderr(io.StringIO()) as stderr,
        ):
            try:
                value = _last_value(text, names, parse)
            except BaseException as error:
                if not _is_the_tests_verdict(error, names):
                    raise
                failure = _described(error, text)
    return Output(printed.getvalue(), stderr.getvalue(), value, failure)


def _prepare(text: str, names: dict[str, Any], parse: Parser) -> None:
    unread = io.StringIO()
    with contextlib.redirect_stdout(unread), contextlib.redirect_stderr(unread):
        for statement in parse(text).body:
            with contextlib.suppress(Exception):
                _execute(statement, names)


def _last_value(text: str, names: dict[str, Any], parse: Parser) -> str:
    value = None
    for statement in parse(text).body:
        value = _execute(statement, names)
    return "" if value is None or text.rstrip().endswith(";") else repr(value)


def _execute(statement: ast.stmt, names: dict[str, Any]) -> Any:
    if isinstance(statement, ast.Expr):
        return eval(compile(ast.Expression(statement.value), TEST, "eval"), names)
    return exec(compile(ast.Module([statement], []), TEST, "exec"), names)


def _is_the_tests_verdict(error: BaseException, names: dict[str, Any]) -> bool:
    """Not if an answer raised it, or if the grader or its machine may be to blame."""
    if isinstance(error, Mistake | GraderFault | ImportError | MemoryError | KeyboardInterrupt):
        return False
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return not any(f.f_globals is names and f.f_code.co_filename != TEST for f in frames)


def _described(error: BaseException, text: str) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    number = next((frame.lineno or 1 for frame in frames if frame.filename == TEST), 1)
    line = "".join(text.split("\n")[number - 1 : number]).strip()
    return f"{line}\n{type(error).__name__}: {str(error).strip()[:1000]}".removesuffix(": ")
