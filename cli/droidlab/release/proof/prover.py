"""Proving the checks on the solution and on the samples."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from droidlab.release.lesson.solved import Solved
from droidlab.release.proof.samples import place_of, questions_of, submission_of
from droidlab_autograder.grader import Grader
from droidlab_autograder.grading import Report, reason
from droidlab_autograder.intake import SubmittedFile, Upload
from droidlab_check.errors import GraderFault, Mistake
from droidlab_check.notebook.cells import Cell, notebook_cells
from droidlab_check.run import Result
from droidlab_check.samples import Sample
from droidlab_kit.source.reading import Source


@dataclass
class Proof:
    problems: list[str] = field(default_factory=list)
    graded: list[tuple[Sample, Result]] = field(default_factory=list)
    unproved: list[str] = field(default_factory=list)
    """Questions that no wrong sample has tried."""

    def summary(self) -> Iterator[str]:
        wrong = [(sample, result) for sample, result in self.graded if not sample.is_right]
        unnamed = [
            str(s.line) for s, result in wrong if result.mistake and not result.mistake.diagnosed
        ]
        yield (
            f"Right answers with full marks: {len(self.graded) - len(wrong)}. Wrong ones that lose "
            f"only their own marks: {len(wrong)} ({len(wrong) - len(unnamed)} diagnosed)."
        )
        if unnamed:
            yield f"With no diagnosis: samples.py, line {', '.join(unnamed)}."
        if self.unproved:
            yield f"No wrong sample tries {', '.join(self.unproved)}."
        measured = [(s.is_right, r.distance) for s, r in self.graded if r.distance is not None]
        worst = max((distance for right, distance in measured if right), default=0)
        nearest = min((distance for right, distance in measured if not right), default=math.inf)
        if nearest < math.inf:
            yield (
                f"In tolerances, right answers were off by at most {worst:.2f}, "
                f"and wrong ones by at least {nearest:.3g}."
            )


def upload_of(files: dict[str, bytes]) -> Upload:
    return Upload([SubmittedFile(PurePosixPath(n), len(f), f.__bytes__) for n, f in files.items()])


Used = dict[str, set[str]]
"""For each question to prove, the names and files that it asked the solution for."""


@dataclass
class SampleResult:
    """How one sample came out."""

    number: int
    result: Result | None
    """Its worst result on the questions that it answers."""
    problems: list[str]


@dataclass
class Prover:
    solved: Solved
    samples: list[Sample]
    grader: Grader
    reference: dict[str, bytes]

    def try_solution(self, questions: Collection[str]) -> Report:
        return self.grader.report(upload_of(self.reference), only=questions)

    def problems_of_solution(self, report: Report) -> list[str]:
        failed = {name: result for name, result in report.results.items() if not result.right}
        return [
            *self._faults(report),
            *(f"The solution fails {n}: {r.feedback}" for n, r in failed.items()),
        ]

    def verdict(self, number: int, used: Used) -> SampleResult:
        sample = self.samples[number]
        try:
            files = submission_of(self.solved, sample, self.reference)
        except Exception as error:
            raise self.solved.folder.blame(error, "samples.py") from error
        own = questions_of(self.solved, sample) & used.keys()
        asked = sorted(own | self._affected(sample, files, used))
        report = self.grader.report(upload_of(files), only=asked)
        problems = [*self._faults(report), *_problems(sample, own, report)]
        results = [report.results[name] for name in sorted(own) if name in report.results]
        worst = min(results, key=lambda result: result.share, default=None)
        if worst and worst.mistake:  # It holds the check's objects, which cannot be pickled.
            worst = replace(worst, mistake=Mistake("", diagnosed=worst.mistake.diagnosed))
        place = place_of(self.solved, sample)
        return SampleResult(number, worst, [f"{place}: {text}" for text in problems])

    def proof(self, verdicts: Iterable[SampleResult], used: Used) -> Proof:
        proof = Proof()
        for verdict in verdicts:
            proof.problems += verdict.problems
            if verdict.result:
                proof.graded.append((self.samples[verdict.number], verdict.result))
        wrong = [sample for sample, _ in proof.graded if not sample.is_right]
        tried = {name for sample in wrong for name in questions_of(self.solved, sample)}
        points = self.solved.assignment.points
        return replace(proof, unproved=[n for n in used if n not in tried and points.get(n)])

    def _affected(self, sample: Sample, files: dict[str, bytes], used: Used) -> set[str]:
        """The questions that ask for something which the sample has changed."""
        changed = {
            name
            for name in {*files, *self.reference}
            if files.get(name) != self.reference.get(name)
        }
        cell = Source([Cell("", "" if sample.file else sample.cell)])
        changed |= {name for s in cell.statements if not s.is_import for name in s.touches}
        source = Source(notebook_cells(files[self.solved.file]))
        supplied = self.grader.judge.outline.supplied
        return {name for name, asked in used.items() if source.reach(asked, supplied) & changed}

    def _faults(self, report: Report) -> Iterator[str]:
        for name, fault in report.faults.items():
            why = (
                reason(fault)
                if isinstance(fault, GraderFault)
                else self.solved.folder.blame(fault, "checks.py")
            )
            yield f"{name} could not be judged: {why}"


def _problems(sample: Sample, own: set[str], report: Report) -> Iterator[str]:
    lost = {name: result for name, result in report.results.items() if not result.right}
    may_lose = set() if sample.is_right else own
    for name in sorted(lost.keys() - may_lose):
        yield f"{name} lost its marks: {lost[name].feedback}"
    if sample.is_right or report.faults:
        return
    told = "\n".join(lost[name].feedback for name in sorted(own & lost.keys()))
    if not told:
        yield f"{', '.join(sorted(own))} kept its marks."
    elif sample.says not in told:
        yield f"it was not told '{sample.says}', but: {told}"
