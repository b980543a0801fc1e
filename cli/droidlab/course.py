"""course.toml: what an instructor sets for their own course."""

import difflib
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from droidlab_check.errors import UserError
from droidlab_check.questions import Assignment
from droidlab_leaderboard.classroom.deadlines import Deadline, parse_deadline, zone_name

FILE = "course.toml"
Points = Annotated[float, Field(ge=0, le=10_000)]
Moment = str | datetime | date


class CommonSettings(BaseModel):
    """The keys that can be set for the whole course, or in one assignment's table."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    bonus: list[Points] | None = Field(
        default=None, description="points for each place, as in [5, 3, 1]"
    )
    daily_attempts: Annotated[int, Field(ge=1)] | Literal["unlimited"] | None = Field(
        default=None, description='a whole number from 1, or "unlimited"'
    )
    visibility: Literal["visible", "after_due_date", "after_published"] | None = Field(
        default=None, description='"visible", "after_due_date" or "after_published"'
    )
    time_zone: str | None = Field(default=None, description='a name, as in "America/New_York"')
    grace_minutes: Annotated[int, Field(ge=0, le=100_000)] | None = Field(
        default=None, description="a whole number from 0"
    )
    late_percent_per_day: Annotated[float, Field(ge=0, le=100)] | None = Field(
        default=None, description="a number from 0 to 100"
    )
    late_days_allowed: Annotated[int, Field(ge=0)] | None = Field(
        default=None, description="a whole number from 0"
    )


class AssignmentSettings(CommonSettings):
    points: dict[str, Points] = Field(
        default={}, description='points by name, as in { "best.p" = 12 }'
    )
    deadline: Moment | None = Field(default=None, description='a time, as in "2027-03-14 23:59"')
    extensions: dict[str, Moment] = Field(
        default={}, description='times by student, as in { "ada@example.edu" = "2027-03-16 23:59" }'
    )


class Course(CommonSettings):
    name: str = Field(default="", description="text in quotes")
    data: str | None = Field(default=None, description='"download", or a folder in quotes')
    extra_test: str | None = Field(default=None, description="a folder in quotes")
    handout_url: str = Field(default="", description="an address in quotes")
    assignments: list[str] = Field(default=[], description='a list of names, as in ["hw1"]')
    tables: dict[str, AssignmentSettings] = {}

    def handout_address(self, name: str) -> str:
        return self.handout_url.replace("{name}", name)

    def setting(self, assignment: str, key: str) -> Any:
        """The assignment's own value, or else the course's, or else None."""
        own = getattr(self.tables.get(assignment), key, None)
        return getattr(self, key) if own is None else own

    def zone_of(self, assignment: str) -> str | None:
        typed = self.setting(assignment, "time_zone")
        return zone_name(typed) if typed else None

    def deadline_of(self, assignment: str) -> Deadline | None:
        own = self.tables.get(assignment, AssignmentSettings())
        zone = self.zone_of(assignment)
        if own.deadline is None:
            if own.extensions:
                raise UserError(f"{FILE}: [{assignment}] has extensions, but no deadline.")
            return None
        return Deadline(
            _moment(own.deadline, zone, f"the deadline in [{assignment}]"),
            {w: _moment(t, zone, f"the extension for {w}") for w, t in own.extensions.items()},
            timedelta(minutes=self.setting(assignment, "grace_minutes") or 0),
        )

    def applied_to(self, assignment: Assignment) -> Assignment:
        own = self.tables.get(assignment.name, AssignmentSettings())
        if names := sorted(own.points.keys() - assignment.points.keys()):
            what = f"points for {names[0]} in [{assignment.name}]"
            raise unknown(what, names[0], assignment.points)
        bonus = next(b for b in (own.bonus, self.bonus, assignment.bonus) if b is not None)
        if list(bonus) != sorted(bonus, reverse=True):
            raise UserError(f"{FILE}: the bonus gives a later place more than an earlier one.")
        attempts = own.daily_attempts or self.daily_attempts or assignment.daily_attempts
        return replace(
            assignment,
            bonus=bonus,
            daily_attempts=None if isinstance(attempts, str) else attempts,
            changed_points=own.points,
            visibility=self.setting(assignment.name, "visibility") or assignment.visibility,
        )


R = TypeVar("R", bound=CommonSettings)


def read_course(path: Path = Path(FILE)) -> Course:
    """With no file, every setting has its default."""
    if not path.exists():
        return Course()
    try:
        typed = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise UserError(
            f"{FILE} is not TOML in UTF-8: {error}. Put text in straight quotes, and write "
            "folders with forward slashes."
        ) from None
    only_in_tables = AssignmentSettings.model_fields.keys() - CommonSettings.model_fields.keys()
    if misplaced := sorted(typed.keys() & only_in_tables):
        raise UserError(f"{FILE}: {misplaced[0]} belongs in an assignment's table, such as [hw1].")
    tables = {name: table for name, table in typed.items() if isinstance(table, dict)}
    settings = {name: value for name, value in typed.items() if name not in tables}
    for table in tables.values():
        for key in ("points", "extensions"):
            if isinstance(table.get(key), dict):
                table[key] = dict(_undotted(table[key]))
    rules = {
        name: _read(AssignmentSettings, table, f" in [{name}]") for name, table in tables.items()
    }
    return _read(Course, settings | {"tables": rules}, "")


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    close = difflib.get_close_matches(name.lower(), list(known), 1)
    choices = ", ".join(known)
    hint = f" Did you mean {close[0]}?" if close else choices and f" Choose from: {choices}."
    return UserError(f"{FILE} has {what}, which droidlab does not know.{hint}")


def _moment(typed: Moment, zone: str | None, what: str) -> float:
    try:
        moment = parse_deadline(str(typed), zone, 'set time_zone = "America/New_York"')
    except UserError as error:
        raise UserError(f"{FILE}, {what}: {error}") from None
    if moment is None:
        raise UserError(f"{FILE}, {what}: give a time, or remove the setting.")
    return moment


def _read(model: type[R], values: dict[str, Any], where: str) -> R:
    try:
        return model(**values)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
    if field := model.model_fields.get(key):
        raise UserError(f"{FILE}: {key}{where} should be {field.description}.")
    if key in Course.model_fields:
        raise UserError(f"{FILE}: move {key}{where} up, above the first [table].")
    raise unknown(f"the key {key}{where}", key, sorted(model.model_fields.keys() - {"tables"}))


def _undotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Without quotes, TOML reads `best.p = 12` as a table named best."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _undotted(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
