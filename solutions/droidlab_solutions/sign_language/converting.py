"""Trying `to_int8` on a tiny model."""

from typing import Any

import numpy as np

from droidlab_check import Mistake, describe


def try_converter(to_int8: Any, examples: np.ndarray) -> None:
    """Runs beside the answer."""
    # Only the student's process needs these, and they are slow to import.
    import keras
    import tensorflow as tf

    last = keras.layers.Dense(25, kernel_initializer=keras.initializers.GlorotUniform(0))
    model = keras.Sequential([keras.Input(examples.shape[1:]), keras.layers.Flatten(), last])
    content = to_int8(model, examples.copy())
    if not isinstance(content, bytes | bytearray):
        raise Mistake(f"It returned {describe(content)}. Return the bytes that `convert()` gives.")
    lite = tf.lite.Interpreter(model_content=bytes(content), num_threads=1)
    lite.allocate_tensors()
    for end, tensors in ("input", lite.get_input_details()), ("output", lite.get_output_details()):
        if (kind := np.dtype(tensors[0]["dtype"])) != np.int8:
            raise Mistake(f"The model's {end} is {kind}. Set `inference_{end}_type` to `tf.int8`.")
    right = np.asarray(model(examples))
    scores = np.array([_scores(lite, image) for image in examples])
    if np.abs(scores - right).max() > 0.1 * np.abs(right).max():
        step = lite.get_input_details()[0]["quantization"][0]
        raise Mistake(
            "Its scores are far from the float model's. It was made for inputs that span "
            f"{255 * step:.3g}, and the examples span 1. Yield each of `examples` as it is."
        )


def _scores(lite: Any, image: np.ndarray) -> np.ndarray:
    """Run an int8 model on one image. It may have been converted for a batch of a fixed size."""
    given, taken = lite.get_input_details()[0], lite.get_output_details()[0]
    scale, zero = given["quantization"]
    levels = np.clip(np.round(image / scale + zero), -128, 127).astype(np.int8)
    lite.set_tensor(given["index"], np.repeat(levels[None], given["shape"][0], axis=0))
    lite.invoke()
    scale, zero = taken["quantization"]
    return (lite.get_tensor(taken["index"])[0].astype(np.float32) - zero) * scale
