"""In the child: the notebook itself. It stops for the judge at each statement and `lab.check`."""

import ast
import builtins
import contextlib
import os
import random
import sys
import threading
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_autograder.student import colab
from droidlab_autograder.student.skipping import Waiting
from droidlab_check.notebook.blanks import is_blank
from droidlab_check.notebook.outline import statement_key
from droidlab_check.notebook.quiet_lab import QuietLab
from droidlab_check.remote import figures
from droidlab_check.remote.host import Host, names_set_by

_MAX_TEXT_CHARACTERS = 100_000


@dataclass(frozen=True)
class Later:
    """A variable that a check lends, which is fetched only if the code reads it."""

    fetch: Callable[[], Any]


class NotebookHost(Host):
    def __init__(self, scratch: str, pause: Callable[[dict[str, Any]], Any]) -> None:
        """`pause` tells the judge where the notebook is, and serves it until it says to go on."""
        from droidlab_autograder.student.shell import shell  # The judge does without IPython.

        self._shell, self._pause = shell(), pause
        self._shell.watcher = self
        super().__init__(self._shell.user_ns, scratch)
        self.waiting: Waiting | None = None
        self._skipped: set[str] = set()
        self._blanks: set[str] = set()
        """The variables that were last set by the handout's `name = None`."""
        self._texts: dict[str, str] = {}
        self._is_paused = False
        self._before_each_cell: Callable[[], None] = lambda: None

    def run_cell(self, place: str, text: str) -> None:
        self._before_each_cell()
        drawn: list[Any] = []
        with contextlib.suppress(KeyboardInterrupt), figures.collecting(drawn):
            self._shell.run_as(place, colab.relocated(text, str(self.folder)))
        figures.close(drawn)  # As a notebook does after each cell.
        self._tidy_up()

    def pause(self, **event: Any) -> Any:
        """Let the judge act. This does nothing within a check, or in a thread."""
        if self._is_paused or threading.current_thread() is not threading.main_thread():
            return True
        self._tidy_up()
        self._is_paused = True
        try:
            return self._pause(event)
        finally:
            self._is_paused = False

    def may_run(self, statement: ast.stmt, number: str, file: str) -> bool:
        names = names_set_by(statement)
        if _fetches_the_handout(statement):
            return False
        if self.waiting is not None and statement_key(statement) in self._skipped:
            self.waiting.put_off(partial(self._run_skipped, statement, file), names)
            return False
        if not self.pause(statement=number, line=statement.lineno, names=names[:50]):
            return False
        self._blanks = self._blanks.union(names) if is_blank(statement) else self._blanks - {*names}
        return True

    def note_failure(self, error: BaseException, names: list[str]) -> None:
        super().note_failure(error, names)
        if isinstance(error, MemoryError):
            self.pause(out_of_memory=True)
        elif isinstance(error, ModuleNotFoundError):
            self.pause(missing=error.name)

    # The methods below are the requests that the judge can make.

    def begin(
        self, modules: list[str] | None, skipped: list[str], sample: bool, written: list[str]
    ) -> None:
        """`modules` are all that the container can import. `written` names the written answers."""
        inner = {str(file.parent) for file in self.folder.rglob("*.py")} - {str(self.folder)}
        sys.path[:0] = ["", str(self.folder)]
        sys.path += sorted(inner)
        colab.imitate(str(self.folder), modules)
        self._texts, self._skipped = dict.fromkeys(written, ""), set(skipped)
        # Lazy variables slow the look-up of names, so only a lesson that skips cells has them.
        self.waiting = Waiting(self.scopes[""]) if skipped else None
        lab = self.scopes[""]["lab"] = _LabInGrading(self, sample)
        vars(builtins)["lab"] = lab
        kit: Any = sys.modules.setdefault("droidlab_kit.lab", types.ModuleType("droidlab_kit.lab"))
        kit.Lab = lambda *_, **__: lab
        _seed(0)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(0)

    def seed_each_cell(self, seed: int, variable: str) -> None:
        """Before each cell, set the variable or, given none, seed Python and NumPy."""
        assign = partial(self.assign, "", variable, seed)
        self._before_each_cell = assign if variable else partial(_seed, seed)

    def enter(self, variables: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        super().enter(variables, files)
        if self.waiting is not None:
            self.restore_later(self.waiting.makers)
        for name, value in variables.items():
            if isinstance(value, Later) and self.waiting is not None:
                self.waiting.add(name, cache(value.fetch))
            elif isinstance(value, Later):
                self.scopes[""][name] = value.fetch()

    def run_aside(self, text: str) -> None:
        """Run code within a check. What it defines is undone afterwards."""
        self._shell.run_as("a sample", text)

    def has(self, file: str, name: str) -> bool:
        if not file and self.is_waiting(name):
            assert self.waiting is not None
            with contextlib.suppress(KeyError):
                self.scopes[""][name] = self.waiting[name]
        return super().has(file, name)

    def is_waiting(self, name: str) -> bool:
        is_listed = self.waiting is not None and name in self.waiting.makers
        return is_listed and name not in self.scopes[""]

    def is_written(self, file: str, name: str) -> bool:
        is_none = not file and self.has(file, name) and self.get(file, name) is None
        return name not in self._blanks if is_none else super().is_written(file, name)

    def texts(self) -> dict[str, str]:
        return self._texts

    def write_files(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            if name.endswith(".py"):
                text = colab.relocated(content.decode("latin-1"), str(self.folder))
                content = text.encode("latin-1")
            # The student may have a file where the handout has a folder.
            with contextlib.suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
                super().write_files({name: content})

    def load_script(self, file: str, text: str) -> None:
        super().load_script(file, colab.relocated(text, str(self.folder)))

    def _run_skipped(self, statement: ast.stmt, file: str) -> None:
        was_paused, self._is_paused = self._is_paused, True
        try:
            exec(compile(ast.Module([statement], []), file, "exec"), self.scopes[""])
        except MemoryError:
            raise
        except Exception as error:
            self.note_failure(error, names_set_by(statement))
        finally:
            self._is_paused = was_paused

    def _tidy_up(self) -> None:
        # The handout's empty string may come after the student's answer.
        for name in self._texts:
            if isinstance(text := self.scopes[""].get(name), str) and text.strip():
                self._texts[name] = text[:_MAX_TEXT_CHARACTERS]
        # A student may change to a Drive folder that has the handout in Colab, and is empty here.
        with contextlib.suppress(OSError):
            if "drive" not in str(here := Path.cwd()) or any(here.iterdir()):
                return
        os.chdir(self.folder)


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def _fetches_the_handout(statement: ast.stmt) -> bool:
    """Whether it is the first cell's download, which is needless here."""
    called = getattr(getattr(statement, "value", None), "func", None)
    return getattr(called, "id", "") == "fetch_handout"


class _LabInGrading(QuietLab):
    def __init__(self, host: NotebookHost, sample: bool) -> None:
        super().__init__(sample)
        self._host = host
        self._endless: dict[str, Any] = {}

    def load(self, name: str) -> Any:
        return super().load(str(self._host.folder / name))

    def save(self, name: str, value: Any, *_: str) -> None:
        super().save(str(self._host.folder / name), value)

    def check(self, answer: Any) -> None:
        name = str(getattr(answer, "__name__", answer))[:200]
        if not self._host.pause(check=name):
            self._endless[name] = self._host.scopes[""].get(name)

    def ready(self, *names: str) -> bool:
        host = self._host
        if any(n in names and host.scopes[""].get(n) is old for n, old in self._endless.items()):
            return False
        return all(host.is_waiting(name) or host.is_written("", name) for name in names)

    def is_trained(self, file: str, *_: str) -> bool:
        """A skipped cell trains nothing, even when its variables are read."""
        waiting = self._host.waiting
        return (waiting is not None and waiting.is_making) or (self._host.folder / file).exists()
