"""LeapGestRecog, thinned to a handout, with people held back for the test where it has enough."""

import hashlib
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import cv2
import numpy as np

from droidlab_datasets.conditions import Conditions
from droidlab_datasets.downloads import KAGGLE, PublicSet, locate, missing
from droidlab_datasets.hands import hand_mask
from droidlab_datasets.images import IMAGE_SUFFIXES, read_image
from droidlab_datasets.prepared import DataRequest, PreparedData
from droidlab_datasets.split import draw, public_half
from droidlab_datasets.tree import File, open_tree

from .frames import augment, find_originals, split_by_subject
from .gestures import CLASSES

LEAP = PublicSet(
    "leapgestrecog", KAGGLE + "gti-upm/leapgestrecog", "not confirmed", {".png": 20_000}
)
MAX_FRAMES = 2000
TEST_SUBJECTS = 2
MIN_WHOLE_SUBJECTS = 5
"""People are held back for the test only if this many made every gesture and share no frame.

With fewer, a model learns too little about new people to be marked on them.
"""
CONDITIONS = Conditions(degrees=20, zoom=0.2, shift=(40, 10), mirror=True, noise=7)
"""How the test frames are changed from edition 2. Section 2.3 of the lesson quotes the figures."""

_PATH = re.compile(r"/(\d\d)(?:\.zip)?/(0[1-9]|10)_[^/]+/frame_[^/]+$", re.IGNORECASE)
_SAMPLE_FINGERS = "11111 11000 00000 01001 10000 01000 00111 01100 10001 01111"


@dataclass(frozen=True)
class Frames:
    """In order of subject, gesture and time."""

    images: np.ndarray
    subjects: np.ndarray
    labels: np.ndarray


def prepare(request: DataRequest) -> PreparedData:
    frames, summary = load(request.source)
    held_back, note = choose_test(frames)
    if np.bincount(frames.labels[held_back], minlength=len(CLASSES)).min() < 2:
        raise missing("Too few frames to test every gesture: it takes 10 in a recording.", [LEAP])
    keys = {row: frames.images[row].tobytes() for row in np.flatnonzero(held_back)}
    rows = sorted(keys, key=lambda row: draw(request.secret, "order", keys[row]))
    images = _disturbed(frames.images[rows], request)[..., None]
    labels = frames.labels[rows]
    recordings = frames.subjects[rows] * len(CLASSES) + labels
    # Whole recordings go to one half of the leaderboard, where each gesture has two.
    whole = len(set(recordings)) >= 2 * len(CLASSES)
    groups = recordings if whole else np.arange(len(rows))
    kept = {name: array[~held_back] for name, array in vars(frames).items()}
    return PreparedData(
        handout_files={"frames.p": kept | {"note": note}, "test_frames.p": images[..., 0]},
        test_images=list(images[..., 0]),
        test_labels=labels,
        test_is_public=public_half(request.secret, groups, labels),
        test_groups=groups,
        model_tests={"test": (images, labels)},
        summary=[*summary, f"Handout: {len(kept['labels']):,} frames. Test: {len(rows)}.", note],
    )


def load(source: str | None) -> tuple[Frames, list[str]]:
    """The frames, which no secret affects, and lines for the summary."""
    if source is None:
        return _sample(), ["This is the generated SAMPLE of cartoon hands, not the course's data."]
    with open_tree(*locate(source, [LEAP])) as files:
        recordings = _recordings(files)
        if absent := set(range(len(CLASSES))) - {label for _, label in recordings}:
            names = ", ".join(CLASSES[label] for label in sorted(absent))
            raise missing(f"Found no frames like 00/01_palm/frame_*.png for: {names}.", [LEAP])
        kept = _thinned(recordings)
        images = [
            cv2.resize(read_image(file, "L"), (320, 120), interpolation=cv2.INTER_AREA)
            for *_, file in kept
        ]
    subjects, labels = np.array([row[:2] for row in kept]).T
    frames = Frames(np.array(images), subjects, labels)
    originals = find_originals(frames.images)
    if len(split_by_subject(subjects, originals)[1]) == 0:
        raise missing("A split by subject takes two subjects who share no frames.", [LEAP])
    sharing = ", ".join(f"{subject:02}" for subject in sorted(_sharing(subjects, originals)))
    return frames, [
        f"Read {sum(map(len, recordings.values())):,} frames of {len(set(subjects))} subjects, and "
        f"kept {len(kept):,}. Subjects who share identical frames: {sharing or 'none'}."
    ]


def choose_test(frames: Frames) -> tuple[np.ndarray, str]:
    """Which frames students get no labels for, and what a score on those means."""
    subjects, originals = frames.subjects, find_originals(frames.images)
    unlinked = sorted(set(subjects) - _sharing(subjects, originals))
    whole = [s for s in unlinked if len(set(frames.labels[subjects == s])) == len(CLASSES)]
    if len(whole) >= MIN_WHOLE_SUBJECTS:
        note = f"The test frames show {TEST_SUBJECTS} people who are not in the handout."
        return np.isin(subjects, whole[-TEST_SUBJECTS:]), note
    held_back = np.zeros(len(subjects), bool)
    recordings = subjects * len(CLASSES) + frames.labels
    for recording in np.unique(recordings):
        rows = np.flatnonzero(recordings == recording)
        held_back[rows[len(rows) - len(rows) // 5 :]] = True
    return held_back & (np.bincount(originals)[originals] == 1), (
        f"This is a PARTIAL copy: {len(whole)} of its {len(set(subjects))} subjects made every "
        "gesture in frames of their own. It can show that a random split flatters, and what "
        "augmentation does for disturbed frames. It cannot show how well a model trained on many "
        "people serves a new one. So the test frames are the last fifth of each recording, of "
        "people in the handout."
    )


def _disturbed(images: np.ndarray, request: DataRequest) -> np.ndarray:
    """The test frames, moved and noisy, so that only a model trained to cope earns full marks."""
    seed = draw(request.secret, "augment", b"")
    if request.edition > 1:
        return CONDITIONS.apply(images, seed)
    scaled = images[..., None].astype(np.float32) / 255
    return np.asarray((255 * augment(scaled, seed)[..., 0]).round(), np.uint8)


def _sharing(subjects: np.ndarray, originals: np.ndarray) -> set[int]:
    across = subjects != subjects[originals]
    return {*subjects[across].tolist(), *subjects[originals[across]].tolist()}


def _recordings(files: list[File]) -> dict[tuple[int, int], dict[bytes, File]]:
    """For each subject and gesture, its distinct files in order of time, by their digests."""
    named: dict[tuple[int, int, str], File] = {}
    for file in files:
        if file.suffix in IMAGE_SUFFIXES and (found := _PATH.search(f"/{file.path}")):
            named.setdefault((int(found[1]), int(found[2]) - 1, file.path.stem.lower()), file)
    recordings: dict[tuple[int, int], dict[bytes, File]] = defaultdict(dict)
    for (subject, label, _), file in sorted(named.items()):
        recordings[subject, label].setdefault(hashlib.sha256(file.read()).digest(), file)
    return recordings


def _thinned(recordings: dict[tuple[int, int], dict[bytes, File]]) -> list[tuple[int, int, File]]:
    """Some frames of each recording. Choosing by digest keeps both copies of a frame, or none."""
    each = max(1, MAX_FRAMES // len(recordings))
    owned = {(subject, digest) for (subject, _), files in recordings.items() for digest in files}
    owners = Counter(digest for _, digest in owned)
    kept = set()
    for files in recordings.values():
        # Always keep one shared frame, so that subsampling cannot hide a leak between subjects.
        shared = sorted(digest for digest in files if owners[digest] > 1)
        kept |= {*sorted(files)[:each], *shared[:1]}
    return [
        (*recording, file)
        for recording, files in recordings.items()
        for digest, file in files.items()
        if digest in kept
    ]


def cartoon(subject: int, label: int, random: np.random.Generator) -> np.ndarray:
    fingers = [float(finger) for finger in _SAMPLE_FINGERS.split()[label]]
    hand = hand_mask(fingers, (120, 320), random, spread=0.35 + 0.02 * subject)
    return (10 + 220 * hand).astype(np.uint8)


def _sample() -> Frames:
    random = np.random.default_rng(0)
    subjects, labels, _ = np.indices((7, len(CLASSES), 2)).reshape(3, -1)
    images = np.array([cartoon(*pair, random) for pair in zip(subjects, labels, strict=True)])
    images[np.argmax(subjects == 5)] = images[np.argmax(subjects == 2)]
    return Frames(images, subjects, labels)
