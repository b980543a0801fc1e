"""Expecting a Keras network: given the same weights, it must compute the same function.

That holds however it was built, and cannot be claimed without building it. It is run as for
prediction and as for training, with dropout's coin tosses fixed like the weights, so that the
place and rate of each dropout show exactly. The model's own account of its layers only words
the feedback.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from droidlab_check import Mistake, beside, close_enough, describe
from droidlab_check.vision.layers import (
    NORMALISATION,
    Layer,
    describe_layers,
    first_difference,
    leaves,
)

TOLERANCE = 2e-3
"""It applies to the outputs of a linear layer, and to the logarithms of a softmax."""
_EPSILON = 1e-3
_IMAGES = 2
_NORMALISATION_WEIGHTS = ("gamma", "beta", "moving_mean", "moving_variance")


@dataclass(frozen=True)
class NetworkProbe:
    input_shape: tuple[int, int, int]
    seed: int

    def __call__(self, model: Any) -> tuple[np.ndarray | None, list[dict[str, Any]], str]:
        """Runs beside the model. Gives its outputs, its layers, and why it could not learn."""
        if isinstance(model, type) or not hasattr(type(model), "weights"):
            raise Mistake(f"It returned {describe(model)}, not a Keras model.")
        images = self.images()
        try:
            for layer in [model, *leaves(model)]:
                # The tolerance is fixed, since a child could forge a reason to widen it.
                if "16" in str(getattr(layer, "compute_dtype", "")):
                    layer.dtype_policy = "float32"
                if hasattr(layer, "epsilon"):  # Any epsilon is right, so all get the same.
                    layer.epsilon = _EPSILON
            if not isinstance(getattr(model, "inputs", None), list):  # It has not been built yet.
                model(images[:1])
            elif not self._fits(model.inputs[0].shape[1:]):
                return None, describe_layers(model), ""
            obstacle = _obstacle_to_learning(model)
            for weight in model.weights:
                weight.assign(self.weights(tuple(weight.shape), weight.name))
            with self._fixed_dropout():
                # Prediction comes first, since training moves batch normalisation's averages.
                runs = [model(images, training=training) for training in (False, True)]
            return np.asarray(runs).astype(float), describe_layers(model), obstacle
        except ValueError:
            return None, describe_layers(model), ""

    def images(self) -> np.ndarray:
        """Noise over coarse patches, so that each pooling window has a maximum of its own."""
        height, width, channels = self.input_shape
        random = np.random.RandomState(self.seed)
        patches = random.uniform(-0.7, 0.7, (_IMAGES, height // 16 + 1, width // 16 + 1, channels))
        coarse = patches.repeat(16, axis=1).repeat(16, axis=2)[:, :height, :width]
        return _coarse(coarse + random.uniform(-0.3, 0.3, coarse.shape))

    def weights(self, shape: tuple[int, ...], name: str = "") -> np.ndarray:
        """Random weights, seeded by their shape, since models list them in different orders."""
        if name in _NORMALISATION_WEIGHTS:
            random = np.random.RandomState([self.seed, *shape, _NORMALISATION_WEIGHTS.index(name)])
            signs = 1 if name == "moving_variance" else random.choice([-1, 1], shape)
            return _coarse(signs * random.uniform(0.5, 1.2, shape))
        spread = 1.0 if len(shape) == 1 else np.prod(shape[:-1]) ** -0.5
        weights = np.random.RandomState([self.seed, *shape]).normal(0, spread, shape)
        if len(shape) == 1 and len(weights) > 2:
            # Max pooling hides a missing ReLU unless some channel is negative throughout.
            weights[0] = -5
        return _coarse(weights)

    def dropout_factors(self, shape: tuple[int, ...], rate: float) -> np.ndarray:
        """Dropout's factors, seeded by their count, so that a Flatten may come before or after."""
        tosses = np.random.RandomState([self.seed, int(np.prod(shape))]).uniform(size=shape)
        return ((tosses >= rate) / (1 - rate)).astype(np.float32)

    def _fits(self, declared: Sequence[int | None]) -> bool:
        """Whether the declared input shape is right. A Sequential may run even if it is not."""
        return all(n in (None, side) for n, side in zip(declared, self.input_shape, strict=True))

    @contextmanager
    def _fixed_dropout(self) -> Iterator[None]:
        # These imports are slow, and only the student's process needs them.
        from unittest.mock import patch

        import keras

        def drop(inputs: Any, rate: float, noise_shape: Any = None, seed: Any = None) -> Any:
            shape = tuple(inputs.shape)
            if noise_shape is not None:
                shape = tuple(given or own for given, own in zip(noise_shape, shape, strict=True))
            return inputs * keras.ops.cast(self.dropout_factors(shape, rate), inputs.dtype)

        def call(layer: Any, inputs: Any, training: bool = False) -> Any:
            return drop(inputs, layer.rate, layer.noise_shape) if training else inputs

        with (
            patch.object(keras.layers.Dropout, "call", call),
            patch("keras.random.dropout", drop),
            patch("tensorflow.nn.dropout", drop),
        ):
            yield


def expect_network(
    student: Any,
    model: Any,
    layers: Sequence[Layer],
    input_shape: tuple[int, int, int],
    rng: np.random.Generator,
) -> None:
    """Fail the check unless the Keras `model` computes what these layers do."""
    if model is None:
        raise Mistake("It returned None. Is `return model` missing?")
    probe = NetworkProbe(input_shape, int(rng.integers(2**31)))
    outputs, described, obstacle = beside(student, probe, model)
    if close_enough(_distance(outputs, layers, probe)):
        if obstacle:
            raise Mistake(
                f"The layers are right, but the network cannot learn: {str(obstacle)[:200]}"
            )
        return
    if difference := first_difference(described, layers):
        raise Mistake(difference)
    if outputs is None:
        raise Mistake(f"It returned a model that is not built for images of shape {input_shape}.")
    raise Mistake(
        "The layers look right, but with the same weights your network computes something "
        "else than the specified one. Check how they are connected, and any extra options.",
        diagnosed=False,
    )


def _distance(got: Any, layers: Sequence[Layer], probe: NetworkProbe) -> float:
    softmax = layers[-1].activation == "softmax"
    if not isinstance(got, np.ndarray) or got.dtype.kind != "f":
        return np.inf
    if softmax and not (got > 0).all():
        return np.inf
    best = np.inf
    for outputs in _forward(probe.images(), layers, probe):
        right = np.stack(_both_runs(outputs))
        if right.shape == got.shape:
            errors = np.log(got / right) if softmax else got - right
            best = min(best, np.abs(errors).max() / TOLERANCE)
        if best <= 1:
            break
    return float(best)


def _obstacle_to_learning(model: Any) -> str:
    kernels = [weight for weight in model.weights if len(weight.shape) > 1]
    if any(not kernel.trainable for kernel in kernels):
        return "some of its layers are frozen. Leave `trainable` on."
    if any(not 0 <= getattr(layer, "momentum", 0) < 1 for layer in leaves(model)):
        return "a batch normalisation's averages never settle. Keep `momentum` below 1."
    # The last layer may start at zero: its units are told apart by their labels.
    flat = [kernel for kernel in kernels if np.ptp(np.asarray(kernel, np.float32)) == 0]
    if len(flat) > 1 or any(len(kernel.shape) > 2 for kernel in flat):
        return "a layer's weights all start equal, so its units stay alike. Keep the random start."
    return ""


def _coarse(values: np.ndarray) -> np.ndarray:
    """The values cut to 8 significant bits, which even a half-precision model holds exactly."""
    return (values.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)


def _forward(x: np.ndarray, layers: Sequence[Layer], probe: NetworkProbe) -> Iterator[np.ndarray]:
    """The outputs for every choice of padding that the specification leaves open.

    From the first layer that tells them apart, the batch holds the images twice: as for prediction,
    then as for training.
    """
    if not layers:
        yield x
        return
    layer = layers[0]
    is_open = layer.size and not layer.padding
    paddings = ["valid", "same"] if is_open else [layer.padding]
    for padding in paddings:
        if padding != "same" and layer.size and layer.size > min(x.shape[1:3]):
            continue  # The window does not fit.
        outputs = _activate(_apply(x, layer, padding, probe), layer)
        yield from _forward(outputs, layers[1:], probe)


def _both_runs(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return x[:_IMAGES], x[-_IMAGES:]


def _apply(x: np.ndarray, layer: Layer, padding: str, probe: NetworkProbe) -> np.ndarray:
    if layer.kind == "Flatten":
        return x.reshape(len(x), -1)
    if layer.kind == "Dense":
        return x @ probe.weights((x.shape[-1], layer.width)) + probe.weights((layer.width,))
    if layer.kind == "Dropout":
        predicting, training = _both_runs(x)
        return np.vstack([predicting, training * probe.dropout_factors(training.shape, layer.rate)])
    if layer.kind == NORMALISATION:
        return _normalise(x, probe)
    if layer.kind == "MaxPooling2D":
        return _max_pool(_padded(x, layer, -np.inf) if padding == "same" else x, layer)
    return _convolve(_padded(x, layer, 0) if padding == "same" else x, layer, probe)


def _padded(x: np.ndarray, layer: Layer, value: float) -> np.ndarray:
    """Keras's "same" padding, which puts an odd pixel at the bottom or the right."""
    margins = []
    for side in x.shape[1:3]:
        steps = math.ceil(side / layer.stride)
        total = max((steps - 1) * layer.stride + layer.size - side, 0)
        margins.append((total // 2, total - total // 2))
    return np.pad(x, [(0, 0), *margins, (0, 0)], constant_values=value)


def _max_pool(x: np.ndarray, layer: Layer) -> np.ndarray:
    """One axis is pooled at a time, which is far quicker than whole windows."""
    for axis in (1, 2):
        windows = sliding_window_view(x, layer.size, axis).swapaxes(0, axis)[:: layer.stride]
        x = reduce(np.maximum, np.moveaxis(windows, -1, 0)).swapaxes(0, axis)
    return x


def _convolve(x: np.ndarray, layer: Layer, probe: NetworkProbe) -> np.ndarray:
    # Columns and channels are merged into one axis, so that NumPy copies windows quickly.
    channels = x.shape[-1]
    size = layer.size, layer.size * channels
    windows = sliding_window_view(x.reshape(*x.shape[:2], -1), size, axis=(1, 2))  # type: ignore[call-overload]
    windows = windows[:, :: layer.stride, :: layer.stride * channels]
    kernel = probe.weights((layer.size, layer.size, channels, layer.width)).reshape(*size, -1)
    return np.stack([np.tensordot(one, kernel) for one in windows]) + probe.weights((layer.width,))


def _normalise(x: np.ndarray, probe: NetworkProbe) -> np.ndarray:
    gamma, beta, mean, variance = (
        probe.weights(x.shape[-1:], name) for name in _NORMALISATION_WEIGHTS
    )
    predicting, training = _both_runs(x)
    channels = training.reshape(-1, x.shape[-1]).astype(float)
    predicting = (predicting - mean) / np.sqrt(variance + _EPSILON)
    training = (training - channels.mean(axis=0)) / np.sqrt(channels.var(axis=0) + _EPSILON)
    return np.vstack([predicting, training]) * gamma + beta


def _activate(x: np.ndarray, layer: Layer) -> np.ndarray:
    if layer.activation == "softmax":
        powers = np.exp(x.astype(float) - x.max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)
    return np.maximum(x, 0) if layer.activation == "relu" else x
