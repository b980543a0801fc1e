"""The figures in the assignment's README.

`choose` compares augmentations without the test file, on groups of look-alike training rows that
are held out whole. `final` trains the reference solution and scores it on the test file.
"""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np

from droidlab_kit import saved_models  # isort: split

import keras
import tensorflow as tf

from droidlab_kit.quantising import load_rescaled
from droidlab_solutions.sign_language import data, solution

PLAIN_EPOCHS, EPOCHS = 3, 10


def moves(degrees: float, zoom: float, shift: float) -> keras.Model:
    return keras.Sequential(
        [
            keras.layers.RandomRotation(degrees / 360, fill_mode="nearest"),
            keras.layers.RandomZoom(zoom, fill_mode="nearest"),
            keras.layers.RandomTranslation(shift, shift, fill_mode="nearest"),
        ]
    )


def trained(x: np.ndarray, y: np.ndarray, epochs: int, augment: keras.Model | None) -> keras.Model:
    model, started = solution.neural_network(), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        solution.train(model, x, y, (x[:64], y[:64]), epochs, augment)
    print(f"  {epochs} epochs took {time.process_time() - started:.0f} CPU seconds", flush=True)
    return model


def accuracy(scores: np.ndarray, labels: np.ndarray) -> str:
    return f"{np.mean(scores.argmax(axis=1) == labels.argmax(axis=1)):.2%}"


def leak(name: str, images: np.ndarray, train: np.ndarray) -> None:
    best = solution.likeness(images[:: len(images) // 500].copy(), train).max(axis=1)
    print(f"{name}: median likeness to the nearest training row {np.median(best):.4f}", flush=True)


def choose(x: np.ndarray, y: np.ndarray, groups: np.ndarray, epochs: int) -> None:
    held = groups % 6 == 3
    leak(f"{held.sum():,} held-out rows", x[held], x[~held])
    for setting in (None, (10, 0.1, 0.1), (20, 0.2, 0.1)):
        keras.utils.set_random_seed(0)
        augment = moves(*setting) if setting else None
        model = trained(x[~held], y[~held], epochs if setting else PLAIN_EPOCHS, augment)
        score = accuracy(model.predict(x[held], verbose=0), y[held])
        print(f"Degrees, zoom and shift {setting}: held out {score}", flush=True)


def final(arrays: tuple[np.ndarray, ...], seeds: list[int], folder: Path) -> None:
    x, y, x_validation, y_validation, x_test, y_test = arrays
    leak("Validation", x_validation, x)
    leak("Test", x_test, x)
    runs = [("plain", seeds[0], PLAIN_EPOCHS), *(("augmented", seed, EPOCHS) for seed in seeds)]
    for kind, seed, epochs in runs:
        if not (path := folder / f"{kind}-{seed}.keras").exists():
            keras.utils.set_random_seed(seed)
            augment = solution.augmentation() if kind == "augmented" else None
            saved_models.save(trained(x, y, epochs, augment), path)
        model = keras.models.load_model(path, compile=False)
        print(
            f"{path.name}: {model.count_params():,} parameters, {path.stat().st_size:,} bytes, "
            f"validation {accuracy(model.predict(x_validation, verbose=0), y_validation)}, "
            f"test {accuracy(model.predict(x_test, verbose=0), y_test)}",
            flush=True,
        )
        if kind == "augmented":
            converted(path, model, arrays)


def converted(source: Path, model: keras.Model, arrays: tuple[np.ndarray, ...]) -> None:
    x, _, x_validation, _, x_test, y_test = arrays
    keras.utils.set_random_seed(0)
    altered = np.array(solution.augmentation()(x_validation, training=True))
    answers = model.predict(altered, verbose=0)
    with contextlib.redirect_stdout(io.StringIO()):
        contents = {
            "float": tf.lite.TFLiteConverter.from_keras_model(model).convert(),
            "int8-direct": solution.to_int8(model, x[:300]),
            "int8": solution.to_int8(load_rescaled(source, x[:16]), x[:300]),
        }
    for name, content in contents.items():
        (path := source.with_name(f"{source.stem}-{name}.tflite")).write_bytes(content)
        started = time.process_time()
        scores = saved_models.predict(path, x_test)
        each = (time.process_time() - started) / len(x_test)
        print(
            f"{path.name}: {len(content):,} bytes, {each * 1000:.3f} CPU ms a picture, agrees with "
            f"Keras on {accuracy(saved_models.predict(path, altered), answers)} of altered "
            f"validation rows, test {accuracy(scores, y_test)}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the real data's folder (default: the sample)")
    parser.add_argument("--only", choices=["choose", "final"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--keep", type=Path, help="a folder to keep and reuse model files in")
    arguments = parser.parse_args()
    tables = data.read_tables(arguments.data)
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("train.csv", "test.csv")]
        for table, csv in zip(tables, paths, strict=True):
            csv.write_bytes(table.as_csv())
        parts = solution.extract_data(*map(str, paths))
        if arguments.only != "final":
            whole = np.concatenate(parts[0:4:2]), np.concatenate(parts[1:4:2])
            choose(*whole, data.look_alike_groups(tables[0]), epochs=4)
        if arguments.only != "choose":
            final(parts, arguments.seeds, arguments.keep or Path(scratch))
