"""The figures in the assignment's README: what each way of training earns, in float and in int8."""

import argparse
import contextlib
import io
from functools import partial
from pathlib import Path

import accuracy_marks
import numpy as np

# isort: split
import keras

from droidlab_kit.quantising import load_rescaled
from droidlab_solutions.sign_language import data, solution


def moves(degrees: float, zoom: float, shift: float, fill_mode: str = "nearest") -> keras.Model:
    return keras.Sequential(
        [
            keras.layers.RandomRotation(degrees / 360, fill_mode=fill_mode),
            keras.layers.RandomZoom(zoom, fill_mode=fill_mode),
            keras.layers.RandomTranslation(shift, shift, fill_mode=fill_mode),
        ]
    )


def ways(images: np.ndarray, labels: np.ndarray) -> tuple[accuracy_marks.Runs, accuracy_marks.Runs]:
    """The shortcuts, and the honest runs."""

    def trained(epochs: int, *amounts: float, **options: str) -> keras.Model:
        model, augment = solution.neural_network(), moves(*amounts, **options) if amounts else None
        with contextlib.redirect_stdout(io.StringIO()):
            solution.train(model, images, labels, (images[:64], labels[:64]), epochs, augment)
        return model

    shortcuts = {f"no augmentation, {n} epochs": partial(trained, n) for n in (3, 2)}
    return shortcuts, {
        "the solution": partial(trained, 10, 10, 0.1, 0.1),
        "the test's amounts, 5 epochs": partial(trained, 5, 20, 0.15, 0.11),
        "Keras's default edges, 4 epochs": partial(trained, 4, 20, 0.15, 0.11, fill_mode="reflect"),
        "milder amounts, 4 epochs": partial(trained, 4, 15, 0.1, 0.1),
        "stronger amounts, 5 epochs": partial(trained, 5, 20, 0.2, 0.15),
    }


def both_files(examples: np.ndarray, path: Path) -> dict[str, bytes]:
    with contextlib.redirect_stdout(io.StringIO()):
        as_int8 = solution.to_int8(load_rescaled(path, examples[:16]), examples)
    return {"signs.keras": path.read_bytes(), "signs_int8.tflite": as_int8}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help='a folder, or "download"')
    accuracy_marks.add_options(parser, "sign_language")
    options = parser.parse_args()
    table, _ = data.read_tables(options.data)
    images = table.images[: -data.VALIDATION_ROWS, ..., None] / np.float32(255)
    labels = np.eye(25, dtype=np.float32)[table.labels[: -data.VALIDATION_ROWS]]
    accuracy_marks.report(options, *ways(images, labels), partial(both_files, images[:300]))


if __name__ == "__main__":
    main()
