"""Keeping Run all going through a lesson's cells, whatever the answers that they call do."""

import ast
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from droidlab_check.remote.link import interrupt_main_thread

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
def guard(answers: set[CodeType]) -> Iterator[None]:
    """Reports an error and carries on. One call of a checked answer may take only so long."""
    done, stuck = threading.Event(), list[str]()
    threading.Thread(target=_watch, args=(answers, done, stuck), daemon=True).start()
    try:
        yield
    except KeyboardInterrupt:
        if not stuck:
            raise
        print(f"{STOPPED}: one call of your {stuck[0]} took over {SECONDS_FOR_A_CALL:g} seconds.")
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [
            f
            for f in frames
            if "-packages" not in f.filename and f.name not in ("guard", "__exit__")
        ]
        print(f"{STOPPED}, with {type(error).__name__}: {str(error)[:1500]}")
        print(
            "".join(
                f"  in {frame.name}, line {frame.lineno}: {frame.line}\n" for frame in own[-3:]
            ),
            end="",
        )
        print("It uses your answers above, so look for the mistake there.")
    finally:
        done.set()


def _watch(answers: set[CodeType], done: threading.Event, stuck: list[str]) -> None:
    running: FrameType | None = None
    looks = 0
    while not done.wait(SECONDS_FOR_A_CALL / 20):
        stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident or 0])
        outermost = [None, *(frame for frame, _ in stack if frame.f_code in answers)][-1]
        looks = looks + 1 if outermost is running else 0
        if (running := outermost) and looks >= 20:
            stuck.append(running.f_code.co_name)
            return interrupt_main_thread()
