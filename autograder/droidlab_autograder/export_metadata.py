"""Who submitted what and when, from the YAML that Ruby writes into Gradescope's export."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from droidlab_check.errors import UserError

MAX_YAML_DEPTH = 100

_ENTRY_START = re.compile(r"[\w\"'].*:(\s|$)")
_FIELD_START = re.compile(r"(  |    |      )[\"']?:?(\w+)[\"']?:(\s|$)")
_ATTEMPTS = ["results", "extra_data", "attempts"]


@dataclass(frozen=True)
class Person:
    name: str
    sid: str = ""
    email: str = ""

    def is_called(self, who: str) -> bool:
        known = (self.name, self.sid, self.email)
        return who.strip().casefold() in {text.casefold() for text in known if text}


@dataclass(frozen=True)
class Listing:
    people: list[Person] = field(default_factory=list)
    created_at: datetime | None = None
    attempts: list[dict[str, Any]] = field(default_factory=list)
    """The record of scored predictions that the grader left in this submission's result."""


def read_metadata(path: Path) -> dict[str, Listing]:
    """By the name of each submission's folder."""
    listed = {}
    anchors: dict[str, Any] = {}
    try:
        for text in _entries(path):
            events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            for event in events:
                if isinstance(event, yaml.MappingStartEvent):
                    for name, entry in _value(event, events, anchors, 0).items():
                        listed[name] = _listing(entry)
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise UserError(
            f"{path.name} cannot be read, so names cannot be matched to submissions ({error}). "
            "Export the submissions again."
        ) from error
    return listed


def _entries(path: Path) -> Iterator[str]:
    """Each entry's text, without its bulky results or the document markers that Ruby leaves."""
    lines: list[str] = []
    keys: list[str] = []
    is_bulk = False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            if _ENTRY_START.match(line):
                yield "".join(lines)
                lines, keys, is_bulk = [], [], False
            elif start := _FIELD_START.match(line):
                keys = [*keys[: len(start[1]) // 2 - 1], start[2]]
                is_bulk = keys[0] in ("results", "history") and keys != _ATTEMPTS[: len(keys)]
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


def _listing(entry: dict[str, Any]) -> Listing:
    people = [_person(fields) for fields in entry.get("submitters") or []]
    attempts = ((entry.get("results") or {}).get("extra_data") or {}).get("attempts") or []
    for attempt in attempts:
        for file in attempt["files"].values():
            file["score"] = float(file["score"])
    return Listing(people, _time(entry.get("created_at")), attempts)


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
