"""Who submitted what and when, from the YAML that Ruby writes into Gradescope's export."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer

from droidlab_autograder.results_format import ScoredUpload
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.text import clean

_ENTRY_START = re.compile(r"[\w\"'].*:(\s|$)")
_FIELD_START = re.compile(r"(  |    |      )[\"']?:?(\w+)[\"']?:(\s|$)")
_READ = (["results", "extra_data", "attempts"], ["results", "extra_data", "extension"])


@dataclass(frozen=True)
class Listing:
    people: list[Person] = field(default_factory=list)
    created_at: datetime | None = None
    attempts: list[ScoredUpload] = field(default_factory=list)
    """The record of scored predictions that the grader left in this submission's result."""
    extension: datetime | None = None


class _Loader(Composer, yaml.CBaseLoader):
    """Keeps every value as text, so that the id 0123 is not 83, and ignores Ruby's classes.

    Nodes are composed in Python, where endless nesting raises an error. libyaml would crash.
    """

    def __init__(self, text: str, anchors: dict[Any, Any]) -> None:
        yaml.CBaseLoader.__init__(self, text)
        self.anchors = anchors  # An alias may point into an earlier entry.

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Allow an anchor to be defined twice, or to lie in a part that `_entries` left out."""
        event: Any = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            self.anchors.setdefault(str(event.anchor), yaml.ScalarNode("", ""))
        else:
            self.anchors.pop(event.anchor, None)
        return super().compose_node(parent, index)

    def construct_scalar(self, node: Any) -> str:
        if node.tag.endswith("binary"):  # How Ruby writes some accented names.
            return base64.b64decode(node.value).decode(errors="replace")
        return "" if not node.style and node.value in ("~", "null") else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        """Drop the colon that Ruby puts before each key."""
        pairs = self.construct_pairs(node, deep)
        return {key.lstrip(":"): value for key, value in pairs}


def read_metadata(path: Path) -> dict[str, Listing]:
    """Each submission's listing, by the name of its folder."""
    anchors: dict[Any, Any] = {}
    try:
        loaded = (_Loader(text, anchors).get_single_data() or {} for text in _entries(path))
        return {name: _listing(entry) for each in loaded for name, entry in each.items()}
    except RecursionError:
        reason = "it is nested too deeply"
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError) as error:
        reason = str(error)
    raise UserError(
        f"{path.name} cannot be read, so names cannot be matched to submissions ({reason}). "
        "Export the submissions again."
    )


def _entries(path: Path) -> Iterator[str]:
    """Each submission's part of the file, without Ruby's document markers.

    Its history and results are left out too, but for what is `_READ`. They are large, and hold
    students' output that may not be valid YAML.
    """
    lines: list[str] = []
    keys: list[str] = []  # The nested keys that lead to the current line.
    is_bulk = False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            if _ENTRY_START.match(line):
                yield "".join(lines)
                lines, keys, is_bulk = [], [], False
            elif start := _FIELD_START.match(line):
                keys = [*keys[: len(start[1]) // 2 - 1], start[2]]
                is_read = any(keys == wanted[: len(keys)] for wanted in _READ)
                is_bulk = keys[0] in ("results", "history") and not is_read
            if not is_bulk and line.rstrip() not in ("---", "..."):
                lines.append(line)
    yield "".join(lines)


def _listing(entry: dict[str, Any]) -> Listing:
    people = [_person(fields) for fields in entry.get("submitters") or []]
    recorded = (entry.get("results") or {}).get("extra_data") or {}
    attempts = recorded.get("attempts") or []
    for attempt in attempts:
        for file in attempt["files"].values():
            file["score"] = float(file["score"])
    return Listing(
        people, _time(entry.get("created_at")), attempts, _time(recorded.get("extension"))
    )


def _person(fields: dict[str, str]) -> Person:
    return Person(*(clean(fields.get(key) or "").strip() for key in ("name", "sid", "email")))


def _time(text: object) -> datetime | None:
    if isinstance(text, dict):  # Rails's own time class.
        text = text.get("utc")
    try:
        time = datetime.fromisoformat(re.sub(r" (?=Z$|[+-][\d:]+$)", "", str(text)))
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
