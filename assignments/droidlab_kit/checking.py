"""Checking one answer inside the notebook, with the autograder's own diagnoses."""

import contextlib
import copy
import dis
import inspect
import io
import tempfile
import textwrap
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.slicing import Source
from droidlab_kit.judging.examples import Example, FullSizeCall
from droidlab_kit.judging.observation import Miss, brief, observe_array, unusable


@dataclass(frozen=True)
class Finding:
    right: bool | None
    """None when it cannot be told yet."""
    message: str = ""


def is_written(value: Any) -> bool:
    if not inspect.isfunction(value):
        return value is not None
    source = Source([Cell("", source_of(value))])
    return not source.definitions(value.__name__) or source.is_written(value.__name__)


def source_of(function: Callable[..., Any]) -> str:
    try:
        return textwrap.dedent(inspect.getsource(function))
    except (OSError, TypeError):
        return ""


def dependencies(function: Callable[..., Any]) -> dict[str, Any]:
    """The globals that a function reads, itself or through helpers defined beside it."""
    scope = getattr(function, "__globals__", {})
    found: dict[str, Any] = {}
    pending = [function]
    while pending:
        for code in _code_objects(pending.pop()):
            # Not co_names, which lists attributes too: `x.mean()` does not read `mean`.
            steps = dis.get_instructions(code)
            read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
            for name in read & scope.keys() - found.keys():
                found[name] = value = scope[name]
                pending += [value] if getattr(value, "__globals__", None) is scope else []
    return found


def check_answer(function: Callable[..., Any], example: Example, scope: dict[str, Any]) -> Finding:
    with _among(example.files):
        finding = _on_example(function, example)
    spot, full = example.blind_spot, example.full_size
    # A failure may come from any large number, as in `reshape(8192000)`; a pass only from a few.
    numbers = set(_numbers(function, example))
    if full is None or not any(n in spot if finding.right else n >= spot.start for n in numbers):
        return finding
    waiting = [name for name, right in full.needs.items() if not right.matches(scope.get(name))]
    if waiting and not finding.right and numbers & set(spot[-2:]):
        return Finding(None, f"It needs the full data, so get `{waiting[0]}` right first.")
    if waiting:
        return finding
    at_full_size = _at_full_size(function, full, scope)
    if finding.right or at_full_size.right:
        return at_full_size
    # How code written for the full size fails on a small input says nothing of its mistake.
    return at_full_size if numbers & set(spot[-2:]) else finding


def _on_example(function: Callable[..., Any], example: Example) -> Finding:
    scope = getattr(function, "__globals__", {})
    given = {n: v for n, v in example.variables.items() if not isinstance(scope.get(n), int)}
    for call in example.calls:
        try:
            with _swapped(scope, copy.deepcopy(given)), contextlib.redirect_stdout(io.StringIO()):
                seen = call.expect.probe(function(*copy.deepcopy(call.arguments)))
        except Exception as error:
            return Finding(False, call.miss_in_context(_raised(function, error)))
        with np.errstate(all="ignore"):
            if not call.expect.distance(seen) <= 1:
                return Finding(False, call.miss_in_context(call.expect.explain(seen)))
    return Finding(True)


def _at_full_size(
    function: Callable[..., Any], full: FullSizeCall, scope: dict[str, Any]
) -> Finding:
    arguments = eval(full.arguments, {name: np.real(scope[name]) for name in full.needs})
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            value = function(*copy.deepcopy(arguments))
    except Exception as error:
        return Finding(False, _raised(function, error).message)
    if full.result.matches(value, arguments):
        return Finding(True)
    seen = observe_array(value)
    miss = unusable(seen) or Miss(
        f"On the full data it gives an array of shape {np.asarray(seen.array).shape}, which is "
        "not the right one. Code for any number of rows gets a closer diagnosis here."
    )
    return Finding(False, miss.message)


def _raised(function: Callable[..., Any], error: Exception) -> Miss:
    home = getattr(getattr(function, "__code__", None), "co_filename", "")
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        f"\n  at line {frame.lineno}: {frame.line}" for frame in frames if frame.filename == home
    ]
    return Miss(f"It raised {type(error).__name__}: {brief(str(error))}{''.join(own[-1:])}")


def _numbers(function: Callable[..., Any], example: Example) -> Iterator[int]:
    """Whole numbers that the code holds or reads, any of which may be a fixed size."""
    used = [
        value for name, value in dependencies(function).items() if name not in example.variables
    ]
    for value in [function, *used]:
        constants = [c for code in _code_objects(value) for c in code.co_consts]
        for constant in [value, getattr(value, "shape", None), *constants]:
            parts = constant if isinstance(constant, tuple) else [constant]
            yield from (part for part in parts if isinstance(part, int))


def _code_objects(value: Any) -> Iterator[CodeType]:
    pending = [value.__code__] if inspect.isfunction(value) else []
    while pending:
        yield (code := pending.pop())
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]


@contextlib.contextmanager
def _among(files: dict[str, bytes]) -> Iterator[None]:
    """In a folder of the example's files, if it has any, so that the student's own stay safe."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        with contextlib.chdir(folder if files else "."):
            yield


@contextlib.contextmanager
def _swapped(scope: dict[str, Any], values: dict[str, Any]) -> Iterator[None]:
    original = {name: scope[name] for name in values if name in scope}
    scope.update(values)
    try:
        yield
    finally:
        for name in values:
            scope.pop(name, None)
        scope.update(original)
