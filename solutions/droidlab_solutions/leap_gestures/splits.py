"""Judging a split into training and validation rows, by its properties and not its method."""

from typing import Any

import numpy as np
from numpy.random import Generator

from droidlab_check import Mistake, describe, expect, setup

_WANTED = "Return two lists of row numbers: training, then validation."
_LEEWAY = 0.03
"""A split that aims at a stated bound, as `test_size=0.2` does, lands on either side of it."""


def try_random_split(student: Any, rng: Generator, copies: int) -> None:
    # With this many frames, even a separate random draw for each lands within the bounds.
    originals = np.arange(rng.integers(1800, 2200))
    first, second = np.sort(rng.choice(originals, (2, copies), replace=False), axis=0)
    originals[second] = first
    _give_rows(np.arange(len(originals)) * 4 // len(originals))
    held = validation_mask(student.split_at_random(originals), len(originals))
    expect.unchanged(student, originals=originals)
    _expect_copies_together(held, originals)
    expect_share(held, 0.05, 0.2)
    if len(set(np.diff(np.flatnonzero(held)))) == 1:
        raise Mistake("The validation rows are one block, or evenly spaced. Draw them at random.")


def try_subject_split(student: Any, rng: Generator, sharing: list[tuple[int, int]]) -> None:
    """Each pair in `sharing` stands for two subjects, drawn at random, who share a frame."""
    # With many subjects of like size, any fair way of taking a quarter stays in bounds.
    counts = [int(rng.integers(20, 25))] if sharing else [20, 24]
    for count in counts:
        sizes = rng.integers(18, 23, count)
        _give_rows(np.arange(count).repeat(sizes))
        # A split that ignores copies often keeps them together by luck.
        for _ in range(50 if sharing else 10):
            subjects = np.arange(count).repeat(rng.permutation(sizes))
            originals, drawn = np.arange(len(subjects)), rng.permutation(count)
            for place, pair in enumerate(sharing):
                first, second = np.searchsorted(subjects, np.sort(drawn[[*pair]])) + 3 + 5 * place
                originals[second] = first
            held = validation_mask(student.split_by_subject(subjects, originals), len(subjects))
            expect.unchanged(student, subjects=subjects, originals=originals)
            if parted := _parted(held, subjects):
                raise Mistake(f"Subject {subjects[parted[0]]} has frames on both sides.")
            _expect_copies_together(
                held,
                originals,
                " Subjects who share a frame move as one group, with everyone else that either "
                "shares a frame with.",
            )
            expect_share(held, 0.05, 0.5)


def validation_mask(split: Any, count: int) -> np.ndarray:
    """Whether each row is held out. Each must be on exactly one side."""
    if split is None:
        raise Mistake("It returned None. Is a `return` missing?")
    try:
        sides = [np.asarray(list(side)) for side in split]
    except (TypeError, ValueError):
        raise Mistake(f"It returned {describe(split)} that is not two lists. {_WANTED}") from None
    if len(sides) != 2:
        raise Mistake(f"It returned {len(sides)} things. {_WANTED}")
    training, validation = (np.bincount(_rows(side, count), minlength=count) for side in sides)
    for rows, fault in (
        (training * validation > 0, "on both sides"),
        (training + validation > 1, "listed more than once"),
        (training + validation == 0, "on neither side"),
    ):
        if rows.any():
            raise Mistake(
                f"{rows.sum()} of the {count} rows are {fault}, such as row {rows.argmax()}. "
                "Each row belongs on exactly one side, once."
            )
    return validation > 0


def expect_share(held: np.ndarray, least: float, most: float) -> None:
    if not max(least - _LEEWAY, least / 2) <= held.mean() <= most + _LEEWAY:
        is_swapped = least <= 1 - held.mean() <= most
        raise Mistake(
            f"Validation has {held.sum()} of the {len(held)} rows; it should have "
            f"{least:.0%} to {most:.0%} of them."
            + (" Are the sides swapped? Training comes first." if is_swapped else "")
        )


def _rows(side: np.ndarray, count: int) -> np.ndarray:
    if side.ndim == 2 and 1 in side.shape:
        side = side.ravel()  # `np.where` and `np.argwhere` add an axis.
    if side.ndim != 1 or side.dtype.kind not in "biuf":
        raise Mistake(f"It returned a side of {side.dtype} {side.shape}. {_WANTED}")
    if side.dtype.kind == "b" and len(side) == count:
        return np.flatnonzero(side)  # A mask picks rows just as well.
    if side.dtype.kind == "f" and side.size:
        raise Mistake("It returned floats, which cannot pick rows. Use `dtype=int`.")
    if ((side < 0) | (side >= count)).any():
        raise Mistake(f"It returned numbers that are not rows from 0 to {count - 1}.")
    return side.astype(int)


def _parted(held: np.ndarray, keys: np.ndarray) -> list[int]:
    """A training row and a validation row with equal keys, if there are any."""
    shared = np.intersect1d(keys[~held], keys[held])
    if len(shared) == 0:
        return []
    has_key = keys == shared[0]
    return [int((has_key & ~held).argmax()), int((has_key & held).argmax())]


def _expect_copies_together(held: np.ndarray, originals: np.ndarray, advice: str = "") -> None:
    if parted := _parted(held, originals):
        rows = f"Rows {parted[0]} and {parted[1]}"
        raise Mistake(f"{rows} are identical frames, but on different sides.{advice}")


def _give_rows(subjects: np.ndarray) -> None:
    """A split may read `len(frames)` or balance `labels`, so the notebook's must be as long."""
    count = len(subjects)
    setup(
        {
            "frames": np.zeros((count, 1, 1), np.uint8),
            "X": np.zeros((count, 1, 1, 1), np.float32),
            "labels": np.arange(count) % 10,
            "subjects": subjects,
        }
    )
