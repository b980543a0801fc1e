"""Searching files for what students must not have: solutions, hidden labels and keys."""

import contextlib
import io
import json
import pickle
import re
import zipfile
from collections.abc import Iterable, Iterator

import numpy as np

from droidlab.publish.released import Released
from droidlab_autograder import archive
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


class Secrets:
    def __init__(self, releases: Iterable[Released], course_secret: bytes = b"") -> None:
        self._files: dict[bytes, str] = {}
        self._bytes = {course_secret: "the course secret"} if course_secret else {}
        self._code: dict[tuple[str, str], str] = {}
        self._labels: dict[str, tuple[Array, list[list[str]]]] = {}
        for release in releases:
            self._add(release)

    def refuse_leaks(self, files: Iterable[tuple[str, bytes]], allowed: list[str]) -> None:
        """Secrets may be only at or under the `allowed` paths."""
        found = [list(self.found_in(name, content)) for name, content in files]
        excused = tuple(path.rstrip("/") + end for path in allowed for end in "/, ")
        leaks = [leak for leaks in found for leak in leaks if not leak.startswith(excused)]
        if leaks:
            raise UserError(
                "Nothing was written. Remove these, or start a new repository if they are in its "
                "history. For what you mean to publish, add --allow PATH.\n- "
                + "\n- ".join(leaks[:10] + [f"and {len(leaks) - 10} more"] * (len(leaks) > 10))
            )
        but = ", but for what you allowed" if any(found) else ""
        print(
            f"Scanned {len(found)} files, with any git history: no solution or hidden label{but}."
        )

    def found_in(self, name: str, content: bytes, depth: int = 0) -> Iterator[str]:
        """A line for each secret in the file, or in any file inside it."""
        if what := next(self._found(content), None):
            yield f"{name} holds {what}"
        elif zipfile.is_zipfile(io.BytesIO(content)) and content.startswith(b"PK"):
            try:
                if depth == _ZIP_DEPTH:
                    raise zipfile.BadZipFile("zips are nested too deep")
                with zipfile.ZipFile(io.BytesIO(content)) as inner:
                    for member in archives.zip_members(inner):
                        yield from self.found_in(f"{name}/{member.path}", member.read(), depth + 1)
            except archives.ERRORS as error:
                yield f"{name} cannot be searched ({error})"

    def _add(self, release: Released) -> None:
        grader = release.members("autograder.zip")
        self._bytes[release.manifest.input_key.encode()] = f"{release.name}'s key to its inputs"
        # Format 2 keeps all its checks from students. Format 3 hands out those that are not hidden.
        checks = (f"{archive.LIBRARY}/droidlab_checks/", f"{archive.SOLUTION}/")
        private = {
            name: content
            for name, content in grader.items()
            if name.startswith(checks) or name in (archive.ANSWER_KEY, archive.AUDIT_IMAGES)
        }
        for file in (release.folder / "reference").iterdir():
            private[f"reference/{file.name}"] = content = file.read_bytes()
            text = _text(content)
            for region in _REGION.finditer(text):
                function = re.findall(r"(?m)^def (\w+)", text[: region.start()]) or [file.name]
                code = _squeezed(region[1])
                beside = "" if len(code) >= _DISTINCTIVE_CODE else f"def{function[-1]}("
                self._code[code, beside] = f"the solution to {release.name}'s {function[-1]}"
        self._files |= {c: f"{release.name}'s {name}" for name, c in private.items() if c.strip()}
        key = np.load(io.BytesIO(grader[archive.ANSWER_KEY]))
        if len(key["labels"]) >= _DISTINCTIVE_LABELS:
            self._add_labels(release, key["labels"], key["is_public"])

    def _add_labels(self, release: Released, labels: Array, is_public: Array) -> None:
        self._labels[f"{release.name}'s hidden labels"] = labels, release.manifest.classes
        for what, values in {"hidden labels": labels, "private part": is_public}.items():
            forms = [values.astype(kind).tobytes() for kind in ("u1", "i2", "i4", "i8", "f4", "f8")]
            # The body of a pickled list, which is written a thousand items at a time.
            forms.append(pickle.dumps(values[:1000].tolist(), protocol=2)[6:-2])
            if len(set(values)) > 1:
                self._bytes |= dict.fromkeys(forms, f"{release.name}'s {what}")

    def _found(self, content: bytes) -> Iterator[str]:
        text = _text(content)
        code = _squeezed(text)
        yield from (
            what for (body, beside), what in self._code.items() if body in code and beside in code
        )
        yield from (what for pattern, what in _GIVEAWAYS.items() if re.search(pattern, text))
        yield from (
            what
            for what, key in self._labels.items()
            if _lists_labels(text, *key) or _predicts_labels(content, *key)
        )
        yield from (what for needle, what in self._bytes.items() if needle in content)
        if content in self._files:
            yield self._files[content]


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
    return re.sub(r"#.*|\s", "", code).replace("'", '"')


def _lists_labels(text: str, labels: Array, classes: list[list[str]]) -> bool:
    """A run of them in a row, as in a printed list, or down one column of a table."""
    numbers = {w.lower(): k for k, words in enumerate(classes) for w in [str(k), *words]}
    rows = [re.findall(r"[\w.]+", line) for line in text.lower().splitlines()]
    pieces = np.array_split(labels, max(1, len(labels) // _RUN_OF_LABELS))
    runs = ["".join(map(chr, piece)) for piece in pieces if np.ptp(piece)]
    for part in (slice(None), slice(-1, None), *(slice(n, n + 1) for n in range(_COLUMNS))):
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
