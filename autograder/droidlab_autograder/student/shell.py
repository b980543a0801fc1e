"""In the child: an IPython shell like Colab's, which asks before it runs each statement."""

import ast
import re
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any, NoReturn, Protocol

from IPython.core.displayhook import DisplayHook
from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

from droidlab_autograder.student import colab
from droidlab_check.notebook.blanks import is_blank
from droidlab_check.notebook.cells import unindented, with_shell_assignments
from droidlab_check.remote.host import ANY_NAME, names_set_by

_DEFINED = re.compile(r"(?m)^[ \t]*(?:def|class)\s+(\w+)|^(\w+)\s*=|^\s*(?:import|from)\s(.*)")


class Watcher(Protocol):
    def may_run(self, statement: ast.stmt, number: str, file: str) -> bool:
        """`number` tells it from the other statements of its cell."""

    def note_failure(self, error: BaseException, names: list[str]) -> None: ...


class _Unshown(DisplayHook):
    """A cell's last value is kept in `_` and `Out`, but nobody is there to see it."""

    def compute_format_data(self, result: Any) -> Any:
        return {}, {}


class _Transformer(TransformerManager):
    def do_token_transforms(self, lines: list[str]) -> Any:
        """They are slow, and only find magics, which plain Python has none of."""
        try:
            ast.parse("".join(lines))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return super().do_token_transforms(lines)  # type: ignore[no-untyped-call]
        return lines


class Shell(InteractiveShell):
    """A statement that fails is passed over: in Colab it may have had the network, or a file."""

    __module__ = "google.colab._shell"
    displayhook_class: Any = _Unshown
    input_transformer_manager: Any = _Transformer()  # type: ignore[no-untyped-call]
    watcher: Watcher
    _depth = 0
    _names: list[str]
    """The names that the running statement sets."""

    def run_as(self, place: str, text: str) -> None:
        """Run a cell, which tracebacks will call `place`."""
        if sys.version_info >= (3, 12):
            text = with_shell_assignments(text)
        # If the cell cannot be parsed, its error is blamed for every name that it seems to define.
        defined = " ".join(part for found in _DEFINED.findall(text) for part in found)
        self._names = re.findall(rf"\w+|{re.escape(ANY_NAME)}", defined)
        self.compile.get_code_name = lambda *_: place  # type: ignore[method-assign]
        self.run_cell(unindented(text), store_history=True)  # type: ignore[no-untyped-call]

    async def run_ast_nodes(  # type: ignore[override]
        self, nodelist: list[ast.stmt], cell_name: str, interactivity: str = "none", **options: Any
    ) -> bool:
        statements = list(_with_imports_apart(nodelist))
        self._depth += 1  # A magic such as %%capture runs a cell within a cell.
        try:
            for number, statement in enumerate(statements):
                if self.watcher.may_run(statement, f"{self._depth}.{number}", cell_name):
                    self._names = [] if is_blank(statement) else names_set_by(statement)
                    shown = interactivity if statement is statements[-1] else "none"
                    await super().run_ast_nodes([statement], cell_name, shown, **options)
        finally:
            self._depth -= 1
        return False

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        if error := (exc_tuple or sys.exc_info())[1]:
            self.watcher.note_failure(error, self._names)

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    showindentationerror = showsyntaxerror

    def system(self, command: str) -> None:
        colab.run_command(self.var_expand(command, depth=1))  # type: ignore[no-untyped-call]

    def getoutput(self, *_: Any, **__: Any) -> Any:
        return SList()

    def ask_exit(self) -> NoReturn:
        raise SystemExit

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def enable_matplotlib(self, gui: Any = None) -> Any:
        return None, "agg"

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if magic_name != "timeit":
            return super().run_line_magic(magic_name, line, _stack_depth + 1)


@cache
def shell() -> Shell:
    """The one shell. A fork server makes it once for all its children."""
    made: Shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))
    # Each of these takes a while the first time.
    made.magics_manager.lsmagic()
    made.input_transformer_manager.transform_cell("%pwd")
    return made


def _with_imports_apart(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Split `import a, b`, so that `b` is still imported if only Colab has `a`."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (ast.copy_location(ast.Import([one]), statement) for one in statement.names)
        else:
            yield statement
