"""Making a Keras model ready for LiteRT's int8 converter."""

from itertools import pairwise
from pathlib import Path

import keras
import numpy as np

from droidlab_check.vision.layers import leaves


def load_rescaled(path: str | Path, examples: np.ndarray) -> keras.Model:
    """The same function, with each batch normalisation's factor moved into the convolution before.

    In convolution, ReLU, batch normalisation, the converter gives the ReLU's output the range that
    it has after that factor, which wastes most levels. A positive factor passes through a ReLU, so
    it can be applied first. A model whose scores for `examples` this would change is left as it is.
    """
    model = keras.models.load_model(path, compile=False)
    weights, scores = model.get_weights(), model(examples)
    weighted = [layer for layer in leaves(model) if getattr(layer, "weights", None)]
    for convolution, norm in pairwise(weighted):
        if (
            isinstance(convolution, keras.layers.Conv2D)
            and isinstance(norm, keras.layers.BatchNormalization)
            and len(norm.weights) == 4
            and norm.gamma.shape == (convolution.filters,)
        ):
            gamma, beta, mean, variance = norm.get_weights()
            factor = np.abs(gamma) / np.sqrt(variance + norm.epsilon)
            convolution.set_weights([weight * factor for weight in convolution.get_weights()])
            one = np.full_like(variance, 1 - norm.epsilon)
            norm.set_weights([np.sign(gamma), beta, mean * factor, one])
    if not np.allclose(model(examples), scores, atol=1e-2):
        model.set_weights(weights)
    return model
