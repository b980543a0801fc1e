"""Robot Exercise 4's data: faces for Part 1, and masked and unmasked crops for Part 2."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from droidlab_datasets import cartoons, lfw
from droidlab_datasets.class_folders import read_class_folders
from droidlab_datasets.downloads import FACE_MASK_DETECTION, LFWCROP, locate, missing
from droidlab_datasets.duplicates import group_keys, look_alikes, overlapping
from droidlab_datasets.images import read_image
from droidlab_datasets.labels import Labels
from droidlab_datasets.prepared import DataRequest, PreparedData
from droidlab_datasets.split import draw, split
from droidlab_datasets.tree import open_tree
from droidlab_datasets.voc import Box, Photo, read_voc
from droidlab_kit.errors import UserError
from droidlab_kit.robot_views import robot_view

from . import eigenfaces

CLASSES = ("bad", "good")
WORN_WRONGLY = "worn wrongly"
TOO_SMALL = "too small"
LABELS = Labels(
    dict.fromkeys(["with_mask", "good", "mask", "masked"], "good")
    | dict.fromkeys(["without_mask", "bad", "no_mask", "unmasked"], "bad")
    | dict.fromkeys(["mask_weared_incorrect", "none", "incorrect_mask"], WORN_WRONGLY)
)
SETS = (LFWCROP, FACE_MASK_DETECTION)

FACES = 2000
TRIALS = 1000
MIN_SIDE = 12
MIN_VIEWED_SIDE = 16
"""A smaller face, once tilted and relit, is often unclear even to a person."""
VIEW_SIDE = 64
SHARES = {"train": 55, "public": 18, "private": 18, "sealed": 9}
SAMPLE_SHARES = {"train": 45, "public": 25, "private": 22, "sealed": 8}
"""The sample is small, so more of it goes to the test side to keep marks steady."""
SAMPLE_SCENES = 110
MIN_PER_CLASS = 3
"""The fewest faces of each class that a part of the split may have."""
MIN_SERIES = 50
EXTRA_SIDE = 128


@dataclass(frozen=True)
class Face(Box):
    """`label` is "good", "bad" or WORN_WRONGLY."""

    dropped: str | None
    """Why students get no crop of it: WORN_WRONGLY or TOO_SMALL."""


@dataclass(frozen=True)
class MaskPhoto:
    key: bytes
    image: np.ndarray
    boxes: tuple[Face, ...]
    group: bytes
    in_series: bool


@dataclass(frozen=True)
class Crop:
    key: bytes
    image: np.ndarray
    label: str
    group: bytes


def prepare(request: DataRequest) -> PreparedData:
    secret = request.secret
    faces, other_faces = _read_faces(request.source)
    photos, summary = read_photos(request.source)
    photos_by_part = assign_parts(photos, request)
    parts = {part: crops_of(members) for part, members in photos_by_part.items()}
    if request.extra_test is not None:
        extra, notes = _read_extra(request.extra_test, crops_of(photos))
        summary += notes
        # The extra crops are split by themselves, so that no other crop changes its part.
        shares = {part: share for part, share in SHARES.items() if part != "train"}
        part_of = split(secret, [c.group for c in extra], [c.label for c in extra], shares)
        for crop in extra:
            parts[part_of[crop.group]].append(crop)

    if request.edition > 1:
        for part in ("public", "private", "sealed"):
            clear = (c for c in parts[part] if min(c.image.shape[:2]) >= MIN_VIEWED_SIDE)
            parts[part] = [_as_the_robot_sees(crop, secret) for crop in clear]

    train, test, sealed = (
        sorted(crops, key=lambda crop: draw(secret, "order", crop.key))
        for crops in (parts["train"], parts["public"] + parts["private"], parts["sealed"])
    )
    public = {crop.key for crop in parts["public"]}
    test_images = [crop.image for crop in test]
    non_faces = _non_faces(photos_by_part["train"], len(other_faces), secret)
    summary += [f"{part.capitalize()}: {_count(crops)}." for part, crops in parts.items()]
    summary.append(
        f"Faces: {len(faces):,} for eigenfaces; {len(non_faces):,} of other people, "
        "and as many non-faces, to try the detector on."
    )
    return PreparedData(
        handout_files={
            "faces.p": faces,
            "face_trials.p": {"faces": other_faces[: len(non_faces)], "non_faces": non_faces},
            "train_data.p": [
                {"image": crop.image, "label": crop.label, "group": group}
                for crop, group in zip(train, _group_numbers(train), strict=True)
            ],
            "test_images.p": test_images,
        },
        test_images=test_images,
        test_labels=_class_numbers(test),
        test_is_public=np.array([crop.key in public for crop in test]),
        test_groups=np.array(_group_numbers(test)),
        sealed_images=[crop.image for crop in sealed],
        sealed_labels=_class_numbers(sealed),
        summary=summary,
    )


def split_photos(request: DataRequest) -> dict[str, list[MaskPhoto]]:
    """The whole photos behind `prepare`'s "train", "public", "private" and "sealed" parts."""
    return assign_parts(read_photos(request.source)[0], request)


def read_photos(source: str | None) -> tuple[list[MaskPhoto], list[str]]:
    """The photos in their groups, which no secret affects, and lines for the summary."""
    if source is None:
        photos = cartoons.scenes(SAMPLE_SCENES, 0, "good", "bad", WORN_WRONGLY)
        summary = ["This is the generated SAMPLE of cartoon faces, not the course's data."]
        copies, series = [], []
    else:
        with open_tree(*locate(source, SETS)) as files:
            photos, misfits = read_voc(files, LABELS)
        if not photos:
            problem = f"{source} holds no photos with VOC XML labelled with_mask or good."
            raise missing(problem, [FACE_MASK_DETECTION])
        summary = [f"Left out {path}: its photo is not of the size it states." for path in misfits]
        images = [photo.image for photo in photos]
        copies = sorted({*look_alikes(images), *overlapping(images)})
        series = _selfie_series(photos)
    groups = group_keys([photo.key for photo in photos], [*copies, *pairwise(series)])
    grouped = [
        MaskPhoto(photo.key, photo.image, tuple(map(_face, photo.boxes)), group, i in series)
        for i, (photo, group) in enumerate(zip(photos, groups, strict=True))
    ]
    dropped = Counter(face.dropped for photo in grouped for face in photo.boxes)
    summary.append(
        f"Read {len(photos):,} different photos with {dropped.total():,} faces. Dropped "
        f"{dropped[WORN_WRONGLY]:,} wrongly worn masks and {dropped[TOO_SMALL]:,} boxes under "
        f"{MIN_SIDE} px."
    )
    if copies:
        summary.append(f"Kept {len(copies):,} pairs of near-duplicate photos together.")
    if series:
        summary.append(f"Kept a series of {len(series):,} selfies together, for training.")
    return grouped, summary


def assign_parts(photos: list[MaskPhoto], request: DataRequest) -> dict[str, list[MaskPhoto]]:
    shares = SAMPLE_SHARES if request.source is None else SHARES
    least = MIN_VIEWED_SIDE if request.edition > 1 else MIN_SIDE
    kept = [
        (photo.group, face.label)
        for photo in photos
        for face in photo.boxes
        if not face.dropped and face.short_side >= least
    ]
    pinned = {photo.group: "train" for photo in photos if photo.in_series}
    groups, labels = [group for group, _ in kept], [label for _, label in kept]
    part_of = split(request.secret, groups, labels, shares, pinned)
    counts = Counter((part_of[group], label) for group, label in kept)
    if min(counts[part, label] for part in shares for label in CLASSES) < MIN_PER_CLASS:
        raise missing(
            f"{request.source} has too few mask photos ({len(photos)}) to put {MIN_PER_CLASS} "
            "faces of each class in each part of the split.",
            [FACE_MASK_DETECTION],
        )
    # A group with no usable face has nothing to test.
    return {part: [p for p in photos if part_of.get(p.group, "train") == part] for part in shares}


def crops_of(photos: list[MaskPhoto]) -> list[Crop]:
    return [
        Crop(b"%b/%d" % (photo.key, number), face.crop(photo.image), face.label, photo.group)
        for photo in photos
        for number, face in enumerate(photo.boxes)
        if not face.dropped
    ]


def _as_the_robot_sees(crop: Crop, secret: bytes) -> Crop:
    square = Image.fromarray(crop.image).resize((VIEW_SIDE, VIEW_SIDE), Image.Resampling.BILINEAR)
    rng = np.random.default_rng(draw(secret, "view", crop.key))
    return replace(crop, image=robot_view(np.asarray(square), rng))


def _face(box: Box) -> Face:
    too_small = TOO_SMALL if box.short_side < MIN_SIDE else None
    return Face(**vars(box), dropped=WORN_WRONGLY if box.label == WORN_WRONGLY else too_small)


def _selfie_series(photos: list[Photo]) -> list[int]:
    """The Kaggle set's many selfies of two people all have one size, and one face each."""
    by_size = defaultdict(list)
    for i, photo in enumerate(photos):
        by_size[photo.image.shape].append(i)
    series = []
    for same_size in by_size.values():
        single = [i for i in same_size if len(photos[i].boxes) == 1]
        # If most of a set has one size, that is because it was scaled, and not a series.
        if max(MIN_SERIES, 0.9 * len(same_size)) <= len(single) <= len(photos) / 3:
            series += single
    return series


def _read_faces(source: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The faces for eigenfaces, and faces of other people."""
    if source is None:
        return cartoons.portraits(FACES, seed=1), cartoons.portraits(TRIALS // 2, seed=2)
    with open_tree(*locate(source, SETS)) as files:
        found = lfw.find_faces(files)
        others = lfw.faces_of_others(found, found[:FACES])[:TRIALS]
        if not others:
            raise missing(
                f"{source} holds {len(found):,} LFWcrop faces, but {FACES:,} are needed, "
                "and some more of other people.",
                SETS,
            )
        return lfw.read_faces(found[:FACES]), lfw.read_faces(others)


def _non_faces(photos: list[MaskPhoto], count: int, secret: bytes) -> np.ndarray:
    """Up to `count` grey squares, cut at 64 to 128 px, that touch no box."""
    patches: list[np.ndarray] = []
    for attempt in range(50 * count):
        pick, size, across, down = (
            draw(secret, f"patch {choice}", b"%d" % attempt) for choice in range(4)
        )
        photo, side = photos[pick % len(photos)], 64 + size % 65
        height, width = photo.image.shape[:2]
        if side > min(height, width):
            continue
        left, top = across % (width - side + 1), down % (height - side + 1)
        patch = Box(left, top, left + side, top + side, "")
        if not any(patch.touches(face) for face in photo.boxes):
            grey = cv2.cvtColor(patch.crop(photo.image), cv2.COLOR_RGB2GRAY)
            patches.append(cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA))
        if len(patches) == count:
            break
    return np.array(patches, np.uint8).reshape(-1, 64, 64)


def _read_extra(path: Path, known: list[Crop]) -> tuple[list[Crop], list[str]]:
    """An instructor's own crops, without those that copy one of the `known` crops."""
    usable = []
    with open_tree(path.expanduser()) as files:
        found = read_class_folders(files, LABELS)
        for item in found:
            image = read_image(item.file)
            if item.label in CLASSES and min(image.shape[:2]) >= MIN_SIDE:
                # Classes gathered apart often differ in size, which would give the label away.
                size = EXTRA_SIDE, EXTRA_SIDE
                image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
                usable.append(Crop(item.key, image, item.label, item.key))
    pairs = list(look_alikes([crop.image for crop in usable + known], correlation=0.97))
    groups = group_keys([crop.key for crop in usable], [p for p in pairs if p[1] < len(usable)])
    copied = {groups[i] for i, j in pairs if i < len(usable) <= j}
    crops = [
        Crop(crop.key, crop.image, crop.label, group)
        for crop, group in zip(usable, groups, strict=True)
        if group not in copied
    ]
    notes = [
        f"Extra test set: {_count(crops)}. Dropped {len(found) - len(usable):,} as wrongly worn or "
        f"under {MIN_SIDE} px, and {len(usable) - len(crops):,} that the main set has too."
    ]
    if {crop.label for crop in crops} != set(CLASSES):
        raise UserError(
            f"{path} must hold new face crops of both classes, in folders named with_mask and "
            f"without_mask. {notes[0]}"
        )
    grey = [np.mean([_is_grey(c.image) for c in crops if c.label == label]) for label in CLASSES]
    if abs(grey[0] - grey[1]) > 0.25:
        notes.append(
            f"Warning: {grey[0]:.0%} of the extra set's unmasked crops are grey, and {grey[1]:.0%} "
            "of its masked ones. Students can tell those labels from colour alone."
        )
    return crops, notes


def _is_grey(image: np.ndarray) -> bool:
    return bool(np.ptp(image, axis=2).mean() < 2)


def _count(crops: Sequence[Crop]) -> str:
    masked = sum(crop.label == "good" for crop in crops)
    return f"{len(crops):,} crops, {masked:,} masked and {len(crops) - masked:,} not"


def _class_numbers(crops: Sequence[Crop]) -> np.ndarray:
    return np.array([CLASSES.index(crop.label) for crop in crops])


def _group_numbers(crops: Sequence[Crop]) -> list[int]:
    numbers: dict[bytes, int] = {}
    return [numbers.setdefault(crop.group, len(numbers)) for crop in crops]


def check_data(
    prepared: PreparedData, rng: np.random.Generator, public: bool
) -> dict[str, np.ndarray]:
    """The arrays that checks read. They are worked out here, so grading needs no decomposition.

    A handout gets a few faces and a few pixels of the mean: too little to make the files from.
    """
    faces = np.asarray(prepared.handout_files["faces.p"])
    average = eigenfaces.cal_avgface(eigenfaces.flatten_faces(faces))
    A = eigenfaces.flatten_faces(faces) - average
    C = eigenfaces.cal_covariance(A)
    directions = rng.normal(size=(A.shape[1], 4))
    probes = np.hstack([directions, A.T @ (A @ directions)]).astype(np.float32)
    pixels = rng.choice(A.shape[1], 16, replace=False)
    in_both = {"probes": probes, "some_pixels": pixels, "some_of_A": A[:, pixels]}
    if public:
        some = np.where(rng.random(len(average)) < 0.05, average, np.nan)
        values = np.linalg.eigvalsh(C)[::-1].copy()
        return {
            "faces": faces[::100],
            "average_face": some,
            "eigenvalues": values,
            **in_both,
        }
    values, vectors = np.linalg.eigh(C)
    return {
        "faces": faces,
        "average_face": average,
        "C": C.astype(np.float32),
        "eigenvalues": values[::-1].copy(),
        "eigenvectors": vectors[:, ::-1].astype(np.float32),
        **in_both,
    }
