"""The checks and points. This file goes into autograder.zip."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from droidlab_autograder.assignment import Assignment, ForStaff
from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.models import ModelCheck
from droidlab_autograder.release_data import Draw
from droidlab_autograder.saved_files import PredictionsCheck
from droidlab_kit.judging.augmentation import Augmentation
from droidlab_kit.judging.callbacks import stopping_calls
from droidlab_kit.judging.layers import Layer
from droidlab_kit.judging.network import Network, NetworkProbe
from droidlab_kit.judging.trials import Call, Trial
from droidlab_kit.judging.values import Values
from PIL import ExifTags, Image

CLASSES = ["rock", "paper", "scissors"]
SHAPE = (100, 150, 3)
_POOL = Layer("MaxPooling2D", size=2, stride=2)
CNN = (
    *(one for n in (32, 32, 64, 64) for one in (Layer("Conv2D", n, 3, activation="relu"), _POOL)),
    Layer("Flatten"),
    Layer("Dense", 128, activation="relu"),
    Layer("Dense", 3, activation="softmax"),
)
VARIABLES: dict[str, Callable[[], object]] = {
    "X_train": partial(np.zeros, (3, *SHAPE), np.uint8),
    "y_train": partial(np.arange, 3),
}
"""Enough for `X_train.shape[1:]` or `len(np.unique(y_train))`."""

_SKIN_AND_SCREEN = {
    "mid-brown skin on a plain green": ((190, 140, 100), (35, 135, 55)),
    "pale skin on a bright green": ((235, 200, 180), (75, 185, 70)),
    "dark skin on a yellowish green": ((110, 72, 50), (50, 120, 10)),
    "pink skin on a bluish green": ((205, 160, 160), (45, 165, 85)),
}


def make_augmenter(draw: Draw) -> Iterator[Trial]:
    expect = Augmentation(
        SHAPE, 255, "horizontal", degrees=20, shear=0.2, edges="wrap", sideways=True
    )
    yield Trial([expect.call()], VARIABLES)


def build_cnn(draw: Draw) -> Iterator[Trial]:
    probe = NetworkProbe(SHAPE, int(draw.random.integers(2**31)))
    yield Trial([Call((), Network(CNN, probe))], VARIABLES)


def make_stopper(draw: Draw) -> Iterator[Trial]:
    other = round(draw.random.uniform(0.7, 0.9), 2)
    yield Trial([call for t in (0.98, other) for call in stopping_calls("val_accuracy", t, (t,))])


def load_photo(draw: Draw) -> Iterator[Trial]:
    """On smooth waves, which can be drawn at any size and so favour no resizer."""
    phases = draw.random.uniform(0, 0.5, 3) + np.array([0, 2, 4])

    def waves(rows: int, columns: int) -> np.ndarray:
        y, x = (np.indices((rows, columns, 1))[:2] + 0.5) / np.reshape(
            [rows, columns], (2, 1, 1, 1)
        )
        return (125 + 55 * np.sin(5 * x + phases) + 55 * np.cos(4 * y + phases)).astype(np.uint8)

    right, large = waves(100, 150), waves(240, 320)
    clear = np.dstack([large, np.broadcast_to(255 * (np.arange(320) >= 128), (240, 320))])
    untagged = "The photo's EXIF orientation was ignored. See `PIL.ImageOps.exif_transpose`."
    sideways = {
        "An upright photo was turned clockwise; turn it anticlockwise.": right[::-1, ::-1],
        "An upright photo was squashed. Turn it a quarter first.": np.rot90(waves(150, 100), -1),
        "An upright photo was mirrored. Swapping its axes is not a turn.": right[:, ::-1],
        "An upright photo was mirrored as it was turned.": right[::-1],
        "An upright photo lost its ends as it was turned. Give `rotate` `expand=True`.": np.array(
            Image.fromarray(np.rot90(large, -1)).rotate(90).resize((150, 100))
        ),
    }
    usual = {
        "Red and blue are swapped: OpenCV reads BGR.": right[..., ::-1],
        "The photo was cropped to fit. Resize all of it.": cv2.resize(large[13:-13], (150, 100)),
        "The values run from 0 to 1. Return uint8, like the training images.": right / 255,
    }
    on_white, on_black = (np.where(np.arange(150)[:, None] < 60, v, right) for v in (255, 0))
    transparent = {
        "The transparency was dropped. Lay the photo on white first.": right,
        "Transparent parts came out black; they should be white.": on_black,
    }
    # A name, what is stored, its EXIF orientation, the right result, and known wrong ones.
    cases: list[tuple[str, np.ndarray, int, np.ndarray, dict[str, np.ndarray]]] = [
        ("plain.jpg", large, 1, right, usual),
        ("upright.png", np.rot90(large, -1), 1, right, sideways),
        ("tagged_upside_down.jpg", large[::-1, ::-1], 3, right, {untagged: right[::-1, ::-1]}),
        ("tagged_upright.jpg", large[::-1, ::-1], 8, right, {untagged: right[::-1, ::-1]}),
        ("grey.png", waves(80, 90)[..., 0], 1, right[..., [0, 0, 0]], {}),
        ("transparent.png", clear.astype(np.uint8), 1, on_white, transparent),
    ]
    hints: dict[tuple[int, ...], str] = {
        (150, 100, 3): "Pillow and OpenCV take a size as (width, height).",
        (100, 150): "Give a grey photo three channels.",
        (100, 150, 4): "Lay a transparent photo on white, and make it RGB.",
        (1, *SHAPE): "Return one image, not a batch.",
    }
    calls, files = [], {}
    for name, stored, orientation, expected, mistakes in cases:
        exif, file = Image.Exif(), io.BytesIO()
        exif[ExifTags.Base.Orientation] = orientation
        Image.fromarray(stored).save(
            file, "PNG" if "png" in name else "JPEG", exif=exif, quality=95
        )
        files[name] = file.getvalue()
        calls.append(Call((name,), Values(expected, 4, True, (), mistakes, hints), name))
    yield Trial(calls, VARIABLES, files=files)


def find_hand(draw: Draw) -> Iterator[Trial]:
    calls = []
    for about, (skin, screen) in _SKIN_AND_SCREEN.items():
        mask = np.zeros(SHAPE[:2], np.uint8)
        x, y = draw.random.integers((60, 42), (90, 58)).tolist()
        cv2.ellipse(mask, ((x, y), (85, 55), draw.random.uniform(-20, 20)), 1, -1)
        mask[y - 16 : y + 16, x:] = 1
        lit = np.where(mask[..., None], skin, screen) * np.linspace(1, 0.75, 100)[:, None, None]
        image = (lit + draw.random.normal(0, 1.5, SHAPE)).clip(0, 255).astype(np.uint8)
        mistakes = {
            "The mask is inside out: 1 is for the hand.": 1 - mask,
            "The mask runs to 255; it should run to 1.": 255 * mask,
            "The mask is inside out, and runs to 255.": 255 - 255 * mask,
            "The screen was taken for hand. Compare green with red and blue, not with a fixed "
            "number.": np.ones_like(mask),
        }
        hints: dict[tuple[int, ...], str] = {SHAPE: "Return the mask, not the picture."}
        calls.append(Call((image,), Values(mask, 0.07, True, (), mistakes, hints), about))
    yield Trial(calls, VARIABLES)


def paste(draw: Draw) -> Iterator[Trial]:
    image, background = draw.random.integers(256, size=(2, *SHAPE), dtype=np.uint8)
    mask = draw.random.uniform(-0.5, 1.5, SHAPE[:2]).clip(0, 1).astype(np.float32)

    def blend(weight: np.ndarray) -> np.ndarray:
        return weight[..., None] * image + (1.0 - weight[..., None]) * background

    hard = "The mask was taken as all or nothing. Blend where it lies between 0 and 1"
    mistakes = {
        "The image and the background have changed places.": blend(1 - mask),
        f"{hard}.": blend(mask > 0.5),
        f"{hard}: 0.1 is not 1.": blend(mask > 0),
        f"{hard}: 0.9 is not 0.": blend(mask == 1),
        "The background shows through the hand. Weight it by 1 - mask.": (
            mask[..., None] * image + background
        ).astype(int)
        % 256,
    }
    expect = Values(blend(mask), 2.1 / 255, mistakes=mistakes)
    yield Trial([Call((image, mask, background), expect)], VARIABLES)


_OFFERED = tuple(VARIABLES)
ASSIGNMENT = Assignment(
    name="rock_paper_scissors",
    title="Rock, paper, scissors",
    checks=[
        FunctionCheck("make_augmenter", "1.1", 7, 0, make_augmenter, _OFFERED, 30),
        FunctionCheck("build_cnn", "1.2", 4, 0, build_cnn, _OFFERED, 30),
        FunctionCheck("make_stopper", "1.3", 5, 1, make_stopper, _OFFERED, 30),
        ModelCheck("cnn.keras", "1.3", 5, 0.85, SHAPE, pictures="green"),
        FunctionCheck("load_photo", "2.1", 5, 1, load_photo, _OFFERED),
        FunctionCheck("find_hand", "2.2", 4, 1, find_hand, _OFFERED),
        FunctionCheck("paste", "2.2", 3, 3, paste, _OFFERED),
        ModelCheck("robust.keras", "3.2", 12, 0.7, SHAPE, pictures="scenes"),
        PredictionsCheck("predictions.p", "3.2", 0, 0.7),
    ],
    classes=[[name] for name in CLASSES],
    ranked_file="predictions.p",
    for_staff=[
        ForStaff(
            "curves.png",
            "Accuracy and loss curves",
            2,
            "1 for accuracy and loss on both sets, 1 for a run that ends at 98% or at epoch 20.",
        ),
        ForStaff(
            "ANSWER_1",
            "Why the CNN fails",
            5,
            "2 for the figures beside chance, 2 for telling the background's part from the turn's, "
            "1 for why validation could not warn of it.",
        ),
        ForStaff(
            "my_photos.png",
            "Predictions for the student's own photos",
            3,
            "2 for their own hand in all three gestures, 1 for both models' answers, right or not.",
        ),
        ForStaff(
            "ANSWER_2",
            "What closed the gap",
            5,
            "2 for the effect of two changes on the practice scenes, 2 for a difference between "
            "scenes and real photos, 1 for not having chosen on the final test.",
        ),
    ],
)
