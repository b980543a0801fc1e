"""Proving a grader before it is released, on the sample answers in samples.toml.

A sample is the reference submission with changes. `notebook` is code for a new last cell,
`script` is code added to the script, and `files` gives a NumPy expression for a saved file, in
which `saved` is the reference's content. `edit` is code that is run among the files, to change
them. A wrong sample must lose marks on `question` alone and be told `says`.
"""

import contextlib
import io
import json
import pickle
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from droidlab.release.content import Content
from droidlab_autograder.accuracy import AccuracyCheck
from droidlab_autograder.grading import Grading
from droidlab_autograder.intake import Submission, SubmittedFile
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.report import Report, report_on
from droidlab_autograder.sandbox.nursery import Nursery
from droidlab_check.errors import UserError

MIN_DIAGNOSED = 0.9
MIN_LEAD_OVER_CHANCE = 0.1


@dataclass(frozen=True)
class Sample:
    about: str
    question: str
    says: str | None = None
    """Set for wrong answers. Empty where the mistake has no diagnosis of its own."""
    notebook: str = ""
    script: str = ""
    files: dict[str, str] = field(default_factory=dict)
    edit: str = ""


@dataclass(frozen=True)
class Proof:
    right: int
    wrong: int
    diagnosed: int
    worst_right: float
    nearest_wrong: float
    """Errors as multiples of each check's tolerance, so 1 should lie well between the two."""


def read_samples(content: Content) -> list[Sample]:
    try:
        listed = tomllib.loads(content.text("samples.toml"))
        if not all(isinstance(tables, list) for tables in listed.values()):
            raise TypeError("start each sample with [[right]] or [[wrong]], in double brackets")
        samples = [Sample(**sample) for sample in listed.pop("right", [])]
        samples += [Sample(**{"says": ""} | sample) for sample in listed.pop("wrong", [])]
    except (ValueError, TypeError) as error:
        raise UserError(f"samples.toml: {str(error).replace('.__init__()', '')}.") from None
    if listed:
        raise UserError(f"samples.toml has [[{min(listed)}]]. Use [[right]] or [[wrong]].")
    names = [check.name for check in content.assignment.checks]
    for name in {sample.question for sample in samples} - set(names):
        raise UserError(f"samples.toml has the question {name}. Choose from: {', '.join(names)}.")
    return samples


def sample_files(sample: Sample, reference: dict[str, bytes]) -> dict[str, bytes]:
    files = dict(reference)
    for name, content in reference.items():
        if name.endswith(".ipynb"):
            cells = [
                {"cell_type": c["cell_type"], "source": c["source"]}
                for c in json.loads(content)["cells"]
            ]
            cells.append({"cell_type": "code", "source": sample.notebook})
            files[name] = json.dumps({"cells": cells}).encode()
        elif name.endswith(".py"):
            files[name] = content + b"\n" + sample.script.encode()
    for name, expression in sample.files.items():
        saved = np.asarray(pickle.loads(reference[name]))
        files[name] = pickle.dumps(eval(expression, {"np": np, "saved": saved}))
    return _edited(files, sample.edit) if sample.edit else files


def _edited(files: dict[str, bytes], code: str) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, content in files.items():
            Path(name).write_bytes(content)
        with contextlib.redirect_stdout(io.StringIO()):
            exec(code, {"np": np})
        return read_reference(Path(folder))


def read_reference(folder: Path, without: str | None = None) -> dict[str, bytes]:
    files = (file for file in folder.iterdir() if file.is_file() and file.suffix != without)
    return {file.name: file.read_bytes() for file in files}


class Prover:
    """Grades changes to one reference. What a sample leaves unchanged is judged only once."""

    def __init__(self, content: Content, reference: Path, nursery: Nursery) -> None:
        self._content, self._nursery = content, nursery
        self._files = read_reference(reference)
        self._memo: dict[Any, Any] = {}

    def reference_scores(self, data: ReleaseData) -> dict[str, float]:
        scores = {}
        for check in self._content.assignment.checks:
            if isinstance(check, AccuracyCheck):
                scores[check.name], _ = check.measure(self._grading(data, self._files))
                if scores[check.name] < check.chance(data) + MIN_LEAD_OVER_CHANCE:
                    raise UserError(
                        f"The reference {check.name} scores {scores[check.name]:.3f}, too near "
                        "chance to set a cut-off from. Check that the data is labelled rightly."
                    )
        return scores

    def prove(self, data: ReleaseData, samples: list[Sample]) -> Proof:
        graded = [
            (s, report_on(self._grading(data, sample_files(s, self._files)))) for s in samples
        ]
        if problems := [problem for pair in graded for problem in _problems(*pair)]:
            raise UserError(
                "The grader failed its proof, so nothing was written.\n" + "\n".join(problems)
            )
        return _summary(graded)

    def _grading(self, data: ReleaseData, files: dict[str, bytes]) -> Grading:
        submitted = [SubmittedFile(PurePosixPath(n), len(f), f.__bytes__) for n, f in files.items()]
        assignment = self._content.assignment
        return Grading(assignment, data, self._nursery, Submission(submitted), self._memo)


def _problems(sample: Sample, report: Report) -> list[str]:
    problems = [f"{name} could not be judged: {why}" for name, why in report.faults.items()]
    for name, outcome in report.outcomes.items():
        should_lose = sample.says is not None and name == sample.question
        if should_lose != (outcome.share < 1):
            problems.append(
                f"{name} {'kept' if should_lose else 'lost'} its marks: {outcome.feedback}"
            )
        elif should_lose and str(sample.says) not in outcome.feedback:
            problems.append(f"it was not told '{sample.says}', but: {outcome.feedback}")
    return [f"- {sample.question}, {sample.about}: {problem}" for problem in problems]


def _summary(graded: list[tuple[Sample, Report]]) -> Proof:
    outcomes = [(sample, report.outcomes[sample.question]) for sample, report in graded]
    misses = [outcome.miss for sample, outcome in outcomes if sample.says is not None]
    diagnosed = sum(miss is not None and miss.specific for miss in misses)
    if diagnosed < MIN_DIAGNOSED * len(misses):
        raise UserError(f"Only {diagnosed} of {len(misses)} wrong sample answers get a diagnosis.")
    measured = [(s.says is None, o.distance) for s, o in outcomes if o.distance is not None]
    return Proof(
        right=len(graded) - len(misses),
        wrong=len(misses),
        diagnosed=diagnosed,
        worst_right=max((distance for right, distance in measured if right), default=0),
        nearest_wrong=min((distance for right, distance in measured if not right), default=np.inf),
    )
