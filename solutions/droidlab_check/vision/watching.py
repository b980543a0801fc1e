"""Tiny Keras models for trying a training function. All of this runs beside the answer."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Examples:
    """A batch, or a whole set."""

    images: np.ndarray
    labels: np.ndarray


class WatchedModel:
    """Holds a tiny classifier, `model`, and notes what is done with it.

    The model is a plain Sequential, so that an answer can save it and load it again.
    """

    KEPT_BATCHES = 20

    def __init__(
        self, shape: tuple[int, ...], classes: int, softmax: bool, cut_short: bool
    ) -> None:
        """If `cut_short`, `fit` ends once enough batches have been kept."""
        import keras

        self.training: list[Examples] = []
        self.validation: list[Examples] = []
        self.fits: list[dict[str, Any]] = []
        """The arguments of each call of `fit`, by name."""
        self._cut_short = cut_short

        pool = keras.layers.GlobalAveragePooling2D()
        pool.supports_jit = False  # XLA, the default on a GPU, cannot call back into Python.
        last = keras.layers.Dense(classes, "softmax" if softmax else None)
        self.model = model = keras.Sequential([keras.Input(shape), pool, last])
        model.fit = self._noting_arguments(model.fit)
        model.train_step = self._noting_batches(model.train_step, self.training)
        model.test_step = self._noting_batches(model.test_step, self.validation)

    def _noting_arguments(self, fit: Any) -> Any:
        def noting_fit(*arguments: Any, **options: Any) -> Any:
            call = inspect.signature(fit).bind(*arguments, **options)
            call.apply_defaults()
            self.fits.append(call.arguments)
            return fit(*arguments, **options)

        return noting_fit

    def _noting_batches(self, step: Any, batches: list[Examples]) -> Any:
        import keras
        import tensorflow as tf

        def keep(images: np.ndarray, labels: np.ndarray) -> None:
            if len(batches) < self.KEPT_BATCHES:
                batches.append(Examples(np.array(images), np.array(labels)))
            elif self._cut_short and batches is self.training:
                self.model.stop_training = True

        def noting_step(data: Any) -> Any:
            images, labels, _ = keras.utils.unpack_x_y_sample_weight(data)
            if tf.is_tensor(images) and tf.is_tensor(labels):
                tf.numpy_function(keep, [images, labels], [])
            return step(data)

        return noting_step


def small_backbone(shape: tuple[int, ...], grid: tuple[int, int], output: tuple[int, ...]) -> Any:
    """A frozen stand-in for a pretrained network. It has the same shapes, and needs no download."""
    import keras

    images = keras.Input(shape)
    features = keras.layers.Dense(output[-1])(keras.layers.Resizing(*grid)(images))
    backbone = keras.Model(images, keras.layers.Reshape(output)(features))
    backbone.trainable = False
    return backbone
