"""Proving a grader before it is released, on the sample answers in samples.toml.

A sample is the reference submission with changes. `notebook` is code for a new last cell,
`script` is code added to the script, and `files` gives a NumPy expression for a saved file, in
which `saved` is the reference's content. A wrong sample must lose marks on `question` alone and
be told `says`.
"""

import json
import pickle
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from droidlab.release.content import Content
from droidlab.workers import core_count
from droidlab_autograder.grading import Grading, Report
from droidlab_autograder.intake import Submission, SubmittedFile
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.sandbox.nursery import Nursery
from droidlab_kit.errors import UserError

MIN_DIAGNOSED = 0.9
_MAX_WORKERS = 4


@dataclass(frozen=True)
class Sample:
    about: str
    question: str
    says: str | None = None
    """Set for wrong answers. Empty where the mistake has no diagnosis of its own."""
    notebook: str = ""
    script: str = ""
    files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Proof:
    right: int
    wrong: int
    diagnosed: int
    gaps: dict[str, tuple[float, float]]
    """By question: the worst right answer's error and the nearest wrong one's, in tolerances."""


def read_samples(content: Content) -> list[Sample]:
    listed = tomllib.loads(content.text("samples.toml"))
    return [Sample(**sample) for sample in listed["right"]] + [
        Sample(**{"says": ""} | sample) for sample in listed["wrong"]
    ]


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
    return files


def read_reference(folder: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.suffix != ".keras"}


def prove(
    content: Content, data: ReleaseData, reference: Path, advance: Callable[[], object]
) -> Proof:
    samples, files = read_samples(content), read_reference(reference)
    memo: dict[Any, Any] = {}

    def grade_share(share: list[int]) -> dict[int, Report]:
        reports = {}
        with Nursery([data.folder, reference]) as nursery:
            for index in share:
                submission = Submission(
                    [
                        SubmittedFile(PurePosixPath(name), len(file), file.__bytes__)
                        for name, file in sample_files(samples[index], files).items()
                    ]
                )
                reports[index] = Grading(
                    content.assignment, data, nursery, submission, memo
                ).report()
                advance()
        return reports

    workers = min(core_count(), _MAX_WORKERS)
    shares = [list(range(start, len(samples), workers)) for start in range(workers)]
    with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
        reports = {
            i: report for part in pool.map(grade_share, shares) for i, report in part.items()
        }
    graded = [(sample, reports[index]) for index, sample in enumerate(samples)]
    if problems := [problem for pair in graded for problem in _problems(*pair)]:
        raise UserError(
            "The grader failed its proof, so nothing was written.\n" + "\n".join(problems)
        )
    return _summary(graded)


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
    gaps: dict[str, tuple[float, float]] = {}
    for sample, outcome in outcomes:
        if (distance := outcome.distance) is not None:
            right, wrong = gaps.get(sample.question, (0.0, np.inf))
            is_right = sample.says is None
            gaps[sample.question] = (
                (max(right, distance), wrong) if is_right else (right, min(wrong, distance))
            )
    return Proof(len(graded) - len(misses), len(misses), diagnosed, gaps)
