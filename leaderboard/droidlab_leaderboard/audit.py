"""Checking a prize place: does the entrant's model give their predictions, and is it that good?"""

import io
import math
import pickle
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from droidlab_autograder.answer_key import AnswerKey, balanced_accuracy
from droidlab_autograder.intake import MB, Upload, open_submission
from droidlab_autograder.sandbox.launcher import Sandbox
from droidlab_autograder.student.child_link import Children
from droidlab_autograder.student.notebook_run import NotebookRun
from droidlab_autograder.submission import Submission
from droidlab_autograder.work import Work, zipped_files
from droidlab_autograder.zip_layout import AUDIT_IMAGES, HANDOUT, read_manifest
from droidlab_check.array_type import Array
from droidlab_check.errors import GraderFault, Mistake, UserError
from droidlab_check.imported.files import Files
from droidlab_check.manifest import Manifest
from droidlab_check.notebook.outline import Outline
from droidlab_check.predictions import as_predictions
from droidlab_check.questions import Assignment
from droidlab_check.remote.link import Setup
from droidlab_leaderboard.entries import predictions_in

MAX_MODEL_BYTES = 190 * MB
MEMORY_BYTES = 4000 * MB
SECONDS = 1800
MIN_AGREEMENT = 0.99
"""Another machine or resizer flips a few borderline images."""
SUSPICIOUS_ERRORS = 3
"""Standard errors by which the sealed score may fall short of the test score by luck."""
_BATCH = 64

_USUAL_INPUT = """
import cv2, numpy
def {function}(image):
    height, width, channels = {shape}
    low, high = {range}
    if image.ndim == 2 and channels == 3:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    if image.shape[2:] == (3,) and channels == 1:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    resized = cv2.resize(image, (width, height)).reshape(height, width, channels)
    return resized / 255 * (high - low) + low
"""
# The model is loaded in the sandbox, so safe_mode can be off, which Lambda layers need.
_PREDICT = """
import keras, numpy
_model = keras.models.load_model({file!r}, compile=False, safe_mode=False)
def _predict(images):
    return _model.predict_on_batch(numpy.array([{function}(image) for image in images], "float32"))
"""


@dataclass(frozen=True)
class Audit:
    own_preprocessing: bool
    test_count: int
    differing: int
    submitted_score: float
    model_score: float
    """Both on the whole test set."""
    sealed_count: int
    sealed_score: float = math.nan
    standard_error: float = math.nan
    """Of the difference between the model's test and sealed scores."""

    @property
    def reproduces(self) -> bool:
        gain = self.submitted_score - self.model_score
        return 1 - self.differing / self.test_count >= MIN_AGREEMENT and gain <= 1 - MIN_AGREEMENT

    @property
    def holds_up(self) -> bool:
        fall = self.model_score - self.sealed_score
        return not self.sealed_count or fall <= SUSPICIOUS_ERRORS * self.standard_error

    def __str__(self) -> str:
        whose = "the entrant's own" if self.own_preprocessing else "the handout's"
        reproduces = "Reproduces" if self.reproduces else "DOES NOT REPRODUCE"
        sealed = f"On {self.sealed_count:,} sealed images: {self.sealed_score:.4f}."
        if not self.sealed_count:
            sealed = "This assignment has no sealed images, so learnt test labels would not show."
        elif self.holds_up:
            sealed += " That is in line with the test images."
        else:
            sealed += " That is LOWER THAN LUCK EXPLAINS: it may have learned the test labels."
        return (
            f"Ran the model with {whose} preprocessing.\n"
            f"{reproduces} the submitted predictions: {self.differing:,} of {self.test_count:,} "
            f"differ.\nBalanced accuracy on the test images: submitted {self.submitted_score:.4f}, "
            f"model {self.model_score:.4f}.\n{sealed}"
        )


def audit(autograder_zip: Path, model: Path, submitted: Path, hidden: list[Path]) -> Audit:
    """`submitted` is the entrant's submission, or their predictions file alone."""
    manifest = read_manifest(autograder_zip)
    if not manifest.model_input:
        raise UserError(f"{manifest.name} has nothing to audit: it ranks no saved Keras model.")
    key = AnswerKey.from_zip(autograder_zip)
    if model.stat().st_size > MAX_MODEL_BYTES:
        raise UserError(f"{model} is over the limit of {MAX_MODEL_BYTES // MB} MB.")
    with zipfile.ZipFile(autograder_zip) as archive:
        stored = pickle.loads(archive.read(AUDIT_IMAGES))
        handout: Files = {}
        if HANDOUT in archive.namelist():  # Format 2 has none.
            handout = zipped_files(zipfile.ZipFile(io.BytesIO(archive.read(HANDOUT))))
    with open_submission(submitted) as submission:
        named = submission.named(key.ranked_file, key.aliases)
        is_alone = submitted.is_file() and len(submission.files) == 1
        claimed = predictions_in(submission.files if is_alone else named, key)
        work = _notebook(manifest, submission, handout)
    images = [*stored["test_images"], *stored["sealed_images"]]
    predictions, own = _predict(manifest, work, model, images, [autograder_zip, *hidden])
    on_test, on_sealed = np.split(predictions, [len(key.labels)])
    found = Audit(
        own_preprocessing=own,
        test_count=len(on_test),
        differing=int((on_test != claimed).sum()),
        submitted_score=balanced_accuracy(key.labels, claimed),
        model_score=balanced_accuracy(key.labels, on_test),
        sealed_count=len(on_sealed),
    )
    if not found.sealed_count:
        return found
    return replace(
        found,
        sealed_score=balanced_accuracy(stored["sealed_labels"], on_sealed),
        standard_error=standard_error(key.labels, on_test, stored["sealed_labels"], on_sealed),
    )


def _notebook(manifest: Manifest, upload: Upload, handout: Files) -> Work:
    """The entrant's, as far as the last check of the function that prepares an image."""
    assert manifest.model_input
    function = manifest.model_input.function
    work = Submission(upload, Assignment(manifest.name), Outline([function]), handout).work
    checked = [number for number, cell in enumerate(work.cells) if function in cell.checks]
    return replace(work, cells=work.cells[: checked[-1] + 1] if checked else work.cells)


def _file_name(model: Path) -> str:
    return "model.keras" if zipfile.is_zipfile(model) else "model.h5"


def _predict(
    manifest: Manifest, work: Work, model: Path, images: list[Array], hidden: list[Path]
) -> tuple[Array, bool]:
    """The predictions, and whether the images were prepared by the entrant's own function."""
    described, file = manifest.model_input, _file_name(model)
    assert described
    # Shuffled, so that the model cannot answer by position or tell sealed images by their place.
    order = np.random.default_rng().permutation(len(images))
    predictions, classes = np.empty(len(images), int), manifest.classes
    libraries, skipped = {"keras", *work.libraries()}, manifest.outline.skipped
    try:
        with Sandbox(hidden) as sandbox:
            children = Children(sandbox, libraries, skipped=skipped, memory_bytes=MEMORY_BYTES)
            with NotebookRun(work, children) as notebook:
                code = notebook.code_at(notebook.end)
                code.start(Setup(SECONDS, files={file: model.read_bytes()}))
                if not (is_own := code.ask("is_written", "", described.function) is True):
                    code.ask("run_aside", _USUAL_INPUT.format(**vars(described)))
                code.ask("run_aside", _PREDICT.format(file=file, function=described.function))
                code.require("", "_model")
                for batch in np.array_split(order, -(-len(order) // _BATCH)):
                    scores = code.get("", "_predict")([images[index] for index in batch])
                    predictions[batch] = as_predictions(scores, len(batch), classes)
    except Mistake as mistake:
        raise UserError(f"The model could not be run. {mistake}") from None
    except GraderFault as fault:
        raise UserError(f"The audit could not run here: {fault}.") from None
    return predictions, is_own


def standard_error(labels: Array, predictions: Array, other_labels: Array, others: Array) -> float:
    """Of the gap between two sets' scores, if each class has the same recall in both."""
    variances = []
    for label in np.unique(other_labels):
        first, second = predictions[labels == label], others[other_labels == label]
        recall = (np.sum(np.r_[first, second] == label) + 1) / (len(first) + len(second) + 2)
        variances.append(recall * (1 - recall) * (1 / max(len(first), 1) + 1 / len(second)))
    return float(np.sqrt(np.sum(variances)) / len(variances))
