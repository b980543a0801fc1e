"""Trying a Keras training function on a few made-up images, for practice checks.

The training is cut short, so nothing here judges how well a model learns. It looks at what the
model is fed, at how it is compiled, and at what comes back.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from droidlab_check.arrays import shape_of
from droidlab_check.errors import Mistake, Raised, Stopped
from droidlab_check.remote.proxy import Namespace, describe
from droidlab_check.run import Excused, current
from droidlab_check.tools import beside, case, excuse, setup
from droidlab_check.vision.layers import leaves
from droidlab_check.vision.watching import (
    EPOCHS,
    Batch,
    OutOfTime,
    Watch,
    are_probabilities,
    is_untrained,
    watching,
)

_FEW, _MORE = 70, 300
_GREY = 0.4
"""Validation images are this grey all over, which shows through flips and turns."""
_NO_ERROR = "It was stopped before it had finished, with no mistake so far."
_UNTRAINED = (
    "The model has not learnt: its biases are still zero, or all its layers are frozen. Is this "
    "the model that is fitted, and is the learning rate above 0?"
)


@dataclass(frozen=True)
class Training:
    """What a training function's docstring asks for."""

    takes: str
    """Its parameters, in order, from: model, optimizer, images, labels, validation, epochs,
    augment and backgrounds."""
    returns: Literal["History", "dict", "losses", "model", "nothing"]
    shape: tuple[int, int, int]
    classes: int
    values: tuple[int, int] = (0, 1)
    """Black and white in the images. They are uint8 if white is 255, which the model sees as 1."""
    one_hot: bool = False
    softmax: bool = True
    """If false, a model that it is given has raw scores, and one that it returns may have."""
    optimizer: str = ""
    batch: int = 0
    """If set, the batches have this size, and are shuffled."""
    augmented: bool = False
    """Every batch is changed afresh."""
    callback: bool = False
    stand_ins: Mapping[str, Any] = field(default_factory=dict)
    """Quick replacements for the notebook's costly functions and settings."""


def skip_after_a_mistake() -> None:
    """For practice that builds on earlier answers, when a proof has made one of them wrong."""
    if lost := current().lost:
        excuse(" and ".join(lost))


def expect_training(student: Namespace, name: str, training: Training) -> None:
    """Fail the check unless the function of this name trains as described."""
    skip_after_a_mistake()
    # A right answer may need more images than a batch, or the real thing behind a stand-in.
    trials = [(_FEW, training.stand_ins), (_MORE, training.stand_ins)]
    trials += [(_FEW, {})] if training.stand_ins else []
    mistakes: list[Mistake] = []
    for count, stand_ins in trials:
        setup()
        function = getattr(student, name)
        for variable, value in stand_ins.items():
            setattr(student, variable, value)
        try:
            with case(f"{count} made-up images, and the training was cut short"):
                if not (verdict := beside(student, _try, function, training, count)):
                    return
            if verdict == _NO_ERROR:
                raise Excused(_NO_ERROR)
            mistakes.append(Mistake(verdict))
        except Raised as error:
            mistakes.append(error)
        except Stopped:
            if not mistakes:
                raise Excused(_NO_ERROR) from None
            break
    raise mistakes[0]


def _try(function: Any, training: Training, count: int) -> str:
    """Runs beside the answer. Raises a mistake, or returns what leaves the matter open."""
    given = _arguments(training, count)
    passed = [given[name] for name in training.takes.split()]
    images, labels = _in_model_range(given["images"]), given["labels"].copy()
    model, results = given["model"], []
    with watching() as watch, suppress(OutOfTime):
        results.append(function(*passed))
        if training.returns == "model":
            _expect_model(model := results[0], images[:2], training)
    fed = [batch for batch in watch.training if batch.model is model]
    if watch.backbone_saw > 20:
        raise Mistake(
            f"The backbone is given values up to {watch.backbone_saw:.0f}. `help` on it tells the "
            "range that it expects."
        )
    if "validation" in training.takes:
        _expect_validation(fed, watch, images)
    if fed:
        _expect_range("training", fed, images)
        _expect_batches(fed, images, labels, training)
    _expect_settings(watch, given, training)
    if not results:
        return _NO_ERROR
    if is_untrained(model) and not watch.weights_were_set:
        return _UNTRAINED
    if not all(np.isfinite(weight).all() for weight in model.trainable_weights):
        raise Mistake("The weights have become NaN or infinite. Is something divided by zero?")
    _expect_record(results[0], training)
    return ""


def _arguments(training: Training, count: int) -> dict[str, Any]:
    import keras

    (black, white), (height, width, channels) = training.values, training.shape
    blotches = np.random.default_rng(0).random((count, 8, 8, channels), np.float32)
    shades = blotches[:, np.arange(height) * 8 // height][:, :, np.arange(width) * 8 // width]
    images, grey = (
        np.ascontiguousarray(black + (white - black) * x, np.uint8 if white == 255 else np.float32)
        for x in (shades, np.full_like(shades[:4], _GREY))
    )
    labels, held = np.arange(count) * training.classes // count, np.arange(4) % training.classes
    codes = np.eye(training.classes, dtype="f") if training.one_hot else np.arange(training.classes)
    last = keras.layers.Dense(training.classes, "softmax" if training.softmax else None)
    pool = keras.layers.GlobalAveragePooling2D()
    return {
        "model": keras.Sequential([keras.Input(training.shape), pool, last]),
        "optimizer": keras.optimizers.SGD(),
        "images": images,
        "labels": codes[labels],
        "validation": (grey, codes[held]),
        "epochs": EPOCHS,
        "augment": keras.Sequential([keras.layers.RandomBrightness(0.1, (0, 1))]),
        "backgrounds": images[::-1].copy(),
    }


def _in_model_range(images: np.ndarray) -> np.ndarray:
    return images / np.float32(255) if images.dtype == np.uint8 else images.copy()


def _expect_model(model: Any, images: np.ndarray, training: Training) -> None:
    import keras

    if not isinstance(model, keras.Model):
        raise Mistake(f"It returned {describe(model)}; it should return the Keras model.")
    for kind in map(type, [model, *leaves(model)]):
        if kind is keras.layers.Lambda or not kind.__module__.startswith("keras"):
            raise Mistake(
                f"The model has a {kind.__name__} in it, so its file could not be loaded. Build it "
                "from Keras's own layers, other than Lambda."
            )
    try:
        scores = model(images)
    except (ValueError, TypeError):
        raise Mistake(f"The model cannot take images of shape {training.shape}.") from None
    if (shape := shape_of(scores)) != (wanted := (len(images), training.classes)):
        raise Mistake(f"For {len(images)} images the model gives shape {shape}, not {wanted}.")
    if training.softmax and not are_probabilities(np.asarray(scores)):
        raise Mistake("The model's scores are not probabilities. End it with a softmax.")


def _expect_range(kind: str, batches: Sequence[Batch], images: np.ndarray) -> None:
    """Leaves room for an augmentation that changes the light."""
    least = min(batch.images.min() for batch in batches)
    most = max(batch.images.max() for batch in batches)
    if max(abs(least), abs(most)) < 0.02 or most > 20 or least < images.min() - 1:
        raise Mistake(
            f"The {kind} images reach the model with values from {least:.3g} to {most:.3g}, but "
            f"it will be used on values from {images.min():.1f} to {images.max():.1f}. Do not "
            "scale them twice, or leave them unscaled; any other change belongs inside the model."
        )


def _expect_batches(
    batches: Sequence[Batch], images: np.ndarray, labels: np.ndarray, training: Training
) -> None:
    rows = {_key(image): row for row, image in enumerate(images)}
    seen = [_key(image) for batch in batches for image in batch.images]
    for batch in batches:
        for image, label in zip(batch.images, batch.labels, strict=False):
            row = rows.get(_key(image))
            if row is not None and _class_of(label) != _class_of(labels[row]):
                raise Mistake(
                    "Images reach the model with other images' labels. Shuffle or repeat both "
                    "in the same way."
                )
    if training.augmented and all(key in rows for key in seen):
        raise Mistake("The model is trained on the images as they are, with no augmentation.")
    if training.augmented and len(set(seen)) < 0.6 * len(seen):
        raise Mistake(
            "The model sees the very same augmented images in each epoch. Augment every batch "
            "afresh, with new random draws."
        )
    if training.batch:
        if (size := max(len(batch.images) for batch in batches)) != training.batch:
            raise Mistake(f"A batch has {size} image(s); it should have {training.batch}.")
        if (np.diff([_class_of(label) for label in batches[0].labels]) >= 0).all():
            raise Mistake("The batches are not shuffled, so the classes come one after another.")


def _expect_validation(fed: Sequence[Batch], watch: Watch, images: np.ndarray) -> None:
    grey = images.min() + _GREY * np.ptp(images)
    for image in (image for batch in fed for image in batch.images):
        if np.ptp(image) < 1e-4 and abs(image.mean() - grey) < 0.12:
            raise Mistake(
                "The model is trained on `validation`. Only watch it: learn from the rest."
            )
    if not watch.fits:
        return
    if not any(np.ptp(batch.images[0]) < 1e-4 for batch in watch.validation):
        raise Mistake("The model is never scored on `validation` as it is. See `validation_data`.")
    if fed:
        _expect_range("validation", watch.validation, images)


def _expect_settings(watch: Watch, given: dict[str, Any], training: Training) -> None:
    if not watch.training:
        return
    optimizer = watch.training[0].model.optimizer
    optimizer = getattr(optimizer, "inner_optimizer", optimizer)  # In mixed precision.
    if "optimizer" in training.takes and optimizer is not given["optimizer"]:
        raise Mistake("It does not train with the `optimizer` that it is given.")
    if training.optimizer not in ("", used := type(optimizer).__name__):
        raise Mistake(f"It trains with {used}; the handout asks for {training.optimizer}.")
    epochs = sum(fit["epochs"] - fit["initial_epoch"] for fit in watch.fits)
    if "epochs" in training.takes and watch.fits and epochs != EPOCHS:
        raise Mistake(f"With `epochs` = {EPOCHS}, it trains for {epochs}.")
    if training.callback and any(fit["epochs"] > 1 and not fit["callbacks"] for fit in watch.fits):
        raise Mistake("`fit` is given no callback, so nothing can stop it early.")


def _expect_record(result: Any, training: Training) -> None:
    if training.returns == "losses" and shape_of(result) != (EPOCHS,):
        raise Mistake(
            f"For {EPOCHS} epochs it returned {describe(result)}; it should return a list with one "
            'loss for each. What `fit` returns has them in `.history["loss"]`.'
        )
    if training.returns in ("History", "dict"):
        record = getattr(result, "history", None) if training.returns == "History" else result
        if not isinstance(record, dict):
            part = "" if training.returns == "History" else "the `history` dict of "
            raise Mistake(f"It returned {describe(result)}. Return {part}what `fit` returns.")
        if "accuracy" not in record:
            raise Mistake('The history has no "accuracy". Compile with `metrics=["accuracy"]`.')


def _key(image: np.ndarray) -> bytes:
    """The same however an image was divided by 255."""
    return np.rint(1020 * image[::4, ::4]).astype(np.int32).tobytes()


def _class_of(label: np.ndarray) -> int:
    return int(label.argmax() if label.size > 1 else label.item())
