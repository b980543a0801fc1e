"""The side that holds the code: it runs statements, calls objects, and answers in plain data.

In a confined child, all of this belongs to the student once a statement has run.
"""

import __future__

import ast
import contextlib
import importlib
import io
import linecache
import os
import pickle
import sys
import traceback
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_check.remote import figures, wire

MAX_PRINTED_CHARACTERS = 100_000
_FLAGS = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

Reply = tuple[dict[str, Any], list[np.ndarray]]


class _Printed(io.TextIOBase):
    """Keeps the start of what is printed and forgets the rest."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.parts: list[str] = []
        self._room = MAX_PRINTED_CHARACTERS
        self.buffer = open(os.devnull, "wb")  # noqa: PTH123, SIM115

    def write(self, text: str) -> int:
        if kept := text[: self._room]:
            self.parts.append(kept)
            self._room -= len(kept)
        return len(text)

    def fileno(self) -> int:
        return self.buffer.fileno()


class Host:
    def __init__(self, notebook: dict[str, Any] | None = None) -> None:
        self.scopes = {"": {"__name__": "__main__"} if notebook is None else notebook}
        self._owns_notebook = notebook is None
        self.objects: list[Any] = []
        self._printed, self._errors = _Printed(), _Printed()
        self._figures: list[Any] = []
        self._arguments: tuple[Any, ...] = ()

    def answer(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        reply: dict[str, Any] = {}
        buffers: list[np.ndarray] = []
        with (
            contextlib.redirect_stdout(self._printed),
            contextlib.redirect_stderr(self._errors),
            warnings.catch_warnings(action="ignore"),
            figures.collecting(self._figures),
        ):
            try:
                reply["value"], buffers = wire.encode(getattr(self, method)(*arguments), self._keep)
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                reply["error"] = self._describe(error)
        reply["printed"], self._printed.parts = "".join(self._printed.parts), []
        return reply, buffers

    def close(self) -> None:
        figures.close(self._figures)
        if self._owns_notebook:  # Its functions refer back to it, so it would outlive the check.
            self.scopes[""].clear()
        self._printed.buffer.close()
        self._errors.buffer.close()

    def scope(self, file: str) -> dict[str, Any]:
        if file not in self.scopes:
            self.scopes[file] = vars(types.ModuleType(file.removesuffix(".py"))) | {
                "__file__": file
            }
        return self.scopes[file]

    # The methods below are the requests that the judge can make.

    def run(self, file: str, place: str, line: int, text: str) -> None:
        known = linecache.cache.get(place, (0, None, [], place))[2]  # type: ignore[misc]
        lines = [*known, *["\n"] * (line - 1 - len(known))]
        lines[line - 1 : line + text.count("\n")] = [f"{one}\n" for one in text.split("\n")]
        linecache.cache[place] = (0, None, lines, place)
        waiting = eval(compile("\n" * (line - 1) + text, place, "exec", _FLAGS), self.scope(file))
        if waiting is not None:
            import asyncio

            asyncio.run(waiting)

    def import_module(self, file: str) -> None:
        self.scopes[file] = vars(
            importlib.import_module(file.removesuffix(".py").replace("/", "."))
        )

    def has(self, file: str, name: str) -> bool:
        return name in self.scope(file)

    def get(self, file: str, name: str) -> Any:
        if name not in self.scope(file):
            raise NameError(f"name {name!r} is not defined")
        return self.scope(file)[name]

    def assign(self, file: str, name: str, value: Any) -> None:
        self.scope(file)[name] = value

    def assign_pickled(self, name: str, content: bytes) -> None:
        self.scope("")[name] = pickle.loads(content)

    def delete(self, file: str, name: str) -> None:
        self.scope(file).pop(name, None)

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self._arguments = (*arguments, *keywords.values())
        return function(*arguments, **keywords)

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)

    def as_array(self, value: Any) -> np.ndarray | None:
        return None if (array := np.asarray(value)).dtype == object else array

    def arguments(self) -> tuple[Any, ...]:
        return self._arguments

    def plots(self) -> list[dict[str, Any]]:
        drawn = figures.describe(self._figures)
        figures.close(self._figures)
        self._figures.clear()
        return drawn

    def write_files(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        importlib.invalidate_caches()

    def read_file(self, name: str) -> bytes | None:
        return Path(name).read_bytes() if Path(name).is_file() else None

    def _keep(self, value: Any) -> int:
        self.objects.append(value)
        return len(self.objects) - 1

    def _describe(self, error: BaseException) -> dict[str, Any]:
        frames = [
            (frame.f_code.co_filename, line, linecache.getline(frame.f_code.co_filename, line or 0))
            for frame, line in traceback.walk_tb(error.__traceback__)
            if any(frame.f_globals is scope for scope in self.scopes.values())
            or (
                frame.f_code.co_filename.startswith(f"{Path.cwd()}{os.sep}")
                and "droidlab_" not in frame.f_code.co_filename
                and "-packages" not in frame.f_code.co_filename
            )
        ]
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno or 0, error.text or ""))
        # Keras puts the cause last, after a whole model's configuration.
        text = text if len(text := str(error)) < 900 else f"{text[:150]} … {text[-700:]}"
        return {
            "lineage": [kind.__name__ for kind in type(error).__mro__[:10]],
            "text": text,
            "frames": [(place, line or 0, code.strip()[:160]) for place, line, code in frames[-2:]],
            "standard_library": _blames_the_standard_library(error),
        }


def _blames_the_standard_library(error: BaseException) -> bool:
    """Whether it is about something that a newer Python may have."""
    if isinstance(error, ImportError):
        module = error.name or ""
    elif isinstance(error, AttributeError) and isinstance(error.obj, types.ModuleType):
        module = error.obj.__name__
    elif isinstance(error, AttributeError):
        module = (error.obj if isinstance(error.obj, type) else type(error.obj)).__module__
        # The one method that the built-in types have gained since 3.11.
        if module == "builtins":
            return error.name == "is_integer"
    else:
        return isinstance(error, TypeError) and "takes no keyword arguments" in str(error)
    return module.partition(".")[0] in sys.stdlib_module_names
