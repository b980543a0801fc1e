"""Grading the zip that `lab.pack` wrote, by the grader's own route but with the handout's checks.

`lab.pack` runs `python -m droidlab_kit.lab.preview HANDOUT ZIP REPORT`, so that the notebook's own
state has no say in the result.
"""

import pickle
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from droidlab_autograder import limits
from droidlab_autograder.grading import Grading, Report, children_for, reason
from droidlab_autograder.intake import open_submission
from droidlab_autograder.sandbox.unconfined import Unconfined
from droidlab_autograder.student.child_link import Children
from droidlab_autograder.student.saved_files import read_predictions_file, run_model
from droidlab_autograder.submission import Submission
from droidlab_check.errors import Mistake, NotHandedIn
from droidlab_check.manifest import Manifest
from droidlab_check.questions import Accuracy, ByHand, Model
from droidlab_check.run import Result
from droidlab_kit.lab.outcomes import Outcome, PackReport, Status
from droidlab_kit.replay.handout_judge import IN_HANDOUT, HandoutJudge

_NOT_MADE = "Not made yet. Run all makes it, once the answers that it needs are written."


def preview(handout: Path, packed: Path) -> PackReport:
    judge = HandoutJudge(handout / IN_HANDOUT)
    assignment = judge.assignment
    with open_submission(packed) as upload:
        submission = Submission(upload, assignment, judge.outline, judge.handout_files)
        deadline = time.monotonic() + limits.GRADESCOPE_SECONDS
        children = children_for(judge, Unconfined(), submission.work, deadline)
        score = partial(_try_saved_file, judge.manifest, submission, children)
        report = Grading(judge, submission, children, score).run()
    outcomes = [_of_question(question.name, report) for question in assignment.questions]
    outcomes += [_for_staff(item, report) for item in assignment.by_hand]
    return PackReport(outcomes, report.notes)


def _try_saved_file(
    manifest: Manifest, submission: Submission, children: Children, question: Accuracy
) -> Result:
    """The handout has no labels, so this finds only whether the file can be scored."""
    if isinstance(question, Model):
        grey = np.full((2, *question.shape), 128, np.uint8)
        run_model(submission, question, grey, len(manifest.classes), children)
    else:
        saved = read_predictions_file(submission, question, manifest.test_count, manifest.classes)
        if not np.ptp(saved):
            raise Mistake("Every prediction is the same.")
    return Result(1, "It can be read. Only Gradescope can tell you its marks.")


def _of_question(name: str, report: Report) -> Outcome:
    if name in report.faults:
        return Outcome.unknown(name, reason(report.faults[name]))
    if isinstance(report.results[name].mistake, NotHandedIn) and "." in name:
        return Outcome(Status.TO_DO, name, _NOT_MADE)
    return replace(Outcome.of(name, report.results[name]), pictures=None)


def _for_staff(item: ByHand, report: Report) -> Outcome:
    if item.is_plot:
        plot = report.plots[item.name]
        if isinstance(plot, NotHandedIn):
            return Outcome(Status.TO_DO, item.name, _NOT_MADE)
        return Outcome(
            Status.RIGHT, item.name, plot.message if isinstance(plot, Mistake) else "", 1
        )
    if not (text := report.written[item.name]):
        return Outcome(Status.TO_DO, item.name, "Empty.")
    if item.name.endswith("_LINK") and not text.startswith(("https://", "http://")):
        advice = "That is not a link. Share the file, and paste its https:// address."
        return Outcome(Status.WRONG, item.name, advice)
    return Outcome(Status.RIGHT, item.name, f"Staff will read:\n{text}", 1)


if __name__ == "__main__":
    handout, packed, out = map(Path, sys.argv[1:])
    out.write_bytes(pickle.dumps(preview(handout, packed)))
