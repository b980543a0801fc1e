"""Gradescope's results.json, written through gradescope-utils."""

import base64
import html
import io
import math
import unittest
from typing import Any

from gradescope_utils.autograder_utils.decorators import leaderboard, number, partial_credit
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

from droidlab_autograder.assignment import Assignment, Check, ForStaff
from droidlab_autograder.report import Report

SAMPLE_NOTICE = "SAMPLE DATA: this autograder was built from generated pictures, not the course's."
UNDIAGNOSED = "Wrong in a way that has no diagnosis."
FAULT_NOTICE = (
    "THIS IS NOT YOUR GRADE. The autograder failed, through no fault of yours: {}. "
    "Tell the course staff, who will grade this submission again."
)


def failure_results(reason: str) -> dict[str, Any]:
    """For when nothing could be judged. Gradescope shows no message without a score."""
    return {
        "score": 0,
        "output": FAULT_NOTICE.format(reason),
        "output_format": "text",
        "tests": [],
        "extra_data": {"grader_faults": {"all": reason}, "flags": []},
    }


def results(assignment: Assignment, report: Report, sample: bool) -> dict[str, Any]:
    points = assignment.points
    cases = [_case(check, points[check.name], report) for check in assignment.checks]
    cases += [_leaderboard_case(report.ranked_score)] if assignment.ranked_file else []
    runner = JSONTestRunner(io.StringIO(), visibility="visible", stdout_visibility="hidden")
    runner.run(unittest.TestSuite(cases))
    data: dict[str, Any] = runner.json_data
    for check, test in zip(assignment.checks, data["tests"], strict=True):
        outcome = report.outcomes.get(check.name)
        if outcome is None:
            del test["score"]
        elif outcome.miss:
            # Otherwise an entry that is worth no points would always show as passed.
            test["status"] = "failed"
            headline = outcome.miss.message.partition("\n")[0]
            test["extra_data"] = {"mistake": headline if outcome.miss.specific else UNDIAGNOSED}
    plots = [item for item in assignment.for_staff if item.is_plot]
    data["tests"] += [_plot(item, points[item.variable], report) for item in plots]
    # The clock is left out, so that one submission always gives one result.
    del data["execution_time"]
    return data | {
        "score": round(data["score"], 2),
        "output": _summary(assignment, report, sample),
        "output_format": "text",
        "extra_data": {
            "grader_faults": report.faults,
            "flags": report.flags,
            "for_staff": report.for_staff,
            "attempts": report.attempts,
        },
    }


def _case(check: Check, points: float, report: Report) -> unittest.TestCase:
    outcome = report.outcomes.get(check.name)

    class Case(unittest.TestCase):
        @number(check.section)
        @partial_credit(points)
        def runTest(self, set_score: Any = None) -> None:
            # Rounded down, so that a near miss never shows as full marks.
            set_score(math.floor(points * outcome.share * 100 + 1e-6) / 100 if outcome else 0)
            print(
                outcome.feedback if outcome else FAULT_NOTICE.format(report.faults[check.name]),
                end="",
            )

        def shortDescription(self) -> str:
            return check.name

    return Case()


def _plot(item: ForStaff, points: float, report: Report) -> dict[str, Any]:
    """An entry with no score, since staff give it."""
    plot = report.plots[item.variable]
    if isinstance(plot, bytes):
        source = f"data:image/png;base64,{base64.b64encode(plot).decode()}"
        shown = f'<img alt="The plot is among the submitted files." src="{source}">'
    else:
        shown = html.escape(plot)
    return {
        "name": f"{item.variable}: {item.title} ({points:g}, marked by staff)",
        "output": f"<p>{shown}</p><p>Rubric: {html.escape(item.rubric)}</p>",
        "output_format": "html",
    }


def _leaderboard_case(score: float) -> unittest.TestCase:
    class Case(unittest.TestCase):
        @leaderboard("Balanced accuracy")
        def runTest(self, set_leaderboard_value: Any = None) -> None:
            set_leaderboard_value(round(score, 4))

    return Case()


def _summary(assignment: Assignment, report: Report, sample: bool) -> str:
    lines = [FAULT_NOTICE.format(reason) for reason in dict.fromkeys(report.faults.values())]
    lines += [SAMPLE_NOTICE] if sample else []
    lines += report.notes
    if assignment.for_staff:
        lines.append(f"Marked by staff, for {assignment.staff_points:g} more points:")
    for item in assignment.for_staff:
        given = "see its entry below" if item.is_plot else report.for_staff[item.variable]
        given = given or f"nothing given; set {item.variable} in the notebook"
        points = assignment.points[item.variable]
        lines += [f"- {item.title} ({points:g}): {given}", f"  Rubric: {item.rubric}"]
    return "\n".join(lines)
