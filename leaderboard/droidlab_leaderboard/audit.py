"""Checking a prize place: does the entrant's model give their predictions, and is it that good?"""

import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_autograder.answer_key import AnswerKey, balanced_accuracy
from droidlab_autograder.archive import AUDIT_IMAGES, read_manifest
from droidlab_autograder.faults import GraderFault
from droidlab_autograder.intake import MB, Submission, open_submission
from droidlab_autograder.sandbox.conversation import Raised
from droidlab_autograder.sandbox.job import Job, Step
from droidlab_autograder.sandbox.nursery import Nursery
from droidlab_autograder.sandbox.watchdog import Stopped
from droidlab_autograder.submitted_code import choose_notebook
from droidlab_kit.errors import UserError
from droidlab_kit.judging.observation import observe_array
from droidlab_kit.predictions import MAX_PREDICTIONS_BYTES, as_predictions, read_predictions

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
    resized = cv2.resize(image, (width, height)).reshape(height, width, channels)
    return resized / 255 * (high - low) + low
"""
# Unsafe loading is safe here, and lets a model with Lambda layers be audited.
_PREDICT = """
import keras, numpy
{more_imports}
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
    sealed_score: float
    standard_error: float
    """Of the difference between the model's test and sealed scores."""

    @property
    def reproduces(self) -> bool:
        gain = self.submitted_score - self.model_score
        return 1 - self.differing / self.test_count >= MIN_AGREEMENT and gain <= 1 - MIN_AGREEMENT

    @property
    def holds_up(self) -> bool:
        return self.model_score - self.sealed_score <= SUSPICIOUS_ERRORS * self.standard_error

    def __str__(self) -> str:
        whose = "the entrant's own" if self.own_preprocessing else "the handout's"
        return "\n".join(
            [
                f"Ran the model with {whose} preprocessing.",
                f"{'Reproduces' if self.reproduces else 'DOES NOT REPRODUCE'} the submitted "
                f"predictions: {self.differing:,} of {self.test_count:,} differ.",
                f"Balanced accuracy on the test images: submitted {self.submitted_score:.4f}, "
                f"model {self.model_score:.4f}.",
                f"On {self.sealed_count:,} sealed images: {self.sealed_score:.4f}. "
                + (
                    "That is in line with the test images."
                    if self.holds_up
                    else "That is LOWER THAN LUCK EXPLAINS: it may have learned the test labels."
                ),
            ]
        )


def audit(autograder_zip: Path, model: Path, submitted: Path, hidden: list[Path]) -> Audit:
    """`submitted` is the entrant's submission, or their predictions file alone."""
    manifest, key = read_manifest(autograder_zip), AnswerKey.from_zip(autograder_zip)
    with zipfile.ZipFile(autograder_zip) as archive:
        stored = pickle.loads(archive.read(AUDIT_IMAGES))
    with open_submission(submitted) as submission:
        claimed = _claimed(submission, key, alone=submitted.is_file())
        job, own = _job(manifest, model, submission)
    images = [*stored["test_images"], *stored["sealed_images"]]
    predictions = _predict(job, images, key, [autograder_zip, *hidden])
    on_test, on_sealed = np.split(predictions, [len(key.labels)])
    sealed_labels = stored["sealed_labels"]
    return Audit(
        own_preprocessing=own,
        test_count=len(on_test),
        differing=int((on_test != claimed).sum()),
        submitted_score=balanced_accuracy(key.labels, claimed),
        model_score=balanced_accuracy(key.labels, on_test),
        sealed_count=len(on_sealed),
        sealed_score=balanced_accuracy(sealed_labels, on_sealed),
        standard_error=standard_error(key.labels, on_test, sealed_labels, on_sealed),
    )


def _claimed(submission: Submission, key: AnswerKey, alone: bool) -> np.ndarray:
    only = submission.files if alone and len(submission.files) == 1 else []
    found = submission.named(key.ranked_file) or only
    if not found:
        raise UserError(f"The submission holds no {key.ranked_file}.")
    return read_predictions(found[0].read(MAX_PREDICTIONS_BYTES), len(key.labels), key.classes)


def _job(manifest: dict[str, Any], model: Path, submission: Submission) -> tuple[Job, bool]:
    if model.stat().st_size > MAX_MODEL_BYTES:
        raise UserError(f"{model} is over the limit of {MAX_MODEL_BYTES // MB} MB.")
    content, described = model.read_bytes(), manifest["model_input"]
    function = described["function"]
    steps, imports = [Step("usual input", 1, _USUAL_INPUT.format(**described))], {"keras", "cv2"}
    source = choose_notebook(submission, f"{manifest['name']}.ipynb", [function]).source
    if own := bool(source and source.is_written(function)):
        assert source
        program = source.programs(function, source.definitions(function, 1)[-1])[0]
        steps = [Step(s.place, s.line, s.text) for s in program.statements]
        imports |= program.imports
    file = "model.keras" if zipfile.is_zipfile(model) else "model.h5"
    more_imports = "import keras_hub" if b"keras_hub" in content else ""
    steps.append(
        Step(
            "audit",
            1,
            _PREDICT.format(file=file, function=function, more_imports=more_imports),
            True,
        )
    )
    return Job(
        "_predict", steps, SECONDS, imports, files={file: content}, memory_bytes=MEMORY_BYTES
    ), own


def _predict(job: Job, images: list[np.ndarray], key: AnswerKey, hidden: list[Path]) -> np.ndarray:
    # Shuffled, so that the model cannot answer by position or tell sealed images by their place.
    order = np.random.default_rng().permutation(len(images))
    predictions = np.empty(len(images), int)
    try:
        with Nursery(hidden) as nursery, nursery.start(job) as child:
            for batch in np.array_split(order, -(-len(order) // _BATCH)):
                seen = child.call(([images[index] for index in batch],), observe_array)
                predictions[batch] = as_predictions(seen.array, len(batch), key.classes)
    except Raised as raised:
        error = raised.error
        raise UserError(f"The model could not be run: {error.kind}: {error.text}") from None
    except Stopped as stop:
        raise UserError(f"The model could not be run. {stop.message}") from None
    except GraderFault as fault:
        raise UserError(f"The audit could not run here: {fault}.") from None
    return predictions


def standard_error(
    labels: np.ndarray, predictions: np.ndarray, other_labels: np.ndarray, others: np.ndarray
) -> float:
    """Supposing that each class has one recall in both sets."""
    variances = []
    for label in np.unique(other_labels):
        first, second = predictions[labels == label], others[other_labels == label]
        recall = (np.sum(np.r_[first, second] == label) + 1) / (len(first) + len(second) + 2)
        variances.append(recall * (1 - recall) * (1 / max(len(first), 1) + 1 / len(second)))
    return float(np.sqrt(np.sum(variances)) / len(variances))
