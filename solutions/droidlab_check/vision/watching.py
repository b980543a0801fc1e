"""Watching Keras train, and cutting the training short. All of this runs beside the answer."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from droidlab_check.errors import Mistake
from droidlab_check.vision.layers import leaves

EPOCHS = 2
"""No `fit` runs for more."""
SECONDS = 8
"""Of processor time from the first step, for a loop that calls Keras again and again."""
_STEPS_PER_EPOCH, _ROWS = 4, 2
_BACKBONE_INPUT = "backbone_input"


class OutOfTime(BaseException):
    """Not an Exception, which the answer might catch."""


@dataclass(frozen=True)
class Batch:
    model: Any
    images: np.ndarray
    labels: np.ndarray


@dataclass
class Watch:
    training: list[Batch] = field(default_factory=list)
    validation: list[Batch] = field(default_factory=list)
    fits: list[dict[str, Any]] = field(default_factory=list)
    """The arguments of each, by name."""
    backbone_saw: float = 0
    """The largest value that a `small_backbone` was given."""
    weights_were_set: bool = False


@contextmanager
def watching() -> Iterator[Watch]:
    """Notes every batch, but computes only until the weights have moved, and on a few rows."""
    import inspect
    from unittest.mock import patch

    import keras
    import tensorflow as tf

    watch, logs, ends = Watch(), dict[Any, Any](), list[float]()
    real_fit, real_train, real_test = (
        getattr(keras.Model, name) for name in ("fit", "train_step", "test_step")
    )
    real_set_weights = keras.Layer.set_weights

    def fit(*arguments: Any, **options: Any) -> Any:
        call = inspect.signature(real_fit).bind(*arguments, **options)
        call.apply_defaults()
        watch.fits.append(dict(given := call.arguments))
        given["epochs"] = min(given["epochs"], given["initial_epoch"] + EPOCHS)
        if given["steps_per_epoch"]:
            given["steps_per_epoch"] = min(given["steps_per_epoch"], _STEPS_PER_EPOCH)
        model = given["self"]
        model.steps_per_execution = min(getattr(model, "steps_per_execution", 1), _STEPS_PER_EPOCH)
        return real_fit(**given)

    def noted(model: Any, data: Any, batches: list[Batch]) -> Any:
        """Gives the first rows."""
        images, labels, _ = keras.utils.unpack_x_y_sample_weight(data)
        if tf.is_tensor(images) and tf.is_tensor(labels) and len(batches) < 20:
            batches.append(Batch(model, np.asarray(images), np.asarray(labels)))
        return keras.tree.map_structure(lambda part: None if part is None else part[:_ROWS], data)

    def train_step(model: Any, data: Any) -> Any:
        ends[:] = ends or [time.process_time() + SECONDS]
        if time.process_time() > ends[0]:
            raise OutOfTime
        few = noted(model, data, watch.training)
        compiled = model.train_function  # Each `compile` leads to a new one.
        if compiled not in logs:
            _refuse_unfit_loss(model, *keras.utils.unpack_x_y_sample_weight(few)[:2])
        if compiled not in logs or is_untrained(model):
            logs[compiled] = real_train(model, few)
        return logs[compiled]

    def test_step(model: Any, data: Any) -> Any:
        return real_test(model, noted(model, data, watch.validation))

    def set_weights(layer: Any, weights: Any) -> None:
        watch.weights_were_set = True
        real_set_weights(layer, weights)

    def identity(layer: Any, inputs: Any) -> Any:
        if layer.name == _BACKBONE_INPUT and tf.executing_eagerly():
            watch.backbone_saw = max(watch.backbone_saw, float(np.max(inputs)))
        return inputs

    was_eager = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    try:
        with (
            patch.multiple(keras.Model, fit=fit, train_step=train_step, test_step=test_step),
            patch.object(keras.Layer, "set_weights", set_weights),
            patch.object(keras.layers.Identity, "call", identity),
        ):
            yield watch
    finally:
        tf.config.run_functions_eagerly(was_eager)


def is_untrained(model: Any) -> bool:
    """Whether its biases are still the zeros that Keras starts them at."""
    biases = [weight for weight in model.trainable_weights if weight.name == "bias"]
    return not model.trainable_weights or (bool(biases) and not any(map(np.any, biases)))


def are_probabilities(scores: np.ndarray) -> bool:
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=-1), 1, atol=0.01))


def small_backbone(shape: tuple[int, ...], grid: tuple[int, int], output: tuple[int, ...]) -> Any:
    """In place of a pretrained one: it has the same shapes, and needs no download."""
    import keras

    backbone = keras.Sequential(
        [
            keras.Input(shape),
            keras.layers.Identity(name=_BACKBONE_INPUT),
            keras.layers.Resizing(*grid),
            keras.layers.Dense(output[-1]),
            keras.layers.Reshape(output),
        ]
    )
    backbone.trainable = False
    return keras.Model(backbone.inputs[0], backbone.outputs[0], trainable=False)


def _refuse_unfit_loss(model: Any, images: Any, labels: Any) -> None:
    """Only Keras's own losses are judged, on one score for each class."""
    import keras

    loss = keras.losses.get(model.loss) if isinstance(model.loss, str) else model.loss
    scores = model(images)
    if not getattr(loss, "__module__", "").startswith("keras"):
        return
    if not (hasattr(labels, "ndim") and getattr(scores, "ndim", 0) == 2 and scores.shape[1] > 1):
        return
    name = getattr(loss, "__name__", type(loss).__name__)
    is_sparse, are_numbers = "sparse" in name.lower(), np.size(labels) == len(labels)
    if is_sparse != are_numbers:
        kind, needed = ("class numbers", "sparse_") if are_numbers else ("one-hot", "")
        raise Mistake(
            f"The loss is {name}, but the labels are {kind}. "
            f'Use "{needed}categorical_crossentropy".'
        )
    takes_logits = hasattr(loss, "get_config") and loss.get_config().get("from_logits")
    last = getattr([model, *leaves(model)][-1], "activation", None)
    is_squashed = are_probabilities(np.asarray(scores)) or last is keras.activations.sigmoid
    if "crossentropy" in name.lower() and not (takes_logits or is_squashed):
        raise Mistake(
            "The loss expects probabilities, but the network gives raw scores. Give the loss "
            "`from_logits=True`, or end a network of your own with a softmax."
        )
