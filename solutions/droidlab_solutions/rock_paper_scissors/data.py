"""Hands on a green screen, scenes made from them, and any other sets of the three gestures."""

import io
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

import cv2
import numpy as np
from PIL import ExifTags, Image

from droidlab_datasets.class_folders import read_class_folders
from droidlab_datasets.downloads import KAGGLE, PublicSet, locate, missing
from droidlab_datasets.hands import hand_mask
from droidlab_datasets.images import IMAGE_SUFFIXES, read_image
from droidlab_datasets.labels import Labels
from droidlab_datasets.prepared import DataRequest, PreparedData
from droidlab_datasets.split import draw, public_half
from droidlab_datasets.tree import File, open_tree

from .backgrounds import TEST_PHOTOS, TRAINING_PHOTOS, draw_backgrounds
from .gestures import CLASSES, SHAPE
from .scenes import find_hand, make_scene, paste

GREEN_SCREEN = PublicSet(
    "rockpaperscissors", KAGGLE + "drgfreeman/rockpaperscissors", "CC BY-SA 4.0", {".png": 2188}
)
LABELS = Labels({name: name for name in CLASSES} | {"scissor": "scissors"})
MIN_PER_CLASS = 20
MAX_PER_TEST = 300
"""The most photos in a set that models are only scored on, since the large model is slow."""
MAX_GRADED = {1: 300, 2: 96}
"""The most hands that the grader tests on, by edition. They take most of its time."""


@dataclass(frozen=True)
class Hands:
    images: np.ndarray
    labels: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> "Hands":
        return Hands(self.images[rows], self.labels[rows])


def prepare(request: DataRequest) -> PreparedData:
    random = np.random.default_rng(draw(request.secret, "hands", b""))
    others = load(request.source)
    train, validation = divide(others.pop("green"), random)
    count = min(MAX_PER_TEST, len(validation.labels) // 2)
    graded = min(count, MAX_GRADED[request.edition])
    validation, held_back = validation[:-graded], validation[-graded:]
    practice, test = in_scenes(validation[:count], random), in_scenes(held_back, random)
    elsewhere = {name: vars(hands[:MAX_PER_TEST]) for name, hands in others.items()}
    found = ", ".join(f"{len(hands['labels'])} {name}" for name, hands in elsewhere.items())
    return PreparedData(
        handout_files={
            "hands.p": {"train": vars(train), "validation": vars(validation)},
            "backgrounds.p": draw_backgrounds(TRAINING_PHOTOS, count, SHAPE[:2], random),
            "elsewhere.p": {"scenes": vars(practice)} | elsewhere,
            "test_images.p": test.images,
            "example.jpg": _as_from_a_phone(practice.images[0]),
        },
        test_images=list(test.images),
        test_labels=test.labels,
        test_is_public=public_half(request.secret, np.arange(graded), test.labels),
        test_groups=np.arange(graded),
        model_tests={
            "green": (held_back.images, held_back.labels),
            "scenes": (test.images, test.labels),
        },
        summary=[
            f"Hands on green: {len(train.labels):,} to train, {len(validation.labels):,} to "
            f"validate, and {graded} held back for the grader.",
            f"Other photos, for no marks: {found or 'none, so students use their own'}.",
        ],
    )


def divide(hands: Hands, random: np.random.Generator) -> tuple[Hands, Hands]:
    """The training set, and a validation set with two fifths of each class."""
    hands = hands[random.permutation(len(hands.labels))]
    validates = np.zeros(len(hands.labels), bool)
    for label in range(len(CLASSES)):
        rows = np.flatnonzero(hands.labels == label)
        validates[rows[: len(rows) * 2 // 5]] = True
    return hands[~validates], hands[validates]


def in_scenes(hands: Hands, random: np.random.Generator) -> Hands:
    """The hands, pasted on backgrounds that students do not get to train with."""
    places = draw_backgrounds(TEST_PHOTOS, len(hands.labels), SHAPE[:2], random)
    scenes = [make_scene(*pair, random) for pair in zip(hands.images, places, strict=True)]
    return Hands(np.array(scenes), hands.labels)


def load(source: str | None) -> dict[str, Hands]:
    """The "green" set, and the "rendered" and "webcam" ones if they are there."""
    if source is None:
        return {"green": _sample()}
    with open_tree(*locate(source, [GREEN_SCREEN])) as files:
        folders: dict[PurePosixPath, list[File]] = defaultdict(list)
        for file in files:
            if (
                file.suffix in IMAGE_SUFFIXES
                and file.path.parent.name.removesuffix(".zip") in LABELS
            ):
                folders[file.path.parent.parent].append(file)
        kinds: dict[str, list[File]] = defaultdict(list)
        for members in folders.values():
            kinds[_kind(members)] += members
        sets = {kind: _read(kinds[kind]) for kind in sorted(kinds)}
    counts = np.bincount(sets["green"].labels if "green" in sets else [0], minlength=len(CLASSES))
    if counts.min() < MIN_PER_CLASS:
        problem = (
            f"It takes {MIN_PER_CLASS} photos on green in each of rock/, paper/ and scissors/."
        )
        raise missing(problem, [GREEN_SCREEN])
    return sets


def _kind(files: list[File]) -> str:
    """Which set these are, judged by the background, since all three have the same folders."""
    images = np.array([_framed(file) for file in files[:: max(1, len(files) // 20)]])
    if np.median(find_hand(images)) == 0:
        return "green"
    return "rendered" if np.median(images.min(axis=-1)) > 235 else "webcam"


def _read(files: list[File]) -> Hands:
    found = read_class_folders(files, LABELS)
    labels = [CLASSES.index(item.label) for item in found]
    return Hands(np.array([_framed(item.file) for item in found]), np.array(labels))


def _framed(file: File) -> np.ndarray:
    """The photo, turned and resized as `load_photo` does it."""
    image = read_image(file)
    image = np.rot90(image) if image.shape[0] > image.shape[1] else image
    return np.array(Image.fromarray(image).resize(SHAPE[1::-1]))


def _as_from_a_phone(image: np.ndarray) -> bytes:
    """An upright photo, stored on its side with a tag that says so."""
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(cv2.resize(image, (600, 400))).save(file, "JPEG", exif=exif)
    return file.getvalue()


def _sample() -> Hands:
    random = np.random.default_rng(0)
    poses = [(0, 0, 0, 0, 0), (1, 1, 1, 1, 1), (0, 1, 1, 0, 0)]
    # Each gesture has a glove of its own, so that a few seconds of training tell them apart.
    gloves = [(215, 160, 130), (70, 100, 225), (225, 50, 160)]
    labels = np.arange(75) % len(CLASSES)
    images = []
    for label in labels:
        mask = hand_mask(poses[label], (110, 110), random, spread=0.4, turn=np.pi / 2)
        glove, screen = random.uniform(0.85, 1.1, (2, 1)) * [gloves[label], (40, 140, 55)]
        images.append(paste(glove, np.pad(mask[5:105], [(0, 0), (40, 0)]), screen))
    return Hands(np.array(images), labels)
