"""What a handed-in model file must be, and running one on pictures."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from droidlab_kit import saved_models
from droidlab_kit.judging.observation import Miss, Observation, observe_array


@dataclass(frozen=True)
class ModelFile:
    name: str
    shape: tuple[int, int, int]
    class_count: int
    max_bytes: int
    int8: bool

    def __call__(self, pictures: np.ndarray) -> Observation:
        """The probe: the file in the working folder, run on uint8 pictures."""
        try:
            if self.int8 and (floats := self._float_tensors()):
                return Observation(
                    None,
                    f"It is not fully int8: {floats} of its inner tensors are floats. Give the "
                    "converter Optimize.DEFAULT and a representative dataset.",
                )
            scores = saved_models.predict(self.name, pictures.astype(np.float32) / 255)
        except MemoryError:
            raise
        except Exception as error:
            return Observation(None, self._cause(str(error)))
        return observe_array(scores)

    def size_fault(self, size: int) -> Miss | None:
        if size <= self.max_bytes:
            return None
        advice = "Is it quantised to int8?" if self.int8 else "Save it with lab.save_model."
        return Miss(
            f"It is {size / 1e6:.2f} MB, over the limit of {self.max_bytes / 1e6:g} MB. {advice}"
        )

    def fault(self, seen: Observation, count: int) -> Miss | None:
        """Why what the probe saw is not a row of scores for each of `count` pictures."""
        if seen.array is None:
            return Miss(seen.description)
        if seen.array.shape != (count, self.class_count):
            return Miss(
                f"For each image it gives scores of shape {seen.array.shape[1:]}; there should be "
                f"{self.class_count}, one for each class."
            )
        if np.isnan(seen.array).any():
            return Miss("Its scores are NaN, so training diverged. Lower the learning rate.")
        return None

    def problem(self) -> Miss | None:
        """All that can be told without test pictures."""
        blank = np.full((2, *self.shape), 128, np.uint8)
        return self.size_fault(Path(self.name).stat().st_size) or self.fault(self(blank), 2)

    def _float_tensors(self) -> int:
        model = saved_models.lite_interpreter(self.name)
        ends = {end["index"] for end in model.get_input_details() + model.get_output_details()}
        return sum(
            np.issubdtype(tensor["dtype"], np.floating) and tensor["index"] not in ends
            for tensor in model.get_tensor_details()
        )

    def _cause(self, error: str) -> str:
        if re.search("Lambda|lambda|Could not locate", error):
            return (
                "It holds a Lambda or a layer of your own, whose code is not in the file. Build "
                "it from Keras's own layers."
            )
        if re.search("incompatible|Invalid input shape|Dimension mismatch", error):
            return f"It cannot take images of shape {self.shape}. Resize inside the model."
        return f"It could not be loaded and run. Save it again. ({error.strip()[:120]})"
