"""LFWcrop: grey 64×64 faces in files named like Ada_Lovelace_0001.pgm."""

import re

import numpy as np

from droidlab_datasets.images import read_image
from droidlab_datasets.tree import File
from droidlab_kit.errors import UserError

SIDE = 64


def find_faces(files: list[File]) -> list[File]:
    """Each face once, in the set's own order, which keeps a person's faces together."""
    by_name = {
        file.path.stem: file
        for file in files
        if file.suffix == ".pgm" and re.fullmatch(r".+_\d{4}", file.path.stem)
    }
    return [by_name[name] for name in sorted(by_name)]


def faces_of_others(faces: list[File], known: list[File]) -> list[File]:
    """Faces of people who are not in `known`: everybody's first, then everybody's second…"""
    people = {_person(file) for file in known}
    others = [file for file in faces if _person(file) not in people]
    return sorted(others, key=lambda file: file.path.stem[-4:])


def read_faces(faces: list[File]) -> np.ndarray:
    images = [read_image(file, "L") for file in faces]
    for file, image in zip(faces, images, strict=True):
        if image.shape != (SIDE, SIDE):
            raise UserError(f"{file.path} is not {SIDE}×{SIDE}, as LFWcrop's faces are.")
    return np.stack(images)


def _person(file: File) -> str:
    return file.path.stem[:-5]
