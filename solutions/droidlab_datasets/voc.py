"""Photos with boxes in Pascal VOC XML."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from xml.etree import ElementTree

import numpy as np

from droidlab_datasets.images import IMAGE_SUFFIXES, read_image
from droidlab_datasets.labels import Labels
from droidlab_datasets.tree import File
from droidlab_kit.errors import UserError


@dataclass(frozen=True, order=True)
class Box:
    """The pixels image[top:bottom, left:right], never past the photo's edge."""

    left: int
    top: int
    right: int
    bottom: int
    label: str

    @property
    def short_side(self) -> int:
        return min(self.right - self.left, self.bottom - self.top)

    def touches(self, other: "Box") -> bool:
        across = self.left <= other.right and other.left <= self.right
        return across and self.top <= other.bottom and other.top <= self.bottom

    def crop(self, image: np.ndarray) -> np.ndarray:
        return image[self.top : self.bottom, self.left : self.right].copy()


@dataclass(frozen=True)
class Photo:
    key: bytes
    """A hash of the file's bytes, so that its name does not matter."""
    image: np.ndarray
    boxes: tuple[Box, ...]


def read_voc(files: list[File], labels: Labels) -> tuple[list[Photo], list[PurePosixPath]]:
    """The photos of every set that uses these labels, each once, in order of key.

    Also returns the XML files that were left out because they describe a photo of another size.
    """
    photos: dict[bytes, Photo] = {}
    misfits = []
    for xml, annotation, picture in _annotated_pictures(files, labels):
        image = read_image(picture)
        height, width = image.shape[:2]
        if not _describes_size(annotation, width, height):
            misfits.append(xml.path)
            continue
        boxes = [_box(xml, item, labels, width, height) for item in annotation.findall("object")]
        photo = Photo(hashlib.sha256(picture.read()).digest(), image, tuple(sorted(boxes)))
        # Copies of a photo may differ in their boxes. File names must not decide which is kept.
        copies = photo, photos.get(photo.key, photo)
        photos[photo.key] = max(copies, key=lambda copy: (len(copy.boxes), copy.boxes))
    return [photos[key] for key in sorted(photos)], misfits


def _annotated_pictures(
    files: list[File], labels: Labels
) -> Iterator[tuple[File, ElementTree.Element, File]]:
    xml_folders = defaultdict(list)
    pictures = defaultdict(list)
    for file in files:
        if file.suffix == ".xml":
            xml_folders[file.path.parent].append(file)
        elif file.suffix in IMAGE_SUFFIXES:
            pictures[file.path.stem.casefold()].append(file)
            pictures[file.path.name.casefold()].append(file)
    for xmls in xml_folders.values():
        if not any(_uses_labels(xml, labels) for xml in xmls):
            continue
        for xml in xmls:
            annotation = _parse(xml)
            stated = annotation.findtext("filename", "").strip().casefold()
            namesakes = pictures.get(xml.path.stem.casefold()) or pictures.get(stated, [])
            yield xml, annotation, _nearest(xml, namesakes, stated)


def _nearest(xml: File, namesakes: list[File], stated_name: str) -> File:
    for folder in xml.path.parents[:3]:
        if near := [file for file in namesakes if file.path.is_relative_to(folder)]:
            return min(
                near, key=lambda f: (len(f.path.parts), f.path.name.casefold() != stated_name)
            )
    raise UserError(f"{xml.path} has no photo. Unpack or download the whole set again.")


def _uses_labels(xml: File, labels: Labels) -> bool:
    try:
        return any((name.text or "") in labels for name in _parse(xml).findall("object/name"))
    except UserError:
        return False  # It is reported later if its neighbours turn out to be one of our sets.


def _parse(xml: File) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(xml.read().lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UserError(
            f"{xml.path} is broken XML ({error}). Mend it, or download the set again."
        ) from error


def _describes_size(annotation: ElementTree.Element, width: int, height: int) -> bool:
    stated = [annotation.findtext(f"size/{side}", "").strip() for side in ("width", "height")]
    # Labelling tools often leave the size out, or write 0.
    return all(
        not text.isdecimal() or int(text) in (0, real)
        for text, real in zip(stated, (width, height), strict=True)
    )


def _box(xml: File, item: ElementTree.Element, labels: Labels, width: int, height: int) -> Box:
    corners = []
    for tag, limit in ("xmin", width), ("ymin", height), ("xmax", width), ("ymax", height):
        text = item.findtext(f"bndbox/{tag}", "")
        try:
            corners.append(min(max(round(float(text)), 0), limit))
        except (ValueError, OverflowError) as error:
            raise UserError(
                f"{xml.path} has a box whose {tag} is {text!r}, not a number."
            ) from error
    left, right = sorted(corners[0::2])
    top, bottom = sorted(corners[1::2])
    return Box(left, top, right, bottom, labels.of(item.findtext("name", ""), xml.path))
