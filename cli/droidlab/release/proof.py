"""Proving a grader before it is released, on the sample answers in samples.toml.

A sample is the reference submission with changes. `notebook` is code for a new last cell,
`script` is code added to the script, and `files` gives a NumPy expression for a saved file, in
which `saved` is the reference's content. A wrong sample must lose marks on `question` alone and
be told `says`.
"""

import json
import multiprocessing
import pickle
import tomllib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from multiprocessing.util import Finalize
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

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
    worst_right: float
    nearest_wrong: float
    """Errors as multiples of each check's tolerance, so 1 should lie well between the two."""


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


class _Prover:
    """One to a process. Answers that a sample leaves unchanged are judged only once."""

    def __init__(self, content: Content, staged: Path, reference: Path) -> None:
        threadpool_limits(1)
        self._assignment, self._data = content.assignment, ReleaseData(staged)
        self._files, self._nursery = read_reference(reference), Nursery(hidden=[])
        self._memo: dict[Any, Any] = {}
        Finalize(None, self._nursery.__exit__, exitpriority=0)

    def grade(self, sample: Sample) -> Report:
        files = sample_files(sample, self._files).items()
        submission = Submission(
            [SubmittedFile(PurePosixPath(name), len(file), file.__bytes__) for name, file in files]
        )
        return Grading(self._assignment, self._data, self._nursery, submission, self._memo).report()


_prover = cache(_Prover)


def _grade(content: Content, staged: Path, reference: Path, sample: Sample) -> Report:
    return _prover(content, staged, reference).grade(sample)


def prove(content: Content, staged: Path, reference: Path) -> Proof:
    samples = read_samples(content)
    workers = min(core_count(), _MAX_WORKERS)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        reports = pool.map(partial(_grade, content, staged, reference), samples)
        shown = tqdm(reports, total=len(samples), unit="answer", leave=False, disable=None)
        graded = list(zip(samples, shown, strict=True))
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
    measured = [(s.says is None, o.distance) for s, o in outcomes if o.distance is not None]
    return Proof(
        right=len(graded) - len(misses),
        wrong=len(misses),
        diagnosed=diagnosed,
        worst_right=max((distance for right, distance in measured if right), default=0),
        nearest_wrong=min((distance for right, distance in measured if not right), default=np.inf),
    )
