"""Gradescope's results.json, written through gradescope-utils."""

import io
import math
import unittest
from typing import Any

from gradescope_utils.autograder_utils.decorators import leaderboard, number, partial_credit
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

from droidlab_autograder.assignment import Assignment, Check
from droidlab_autograder.grading import Report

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
    cases = [_case(check, report) for check in assignment.checks]
    runner = JSONTestRunner(io.StringIO(), visibility="visible", stdout_visibility="hidden")
    runner.run(unittest.TestSuite([*cases, _leaderboard_case(report.ranked_score)]))
    data: dict[str, Any] = runner.json_data
    for check, test in zip(assignment.checks, data["tests"], strict=True):
        outcome = report.outcomes.get(check.name)
        if outcome is None:
            del test["score"]
        elif outcome.miss:
            headline = outcome.miss.message.partition("\n")[0]
            test["extra_data"] = {"mistake": headline if outcome.miss.specific else UNDIAGNOSED}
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
        },
    }


def _case(check: Check, report: Report) -> unittest.TestCase:
    outcome = report.outcomes.get(check.name)

    class Case(unittest.TestCase):
        @number(check.section)
        @partial_credit(check.points)
        def runTest(self, set_score: Any = None) -> None:
            # Rounded down, so that a near miss never shows as full marks.
            set_score(math.floor(check.points * outcome.share * 100 + 1e-6) / 100 if outcome else 0)
            print(
                outcome.feedback if outcome else FAULT_NOTICE.format(report.faults[check.name]),
                end="",
            )

        def shortDescription(self) -> str:
            return check.name

    return Case()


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
        total = sum(item.points for item in assignment.for_staff)
        lines.append(f"Marked by staff, for {total:g} more points:")
    for item in assignment.for_staff:
        given = (
            report.for_staff[item.variable] or f"nothing given; set {item.variable} in the notebook"
        )
        lines += [f"- {item.title} ({item.points:g}): {given}", f"  Rubric: {item.rubric}"]
    return "\n".join(lines)
