"""release.json: what a release records of its assignment, readable without running its checks."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from droidlab_check.notebook.outline import Outline

MANIFEST = "release.json"
FORMAT = 3


@dataclass(frozen=True)
class StaffMark:
    name: str
    title: str
    points: float
    rubric: str


@dataclass(frozen=True)
class ModelInput:
    """For an audit: the notebook's function that prepares an image, and what it gives."""

    function: str
    shape: tuple[int, ...]
    range: tuple[float, float]


@dataclass(frozen=True)
class Manifest:
    """A field that an older release lacks gets its default."""

    name: str
    format: int = FORMAT
    title: str = ""
    sample: bool = False
    """Whether the release was made from generated data."""

    # Marks
    points: dict[str, float] = field(default_factory=dict)
    """For each question that is graded automatically."""
    changed_points: dict[str, float] = field(default_factory=dict)
    """Those that course.toml sets."""
    for_staff: list[str] = field(default_factory=list)
    """The names of the written answers."""
    visibility: str = "visible"
    aliases: dict[str, list[str]] = field(default_factory=dict)

    # Accuracy and the leaderboard
    classes: list[list[str]] = field(default_factory=list)
    """For each class number, the words that name it. The handout's own word comes first."""
    test_count: int = 0
    ranked_file: str | None = None
    bonus: list[float] = field(default_factory=list)
    daily_attempts: int | None = None
    model_input: ModelInput | None = None

    # Running a notebook
    outline: Outline = field(default_factory=Outline)
    data_files: list[str] = field(default_factory=list)
    data_id: str = ""
    """A hash of those files."""
    python: tuple[int, int] = (3, 13)
    versions: dict[str, str] = field(default_factory=dict)
    """The container's version of each library that the assignment asks for."""
    modules: list[str] = field(default_factory=list)
    """The top-level names that can be imported in the container."""
    preloaded: list[str] = field(default_factory=list)
    """The libraries to load before the student's clock starts."""

    # Kept out of the handout
    staff_marks: list[StaffMark] = field(default_factory=list)
    reference_scores: dict[str, float] = field(default_factory=dict)
    baseline_scores: dict[str, float] = field(default_factory=dict)
    input_key: str = ""
    """Seeds the checks' inputs. It is derived from the course secret, and does not reveal it."""

    @classmethod
    def from_json(cls, text: bytes) -> "Manifest":
        stored: dict[str, Any] = json.loads(text)
        values = {f.name: stored[f.name] for f in fields(cls) if f.name in stored}
        values["staff_marks"] = [StaffMark(**mark) for mark in values.get("staff_marks", [])]
        values["outline"] = Outline(**values.get("outline", {}))
        values["python"] = tuple(values.get("python", cls.python))
        if described := values.get("model_input"):
            values["model_input"] = ModelInput(**described)
        return cls(**values)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    def for_handout(self) -> "Manifest":
        return replace(self, staff_marks=[], reference_scores={}, baseline_scores={}, input_key="")
