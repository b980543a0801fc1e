"""Running model files: Keras's `.keras` and LiteRT's `.tflite`."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import Mistake

_BATCH = 16


def scores(name: str, images: Array, int8: bool) -> Array:
    """What a handed-in file gives for uint8 images."""
    if int8 and (floats := _float_tensors(lite_interpreter(name))):
        raise Mistake(
            f"It is not fully int8: {floats} of its inner tensors are floats. Give the "
            "converter Optimize.DEFAULT and a representative dataset."
        )
    return predict(name, images.astype(np.float32) / 255)


def predict(path: str | Path, images: Array) -> Array:
    """The model's scores, one row for each of the float images."""
    if Path(path).suffix == ".tflite":
        model = lite_interpreter(path)
        return np.array([_invoke(model, image) for image in images])
    import keras

    model = keras.models.load_model(path, compile=False)
    # The last batch is filled up to the others' size, as Keras traces a model for each new size.
    size = math.ceil(len(images) / math.ceil(len(images) / _BATCH))
    batches = (images[start : start + size] for start in range(0, len(images), size))
    filled = (np.resize(batch, (size, *images.shape[1:])) for batch in batches)
    rows: Array = np.concatenate([model.predict_on_batch(batch) for batch in filled])
    return rows[: len(images)]


def lite_interpreter(path: str | Path) -> Any:
    import tensorflow as tf

    # TensorFlow warns in favour of the ai-edge-litert package, which Colab does not have.
    with warnings.catch_warnings(action="ignore"):
        interpreter = tf.lite.Interpreter(model_content=Path(path).read_bytes(), num_threads=1)
    interpreter.allocate_tensors()
    return interpreter


def _invoke(interpreter: Any, image: Array) -> Array:
    given, taken = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    scale, zero = given["quantization"]
    if scale:
        bounds = np.iinfo(given["dtype"])
        image = np.clip(np.round(image / scale + zero), bounds.min, bounds.max)
    # A model may have been converted for a fixed batch of several.
    batch = np.repeat(image[None], given["shape"][0], axis=0)
    interpreter.set_tensor(given["index"], batch.astype(given["dtype"]))
    interpreter.invoke()
    scale, zero = taken["quantization"]
    stored = interpreter.get_tensor(taken["index"])[0].astype(np.float32)
    return np.asarray((stored - zero) * (scale or 1))


def _float_tensors(model: Any) -> int:
    """How many there are, besides the input and the output."""
    ends = {end["index"] for end in model.get_input_details() + model.get_output_details()}
    return sum(
        np.issubdtype(tensor["dtype"], np.floating) and tensor["index"] not in ends
        for tensor in model.get_tensor_details()
    )
