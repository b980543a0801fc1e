"""Gradescope's results.json, written through gradescope-utils."""

import base64
import html
import io
import math
import unittest
from typing import Any

from gradescope_utils.autograder_utils.decorators import leaderboard, number, partial_credit
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

from droidlab_autograder.grade import Report, reason
from droidlab_check.questions import Accuracy, Assignment, ByHand, Question

SAMPLE_NOTICE = "SAMPLE DATA: this autograder was built from generated pictures, not the course's."
UNDIAGNOSED = "Wrong in a way that has no diagnosis."
FAULT_NOTICE = (
    "THIS IS NOT YOUR GRADE. The autograder failed, through no fault of yours: {}. "
    "Tell the course staff, who will grade this submission again."
)


def failure_results(why: str) -> dict[str, Any]:
    """For when nothing could be judged. Gradescope shows no message without a score."""
    return {
        "score": 0,
        "output": FAULT_NOTICE.format(why),
        "output_format": "text",
        "tests": [],
        "extra_data": {"grader_faults": {"all": why}, "flags": []},
    }


def results(assignment: Assignment, report: Report, sample: bool) -> dict[str, Any]:
    points = assignment.points
    cases = [_case(question, points[question.name], report) for question in assignment.questions]
    cases += [_leaderboard_case(report.ranked_score)] if assignment.ranked_file else []
    runner = JSONTestRunner(io.StringIO(), visibility="visible", stdout_visibility="hidden")
    runner.run(unittest.TestSuite(cases))
    data: dict[str, Any] = runner.json_data
    for question, test in zip(assignment.questions, data["tests"], strict=True):
        result = report.results.get(question.name)
        if result is None:
            del test["score"]
        elif result.mistake:
            # Otherwise an entry that is worth no points would always show as passed.
            test["status"] = "failed"
            headline = result.mistake.message.partition("\n")[0]
            test["extra_data"] = {"mistake": headline if result.mistake.diagnosed else UNDIAGNOSED}
            test["extra_data"] |= {"returned": result.returned} if result.returned else {}
    withheld = _hide_marks(data, assignment.visibility) if assignment.visibility_notice else {}
    plots = [item for item in assignment.by_hand if item.is_plot]
    data["tests"] += [_plot(item, assignment, report) for item in plots]
    # The clock is left out, so that one submission always gives one result.
    del data["execution_time"]
    return data | {
        "score": round(data["score"], 2),
        "output": _summary(assignment, report, sample),
        "output_format": "text",
        "extra_data": {
            "grader_faults": {name: reason(fault) for name, fault in report.faults.items()},
            "problems": report.problems,
            "flags": report.flags,
            "for_staff": report.written,
            "attempts": report.attempts,
            **withheld,
        },
    }


def _hide_marks(data: dict[str, Any], visibility: str) -> dict[str, Any]:
    """A hidden test hides the total too. A leaderboard cannot be hidden, so it is taken out."""
    for test in data["tests"]:
        test["visibility"] = visibility
    entries, data["leaderboard"] = data["leaderboard"], []
    return {"leaderboard": entries}


def _case(question: Question | Accuracy, points: float, report: Report) -> unittest.TestCase:
    result = report.results.get(question.name)

    class Case(unittest.TestCase):
        @number(question.section)
        @partial_credit(points)
        def runTest(self, set_score: Any = None) -> None:
            # Rounded down, so that a near miss never shows as full marks.
            set_score(math.floor(points * result.share * 100 + 1e-6) / 100 if result else 0)
            print(
                result.feedback
                if result
                else FAULT_NOTICE.format(reason(report.faults[question.name])),
                end="",
            )

        def shortDescription(self) -> str:
            return question.name

    return Case()


def _plot(item: ByHand, assignment: Assignment, report: Report) -> dict[str, Any]:
    """An entry with no score, since staff give it."""
    plot = report.plots[item.name]
    if isinstance(plot, bytes):
        source = f"data:image/png;base64,{base64.b64encode(plot).decode()}"
        shown = f'<img alt="The plot is among the submitted files." src="{source}">'
    else:
        shown = html.escape(plot)
    return {
        "name": f"{item.name}: {item.title} ({assignment.points[item.name]:g}, marked by staff)",
        "output": f"<p>{shown}</p>",
        "output_format": "html",
    }


def _leaderboard_case(score: float) -> unittest.TestCase:
    class Case(unittest.TestCase):
        @leaderboard("Balanced accuracy")
        def runTest(self, set_leaderboard_value: Any = None) -> None:
            set_leaderboard_value(round(score, 4))

    return Case()


def _summary(assignment: Assignment, report: Report, sample: bool) -> str:
    lines = [FAULT_NOTICE.format(why) for why in dict.fromkeys(map(reason, report.faults.values()))]
    lines += [SAMPLE_NOTICE] if sample else []
    lines += filter(None, [assignment.visibility_notice, *report.notes])
    if assignment.by_hand:
        lines.append(f"Marked by staff, for {assignment.staff_points:g} more points:")
    for item in assignment.by_hand:
        given = "see its entry below" if item.is_plot else report.written[item.name]
        given = given or f"nothing given; set {item.name} in the notebook"
        points = assignment.points[item.name]
        lines.append(f"- {item.title} ({points:g}): {given}")
    return "\n".join(lines)
