"""Reading the index that a student's code wrote, in any of the ways that CSV is written."""

import csv
import io
import posixpath
import re
from collections.abc import Sequence

from droidlab_check import Mistake

HEADER = ["file", "label"]
MAX_BYTES = 100_000


def read_index(content: bytes, root: str) -> list[tuple[str, float]]:
    """Each row's path and label. An absolute path is cut short, to begin with `root`."""
    first, *body = _lines(content)
    names = [cell.lower() for cell in first]
    if sorted(names) == ["", *HEADER]:
        raise Mistake("There is an extra column of row numbers. Give `to_csv` `index=False`.")
    if sorted(names) != HEADER:
        raise Mistake(f"The first row is {_shown(first)}; it should be {_shown(HEADER)}.")
    if first in body:
        raise Mistake(
            'The header is there more than once. Write it once, to a file opened with "w".'
        )
    rows = []
    for line in body:
        if len(line) != len(HEADER):
            raise Mistake(f"Each row should have 2 cells, but one is {_shown(line)}.")
        path, label = (line[names.index(name)] for name in HEADER)
        try:
            rows.append((_from_root(path, root), float(label)))
        except ValueError:
            raise Mistake(f"Each label should be a number, but a row is {_shown(line)}.") from None
    return rows


def other_paths(listed: set[str], right: set[str]) -> str:
    if not listed:
        return "The index lists no pictures. They lie at root/SetN/000k/NNNN/*.jpg."
    if extra := listed - right:
        return f"It lists {min(extra)[:80]}, which is no picture of the `sets` that it was given."
    missing = right - listed
    for depth, what in ((1, "lighting set"), (2, "gesture"), (3, "clip")):
        if lacking := _folders(missing, depth) - _folders(listed, depth):
            return f"It leaves out a whole {what}: nothing in {min(lacking)} is listed."
    return f"It leaves out {min(missing)}. A clip may have several frames."


def other_labels(labels: dict[str, float]) -> str:
    gestures = {path: int(path.split("/")[2]) for path in labels}
    path = min(path for path, k in gestures.items() if labels[path] != k // 3)
    k = gestures[path]
    return (
        f"{path} gets the label {labels[path]:g}, but its class is {k} // 3, which is {k // 3}. "
        f"Take k from the folder just inside SetN, here {k:04}, and not from the clip's folder."
    )


def _folders(paths: set[str], depth: int) -> set[str]:
    return {"/".join(path.split("/")[: depth + 1]) for path in paths}


def _lines(content: bytes) -> list[list[str]]:
    if len(content) > MAX_BYTES:
        raise Mistake("The index is far too large for so few pictures.")
    try:
        text = io.StringIO(content.decode("utf-8-sig"), newline=None)
        lines = [[cell.strip() for cell in line] for line in csv.reader(text)]
    except (UnicodeDecodeError, csv.Error):
        raise Mistake("The index is not CSV text in UTF-8.") from None
    if not (lines := list(filter(any, lines))):
        raise Mistake("The index is empty. Was it closed? `with open(...)` does that for you.")
    return lines


def _from_root(cell: str, root: str) -> str:
    path = posixpath.normpath(cell.replace("\\", "/"))
    return re.sub(rf"^([A-Za-z]:)?/(.*/)?(?={re.escape(root)}/)", "", path)


def _shown(line: Sequence[str]) -> str:
    return f"`{','.join(line)[:80]}`"
