"""Decoding pictures."""

import io

import numpy as np
from PIL import Image, ImageOps

from droidlab_datasets.tree import File
from droidlab_kit.errors import UserError

IMAGE_SUFFIXES = {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".webp"}


def read_image(file: File, mode: str = "RGB") -> np.ndarray:
    """The picture as a viewer shows it, in uint8: (h, w, 3), or (h, w) in mode "L"."""
    content = file.read()
    try:
        with Image.open(io.BytesIO(content)) as image:
            return np.array(ImageOps.exif_transpose(image).convert(mode))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(
            f"{file.path} is not a whole, readable picture. Replace it, or download the set again."
        ) from error
