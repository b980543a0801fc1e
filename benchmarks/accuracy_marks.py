"""What shortcuts and honest runs earn from a release's grader. The gesture benchmarks share it."""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import figures

from droidlab_kit import saved_models  # Before Keras, so that oneDNN is on.

# isort: split
import keras

from droidlab.release.proof.prover import upload_of
from droidlab.workers import unpacked
from droidlab_autograder.accuracy import scale_of
from droidlab_autograder.grader import Grader
from droidlab_autograder.judge import AutograderJudge
from droidlab_autograder.sandbox.launcher import Sandbox
from droidlab_check.questions import Model

Runs = Mapping[str, Callable[[], keras.Model]]
"""Ways to train a model, by name. Each gets another seed than the release's, which is 0."""
Files = Callable[[Path], dict[str, bytes]]
"""From a saved model to the files that a student would hand in."""


def add_options(parser: argparse.ArgumentParser, assignment: str) -> None:
    parser.add_argument(
        "--release", type=Path, default=Path("dist", assignment), help="a release of the real data"
    )
    parser.add_argument(
        "--keep", type=Path, default=Path("build", assignment), help="where models are reused from"
    )


def trained(keep: Path, name: str, seed: int, train: Callable[[], keras.Model]) -> Path:
    if not (path := keep / f"{name}, seed {seed}.keras").exists():
        keep.mkdir(parents=True, exist_ok=True)
        keras.utils.set_random_seed(seed)
        started = time.process_time()
        saved_models.save(train(), path)
        print(
            f"{path.stem}: trained in {time.process_time() - started:.0f} CPU-seconds", flush=True
        )
    return path


def report(options: argparse.Namespace, shortcuts: Runs, honest: Runs, files_of: Files) -> None:
    with _grader(options.release) as grader:
        most, shares = (
            [
                _shares(grader, name, files_of(trained(options.keep, name, seed, train)))
                for seed, (name, train) in enumerate(runs.items(), start=1)
            ]
            for runs in (shortcuts, honest)
        )
        assignment = grader.judge.assignment.name
    figures.report(
        f"{assignment}: the most that {len(most)} shortcuts earn",
        f"{max(map(max, most)):.0%}",
        "at most 50%",
    )
    full = sum(min(earned) == 1 for earned in shares)
    figures.report(f"{assignment}: honest runs with full marks", f"{full} of {len(shares)}", "all")


@contextmanager
def _grader(release: Path) -> Iterator[Grader]:
    with unpacked(release / "autograder.zip") as source, Sandbox(hidden=[]) as sandbox:
        yield Grader(AutograderJudge(source), sandbox)


def _shares(grader: Grader, name: str, files: dict[str, bytes]) -> list[float]:
    shares = []
    for question in grader.judge.assignment.questions:
        if isinstance(question, Model) and question.name in files:
            score, _ = grader.scorer(upload_of(files)).measure(question)
            scale = scale_of(grader.judge, question)
            shares.append(scale.share(score))
            print(
                f"{name}: {question.name} scores {score:.3f} and earns {shares[-1]:.0%} "
                f"(marks run from {scale.start:.3f} to {scale.full:.3f})",
                flush=True,
            )
    return shares
