"""The photos and green screens that answers are tried on."""

import io
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image

from droidlab_check import setup
from droidlab_check.vision.differences import expect_picture

_SHAPES: dict[tuple[int, ...], str] = {
    (150, 100, 3): "Pillow and OpenCV take a size as (width, height).",
    (100, 150): "Give a grey photo three channels.",
    (100, 150, 4): "Lay a transparent photo on white, and make it RGB.",
    (1, 100, 150, 3): "Return one image, not a batch.",
}


class WavyPhotos:
    """Smooth photos, which favour no resizer.

    Unless coloured, their channels are equal, so that swapping those is charged in one part only.
    """

    def __init__(self, rng: np.random.Generator, is_coloured: bool = False) -> None:
        self._phases = rng.uniform(0, 0.5) + np.array([0, 2, 4]) * is_coloured

    def __call__(self, rows: int, columns: int, orientation: int = 1) -> Image.Image:
        y = (np.arange(rows)[:, None, None] + 0.5) / rows
        x = (np.arange(columns)[:, None] + 0.5) / columns
        values = 125 + 55 * np.sin(7 * x + self._phases) + 55 * np.cos(9 * y + self._phases)
        photo = Image.fromarray(values.astype(np.uint8))
        photo.getexif()[ExifTags.Base.Orientation] = orientation
        return photo


def half_clear(photo: Image.Image, mode: str) -> Image.Image:
    """The photo in one of Pillow's modes, with its left side transparent."""
    left = (0, 0, photo.width * 2 // 5, photo.height)
    if mode == "P":
        photo = photo.convert("L").convert("P")
        photo.paste(0, left)
        photo.info["transparency"] = 0
    else:
        photo, alpha = photo.convert(mode), Image.new("L", photo.size, 255)
        alpha.paste(0, left)
        photo.putalpha(alpha)
    return photo


def try_photos(
    student: Any, solution: Any, photos: Mapping[str, Image.Image], dtype: Any = None
) -> None:
    """`photos` are by file name."""
    setup(files={name: _file(name, photo) for name, photo in photos.items()})
    for name in photos:
        got, right = student.load_photo(name), solution.load_photo(name)
        expect_picture(got, right, mean_error=4, dtype=dtype, shapes=_SHAPES, explain=_rescaled)


def hand_on_green(
    rng: np.random.Generator,
    skin: tuple[int, int, int],
    screen: tuple[int, int, int],
    size: tuple[int, int],
) -> tuple[np.ndarray, np.ndarray]:
    """An unevenly lit picture, and the mask that it was drawn from."""
    mask = np.zeros(size, np.uint8)
    x, y = rng.integers((60, 42), (90, 58)).tolist()
    cv2.ellipse(mask, ((x, y), (85, 55), rng.uniform(-20, 20)), 1, -1)
    mask[y - 16 : y + 16, x:] = 1
    lit = np.where(mask[..., None], skin, screen) * np.linspace(1, 0.75, len(mask))[:, None, None]
    return (lit + rng.normal(0, 1.5, lit.shape)).clip(0, 255).astype(np.uint8), mask


def _file(name: str, photo: Image.Image) -> bytes:
    kind = "PNG" if name.endswith(".png") else "JPEG"
    photo.save(file := io.BytesIO(), kind, exif=photo.getexif(), quality=95, compress_level=0)
    return file.getvalue()


def _rescaled(got: np.ndarray) -> str | None:
    if got.min() >= 0 and 0 < got.max() <= 1:
        return "The values run from 0 to 1. Return uint8, like the training images."
    return None
