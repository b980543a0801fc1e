"""Reading a predictions file, and running a model file, so far as that needs no hidden data."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from droidlab_autograder.student.child_link import Children
from droidlab_autograder.student.notebook_run import NotebookRun
from droidlab_autograder.submission import Submission
from droidlab_autograder.work import Work
from droidlab_check import archives
from droidlab_check.array_type import Array
from droidlab_check.arrays import numbers
from droidlab_check.errors import GraderFault, Mistake, Raised, Stopped, UserError, require_library
from droidlab_check.models import keras_files, torch_files
from droidlab_check.predictions import MAX_PREDICTIONS_BYTES, read_predictions
from droidlab_check.questions import Accuracy, Model
from droidlab_check.remote.link import Setup

MODEL_SECONDS = 90


def read_predictions_file(
    submission: Submission, question: Accuracy, count: int, classes: Sequence[Sequence[str]]
) -> Array:
    content = submission.read(question.name, MAX_PREDICTIONS_BYTES)
    try:
        return read_predictions(content, count, [list(words) for words in classes])
    except UserError as error:
        raise Mistake(f"{question.name}: {error}") from None


def run_model(
    submission: Submission, model: Model, images: Array, class_count: int, children: Children
) -> Array:
    """The file's scores for uint8 images, one row for each."""
    content = submission.read(model.name)
    try:
        if len(content) > model.max_bytes:
            advice = "Is it quantised to int8?" if model.int8 else "Save it with lab.save_model."
            sizes = f"{len(content) / 1e6:.2f} MB, over the limit of {model.max_bytes / 1e6:g} MB"
            raise Mistake(f"It is {sizes}. {advice}")
        if model.network:
            scores = _scores_of_weights(submission.work, model, content, images, children)
        else:
            scores = _scores(model, content, images, children)
        if scores.shape != (len(images), class_count):
            raise Mistake(
                f"For each image it gives scores of shape {scores.shape[1:]}; there should be "
                f"{class_count}, one for each class."
            )
        if np.isnan(scores).any():
            raise Mistake("Its scores are NaN, so training diverged. Lower the learning rate.")
    except Mistake as mistake:
        mistake.message = f"{model.name}: {mistake.message}"
        raise
    return scores.real


def _scores(model: Model, content: bytes, images: Array, children: Children) -> Array:
    with NotebookRun(Work([], {}), replace(children, libraries={"keras"})) as empty:
        code = empty.code_at(empty.end)
        code.start(Setup(MODEL_SECONDS, files={model.name: content}))
        try:
            return numbers(code.ask("apply", keras_files.scores, model.name, images, model.int8))
        except Raised as error:
            raise _cause(model, content, error.text) from None
        except Stopped as stop:
            raise Stopped(stop.what_happened, "Use a smaller model.") from None


def _scores_of_weights(
    work: Work, model: Model, content: bytes, images: Array, children: Children
) -> Array:
    """Load the weights into the notebook's own network, whose layers may have any names."""
    require_library("torch")
    with NotebookRun(work, replace(children, libraries={*children.libraries, "torch"})) as notebook:
        code = notebook.code_at(notebook.end)
        code.start(Setup(MODEL_SECONDS, files={model.name: content}))
        network = code.get("", model.network)
        # Blank images go first: only an error on those can be shown, since it holds no test image.
        scores = partial(code.ask, "apply", torch_files.scores, network, model.name)
        numbers(scores(np.zeros_like(images[:2])))
        try:
            return numbers(scores(images))
        except Stopped:
            raise
        except Mistake:
            raise Mistake("The network failed on the test images.") from None


def _cause(model: Model, content: bytes, error: str) -> Exception:
    from importlib.metadata import version  # Slow to import, and seldom needed.

    if re.search("Lambda|lambda", error) or re.search(
        r"Could not locate(?!.*'module': 'keras)", error, re.S
    ):
        return Mistake(
            "It holds a Lambda or a layer of your own, whose code is not in the file. Build "
            "it from Keras's own layers."
        )
    if re.search("incompatible|Invalid input shape|Dimension mismatch", error):
        return Mistake(f"It cannot take images of shape {model.shape}. Resize inside the model.")
    if (theirs := _saved_by(content)) and _version_numbers(theirs) > _version_numbers(
        ours := version("keras")
    ):
        return GraderFault(
            f"{model.name} was saved by Keras {theirs}, which our {ours} cannot read"
        )
    advice = "Delete the file, and choose Run all to make it again."
    return Mistake(f"It could not be loaded and run. {advice} ({error.strip()[:120]})")


def _saved_by(content: bytes) -> str | None:
    try:
        described = json.loads(archives.read_from_zip(content, "metadata.json", 10_000))
        found = re.match(r"\d{1,3}\.\d{1,3}\.\d{1,3}", described["keras_version"])
    except (*archives.ERRORS, KeyError, TypeError, ValueError):
        return None
    return found[0] if found else None


def _version_numbers(text: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", text)[:3]]
