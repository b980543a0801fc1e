"""The cells of a notebook or script."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from droidlab_check.errors import UserError

MAX_NOTEBOOK_BYTES = 50_000_000
MAX_JSON_VALUES = 2_000_000
MAX_CODE_CHARACTERS = 1_000_000
MAX_CODE_LINES = 20_000
MAX_CELLS = 5_000
MAX_PLOT_BYTES = 64_000
"""As base64, such a plot is under the 100,000 characters that Gradescope shows of an output."""
_SHELL_ASSIGNMENT = re.compile(r"(?m)^([ \t]*\w[\w, ]*= *)!(.*[^\\\n])$")
PACKED = "droidlab_written"
"""The key in a notebook's metadata under which `lab.pack` keeps the written answers' values."""


@dataclass(frozen=True)
class Cell:
    place: str
    """What feedback calls it: "cell 7", counting every cell from the top, or "detector.py"."""
    text: str
    is_code: bool = True

    @property
    def number(self) -> int:
        """Its place among all of the notebook's cells, from 1."""
        return int(self.place.removeprefix("cell "))

    @cached_property
    def key(self) -> str:
        return hashlib.sha256("".join(self.text.split()).encode()).hexdigest()[:12]

    @cached_property
    def checks(self) -> list[str]:
        """What each `lab.check(` in its text is given, comments included."""
        return re.findall(r"""\blab\.check\(\s*["']?([\w.]*)""", self.text) if self.is_code else []


def script_cells(name: str, data: bytes) -> list[Cell]:
    return _within_limits([_cell(name, data.decode("utf-8-sig", errors="replace"))])


def notebook_cells(data: bytes) -> list[Cell]:
    return cells_of(read_notebook(data))


def read_notebook(data: bytes) -> dict[str, Any]:
    # Tiny JSON values cost far more memory than their text.
    if sum(data.count(mark) for mark in b",[{") > MAX_JSON_VALUES:
        raise UserError("it holds too much output. Clear its outputs and save it again")
    try:
        notebook = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"it is cut short or is not a notebook ({error}). Download it again"
        ) from None
    return notebook if isinstance(notebook, dict) else {}


def cells_of(notebook: dict[str, Any]) -> list[Cell]:
    """The notebook's code cells."""
    return [cell for cell in all_cells_of(notebook) if cell.is_code]


def all_cells_of(notebook: dict[str, Any]) -> list[Cell]:
    try:
        cells = [
            _cell(f"cell {n}", "".join(cell.get("source") or ""), cell.get("cell_type") == "code")
            for n, cell in enumerate(notebook["cells"], start=1)
        ]
    except (KeyError, TypeError, AttributeError):
        raise UserError("it has no list of cells. Download it again as .ipynb") from None
    return _within_limits(cells)


def unindented(text: str) -> str:
    """Take the first line's indent off every line that has it, as Colab's IPython does."""
    lines = text.split("\n")
    first = next((line for line in lines if line.strip()), "")
    indent = first[: len(first) - len(first.lstrip(" \t"))]
    return "\n".join(line.removeprefix(indent) for line in lines)


def with_shell_assignments(text: str) -> str:
    """Turn `x = !ls` into a call. IPython 7 misses it since Python 3.12 made `!` an operator."""
    return _SHELL_ASSIGNMENT.sub(lambda m: f"{m[1]}get_ipython().getoutput({m[2]!r})", text)


def _cell(place: str, text: str, is_code: bool = True) -> Cell:
    printable = text.encode(errors="replace").decode().replace("\0", "")
    return Cell(place, re.sub(r"\r\n?", "\n", printable), is_code)


def _within_limits(cells: list[Cell]) -> list[Cell]:
    cells = [cell for cell in cells if cell.text.strip()]
    if len(cells) > MAX_CELLS:
        raise UserError(f"it has over {MAX_CELLS:,} cells")
    code = "\n".join(cell.text for cell in cells if cell.is_code)
    if len(code) > MAX_CODE_CHARACTERS or code.count("\n") + code.count(";") > MAX_CODE_LINES:
        raise UserError(
            f"its code is over the limit of {MAX_CODE_LINES:,} lines "
            f"or {MAX_CODE_CHARACTERS:,} characters"
        )
    return cells
