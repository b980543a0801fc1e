"""Trying a Keras training function on a few made-up images, for practice checks.

The run is real but short, so nothing here judges how well a model learns. It looks at what comes
back and, if the function is given its model, at what that model is fed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from droidlab_check import (
    Excused,
    Mistake,
    Raised,
    Stopped,
    beside,
    case,
    describe,
    excuse,
    library,
    lost_questions,
    setup,
)
from droidlab_check.vision.layers import leaves
from droidlab_check.vision.watching import Examples, WatchedModel

SECONDS = 12
"""An answer that is still training after this long is stopped, and passes."""
EPOCHS = 2
_FEW_IMAGES, _MORE_IMAGES = 70, 300
_GREY = 0.4
"""Validation images are this grey all over, so they are recognised after flips and turns."""


@dataclass(frozen=True)
class Training:
    """What a training function's docstring asks for.

    `optimizer`, `batch`, `augmented` and `callback` are judged only if it takes `model`.
    """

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
    """If set, the name of the optimiser's class."""
    batch: int = 0
    """If set, the batches have this size, and are shuffled."""
    augmented: bool = False
    """Whether every batch must be changed afresh."""
    callback: bool = False
    """Whether `fit` must be given a callback."""
    stand_ins: Mapping[str, Any] = field(default_factory=dict)
    """Quick replacements for the notebook's costly functions and settings."""


def skip_after_a_mistake() -> None:
    """Pass a practice check that builds on earlier answers, if one of those has lost marks."""
    if questions := lost_questions():
        excuse(" and ".join(questions))


def expect_training(student: Any, name: str, training: Training) -> None:
    """Fail the check unless the function of this name trains as described."""
    skip_after_a_mistake()
    getattr(student, name)  # A blank answer ends the check here, before Keras is loaded.
    library(student, "keras")
    # A right answer may need more images than a batch, or the real thing behind a stand-in.
    trials = [(_FEW_IMAGES, training.stand_ins), (_MORE_IMAGES, training.stand_ins)]
    if training.stand_ins:
        trials.append((_FEW_IMAGES, {}))
    failures: list[Mistake] = []
    for count, stand_ins in trials:
        setup(seconds=SECONDS)
        function = getattr(student, name)
        for variable, value in stand_ins.items():
            setattr(student, variable, value)
        try:
            with case(f"{count} made-up images"):
                if beside(student, _trains_its_model, function, training, count):
                    return
            failures.append(
                Mistake(
                    "The model has not learnt: its biases are still zero. Is this the model that "
                    "is fitted, and is the learning rate above 0?"
                )
            )
        except Raised as error:
            failures.append(error)
        except Stopped:
            raise Excused(_undecided(failures)) from None
    raise failures[0]


def _undecided(earlier_failures: list[Mistake]) -> str:
    if not earlier_failures:
        return "It was stopped before it had finished, with no error so far."
    return (
        "It was stopped before it had finished. It failed on a smaller trial, which may be no "
        f"fault of yours:\n{earlier_failures[0].message}"
    )


def _trains_its_model(function: Any, training: Training, count: int) -> bool:
    """Runs beside the answer. Raises any mistake that more images would not put right."""
    takes = training.takes.split()
    given = _made_up_arguments(training, count)
    # The data is copied, since the answer may change its arguments.
    data = Examples(_in_model_range(given["images"]), given["labels"].copy())
    # With `epochs` given, the run is short already, and its record must be whole.
    watched = WatchedModel(
        training.shape, training.classes, training.softmax, "epochs" not in takes
    )
    model = given["model"] = watched.model

    result = function(*(given[name] for name in takes))

    if training.returns == "model":
        model = result
        _expect_model(model, data.images[:2], training)
    if "validation" in takes:
        _expect_validation(watched, data.images)
    if watched.training:
        _expect_range("training", watched.training, data.images)
        _expect_batches(watched.training, data, training)
        _expect_settings(watched, given["optimizer"], training)
    _expect_suitable_loss(model, data.images[:2])
    if _is_untrained(model, data, training.classes):
        return False
    if not all(np.isfinite(weight).all() for weight in model.trainable_weights):
        raise Mistake("The weights have become NaN or infinite. Is something divided by zero?")
    _expect_record(result, training)
    return True


def _made_up_arguments(training: Training, count: int) -> dict[str, Any]:
    """Blotchy images, sorted by class so that unshuffled batches show."""
    import keras

    height, width, channels = training.shape
    blotches = np.random.default_rng(0).random((count, 8, 8, channels), np.float32)
    shades = blotches[:, np.arange(height) * 8 // height][:, :, np.arange(width) * 8 // width]
    images = _as_images(shades, training)
    grey_images = _as_images(np.full_like(shades[:4], _GREY), training)
    one_hot = np.eye(training.classes, dtype=np.float32)
    label_of = one_hot if training.one_hot else np.arange(training.classes)
    return {
        "optimizer": keras.optimizers.SGD(),
        "images": images,
        "labels": label_of[np.arange(count) * training.classes // count],
        "validation": (grey_images, label_of[np.arange(4) % training.classes]),
        "epochs": EPOCHS,
        "augment": keras.Sequential([keras.layers.RandomBrightness(0.1, (0, 1))]),
        "backgrounds": images[::-1].copy(),
    }


def _as_images(shades: np.ndarray, training: Training) -> np.ndarray:
    black, white = training.values
    dtype = np.uint8 if white == 255 else np.float32
    return np.ascontiguousarray(black + (white - black) * shades, dtype)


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
        scores = np.asarray(model(images))
    except (ValueError, TypeError):
        raise Mistake(f"The model cannot take images of shape {training.shape}.") from None
    if scores.shape != (wanted := (len(images), training.classes)):
        raise Mistake(
            f"For {len(images)} images the model gives shape {scores.shape}, not {wanted}."
        )
    if training.softmax and not _are_probabilities(scores):
        raise Mistake("The model's scores are not probabilities. End it with a softmax.")


def _expect_validation(watched: WatchedModel, images: np.ndarray) -> None:
    grey = images.min() + _GREY * np.ptp(images)
    trained_on = (image for batch in watched.training for image in batch.images)
    if any(_is_plain(image) and abs(image.mean() - grey) < 0.12 for image in trained_on):
        raise Mistake("The model is trained on `validation`. Only watch it: learn from the rest.")
    if not watched.fits:  # A loop of the student's own may score the model in any way.
        return
    if not any(_is_plain(batch.images[0]) for batch in watched.validation):
        raise Mistake("The model is never scored on `validation` as it is. See `validation_data`.")
    _expect_range("validation", watched.validation, images)


def _expect_range(kind: str, batches: Sequence[Examples], images: np.ndarray) -> None:
    """The limits are wide, since an augmentation may change the light."""
    least = min(batch.images.min() for batch in batches)
    most = max(batch.images.max() for batch in batches)
    if max(abs(least), abs(most)) < 0.02 or most > 20 or least < images.min() - 1:
        raise Mistake(
            f"The {kind} images reach the model with values from {least:.3g} to {most:.3g}, but "
            f"it will be used on values from {images.min():.1f} to {images.max():.1f}. Do not "
            "scale them twice, or leave them unscaled; any other change belongs inside the model."
        )


def _expect_batches(batches: Sequence[Examples], data: Examples, training: Training) -> None:
    classes = dict(zip(map(_key, data.images), map(_class_of, data.labels), strict=True))
    seen = [
        (_key(image), _class_of(label))
        for batch in batches
        for image, label in zip(batch.images, batch.labels, strict=False)
    ]
    if any(key in classes and classes[key] != label for key, label in seen):
        raise Mistake(
            "Images reach the model with other images' labels. Shuffle or repeat both "
            "in the same way."
        )
    distinct = {key for key, _ in seen}
    if training.augmented and distinct <= classes.keys():
        raise Mistake("The model is trained on the images as they are, with no augmentation.")
    # Two epochs of fresh draws give twice as many images as there are, and repeats only as many.
    if training.augmented and len(distinct) < 0.6 * min(len(seen), 2 * len(classes)):
        raise Mistake(
            "The model sees the very same augmented images in each epoch. Augment every batch "
            "afresh, with new random draws."
        )
    if training.batch:
        if (size := max(len(batch.images) for batch in batches)) != training.batch:
            raise Mistake(f"A batch has {size} image(s); it should have {training.batch}.")
        if (np.diff([_class_of(label) for label in batches[0].labels]) >= 0).all():
            raise Mistake("The batches are not shuffled, so the classes come one after another.")


def _expect_settings(watched: WatchedModel, given_optimizer: Any, training: Training) -> None:
    optimizer = watched.model.optimizer
    optimizer = getattr(optimizer, "inner_optimizer", optimizer)  # Mixed precision wraps it.
    if "optimizer" in training.takes and optimizer is not given_optimizer:
        raise Mistake("It does not train with the `optimizer` that it is given.")
    if training.optimizer not in ("", used := type(optimizer).__name__):
        raise Mistake(f"It trains with {used}; the handout asks for {training.optimizer}.")
    epochs = sum(fit["epochs"] - fit["initial_epoch"] for fit in watched.fits)
    if "epochs" in training.takes and watched.fits and epochs != EPOCHS:
        raise Mistake(f"With `epochs` = {EPOCHS}, it trains for {epochs}.")
    runs_on = any(fit["epochs"] > 1 and not fit["callbacks"] for fit in watched.fits)
    if training.callback and runs_on:
        raise Mistake("`fit` is given no callback, so nothing can stop it early.")


def _expect_suitable_loss(model: Any, images: np.ndarray) -> None:
    """Keras lets a cross-entropy take raw scores for probabilities, and the model learns little."""
    import keras

    if getattr(model, "optimizer", None) is None or not model.optimizer.iterations.numpy():
        return
    loss = keras.losses.get(model.loss) if isinstance(model.loss, str) else model.loss
    name = getattr(loss, "__name__", type(loss).__name__)
    if not (getattr(loss, "__module__", "").startswith("keras") and "crossentropy" in name.lower()):
        return
    takes_logits = hasattr(loss, "get_config") and loss.get_config().get("from_logits")
    last_activation = getattr([model, *leaves(model)][-1], "activation", None)
    if takes_logits or last_activation in (keras.activations.sigmoid, keras.activations.softmax):
        return
    if not _are_probabilities(np.asarray(model(images))):
        raise Mistake(
            "The loss expects probabilities, but the network gives raw scores. Give the loss "
            "`from_logits=True`, or end a network of your own with a softmax."
        )


def _is_untrained(model: Any, data: Examples, classes: int) -> bool:
    """Whether its biases are still the zeros that Keras starts them at, and it only guesses."""
    biases = [weight for weight in model.trainable_weights if weight.name == "bias"]
    if not biases or any(map(np.any, biases)):
        return False
    # Weights that were fitted outside Keras, by least squares say, may have no bias.
    predictions = model.predict(data.images, verbose=0).argmax(axis=1)
    accuracy = np.mean(predictions == [_class_of(label) for label in data.labels])
    return bool(accuracy < 1 / classes + 0.2)


def _expect_record(result: Any, training: Training) -> None:
    if training.returns == "losses" and np.shape(result) != (EPOCHS,):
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


def _are_probabilities(scores: np.ndarray) -> bool:
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=-1), 1, atol=0.01))


def _is_plain(image: np.ndarray) -> bool:
    return bool(np.ptp(image) < 1e-4)


def _key(image: np.ndarray) -> bytes:
    """Identifies an image. It is rounded, so that each way of dividing by 255 gives one key."""
    return np.rint(1020 * image[::4, ::4]).astype(np.int32).tobytes()


def _class_of(label: np.ndarray) -> int:
    return int(label.argmax() if label.size > 1 else label.item())
