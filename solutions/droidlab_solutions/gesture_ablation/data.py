"""The Cambridge hand gestures: three shapes, each filmed under five lightings."""

import io
import re
import zipfile
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from droidlab_datasets.conditions import Conditions
from droidlab_datasets.downloads import PublicSet, locate, missing
from droidlab_datasets.hands import hand_mask
from droidlab_datasets.images import IMAGE_SUFFIXES, read_image
from droidlab_datasets.prepared import DataRequest, PreparedData
from droidlab_datasets.split import draw, public_half
from droidlab_datasets.tree import open_tree

CAMBRIDGE = PublicSet(
    "cambridge-gestures",
    "http://web.csie.ndhu.edu.tw/ccchiang/Data/All_gray_1_32_32.rar",
    "reportedly for academic use",
    {".jpg": 900},
)
SIDE = 32
TRAINING_SETS, TEST_SETS = (1, 2, 3), (4, 5)
CLIPS, SAMPLE_CLIPS = 20, 2
CONDITIONS = {
    1: Conditions(),
    2: Conditions(degrees=30, zoom=0.2, shift=(4, 4), gamma=0.6, slope=0.5, noise=2),
}
"""How the test pictures are changed, by edition. Section 3.2 of the lesson quotes the figures."""
VERSIONS = {1: 1, 2: 4}
"""How many test pictures are made from each frame, by edition. More make a score less lucky."""
_CLIP_FOLDER = re.compile(r"(?:^|/)set([1-5])(?:\.zip)?/000([0-8])/(\d{4})$", re.I)
_SAMPLE_SHAPES = [((1, 1, 1, 1, 1), 0.0), ((1, 1, 1, 1, 1), 0.55), ((0, 1, 1, 0, 0), 0.45)]
"""Each class's fingers, and how far they are spread."""


@dataclass(frozen=True)
class Frame:
    lighting: int
    gesture: int
    """0 to 8: three motions of the first shape, then of the second and of the third."""
    clip: int
    name: str
    image: np.ndarray

    @property
    def label(self) -> int:
        return self.gesture // 3

    @property
    def folder(self) -> str:
        return f"Set{self.lighting}/{self.gesture:04}/{self.clip:04}"


def prepare(request: DataRequest) -> PreparedData:
    frames = _sample_frames() if request.source is None else read_frames(request.source)
    training = [frame for frame in frames if frame.lighting in TRAINING_SETS]
    test = [frame for frame in frames if frame.lighting in TEST_SETS]
    conditions, secret = CONDITIONS[request.edition], request.secret
    test.sort(key=lambda frame: draw(secret, "order", frame.folder.encode()))
    groups = np.tile(np.arange(len(test)), VERSIONS[request.edition])
    # They are shuffled, so that a picture's place does not tell which frame it shows.
    np.random.default_rng(draw(secret, "versions", b"")).shuffle(groups[len(test) :])
    images, labels = _seen([test[n] for n in groups], conditions, draw(secret, "conditions", b""))
    practice = {
        number: _seen([frame for frame in training if frame.lighting == number], conditions, number)
        for number in TRAINING_SETS
    }
    return PreparedData(
        handout_files={
            "gestures.zip": _zipped(training),
            "practice.p": practice,
            "test_images.p": images,
        },
        test_images=list(images[..., 0]),
        test_labels=labels,
        test_is_public=public_half(secret, groups, labels),
        test_groups=groups,
        model_tests={"test": (images, labels)},
        summary=[f"Sets 1-3: {len(training)} pictures to train on. Sets 4-5: {len(test)} to test."],
    )


def read_frames(source: str) -> list[Frame]:
    """The first frame of each clip, however many copies of the set the folder holds."""
    frames: dict[tuple[int, ...], Frame] = {}
    with open_tree(*locate(source, [CAMBRIDGE])) as files:
        for file in files:
            place = _CLIP_FOLDER.search(str(file.path.parent))
            if place and file.suffix in IMAGE_SUFFIXES:
                lighting, gesture, clip = key = tuple(map(int, place.groups()))
                if key not in frames:
                    image = read_image(file, "L")
                    image = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
                    frames[key] = Frame(lighting, gesture, clip, file.path.stem, image)
    if not frames:
        raise missing(f"{source} has no pictures in folders like Set1/0000/0000.", [CAMBRIDGE])
    for lighting, gesture, clip in product(TRAINING_SETS + TEST_SETS, range(9), range(CLIPS)):
        if (lighting, gesture, clip) not in frames:
            folder = f"Set{lighting}/{gesture:04}/{clip:04}"
            raise missing(f"{source} is not whole: it has no picture in {folder}.", [CAMBRIDGE])
    return [frames[key] for key in sorted(frames)]


def _seen(frames: list[Frame], conditions: Conditions, seed: int) -> tuple[np.ndarray, np.ndarray]:
    images = conditions.apply(np.array([frame.image for frame in frames]), seed)
    return images[..., None], np.array([frame.label for frame in frames])


def _sample_frames() -> list[Frame]:
    random = np.random.default_rng(0)
    down, across = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    frames = []
    for lighting, gesture, clip in product(range(1, 6), range(9), range(SAMPLE_CLIPS)):
        fingers, spread = _SAMPLE_SHAPES[gesture // 3]
        hand = hand_mask(fingers, (SIDE, SIDE), random, spread)
        lamp = 0.8 + 0.15 * (np.cos(lighting) * across + np.sin(lighting) * down)
        image = (60 + 170 * hand) * lamp + random.normal(0, 2, hand.shape)
        frames.append(Frame(lighting, gesture, clip, f"frame-{clip:04}", image.astype(np.uint8)))
    return frames


def _zipped(frames: list[Frame]) -> bytes:
    """Laid out like the download, down to the stray files that an index must pass over."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for frame in frames:
            jpeg = cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, 100])[1].tobytes()
            # ZipInfo's date is fixed, so the same data gives the same handout.
            archive.writestr(zipfile.ZipInfo(f"{frame.folder}/{frame.name}.jpg"), jpeg)
            if frame.gesture == 4:
                archive.writestr(zipfile.ZipInfo(f"{frame.folder}/desktop.ini"), "[ViewState]\r\n")
    return stream.getvalue()
