"""The code cells of a notebook or script."""

import json
import re
from dataclasses import dataclass
from typing import Any

from droidlab_check.errors import UserError

MAX_NOTEBOOK_BYTES = 50_000_000
MAX_JSON_VALUES = 2_000_000
MAX_CODE_CHARACTERS = 1_000_000
MAX_CODE_LINES = 20_000
MAX_PLOT_BYTES = 64_000
"""As base64 it stays under the 100,000 characters that Gradescope shows of an output."""
PACKED = "droidlab_written"
"""The key in a notebook's metadata under which `lab.pack` keeps the written answers' values."""


@dataclass(frozen=True)
class Cell:
    place: str
    """What feedback calls it: "cell 7", counting every cell from the top, or "detector.py"."""
    text: str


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


def cells_of(notebook: dict[str, Any], kind: str = "code") -> list[Cell]:
    try:
        cells = [
            _cell(f"cell {number}", "".join(cell.get("source") or ""))
            for number, cell in enumerate(notebook["cells"], start=1)
            if (cell.get("cell_type") == "code") == (kind == "code")
        ]
    except (KeyError, TypeError, AttributeError):
        raise UserError("it has no list of cells. Download it again as .ipynb") from None
    return _within_limits(cells) if kind == "code" else cells


def written_files(cells: list[Cell]) -> dict[str, str]:
    """What `%%writefile` cells make, by path within the notebook's folder."""
    files: dict[str, str] = {}
    path = r"""["']?(?:/content/|\./)?(\w[\w/-]*\.\w+)["']?"""
    pattern = rf"\s*%%(?:write)?file +(-a +|--append +)?{path} *\n(.*)"
    for match in filter(None, (re.match(pattern, cell.text, re.S) for cell in cells)):
        files[match[2]] = (files.get(match[2], "") if match[1] else "") + match[3] + "\n"
    return files


def _cell(place: str, text: str) -> Cell:
    printable = text.encode(errors="replace").decode().replace("\0", "")
    return Cell(place, re.sub(r"\r\n?", "\n", printable))


def _within_limits(cells: list[Cell]) -> list[Cell]:
    cells = [cell for cell in cells if cell.text.strip()]
    code = "\n".join(cell.text for cell in cells)
    if len(code) > MAX_CODE_CHARACTERS or code.count("\n") > MAX_CODE_LINES:
        raise UserError(
            f"its code is over the limit of {MAX_CODE_LINES:,} lines "
            f"or {MAX_CODE_CHARACTERS:,} characters"
        )
    return cells
