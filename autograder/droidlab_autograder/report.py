"""Running every check on one submission, and gathering what staff will mark."""

import itertools
import traceback
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from droidlab_autograder.assignment import Check, Outcome, missed
from droidlab_autograder.faults import GraderFault, NoConfinement
from droidlab_autograder.grading import Grading
from droidlab_check.errors import UserError
from droidlab_kit.judging.observation import Miss
from droidlab_kit.staff_plots import MAX_PLOT_BYTES

MAX_WRITTEN_CHARACTERS = 4000


@dataclass
class Report:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """Checks that could not be judged through no fault of the student's, and why."""
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """For staff only."""
    for_staff: dict[str, str] = field(default_factory=dict)
    plots: dict[str, bytes | str] = field(default_factory=dict)
    """Each plot's PNG, or why there is none."""
    ranked_score: float = 0.0
    attempts: list[dict[str, Any]] = field(default_factory=list)


def report_on(grading: Grading) -> Report:
    assignment, report = grading.assignment, Report()
    for check in assignment.checks:
        try:
            report.outcomes[check.name] = _outcome(check, grading)
        except NoConfinement:
            raise
        except GraderFault as fault:
            report.faults[check.name] = str(fault)
        except Exception as error:
            traceback.print_exc()
            report.faults[check.name] = f"the check itself raised {type(error).__name__}"
    for item in assignment.for_staff:
        if item.is_plot:
            report.plots[item.variable] = _plot(item.variable, grading)
        else:
            report.for_staff[item.variable] = _written(item.variable, grading)
    report.notes = _notes(grading)
    report.ranked_score = grading.scores.get(assignment.ranked_file or "", 0.0)
    report.attempts = grading.attempts.record
    report.flags = [
        f"{first} and {second} hold identical predictions."
        for (first, a), (second, b) in itertools.combinations(grading.predictions.items(), 2)
        if np.array_equal(a, b) and np.ptp(a)
    ]
    return report


def _outcome(check: Check, grading: Grading) -> Outcome:
    try:
        outcome = check.run(grading)
    except UserError as error:
        outcome = missed(Miss(str(error)))
    return replace(outcome, feedback=outcome.feedback + grading.files_used.get(check.name, ""))


def _notes(grading: Grading) -> list[str]:
    notes = grading.submission.problems[:10] + grading.notebook.notes
    if not grading.submission.files:
        notes.append("The submission holds no files.")
    if (
        grading.attempts.now
        and grading.predictions
        and (limit := grading.assignment.daily_attempts)
    ):
        used = min(grading.attempts.used_today, limit)
        notes.append(f"Predictions scored in the last 24 hours: {used} of {limit}.")
    return notes


def _written(variable: str, grading: Grading) -> str:
    source = grading.notebook.source
    text = source.text_value(variable) if source else ""
    if len(text) > MAX_WRITTEN_CHARACTERS:
        return text[:MAX_WRITTEN_CHARACTERS] + " … (the rest is in the notebook)"
    return text


def _plot(name: str, grading: Grading) -> bytes | str:
    try:
        content = grading.read(name)
    except UserError as error:
        return str(error)
    if len(content) > MAX_PLOT_BYTES or not content.startswith(b"\x89PNG"):
        return f"{name} is not a small PNG, so staff will open it from the submitted files."
    return content
