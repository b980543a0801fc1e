"""Turning predictions, however they were saved, into one class number per test image."""

import hashlib
import re
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.pickles import read_array

MAX_PREDICTIONS_BYTES = 10_000_000


def read_predictions(data: bytes, count: int, classes: list[list[str]]) -> Array:
    """Class numbers from a file's bytes. `classes` lists the words for each class number."""
    if len(data) > MAX_PREDICTIONS_BYTES:
        raise UserError(
            f"The file is over {MAX_PREDICTIONS_BYTES // 1_000_000} MB, so it probably holds a "
            f"model or images, not predictions. {_recipe(count)}"
        )
    # The limit is generous, so that a student who predicted on other images is told the count.
    return as_predictions(read_array(data, 4 * count * len(classes) + 20_000), count, classes)


def as_predictions(values: Any, count: int, classes: list[list[str]]) -> Array:
    """Class numbers from labels, label words, or one row of class scores per image."""
    array = _one_row_per_image(_as_array(values, count), count)
    array = _without_positions(array)
    if array.dtype.kind == "U":
        if array.ndim == 1:
            return _from_words(array, classes)
        raise UserError(f"The predictions have several words per image. {_recipe(count)}")
    # Log-probabilities are -inf where a class is ruled out.
    unusable = ~np.isfinite(array) if array.ndim == 1 else ~np.isfinite(array.max(axis=1))
    if unusable.any():
        raise UserError(
            f"{unusable.sum():,} of the predictions are NaN or infinite, first at position "
            f"{unusable.argmax()}. Training probably diverged: check the scaling of the images, "
            "lower the learning rate, and predict again."
        )
    if np.any(array.imag):
        raise UserError(f"The predictions are complex numbers. {_recipe(count)}")
    if array.ndim == 1:
        return _from_numbers(array.real.astype(float), classes)
    if array.shape[1] != len(classes):
        raise UserError(
            f"The predictions have {array.shape[1]:,} scores per image, but there are "
            f"{len(classes)} classes. Give the model's last layer {len(classes)} outputs."
        )
    if _has_column_of_labels(array.real):
        raise UserError(
            "The predictions are pairs of a label and something else, such as an id or a "
            f"confidence. {_recipe(count)}"
        )
    return np.asarray(array.real.argmax(axis=1), np.int64)


def predictions_digest(predictions: Array) -> str:
    """The hash that identifies these predictions in the record of attempts."""
    return hashlib.sha256(predictions.astype("<i8").tobytes()).hexdigest()[:16]


def _without_positions(rows: Array) -> Array:
    """Rows such as (index, label) lose the index, and are put in its order."""
    # With only two rows, a one-hot column would look like indices.
    if rows.ndim == 1 or len(rows) <= 2:
        return rows
    for column in (0, -1):
        positions = rows[:, column]
        if rows.dtype.kind == "U":
            positions = np.array([int(p[:18]) if p.isdecimal() else -1 for p in positions.tolist()])
        order, from_zero = positions.argsort(), np.arange(len(rows))
        if any(np.array_equal(positions[order], indices) for indices in (from_zero, from_zero + 1)):
            rest: Array = np.delete(rows, column, axis=1)[order]
            return rest[:, 0] if rest.shape[1] == 1 else rest
    return rows


def _has_column_of_labels(rows: Array) -> bool:
    """Whether these are pairs of which just one half is 0 or 1, and so not two class scores."""
    if rows.shape[1] != 2 or np.allclose(rows.sum(axis=1), 1, atol=0.01):
        return False
    is_binary = np.isin(rows, (0, 1)).all(axis=0)
    return bool(is_binary.sum() == 1 and rows[:, is_binary].any())


def _recipe(count: int) -> str:
    return (
        f"Save a list of {count:,} class numbers, one per test image and in their order, with "
        "pickle.dump(predictions, file)."
    )


def _as_array(values: Any, count: int) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = np.array(array.tolist())
    except ValueError:
        raise UserError(
            f"The predictions have rows of different lengths. {_recipe(count)}"
        ) from None
    if array.dtype.kind not in "biufcU":
        raise UserError(
            f"The predictions are not numbers or label words (got {type(values).__name__}). "
            f"{_recipe(count)}"
        )
    return array


def _one_row_per_image(array: Array, count: int) -> Array:
    rows = np.atleast_1d(array.squeeze()) if count > 1 else array.reshape(1, -1)
    if rows.ndim == 2 and rows.shape[1] == 1:
        rows = rows[:, 0]
    if rows.ndim == 1 and len(rows) != count:
        raise UserError(
            f"There are {len(rows):,} predictions, but {count:,} test images. Predict on the test "
            f"images, all of them, unshuffled. {_recipe(count)}"
        )
    if rows.ndim > 2 or len(rows) != count:
        raise UserError(
            f"The predictions have shape {array.shape}, but there are {count:,} test images. "
            f"{_recipe(count)}"
        )
    return rows


def _from_numbers(numbers: Array, classes: list[list[str]]) -> Array:
    if len(classes) == 2 and numbers.min() >= 0 and numbers.max() <= 1:
        return (numbers > 0.5).astype(np.int64)  # Labels, or the probability of class 1.
    unknown = ~np.isin(numbers, np.arange(len(classes)))
    if not unknown.any():
        return numbers.astype(np.int64)
    advice = ""
    if np.any(numbers != numbers.round()):
        advice = " These look like raw scores: " + (
            "threshold them, as in (scores > 0).astype(int)."
            if len(classes) == 2
            else "save scores.argmax(axis=1)."
        )
    position = int(unknown.argmax())
    raise _unknown_label(f"{numbers[position]:g}", position, classes, advice)


def _from_words(words: Array, classes: list[list[str]]) -> Array:
    known = {_plain(form): k for k in range(len(classes)) for form in (str(k), f"{k}.0")}
    if len(classes) == 2:
        known |= {"false": 0, "true": 1}
    known |= {_plain(word): k for k, names in enumerate(classes) for word in names}
    numbers = np.array([known.get(_plain(word), -1) for word in words.tolist()], np.int64)
    if numbers.min() < 0:
        position = int(numbers.argmin())
        raise _unknown_label(ascii(str(words[position])[:40]), position, classes)
    return numbers


def _plain(word: str) -> str:
    return re.sub(r"(?<=\w)[ -](?=\w)", "_", word.strip().casefold())


def _unknown_label(
    label: str, position: int, classes: list[list[str]], advice: str = ""
) -> UserError:
    legend = ", ".join(f"{k} ({names[0]})" for k, names in enumerate(classes) if names)
    return UserError(
        f"The prediction at position {position} is {label}, which is not a class. "
        f"The classes are {legend}.{advice}"
    )
