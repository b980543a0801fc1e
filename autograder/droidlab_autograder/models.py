"""Judging a model file by running it, so that knowing the test labels is no way to its marks."""

import hashlib
from dataclasses import dataclass

import numpy as np

from droidlab_autograder.accuracy import AccuracyCheck, diagnose
from droidlab_autograder.answer_key import balanced_accuracy
from droidlab_autograder.assignment import Assignment, Outcome
from droidlab_autograder.grading import Grading
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.sandbox.conversation import Raised
from droidlab_autograder.sandbox.job import Job, Step
from droidlab_autograder.sandbox.watchdog import Stopped
from droidlab_check.errors import UserError
from droidlab_kit.judging.model_files import ModelFile

SECONDS = 90
_IF_GUESSING = (
    "Was the model trained, and with the handout's class numbers? It is given images in [0, 1], "
    "so any other scaling belongs inside it."
)


@dataclass(frozen=True)
class ModelCheck(AccuracyCheck):
    """For a `.keras` or `.tflite` file that maps float images in [0, 1] to class scores."""

    shape: tuple[int, int, int]
    max_bytes: int = 60_000_000
    int8: bool = False
    pictures: str = "test"
    """Which of the release's `model_tests` it is run on."""

    def file(self, assignment: Assignment) -> ModelFile:
        return ModelFile(self.name, self.shape, len(assignment.classes), self.max_bytes, self.int8)

    def chance(self, data: ReleaseData) -> float:
        return 1 / len(np.unique(data.array(f"{self.pictures}_labels")))

    def run(self, grading: Grading) -> Outcome:
        score, predictions = self.measure(grading)
        lead = score - self.chance(grading.data)
        miss = diagnose(predictions, lead, grading.assignment.classes, _IF_GUESSING)
        return self.marks(grading, score, miss, f"{len(predictions)} slightly altered test images")

    def measure(self, grading: Grading) -> tuple[float, np.ndarray]:
        content, file = grading.read(self.name), self.file(grading.assignment)
        if miss := file.size_fault(len(content)):
            raise UserError(f"{self.name}: {miss.message}")
        subject = f"{self.name} {hashlib.sha256(content).hexdigest()}"
        if subject not in grading.memo:
            # Not drawn from the file: saving one model again must not give it another score.
            pictures, labels = self._altered(grading.data, grading.data.random(self.name))
            predictions = _predict(grading, file, content, pictures)
            grading.memo[subject] = balanced_accuracy(labels, predictions), predictions
        return grading.memo[subject]

    def _altered(
        self, data: ReleaseData, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Shuffled, relit and moved by up to a pixel: none is a picture that can be looked up."""
        originals, labels = (data.array(f"{self.pictures}_{n}") for n in ("images", "labels"))
        order = random.permutation(len(labels))
        height, width, _ = self.shape
        pictures = np.empty((len(order), *self.shape), np.uint8)
        for picture, index in zip(pictures, order, strict=True):
            padded = np.pad(originals[index].reshape(self.shape), [(1, 1), (1, 1), (0, 0)], "edge")
            top, left = random.integers(3, size=2)
            moved = padded[top : top + height, left : left + width]
            picture[:] = np.clip(moved * random.uniform(0.95, 1.05), 0, 255).round()
        return pictures, labels[order]


def _predict(grading: Grading, file: ModelFile, content: bytes, pictures: np.ndarray) -> np.ndarray:
    # The probe does the work, so the job only passes the pictures on to it.
    step = Step(file.name, 1, "def pass_on(pictures): return pictures", defines_answer=True)
    job = Job("pass_on", [step], SECONDS, {"keras"}, files={file.name: content})
    try:
        with grading.nursery.start(job) as child:
            seen = child.call((pictures,), file)
    except Raised as raised:
        raise UserError(f"{file.name}: Running it raised {raised.error.kind}.") from None
    except Stopped as stop:
        cause = stop.message.partition(". ")[0].rstrip(".")
        raise UserError(f"{file.name}: {cause}. Use a smaller model.") from None
    if miss := file.fault(seen, len(pictures)):
        raise UserError(f"{file.name}: {miss.message}")
    return np.real(np.asarray(seen.array)).argmax(axis=1)
