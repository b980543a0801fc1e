"""A student's own files and functions, made ready for the detectors, with clear errors."""

import pickle
from collections.abc import Callable
from pathlib import Path

import numpy as np

from droidlab_kit.errors import UserError

MASK_INPUT = (128, 128, 3)


def find_saved(name: str | Path, beside: str) -> Path:
    """The file next to the script `beside`, or else in the working directory."""
    name = Path(name).expanduser()
    places = dict.fromkeys([Path(beside).absolute().parent / name, name.absolute()])
    for path in places:
        if path.is_file():
            return path
    raise UserError(
        f"There is no {' and no '.join(map(str, places))}. Run the notebook's cell that saves "
        f"{name.name}, and keep that file beside detector.py."
    )


def load_saved_array(name: str, beside: str) -> np.ndarray:
    path = find_saved(name, beside)
    try:
        with path.open("rb") as file:
            return np.asarray(pickle.load(file))
    except Exception as error:
        raise UserError(f"{path} is damaged ({error}). Save or download it again.") from None


def checked(function: Callable[..., object], shape: tuple[int, ...]) -> Callable[..., np.ndarray]:
    """Wrap the function to copy its arguments and check its result's shape."""
    name = getattr(function, "__name__", "function")

    def call(*arguments: np.ndarray) -> np.ndarray:
        try:
            returned = function(*(np.array(argument) for argument in arguments))
        except NotImplementedError:
            returned = None
        if returned is None:
            raise UserError(
                f"Your {name} is not written yet, or returns nothing. Write it in the notebook, "
                "then run the cell that carries it into detector.py."
            )
        result = np.real(np.asarray(returned)).squeeze()
        if result.shape != shape:
            wanted = f"shape {shape}" if shape else "one number"
            raise UserError(f"Your {name} must return {wanted}, not shape {np.shape(result)}.")
        if not np.isfinite(result).all():
            raise UserError(f"Your {name} returned NaN or infinity. Check it in the notebook.")
        return result.astype(np.result_type(result, np.float32), copy=False)

    return call


class MaskModel:
    """Call it on a list of RGB face crops for each one's probability of wearing a mask."""

    def __init__(self, name: str | Path, preprocess: Callable[..., object], beside: str) -> None:
        if not isinstance(name, str | Path):
            raise UserError("Save the model first, and pass its file's name: 'cnn.keras', say.")
        path = find_saved(name, beside)
        self._preprocess = checked(preprocess, MASK_INPUT)
        import keras

        try:
            self._model = keras.saving.load_model(path, compile=False)
        except Exception as error:
            raise UserError(
                f"{path} does not load as a model saved by model.save('NAME.keras'): {error}"
            ) from None
        shapes = self._model.input_shape[1:], self._model.output_shape[1:]
        if shapes[0] not in (MASK_INPUT, (None, None, 3)) or shapes[1] != (2,):
            raise UserError(
                f"{path} maps {shapes[0]} to {shapes[1]}, but must map a {MASK_INPUT} picture to "
                "the two classes' probabilities."
            )
        # Keras compiles for the first size of batch, and again for all sizes at the second. Doing
        # that now keeps it from stalling the live video.
        for count in (1, 2):
            self([np.zeros(MASK_INPUT, np.uint8)] * count)

    def __call__(self, crops: list[np.ndarray]) -> list[float]:
        if not crops:
            return []
        batch = np.array([self._preprocess(crop) for crop in crops], np.float32)
        outputs = self._model.predict_on_batch(batch)
        if not np.allclose(outputs.sum(axis=1), 1, atol=0.01):
            raise UserError("The model's two outputs must add up to 1. End it with a softmax.")
        return outputs[:, 1].tolist()
