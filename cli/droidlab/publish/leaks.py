"""Searching files for what students must not have: solutions, hidden labels and keys."""

import contextlib
import io
import json
import pickle
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from droidlab.publish.released import Released
from droidlab_autograder import zip_layout
from droidlab_autograder.answer_key import balanced_accuracy
from droidlab_check import archives
from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.predictions import read_predictions

_REGION = re.compile(r"BEGIN SOLUTION.*\n((?:.*\n)*?).*END SOLUTION")
_GIVEAWAYS = {
    r"(?m)^\s*#+ *BEGIN SOLUTION": "a marked solution",
    r"(?m)^(\[\[right\]\]|@wrong\b)": "sample answers",
    r"(?m)^@check\([^)]*hidden=True[^)]*\)\ndef .*:\n(?! +\.\.\.$)": "a hidden check",
}
_DISTINCTIVE_CODE = 80
"""Characters. A shorter solution could be anyone's code, so it counts only under its own name."""
_DISTINCTIVE_LABELS = 24
_RUN_OF_LABELS = 100
_COLUMNS = 8
_ZIP_DEPTH = 4
_SHOWN_LEAKS = 10
_PRIVATE_IN_GRADER = (
    zip_layout.ANSWER_KEY,
    zip_layout.AUDIT_IMAGES,
    f"{zip_layout.SOLUTION}/",
    f"{zip_layout.LIBRARY}/droidlab_checks/",  # A zip of format 2 keeps its checks here.
)

NamedFiles = Iterable[tuple[str, bytes]]


class Secrets:
    def __init__(
        self, releases: Iterable[Released], course_secret: bytes = b"", allowed: Iterable[str] = ()
    ) -> None:
        """The files and folders at the `allowed` paths are not searched."""
        self._allowed = tuple(f"{Path(path).as_posix()}/" for path in allowed)
        self._files: dict[bytes, str] = {}
        """Files that are secret as a whole, each with the words that name it."""
        self._bytes = {course_secret: "the course secret"} if course_secret else {}
        self._code: dict[tuple[str, ...], str] = {}
        """By the pieces of code that give a solution away if a file holds them all."""
        self._labels: dict[str, tuple[Array, list[list[str]]]] = {}
        for release in releases:
            self._add_grader(release)
            self._add_reference(release)

    def refuse_leaks(self, files: NamedFiles, history: NamedFiles) -> None:
        leaks, count = list[str](), 0
        for where, named in (("", files), (", in the git history,", history)):
            for name, content in named:
                leaks += self.found_in(name, content, where)
                count += 1
        if len(leaks) > _SHOWN_LEAKS:
            leaks[_SHOWN_LEAKS:] = [f"and {len(leaks) - _SHOWN_LEAKS} more"]
        if leaks:
            raise UserError(
                "Nothing was written. Remove these, or start a new repository if they are in its "
                "history. For what you mean to publish, add --allow PATH.\n- " + "\n- ".join(leaks)
            )
        but = ", but for what you allowed" if self._allowed else ""
        print(f"Scanned {count} files, with any git history: no solution or hidden label{but}.")

    def found_in(self, name: str, content: bytes, where: str = "", depth: int = 0) -> Iterator[str]:
        """A line for each secret in the file, or in any file inside it."""
        if f"{name}/".startswith(self._allowed):
            return
        if what := self._secret_in(content):
            yield f"{name}{where} holds {what}"
        elif content.startswith(b"PK") and zipfile.is_zipfile(io.BytesIO(content)):
            try:
                if depth == _ZIP_DEPTH:
                    raise zipfile.BadZipFile("zips are nested too deep")
                with zipfile.ZipFile(io.BytesIO(content)) as inner:
                    for member in archives.zip_members(inner):
                        path = f"{name}/{member.path}"
                        yield from self.found_in(path, member.read(), where, depth + 1)
            except archives.ERRORS as error:
                yield f"{name}{where} cannot be searched ({error})"

    def _add_grader(self, release: Released) -> None:
        self._bytes[release.manifest.input_key.encode()] = f"{release.name}'s key to its inputs"
        grader = release.members("autograder.zip")
        for name, content in grader.items():
            if name.startswith(_PRIVATE_IN_GRADER) and content.strip():
                self._files[content] = f"{release.name}'s {name}"
        key = np.load(io.BytesIO(grader[zip_layout.ANSWER_KEY]))
        if len(key["labels"]) >= _DISTINCTIVE_LABELS:
            self._add_labels(release, key["labels"], key["is_public"])

    def _add_reference(self, release: Released) -> None:
        for file in (release.folder / "reference").iterdir():
            if (content := file.read_bytes()).strip():
                self._files[content] = f"{release.name}'s reference/{file.name}"
            text = _text(content)
            for region in _REGION.finditer(text):
                functions = re.findall(r"(?m)^def (\w+)", text[: region.start()])
                name = functions[-1] if functions else file.name
                code = _squeezed(region[1])
                pieces = (code,) if len(code) >= _DISTINCTIVE_CODE else (code, f"def{name}(")
                self._code[pieces] = f"the solution to {release.name}'s {name}"

    def _add_labels(self, release: Released, labels: Array, is_public: Array) -> None:
        self._labels[f"{release.name}'s hidden labels"] = labels, release.manifest.classes
        for what, values in {"hidden labels": labels, "private part": is_public}.items():
            forms = [values.astype(kind).tobytes() for kind in ("u1", "i2", "i4", "i8", "f4", "f8")]
            # The body of a pickled list, which is written a thousand items at a time.
            forms.append(pickle.dumps(values[:1000].tolist(), protocol=2)[6:-2])
            if len(set(values)) > 1:
                self._bytes |= dict.fromkeys(forms, f"{release.name}'s {what}")

    def _secret_in(self, content: bytes) -> str | None:
        text = _text(content)
        code = _squeezed(text)
        for pieces, what in self._code.items():
            if all(piece in code for piece in pieces):
                return what
        for pattern, what in _GIVEAWAYS.items():
            if re.search(pattern, text):
                return what
        for what, (labels, classes) in self._labels.items():
            if _lists_labels(text, labels, classes) or _predicts_labels(content, labels, classes):
                return what
        for needle, what in self._bytes.items():
            if needle in content:
                return what
        return self._files.get(content)


def _text(content: bytes) -> str:
    """A text file's text, or a notebook's cells and outputs. Nothing for other files."""
    text = "" if b"\0" in content else content.decode("utf-8-sig", errors="replace")
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
        cells = json.loads(text)["cells"]
        outputs = [output for cell in cells for output in cell.get("outputs", [])]
        printed = [o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs]
        return "\n".join("".join(part) for part in [*(c["source"] for c in cells), *printed])
    return text


def _squeezed(code: str) -> str:
    """Without comments or spaces, and with one kind of quote."""
    return re.sub(r"#.*|\s", "", code).replace("'", '"')


def _lists_labels(text: str, labels: Array, classes: list[list[str]]) -> bool:
    """Whether a long run of them is in the text: along its lines, or down one of its columns."""
    # Each label becomes one character, so that a run can be searched for as a string.
    numbers = {w.lower(): k for k, words in enumerate(classes) for w in [str(k), *words]}
    rows = [re.findall(r"[\w.]+", line) for line in text.lower().splitlines()]
    pieces = np.array_split(labels, max(1, len(labels) // _RUN_OF_LABELS))
    runs = ["".join(map(chr, piece)) for piece in pieces if np.ptp(piece)]
    whole_row, last_column = slice(None), slice(-1, None)
    for part in (whole_row, last_column, *(slice(n, n + 1) for n in range(_COLUMNS))):
        words = (word.removesuffix(".0") for row in rows for word in row[part])
        listed = "".join(chr(numbers[word]) for word in words if word in numbers)
        if any(run in listed for run in runs):
            return True
    return False


def _predicts_labels(content: bytes, labels: Array, classes: list[list[str]]) -> bool:
    """Whether, handed in as predictions, the file would be nearly all right."""
    try:
        predictions = read_predictions(content, len(labels), classes)
    except UserError:
        return False
    return balanced_accuracy(labels, predictions) > 0.9
