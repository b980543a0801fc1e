"""From an upload to its results, with everything that a release has."""

import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from droidlab_autograder import limits
from droidlab_autograder.accuracy import Scorer
from droidlab_autograder.attempts import Attempts
from droidlab_autograder.grade import Grading, Report
from droidlab_autograder.intake import Upload, open_submission
from droidlab_autograder.process import Launcher
from droidlab_autograder.release import Release
from droidlab_autograder.results import results
from droidlab_autograder.sandbox.launcher import Sandbox
from droidlab_autograder.second_judge import Attempt, Passed, SecondJudge
from droidlab_autograder.student.link import Children, OutOfTime
from droidlab_autograder.submission import Submission
from droidlab_check.errors import GraderFault, Mistake
from droidlab_check.questions import Predictions
from droidlab_check.run import Result


@dataclass
class Grader:
    release: Release
    launcher: Launcher
    on_gradescope: bool = False
    second_core: bool = False

    def __post_init__(self) -> None:
        self.release.launcher = self.launcher

    def results(self, path: Path, metadata: dict[str, Any]) -> dict[str, Any]:
        with open_submission(path) as upload:
            scorer = self.scorer(upload, Attempts.from_metadata(metadata))
            with self._second_judge(path, scorer) as elsewhere:
                report = self._report(scorer, elsewhere=elsewhere)
        return results(self.release.assignment, report, self.release.manifest["sample"])

    def scorer(self, upload: Upload, attempts: Attempts | None = None) -> Scorer:
        release = self.release
        deadline = time.monotonic() + limits.SUBMISSION_SECONDS
        submission = Submission(upload, release.assignment, release.lesson, release.handout_files)
        children = Children(self.launcher, release.manifest["modules"], deadline)
        return Scorer(release, submission, children, attempts or Attempts())

    def report(
        self, upload: Upload, attempts: Attempts | None = None, only: Collection[str] | None = None
    ) -> Report:
        return self._report(self.scorer(upload, attempts), only)

    def _report(
        self, scorer: Scorer, only: Collection[str] | None = None, elsewhere: Attempt | None = None
    ) -> Report:
        assignment, report = self.release.assignment, _grading(scorer).run(only, elsewhere)
        for name, result in list(report.results.items()):
            if isinstance(result.mistake, OutOfTime) and not self.on_gradescope:
                del report.results[name]
                report.faults[name] = GraderFault(
                    "time ran out, which depends on this machine's speed"
                )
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

    @contextmanager
    def _second_judge(self, path: Path, scorer: Scorer) -> Iterator[Attempt | None]:
        if not self.second_core:
            yield None
            return
        # Predictions are quick, and scoring them counts towards the daily limit.
        questions = [q for q in self.release.assignment.questions if not isinstance(q, Predictions)]
        _grading(scorer).prepare(questions)  # Before the fork, so that the two share a Keras.
        names = [question.name for question in questions]
        with closing(SecondJudge(names, partial(self._attempting, path))) as second:
            yield second.passed

    @contextmanager
    def _attempting(self, path: Path) -> Iterator[Attempt]:
        """In the second judge. It opens files afresh, since forks share their place in a zip."""
        assert isinstance(self.launcher, Sandbox)
        with self.launcher.after_fork(), open_submission(path) as upload:
            scorer = Grader(Release(self.release.folder), self.launcher).scorer(upload)

            def attempt(name: str) -> Passed | None:
                report = replace(_grading(scorer), retries=False).run([name])
                if scorer.submission.choices:
                    raise LookupError("a note on which file was used goes with its first use")
                result = report.results.get(name)
                return (result, report.used[name]) if result and not result.mistake else None

            yield attempt


def _grading(scorer: Scorer) -> Grading:
    return Grading(scorer.release, scorer.submission, scorer.children, scorer.result)
