"""The shape of results.json. Gradescope defines all of it but the content of `extra_data`."""

from typing import Literal, NotRequired, TypedDict


class ScoredFile(TypedDict):
    digest: str
    score: float
    predictions: NotRequired[str]
    """Compressed. Kept where two files of one submission could hold one model's predictions."""


class ScoredUpload(TypedDict):
    """One use of the daily limit."""

    time: str
    files: dict[str, ScoredFile]


class WrongValue(TypedDict):
    """What an undiagnosed answer gives for one fixed input, so that staff can group answers."""

    digest: str
    summary: str


MistakeKind = Literal["diagnosed", "undiagnosed", "missing"]


class MistakeData(TypedDict):
    mistake: str
    kind: NotRequired[MistakeKind]
    """Absent from an older zip's results."""
    returned: NotRequired[WrongValue]


class ResultEntry(TypedDict):
    """A question, or a plot for staff to mark. A plot has no number and no `max_score`."""

    name: str
    output: str
    number: NotRequired[str]
    score: NotRequired[float]
    """Absent if the question could not be judged."""
    max_score: NotRequired[float]
    status: NotRequired[Literal["passed", "failed"]]
    visibility: NotRequired[str]
    output_format: NotRequired[str]
    extra_data: NotRequired[MistakeData]


class RankedValue(TypedDict):
    name: str
    value: float
    order: Literal["asc", "desc"]


class StaffData(TypedDict):
    grader_faults: dict[str, str]
    """By question, or under "all": why the grade is not final."""
    flags: list[str]
    remarks: NotRequired[list[str]]
    """The top-level output, without its list of what staff mark."""
    problems: NotRequired[list[str]]
    for_staff: NotRequired[dict[str, str]]
    """The written answers."""
    attempts: NotRequired[list[ScoredUpload]]
    extension: NotRequired[str]
    """The students' own deadline, if it is later than the class's. Exports lack it otherwise."""
    leaderboard: NotRequired[list[RankedValue]]
    """Here in place of the top level while marks are hidden."""


class Results(TypedDict):
    score: float
    output: str
    output_format: NotRequired[str]
    visibility: NotRequired[str]
    stdout_visibility: NotRequired[str]
    tests: list[ResultEntry]
    leaderboard: NotRequired[list[RankedValue]]
    extra_data: StaffData
