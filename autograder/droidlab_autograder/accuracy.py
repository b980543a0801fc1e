"""Marks for accuracy, measured against the staff's own model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from droidlab_autograder.answer_key import balanced_accuracy
from droidlab_autograder.daily_limit import DailyLimit
from droidlab_autograder.judge import AutograderJudge
from droidlab_autograder.student.child_link import Children
from droidlab_autograder.student.saved_files import read_predictions_file, run_model
from droidlab_autograder.submission import Submission
from droidlab_check.array_type import Array
from droidlab_check.errors import Mistake
from droidlab_check.questions import Accuracy, Model, Predictions
from droidlab_check.run import Result

LUCK = 0.2
"""The share of the way from chance to the cut-off that earns nothing, since guessing gets there."""

_SAME_ERRORS = 0.8
"""The share of two files' errors that both must make, for the files to count as one."""
_MIN_SHARED_ERRORS = 8
"""Fewer shared errors prove nothing: a few images can fool every good model."""

_IF_PREDICTIONS_GUESS = (
    "Are they in the order of this handout's test images, and were those preprocessed like the "
    "training images?"
)
_IF_MODEL_GUESSES = (
    "Was the model trained on images like the test's, and with the handout's class numbers? It is "
    "given images in [0, 1], so any other scaling belongs inside it."
)


def chance(judge: AutograderJudge, question: Accuracy) -> float:
    if isinstance(question, Model):
        return 1 / len(np.unique(judge.array(f"{question.images}_labels")))
    return judge.key.chance


@dataclass(frozen=True)
class Scale:
    """Marks rise in a straight line, from none at `start` to all at `full`."""

    start: float
    full: float

    @classmethod
    def of(
        cls, question: Accuracy, chance: float, reference: float, baseline: float | None = None
    ) -> "Scale":
        full = round(chance + question.share_of_reference * (reference - chance), 3)
        start = chance + LUCK * (full - chance)
        if baseline is None:
            return cls(start, full)
        raised = round(baseline + question.over_baseline * (reference - baseline), 3)
        return cls(max(start, baseline), max(full, raised))

    def share(self, score: float) -> float:
        if score >= self.full:
            return 1
        return 0 if score <= self.start else (score - self.start) / (self.full - self.start)


def scale_of(judge: AutograderJudge, question: Accuracy) -> Scale:
    reference = judge.manifest.reference_scores[question.name]
    baseline = judge.manifest.baseline_scores.get(question.name)
    return Scale.of(question, chance(judge, question), reference, baseline)


@dataclass
class Scorer:
    """Scores one submission's predictions files and model files."""

    judge: AutograderJudge
    submission: Submission
    children: Children
    attempts: DailyLimit = field(default_factory=DailyLimit)
    predictions: dict[str, Array] = field(default_factory=dict)
    """By file, the predictions that its marks are for."""
    scores: dict[str, float] = field(default_factory=dict)
    """The scores of the predictions files whose marks count."""

    def measure(self, question: Accuracy) -> tuple[float, Array]:
        """The balanced accuracy, and the predictions that it comes from."""
        classes = self.judge.assignment.classes
        if not isinstance(question, Model):
            key = self.judge.key
            predicted = read_predictions_file(self.submission, question, len(key.labels), classes)
            return key.public_score(predicted), predicted
        self.submission.read(question.name)  # Fail early if the file is missing or unreadable.
        images, labels = self._altered_images(question)
        scores = run_model(self.submission, question, images, len(classes), self.children)
        return balanced_accuracy(labels, predicted := scores.argmax(axis=1)), predicted

    def result(self, question: Accuracy) -> Result:
        score, predicted = self.measure(question)
        tested_on, advice = f"{len(predicted)} slightly altered test images", _IF_MODEL_GUESSES
        if not isinstance(question, Model):
            tested_on, advice = "the public test images", _IF_PREDICTIONS_GUESS
            self.predictions[question.name] = predicted
            limit = self.judge.assignment.daily_attempts
            if limit and not self.attempts.admit(question.name, predicted, score, limit):
                return self._held_back(question, limit)
            self.scores[question.name] = score
            if sum(isinstance(q, Predictions) for q in self.judge.assignment.questions) > 1:
                self.attempts.remember(question.name, predicted)
        lead = score - chance(self.judge, question)
        mistake = _diagnose(predicted, lead, self.judge.assignment.classes, advice)
        return self._marks(question, score, mistake, tested_on)

    def _marks(self, question: Accuracy, score: float, mistake: Mistake, tested_on: str) -> Result:
        """`mistake` is told only if the score falls short."""
        scale = scale_of(self.judge, question)
        feedback = f"Balanced accuracy on {tested_on}: {score:.4f}."
        if self.judge.assignment.points[question.name]:
            feedback += f" Marks start at {scale.start:.3f} and are full from {scale.full:.3f}."
        if score >= scale.full:
            return Result(1, feedback)
        return Result(scale.share(score), f"{mistake.message}\n{feedback}", mistake)

    def repeats(self, results: Mapping[str, Result]) -> Iterator[tuple[str, str]]:
        """Each file that repeats another's predictions, and that other, which earns the most."""
        points = self.judge.assignment.points
        earned = {n: points[n] * results[n].share for n in self.predictions if n in results}
        counted: list[str] = []
        for name in sorted((n for n in earned if earned[n]), key=lambda name: -earned[name]):
            if same := next((other for other in counted if self._alike(name, other)), None):
                yield name, same
            else:
                counted.append(name)

    def _alike(self, *names: str) -> bool:
        """Compares the files' errors, since any two very good models agree nearly everywhere."""
        key = self.judge.key
        if any(len(self.predictions[name]) != len(key.labels) for name in names):
            return False
        one, other = ((self.predictions[n] != key.labels)[key.is_public] for n in names)
        shared = np.sum(one & other)
        return bool(shared >= _MIN_SHARED_ERRORS and shared >= _SAME_ERRORS * np.sum(one | other))

    def _held_back(self, question: Accuracy, limit: int) -> Result:
        mistake = Mistake(
            f"Not scored: predictions are scored {limit} times in 24 hours.\n"
            f"Submit again from {self.attempts.reopens(limit)}."
        )
        if (score := self.attempts.last_score(question.name)) is None:
            return Result.of(mistake)
        self.scores[question.name] = score
        self.predictions[question.name] = self.attempts.last_predictions(question.name)
        tested_on = "the public test images, of the last file that was scored, whose marks you keep"
        result = self._marks(question, score, mistake, tested_on)
        if result.mistake:
            return result
        return replace(result, feedback=f"{mistake.message}\n{result.feedback}")

    def _altered_images(self, model: Model) -> tuple[Array, Array]:
        """The test images, shuffled, relit and moved a pixel, so that none can be looked up."""
        # The seed is the file's name, not its bytes, so saving a model again keeps its score.
        random = self.judge.random(model.name)
        originals, labels = (self.judge.array(f"{model.images}_{n}") for n in ("images", "labels"))
        order = random.permutation(len(labels))
        height, width, _ = model.shape
        images = np.empty((len(order), *model.shape), np.uint8)
        for image, index in zip(images, order, strict=True):
            padded = np.pad(originals[index].reshape(model.shape), [(1, 1), (1, 1), (0, 0)], "edge")
            top, left = random.integers(3, size=2)
            moved = padded[top : top + height, left : left + width]
            image[:] = np.clip(moved * random.uniform(0.95, 1.05), 0, 255).round()
        return images, labels[order]


def _diagnose(
    predictions: Array, lead: float, classes: Sequence[Sequence[str]], if_guessing: str
) -> Mistake:
    """`lead` is the score less chance."""
    commonest = int(np.bincount(predictions).argmax())
    word, share = classes[commonest][0], np.mean(predictions == commonest)
    if share == 1:
        return Mistake(
            f"Every prediction is '{word}'. A constant answer earns nothing. {if_guessing}"
        )
    if len(classes) == 2 and lead < -0.1:
        meaning = f"1 means '{classes[1][0]}' and 0 means '{classes[0][0]}'"
        return Mistake(f"These predictions look inverted: {meaning}.")
    if share > 0.92:
        return Mistake(
            f"Nearly every prediction is '{word}', and each class counts equally in the score. "
            "That happens when the test images are unlike those that the model learned from, or "
            "when one class was much the commonest in training."
        )
    if lead < 0.1:
        return Mistake(f"These predictions are no better than guessing. {if_guessing}")
    return Mistake(
        "The model has learned, but not enough. Study its mistakes on images that it never saw.",
        diagnosed=False,
    )
