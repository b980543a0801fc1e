"""From an upload to its results, with everything that a release has."""

import time
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from droidlab_autograder import limits
from droidlab_autograder.accuracy import Scorer
from droidlab_autograder.daily_limit import DailyLimit
from droidlab_autograder.grading import Grading, Report, children_for
from droidlab_autograder.intake import Upload, open_submission
from droidlab_autograder.judge import AutograderJudge
from droidlab_autograder.process import Launcher
from droidlab_autograder.results import results
from droidlab_autograder.results_format import Results
from droidlab_autograder.submission import Submission
from droidlab_check.errors import Mistake
from droidlab_check.run import Result


@dataclass
class Grader:
    judge: AutograderJudge
    launcher: Launcher
    seconds: float = limits.REGRADE_SECONDS
    """The time for each submission, by the clock."""

    def results(self, path: Path, metadata: dict[str, Any]) -> Results:
        with open_submission(path) as upload:
            report = self.report(upload, DailyLimit.from_metadata(metadata))
        return results(self.judge.assignment, report, self.judge.manifest.sample)

    def keeping_the_solution_running(self) -> AbstractContextManager[None]:
        """Within it, submissions share one run of the solution. Use it only for trusted samples."""
        return self.judge.running(children_for(self.judge, self.launcher))

    def scorer(self, upload: Upload, attempts: DailyLimit | None = None) -> Scorer:
        judge = self.judge
        deadline = time.monotonic() + self.seconds
        submission = Submission(upload, judge.assignment, judge.outline, judge.handout_files)
        children = children_for(judge, self.launcher, submission.work, deadline)
        return Scorer(judge, submission, children, attempts or DailyLimit())

    def report(
        self,
        upload: Upload,
        attempts: DailyLimit | None = None,
        only: Collection[str] | None = None,
    ) -> Report:
        assignment, scorer = self.judge.assignment, self.scorer(upload, attempts)
        grading = Grading(self.judge, scorer.submission, scorer.children, scorer.result)
        with self.judge.running(scorer.children):
            report = grading.run(only)
        for name, same in scorer.repeats(report.results):
            report.flags.append(f"{name} repeats the predictions of {same}.")
            report.results[name] = Result.of(
                Mistake(
                    f"These predictions are the same as those in {same}, or nearly. One model "
                    f"counts once, so save this section's own model's predictions as {name}."
                )
            )
        report.ranked_score = scorer.scores.get(assignment.ranked_file or "", 0.0)
        report.attempts = scorer.attempts.record
        if scorer.attempts.now and scorer.predictions and (limit := assignment.daily_attempts):
            used = min(scorer.attempts.used_today, limit)
            report.notes.append(f"Predictions scored in the last 24 hours: {used} of {limit}.")
        return report
