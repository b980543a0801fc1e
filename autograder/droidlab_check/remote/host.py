"""The side that holds the code: it calls objects, and answers in plain data.

In a confined child, all of this belongs to the student once a statement has run.
"""

import __future__

import ast
import contextlib
import importlib
import io
import linecache
import os
import re
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import ErrorRecord
from droidlab_check.imported.running import Output, output_of
from droidlab_check.notebook.blanks import is_written
from droidlab_check.remote import figures, wire

MAX_PRINTED_CHARACTERS = 100_000
ANY_NAME = "*"
"""Stands for any name that a statement could set, as a star import, a magic or `exec` can."""
_MAX_FAILURES = 500

Reply = tuple[dict[str, Any], list[Array]]


class _Printed(io.TextIOBase):
    """Keeps the start of what is printed and forgets the rest."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.room = MAX_PRINTED_CHARACTERS
        self.buffer = open(os.devnull, "wb")  # noqa: PTH123, SIM115

    def write(self, text: str) -> int:
        if kept := text[: self.room]:
            self.parts.append(kept)
            self.room -= len(kept)
        return len(text)

    def fileno(self) -> int:
        return self.buffer.fileno()


class Host:
    """Between `enter` and `leave`, a check uses the notebook. Its names and files are put back."""

    def __init__(self, notebook: dict[str, Any], folder: str) -> None:
        self.scopes = {"": notebook}
        self.folder = Path(folder)
        self.objects: list[Any] = []
        self.failures: list[dict[str, Any]] = []
        """Each statement that raised: the `names` that it sets, and its `error`."""
        self._undo = contextlib.ExitStack()
        self._printed, self._errors = _Printed(), _Printed()
        self._figures: list[Any] = []
        self._arguments: tuple[Any, ...] = ()

    def answer(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        reply: dict[str, Any] = {}
        buffers: list[Array] = []
        with (
            contextlib.chdir(self.folder),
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
                reply["error"] = self.describe(error)
        reply["printed"], self._printed.parts = "".join(self._printed.parts), []
        return reply, buffers

    def note_failure(self, error: BaseException, names: list[str]) -> None:
        self.failures.append({"names": names, "error": self.describe(error)})
        del self.failures[:-_MAX_FAILURES]

    def restore_later(self, names: dict[str, Any]) -> None:
        self._undo.callback(refill, names, dict(names))

    # The methods below are the requests that the judge can make.

    def enter(self, variables: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        self.restore_later(self.scopes[""])
        self.scopes[""].update(variables)
        self._undo.callback(self._remove_all_but, _paths_in(self.folder))
        for path in filter(Path.is_file, (self.folder / name for name in files)):
            self._undo.callback(path.write_bytes, path.read_bytes())
            path.unlink()  # It may be a link to a file of the student's.
        self.write_files(files)

    def leave(self) -> None:
        figures.close(self._figures)
        self.objects.clear()
        self._figures.clear()
        self._arguments, self.scopes = (), {"": self.scopes[""]}
        self._printed.room = MAX_PRINTED_CHARACTERS
        self._undo.close()

    def load_script(self, file: str, text: str) -> None:
        """A statement that fails is passed over: it may need a device or a file that is absent."""
        module = types.ModuleType(file.removesuffix(".py"))
        module.__file__ = file
        self._set_modules_aside(module.__name__)
        sys.modules[module.__name__], self.scopes[file] = module, vars(module)
        linecache.cache[file] = (0, None, text.splitlines(keepends=True), file)
        flags = 0
        for node in ast.parse(text, file).body:
            try:
                code = compile(ast.Module([node], []), file, "exec", flags)
                flags = code.co_flags & __future__.annotations.compiler_flag
                exec(code, vars(module))
            except (Exception, SystemExit) as error:
                self.note_failure(error, names_set_by(node))

    def import_module(self, file: str) -> None:
        name = file.removesuffix(".py").replace("/", ".")
        self._set_modules_aside(name.partition(".")[0])
        self._undo.callback(sys.path.remove, str(self.folder))
        sys.path.insert(0, str(self.folder))
        self.scopes[file] = vars(importlib.import_module(name))

    def has(self, file: str, name: str) -> bool:
        return name in self.scopes[file]

    def is_written(self, file: str, name: str) -> bool:
        return self.has(file, name) and is_written(self.get(file, name))

    def failures_of(self, name: str) -> list[dict[str, Any]]:
        """The errors of the statements that should have set the name, or else could have."""
        sure, possible = (
            [failure["error"] for failure in self.failures if word in failure["names"]]
            for word in (name, ANY_NAME)
        )
        return (sure or ([] if name in self.scopes[""] else possible))[-2:]

    def get(self, file: str, name: str) -> Any:
        if not self.has(file, name):
            raise NameError(f"name {name!r} is not defined", name=name)
        return self.scopes[file][name]

    def assign(self, file: str, name: str, value: Any) -> None:
        self.scopes[file][name] = value

    def delete(self, file: str, name: str) -> None:
        self.scopes[file].pop(name, None)

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self._arguments = (*arguments, *keywords.values())
        return function(*arguments, **keywords)

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)

    def run_test(self, text: str, first: list[str]) -> Output:
        """Run an imported test among the notebook's own variables, with IPython's magics."""
        shell = self.scopes[""].get("get_ipython", lambda: None)()
        as_python = shell.transform_cell if shell else str
        return output_of(text, first, self.scopes[""], lambda code: ast.parse(as_python(code)))

    def as_array(self, value: Any) -> Array | None:
        return None if (array := np.asarray(value)).dtype == object else array

    def arguments(self) -> tuple[Any, ...]:
        return self._arguments

    def plots(self) -> list[dict[str, Any]]:
        drawn = figures.describe(self._figures)
        figures.close(self._figures)
        self._figures.clear()
        return drawn

    def write_files(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        importlib.invalidate_caches()

    def has_file(self, name: str) -> bool:
        return Path(name).is_file()

    def read_file(self, name: str) -> bytes | None:
        return Path(name).read_bytes() if Path(name).is_file() else None

    def _keep(self, value: Any) -> int:
        self.objects.append(value)
        return len(self.objects) - 1

    def _set_modules_aside(self, package: str) -> None:
        """Unload the package until `leave`, so that a check imports it afresh."""

        def taken() -> dict[str, types.ModuleType]:
            names = [name for name in list(sys.modules) if name.partition(".")[0] == package]
            return {name: sys.modules.pop(name) for name in names}

        if not any(file.partition("/")[0] == package for file in self.scopes):
            self._undo.callback(sys.modules.update, taken())
            self._undo.callback(taken)

    def _remove_all_but(self, paths: set[str]) -> None:
        for path in sorted(_paths_in(self.folder) - paths, reverse=True):
            with contextlib.suppress(OSError):
                Path(path).rmdir() if Path(path).is_dir() else Path(path).unlink()

    def describe(self, error: BaseException) -> dict[str, Any]:
        frames = [
            (frame.f_code.co_filename, line, linecache.getline(frame.f_code.co_filename, line or 0))
            for frame, line in traceback.walk_tb(error.__traceback__)
            if any(frame.f_globals is scope for scope in self.scopes.values())
            or (
                frame.f_code.co_filename.startswith(f"{self.folder}{os.sep}")
                and "droidlab_" not in frame.f_code.co_filename  # The handout's own library.
                and "-packages" not in frame.f_code.co_filename
            )
        ]
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno or 0, error.text or ""))
        # Keras puts the cause last, after a whole model's configuration.
        text = str(error.msg if isinstance(error, SyntaxError) else error)
        text = text if len(text) < 900 else f"{text[:150]} … {text[-700:]}"
        is_about_a_name = isinstance(error, NameError | ImportError)
        record = ErrorRecord(
            lineage=[kind.__name__ for kind in type(error).__mro__[:10]],
            text=text,
            frames=[(place, line or 0, code.strip()[:160]) for place, line, code in frames[-2:]],
            missing=str(getattr(error, "name", None) or "") if is_about_a_name else "",
            needs_newer_python=_may_need_newer_python(error),
        )
        return vars(record)


def refill(names: dict[str, Any], content: dict[str, Any]) -> None:
    """Replace the dict's content in place. Functions and threads hold it, so it is never empty."""
    for name in names.keys() - content.keys():
        del names[name]
    names.update(content)


def names_set_by(statement: ast.stmt) -> list[str]:
    """The names that the statement binds, or whose items or attributes it assigns."""
    names, nodes = [], list[ast.AST]([statement])
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.alias):
            names.append(node.asname or node.name.partition(".")[0])
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            names += [part.id for part in ast.walk(node) if isinstance(part, ast.Name)][:1]
            nodes += getattr(node, "elts", [])
        elif isinstance(node, ast.Name) and node.id in ("exec", "get_ipython"):
            names.append(ANY_NAME)
        elif isinstance(node, ast.comprehension):
            nodes += [node.iter, *node.ifs]
        else:
            nodes += ast.iter_child_nodes(node)
    return list(dict.fromkeys(names))


def _paths_in(folder: Path) -> set[str]:
    walked = os.walk(folder)
    return {f"{top}{os.sep}{name}" for top, folders, files in walked for name in folders + files}


def _may_need_newer_python(error: BaseException) -> bool:
    if isinstance(error, SyntaxError):  # Python 3.12 has type parameters, and freer f-strings.
        newer = r"""^\s*((def|class) +\w+ *\[|type +\w+.*=)|\b[rR]?[fF][rR]?["'].*\{"""
        return "f-string" in str(error) or bool(re.search(newer, (error.text or "")[:500]))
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
