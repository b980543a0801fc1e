"""Trying `to_int8` on a tiny model."""

from pathlib import Path
from typing import Any

import numpy as np

from droidlab_check import Mistake, describe
from droidlab_check.vision.model_files import lite_interpreter, predict


def try_converter(to_int8: Any, examples: np.ndarray) -> None:
    """Runs beside the answer."""
    import keras  # Only the student's process needs it, and it is slow to import.

    last = keras.layers.Dense(25, kernel_initializer=keras.initializers.GlorotUniform(0))
    model = keras.Sequential([keras.Input(examples.shape[1:]), keras.layers.Flatten(), last])
    content = to_int8(model, examples.copy())
    if not isinstance(content, bytes | bytearray):
        raise Mistake(f"It returned {describe(content)}. Return the bytes that `convert()` gives.")
    (path := Path("tried.tflite")).write_bytes(content)
    lite = lite_interpreter(path)
    for end, tensors in ("input", lite.get_input_details()), ("output", lite.get_output_details()):
        if (kind := np.dtype(tensors[0]["dtype"])) != np.int8:
            raise Mistake(f"The model's {end} is {kind}. Set `inference_{end}_type` to `tf.int8`.")
    right = np.asarray(model(examples))
    if np.abs(predict(path, examples) - right).max() > 0.1 * np.abs(right).max():
        step = lite.get_input_details()[0]["quantization"][0]
        raise Mistake(
            "Its scores are far from the float model's. It was made for inputs that span "
            f"{255 * step:.3g}, and the examples span 1. Yield each of `examples` as it is."
        )
