"""Checking one answer inside the notebook, with the autograder's own diagnoses."""

import contextlib
import copy
import inspect
import io
import textwrap
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any

import numpy as np

from droidlab_kit.judging.examples import Example, FullSizeCall
from droidlab_kit.judging.observation import Miss
from droidlab_kit.source.cells import Cell
from droidlab_kit.source.slicing import Source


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
            for name in set(code.co_names) & scope.keys() - found.keys():
                found[name] = value = scope[name]
                pending += [value] if getattr(value, "__globals__", None) is scope else []
    return found


def check_answer(function: Callable[..., Any], example: Example, scope: dict[str, Any]) -> Finding:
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
    if _passes_at_full_size(function, full, scope):
        return Finding(True)
    if finding.right:
        return Finding(
            False, "It is right on a small input, but not at full size. Look for a fixed size."
        )
    return finding


def _on_example(function: Callable[..., Any], example: Example) -> Finding:
    scope = getattr(function, "__globals__", {})
    given = {n: v for n, v in example.variables.items() if not isinstance(scope.get(n), int)}
    for call in example.calls:
        try:
            with _swapped(scope, copy.deepcopy(given)), contextlib.redirect_stdout(io.StringIO()):
                seen = call.expect.probe(function(*copy.deepcopy(call.arguments)))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            home = getattr(getattr(function, "__code__", None), "co_filename", "")
            own = [f"\n  at line {f.lineno}: {f.line}" for f in frames if f.filename == home]
            miss = Miss(f"It raised {type(error).__name__}: {error}{''.join(own[-1:])}")
            return Finding(False, call.miss_in_context(miss))
        with np.errstate(all="ignore"):
            if not call.expect.distance(seen) <= 1:
                return Finding(False, call.miss_in_context(call.expect.explain(seen)))
    return Finding(True)


def _passes_at_full_size(
    function: Callable[..., Any], full: FullSizeCall, scope: dict[str, Any]
) -> bool:
    arguments = eval(full.arguments, {name: np.real(scope[name]) for name in full.needs})
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            return full.result.matches(function(*copy.deepcopy(arguments)), arguments)
    except Exception:
        return False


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
def _swapped(scope: dict[str, Any], values: dict[str, Any]) -> Iterator[None]:
    original = {name: scope[name] for name in values if name in scope}
    scope.update(values)
    try:
        yield
    finally:
        for name in values:
            scope.pop(name, None)
        scope.update(original)
