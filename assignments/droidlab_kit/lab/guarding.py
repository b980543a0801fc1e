"""Keeping Run all going through a lesson's cells, whatever the answers that they call do."""

import ast
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from droidlab_check.errors import UserError
from droidlab_kit.lab.local_link import interrupt_main_thread

STOPPED = "This cell stopped early"
SECONDS_FOR_A_CALL = 120.0


class GuardCells(ast.NodeTransformer):
    """For IPython: puts the body of each `if lab.ready(...):` under `with lab.guard():`."""

    def visit_Module(self, module: ast.Module) -> ast.Module:
        for node in module.body:
            if isinstance(node, ast.If) and "lab.ready(" in ast.unparse(node.test):
                guard: Any = ast.parse("with lab.guard(): pass").body[0]
                for part in ast.walk(guard):
                    ast.copy_location(part, node.test)
                guard.body, node.body = node.body, [guard]
        return module


@contextmanager
def guard(answers: set[CodeType], report: Callable[[str], None]) -> Iterator[None]:
    """Report an error and carry on. One call of any of the `answers` may take only so long."""
    done, stuck = threading.Event(), list[str]()
    threading.Thread(target=_watch, args=(answers, done, stuck), daemon=True).start()
    try:
        yield
    except KeyboardInterrupt:
        if not stuck:
            raise
        report(f"{STOPPED}: one call of your {stuck[0]} took over {SECONDS_FOR_A_CALL:g} seconds.")
    except UserError as refusal:
        report(f"{STOPPED}. {refusal}")
    except (Exception, SystemExit) as error:
        frames = [
            f"  in {frame.name.replace('<module>', 'this cell')}, line {frame.lineno}: {frame.line}"
            for frame in traceback.extract_tb(error.__traceback__)
            if "-packages" not in frame.filename and frame.name not in ("guard", "__exit__")
        ]
        heading = f"{STOPPED}, with {type(error).__name__}: {str(error)[:1500]}"
        if any(frame.f_code in answers for frame, _ in traceback.walk_tb(error.__traceback__)):
            advice = "The error is in one of your answers above."
        else:
            advice = "Check any value that you typed in this cell, and what your answers return."
        report("\n".join([heading, *frames[-3:], advice]))
    finally:
        done.set()


class Interrupted(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return ["Interrupted. Run the cell again when you are ready."]


@contextmanager
def interruptible() -> Iterator[None]:
    """The stop button still ends Run all, but shows none of our code."""
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted from None


def _watch(answers: set[CodeType], done: threading.Event, stuck: list[str]) -> None:
    """Interrupt the main thread once 20 looks in a row find it in one call of an answer."""
    running: FrameType | None = None
    looks = 0
    while not done.wait(SECONDS_FOR_A_CALL / 20):
        stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident or 0])
        outermost = [None, *(frame for frame, _ in stack if frame.f_code in answers)][-1]
        looks = looks + 1 if outermost is running else 0
        if (running := outermost) and looks >= 20:
            stuck.append(running.f_code.co_name)
            return interrupt_main_thread()
