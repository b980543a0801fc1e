"""From a submission's report to Gradescope's results.json."""

import base64
import hashlib
import html
import math
from collections.abc import Iterator

from droidlab_autograder.grading import Report, reason
from droidlab_autograder.results_format import (
    MistakeKind,
    RankedValue,
    ResultEntry,
    Results,
    StaffData,
)
from droidlab_check.errors import Mistake, NotWritten
from droidlab_check.questions import Accuracy, Assignment, ByHand, Question
from droidlab_check.run import combined

SAMPLE_NOTICE = "SAMPLE DATA: this autograder was built from generated data, not the course's."
UNDIAGNOSED = "Wrong in a way that has no diagnosis."
FAULT_NOTICE = (
    "THIS IS NOT YOUR GRADE. The autograder failed, through no fault of yours: {}. "
    "Tell the course staff, who will grade this submission again."
)


def failure_results(why: str) -> Results:
    """For when nothing could be judged. Gradescope shows no message without a score."""
    return {
        "score": 0,
        "output": FAULT_NOTICE.format(why),
        "output_format": "text",
        "tests": [],
        "extra_data": {"grader_faults": {"all": why}, "flags": []},
    }


def results(assignment: Assignment, report: Report, sample: bool) -> Results:
    """It holds no time, so one submission always gives one result."""
    questions = [_question(question, assignment, report) for question in assignment.questions]
    plots = [_plot(item, assignment, report) for item in assignment.by_hand if item.is_plot]
    staff_data: StaffData = {
        "grader_faults": {name: reason(fault) for name, fault in report.faults.items()},
        "remarks": _remarks(assignment, report, sample),
        "problems": report.problems,
        "flags": report.flags,
        "for_staff": report.written,
        "attempts": report.attempts,
    }
    leaderboard: list[RankedValue] = []
    if assignment.ranked_file:
        score = round(report.ranked_score, 4)
        leaderboard.append({"name": "Balanced accuracy", "value": score, "order": "desc"})
    if assignment.hides_marks:
        # A hidden entry hides the total too. Gradescope cannot hide a leaderboard.
        for entry in questions:
            entry["visibility"] = assignment.visibility
        staff_data["leaderboard"], leaderboard = leaderboard, []
    return {
        "score": round(sum(entry.get("score", 0.0) for entry in questions), 2),
        "output": _summary(assignment, report, sample),
        "output_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "tests": questions + plots,
        "leaderboard": leaderboard,
        "extra_data": staff_data,
    }


def _question(question: Question | Accuracy, assignment: Assignment, report: Report) -> ResultEntry:
    points, result = assignment.points[question.name], report.results.get(question.name)
    entry: ResultEntry = {
        "name": question.name,
        "number": question.section,
        "max_score": points,
        "status": "passed" if result and not result.mistake else "failed",
        "output": result.feedback if result else _fault_notice(report.faults[question.name]),
    }
    if result is None:
        return entry
    # Rounded down, so that a near miss never shows as full marks.
    entry["score"] = math.floor(points * result.share * 100 + 1e-6) / 100
    if mistake := result.mistake:
        headline = mistake.message.partition("\n")[0]
        entry["extra_data"] = {
            "mistake": headline if mistake.diagnosed else UNDIAGNOSED,
            "kind": _kind(mistake),
        }
        if result.returned:
            digest = hashlib.sha256(ascii(result.returned).encode()).hexdigest()[:12]
            entry["extra_data"]["returned"] = {"digest": digest, "summary": result.returned[:120]}
    return entry


def _kind(mistake: Mistake) -> MistakeKind:
    if isinstance(mistake, NotWritten):
        return "missing"
    return "diagnosed" if mistake.diagnosed else "undiagnosed"


def _fault_notice(fault: Exception) -> str:
    return FAULT_NOTICE.format(reason(fault))


def _plot(item: ByHand, assignment: Assignment, report: Report) -> ResultEntry:
    """An entry with no score, since staff give it."""
    plot = report.plots[item.name]
    if isinstance(plot, bytes):
        source = f"data:image/png;base64,{base64.b64encode(plot).decode()}"
        shown = f'<img alt="The plot is among the submitted files." src="{source}">'
    else:
        shown = html.escape(plot.message)
    return {
        "name": f"{item.name}: {item.title} ({assignment.points[item.name]:g}, marked by staff)",
        "output": f"<p>{shown}</p>",
        "output_format": "html",
    }


def _remarks(assignment: Assignment, report: Report, sample: bool) -> list[str]:
    lines = list(dict.fromkeys(map(_fault_notice, report.faults.values())))
    lines += [SAMPLE_NOTICE] if sample else []
    lines += filter(None, [assignment.visibility_notice, *report.notes])
    return lines


def _public_results(report: Report) -> Iterator[str]:
    for name, parts in report.parts.items():
        if public := [(check, result) for check, result in parts if not check.hidden]:
            yield f"- {name}: {combined(public).feedback}".replace("\n", "\n    ")


def _summary(assignment: Assignment, report: Report, sample: bool) -> str:
    lines = _remarks(assignment, report, sample)
    if assignment.hides_marks and assignment.shows_public_results:
        lines += ["The public checks:", *_public_results(report)]
    if assignment.by_hand:
        lines.append(f"Marked by staff, out of a further {assignment.staff_points:g}:")
    for item in assignment.by_hand:
        given = "see its entry below" if item.is_plot else report.written[item.name]
        given = given or f"nothing given; set {item.name} in the notebook"
        points = assignment.points[item.name]
        lines.append(f"- {item.title} ({points:g}): {given}")
    return "\n".join(lines)
