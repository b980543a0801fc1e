"""The code cells of a notebook or script."""

import json
import re
from dataclasses import dataclass

from droidlab_check.errors import UserError

MAX_NOTEBOOK_BYTES = 50_000_000
MAX_JSON_VALUES = 2_000_000
MAX_CELL_CHARACTERS = 100_000
MAX_CODE_CHARACTERS = 500_000
MAX_CODE_LINES = 10_000


@dataclass(frozen=True)
class Cell:
    place: str
    """What feedback calls it: "cell 7", counting every cell from the top, or "detector.py"."""
    text: str


def script_cells(name: str, data: bytes) -> list[Cell]:
    return _within_limits([_cell(name, data.decode("utf-8-sig", errors="replace"))])


def notebook_cells(data: bytes) -> list[Cell]:
    # Tiny JSON values cost far more memory than their text.
    if sum(data.count(mark) for mark in b",[{") > MAX_JSON_VALUES:
        raise UserError("it holds too much output. Clear its outputs and save it again")
    try:
        cells = [
            _cell(f"cell {number}", "".join(cell.get("source") or ""))
            for number, cell in enumerate(json.loads(data)["cells"], start=1)
            if cell.get("cell_type") == "code"
        ]
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"it is cut short or is not a notebook ({error}). Download it again"
        ) from None
    except (KeyError, TypeError, AttributeError):
        raise UserError("it has no list of cells. Download it again as .ipynb") from None
    return _within_limits(cells)


def written_modules(cells: list[Cell]) -> dict[str, str]:
    """The Python files that `%%writefile` cells make, by file name."""
    matches = (re.match(r"\s*%%(?:write)?file +(\w+\.py) *\n(.*)", c.text, re.S) for c in cells)
    return {match[1]: match[2] for match in matches if match}


def _cell(place: str, text: str) -> Cell:
    if len(text) > MAX_CELL_CHARACTERS:
        return Cell(place, "")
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
