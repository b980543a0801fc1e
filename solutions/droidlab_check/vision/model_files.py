"""Running a LiteRT model that a student's code has converted to int8. This runs beside it."""

from pathlib import Path
from typing import Any

import numpy as np


def lite_interpreter(path: str | Path) -> Any:
    import tensorflow as tf

    interpreter = tf.lite.Interpreter(model_content=Path(path).read_bytes(), num_threads=1)
    interpreter.allocate_tensors()
    return interpreter


def predict(path: str | Path, images: np.ndarray) -> np.ndarray:
    """The scores of a model whose input and output are int8, one row for each float image."""
    interpreter = lite_interpreter(path)
    given, taken = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    scale, zero = given["quantization"]
    rows = []
    for levels in np.clip(np.round(images / scale + zero), -128, 127).astype(np.int8):
        # The model may have been converted for a fixed batch of several images.
        interpreter.set_tensor(given["index"], np.repeat(levels[None], given["shape"][0], axis=0))
        interpreter.invoke()
        rows.append(interpreter.get_tensor(taken["index"])[0])
    scale, zero = taken["quantization"]
    return (np.array(rows, np.float32) - zero) * scale
