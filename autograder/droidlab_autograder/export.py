"""Reading a class's submissions: Gradescope's export, or a plain folder of them."""

import base64
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from droidlab_autograder.intake import SubmittedFile
from droidlab_kit.errors import UserError

METADATA = "submission_metadata.yml"
MAX_EXPORT_FILES = 1_000_000
MAX_EXPORT_BYTES = 500_000_000_000
"""Unpacked size. The temporary folder's free space is a limit too."""
MAX_YAML_DEPTH = 100

_UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)
_ENTRY_START = re.compile(r"[\w\"'].*:(\s|$)")
_FIELD_START = re.compile(r"  [\"']?:?(\w+)[\"']?:(\s|$)")


@dataclass(frozen=True)
class Person:
    name: str
    sid: str = ""
    email: str = ""


@dataclass(frozen=True)
class ExportedSubmission:
    id: str
    path: Path
    """Does not exist if the export lists the submission but lacks its files."""
    people: list[Person]
    """Never empty: when nobody is recorded, one person named after the folder or file."""
    created_at: datetime | None = None
    problem: str = ""
    """What staff should be told about this entry, if anything."""


@contextmanager
def open_export(path: Path, only: str | None = None) -> Iterator[list[ExportedSubmission]]:
    """The submissions at `path`, sorted by id. Their paths last until the block ends.

    With `only`, a zip's other files are unpacked empty, which saves a class's gigabytes.
    """
    if not path.exists():
        raise UserError(f"There is no export at {path}.")
    with ExitStack() as cleanup:
        folder = path
        if not path.is_dir():
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="droidlab-")))
            _unpack(path, folder, only)
        folder = _top(folder, unpacked=folder != path)
        found = _from_gradescope(folder) if (folder / METADATA).is_file() else _from_folder(folder)
        if not found:
            raise UserError(
                f"{path} holds no submissions. Give Gradescope's export, or a folder with one "
                "subfolder, zip or notebook per student."
            )
        yield sorted(found, key=lambda submission: _natural(submission.id))


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def _children(folder: Path) -> list[Path]:
    return [p for p in folder.iterdir() if not p.name.startswith(".") and p.name != "__MACOSX"]


def _is_submission(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".zip", ".ipynb")


def _top(folder: Path, unpacked: bool) -> Path:
    """Step into enclosing folders, but not into the only student's own."""
    inner = folder
    while not (inner / METADATA).is_file():
        children = [child for child in _children(inner) if _is_submission(child)]
        if len(children) != 1 or not children[0].is_dir() or children[0].is_symlink():
            has_answers = any(child.suffix in (".p", ".py") for child in _children(inner))
            return inner if unpacked and len(children) > 1 and not has_answers else folder
        inner = children[0]
    return inner


def _from_folder(folder: Path) -> list[ExportedSubmission]:
    paths = [path for path in _children(folder) if _is_submission(path)]
    names = [path.name if path.is_dir() else path.stem for path in paths]
    seen = Counter(name.casefold() for name in names)
    return [
        ExportedSubmission(name, path, [Person(name)])
        if seen[name.casefold()] == 1
        else ExportedSubmission(
            path.name, path, [Person(name)], problem=f"Several submissions are named {name}."
        )
        for name, path in zip(names, paths, strict=True)
    ]


def _from_gradescope(folder: Path) -> list[ExportedSubmission]:
    listed = _read_metadata(folder / METADATA)
    present = {path.name for path in _children(folder) if _is_submission(path)}
    submissions = []
    for name in present | listed.keys():
        if name in ("", "..") or Path(name).name != name:
            raise UserError(f"{METADATA} lists {name!r}, which is not a folder's name.")
        people, created_at = listed.get(name, ([], None))
        problem = ""
        if name not in present:
            problem = f"{METADATA} lists {name}, but the export has no such folder."
        elif not people:
            problem = f"{METADATA} does not say who submitted {name}."
        submissions.append(
            ExportedSubmission(name, folder / name, people or [Person(name)], created_at, problem)
        )
    return submissions


def _read_metadata(path: Path) -> dict[str, tuple[list[Person], datetime | None]]:
    listed = {}
    anchors: dict[str, Any] = {}
    try:
        for text in _entries(path):
            events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            for event in events:
                if isinstance(event, yaml.MappingStartEvent):
                    for name, entry in _value(event, events, anchors, 0).items():
                        people = [_person(fields) for fields in entry.get("submitters") or []]
                        listed[name] = (people, _time(entry.get("created_at")))
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise UserError(
            f"{path.name} cannot be read, so names cannot be matched to submissions ({error}). "
            "Export the submissions again."
        ) from error
    return listed


def _entries(path: Path) -> Iterator[str]:
    """Each entry's text, without its bulky results or the document markers that Ruby leaves."""
    lines: list[str] = []
    is_bulk = False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            if _ENTRY_START.match(line):
                yield "".join(lines)
                lines, is_bulk = [], False
            elif field := _FIELD_START.match(line):
                is_bulk = field[1] in ("results", "history")
            if not is_bulk and line.rstrip() not in ("---", "..."):
                lines.append(line)
    yield "".join(lines)


def _value(event: Any, events: Iterator[Any], anchors: dict[str, Any], depth: int) -> Any:
    """The node that `event` starts, with the colon taken off Ruby's keys.

    Built from events so that ids stay text (a loader reads 0123 as 83), Ruby's classes are
    ignored, and an alias may point into an earlier entry.
    """
    if depth > MAX_YAML_DEPTH:
        raise ValueError(f"it is nested more than {MAX_YAML_DEPTH} deep")
    if isinstance(event, yaml.AliasEvent):
        return anchors.get(event.anchor or "")
    value: Any
    if isinstance(event, yaml.ScalarEvent):
        value = "" if not event.style and event.value in ("~", "null") else event.value
        if (event.tag or "").endswith("binary"):  # How Ruby writes some accented names.
            value = base64.b64decode(value).decode(errors="replace")
    else:
        value = []
        while not isinstance(child := next(events), yaml.CollectionEndEvent):
            value.append(_value(child, events, anchors, depth + 1))
        if isinstance(event, yaml.MappingStartEvent):
            pairs = zip((key.lstrip(":") for key in value[::2]), value[1::2], strict=True)
            value = dict(pairs)
    if event.anchor:
        anchors[event.anchor] = value
    return value


def _person(fields: dict[str, str]) -> Person:
    return Person(*((fields.get(key) or "").strip() for key in ("name", "sid", "email")))


def _time(text: object) -> datetime | None:
    if isinstance(text, dict):  # Rails's own time class.
        text = text.get("utc")
    try:
        time = datetime.fromisoformat(re.sub(r" (?=Z$|[+-][\d:]+$)", "", str(text)))
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _unpack(path: Path, folder: Path, only: str | None) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            _check_size(path, members, folder, only)
            for member in members:
                _unpack_member(archive, member, folder, only)
    except _UNPACKING_ERRORS as error:
        raise UserError(
            f"{path} cannot be unpacked ({error}). Give Gradescope's export, as a zip or unpacked, "
            "or a folder of submissions."
        ) from error


def _is_needed(member: zipfile.ZipInfo, only: str | None) -> bool:
    name = SubmittedFile(PurePosixPath(member.filename.replace("\\", "/")), 0, bytes).plain_name
    return only is None or name in (only, METADATA) or name.endswith(".zip")


def _check_size(path: Path, members: list[zipfile.ZipInfo], folder: Path, only: str | None) -> None:
    size = sum(member.file_size for member in members if _is_needed(member, only))
    room = min(MAX_EXPORT_BYTES, shutil.disk_usage(folder).free)
    if len(members) > MAX_EXPORT_FILES:
        raise UserError(f"{path} holds over {MAX_EXPORT_FILES:,} files. Unpack it yourself.")
    if size > room:
        raise UserError(
            f"{path} unpacks to {size / 1e9:,.1f} GB, and {folder.parent} can take "
            f"{room / 1e9:,.1f} GB. Unpack it elsewhere and give that folder."
        )


def _unpack_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path, only: str | None
) -> None:
    name = PurePosixPath(member.filename.replace("\\", "/"))
    if ".." in name.parts or not (folder / name).is_relative_to(folder):
        raise zipfile.BadZipFile(f"{member.filename!r} points outside it")
    # Other methods cannot be unpacked in bounded steps.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("it uses an unusual compression")
    if member.filename.endswith(("/", "\\")):
        (folder / name).mkdir(parents=True, exist_ok=True)
    elif not stat.S_ISLNK(member.external_attr >> 16):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            if _is_needed(member, only):
                with archive.open(member) as content:
                    shutil.copyfileobj(content, file)
