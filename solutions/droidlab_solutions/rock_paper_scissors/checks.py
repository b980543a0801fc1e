"""The checks and points of Rock, paper, scissors."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from droidlab_check import (
    by_hand,
    case,
    check,
    expect,
    model_file,
    numbers,
    once,
    predictions_file,
    settings,
)
from droidlab_check.vision import augmentation
from droidlab_check.vision.cards import EDGES, LIGHT, MOVES, Cards, Deck
from droidlab_check.vision.differences import explained
from droidlab_check.vision.layers import Layer
from droidlab_check.vision.network import expect_network
from droidlab_check.vision.training import Training, expect_training
from droidlab_check.vision.variety import expect_changed, expect_seeded
from droidlab_check.vision.watching import small_backbone

from .callbacks import EXACTLY, expect_stopper
from .gestures import CLASSES, SHAPE
from .pictures import WavyPhotos, half_clear, hand_on_green, try_photos

SLOW = 30
_POOL = Layer("MaxPooling2D", size=2, stride=2)
CNN = (
    *(one for n in (32, 32, 64, 64) for one in (Layer("Conv2D", n, 3, activation="relu"), _POOL)),
    Layer("Flatten"),
    Layer("Dense", 128, activation="relu"),
    Layer("Dense", 3, activation="softmax"),
)

settings(
    title="Rock, paper, scissors",
    classes=[[name] for name in CLASSES],
    ranked_file="predictions.p",
    # The test's hands are the training set's few people, on whom good models all score 99%.
    ranked_editions=[1],
)


@check(points=1, section="1.1", question="make_augmenter", seconds=SLOW)
def rescaling(student: Any) -> None:
    augmentation.expect_scale(cards := _cards(student, LIGHT))
    augmentation.expect_noise(cards, 0)


@check(points=1, question="make_augmenter", seconds=SLOW)
def flips(student: Any) -> None:
    # One pipeline serves every round, since new layers with a `seed` would repeat their draws.
    pipeline = student.make_augmenter()
    draw = partial(augmentation.augmented_cards, student, pipeline, SHAPE, MOVES, white=255)
    augmentation.expect_flips(draw, first=once(student, "moves", draw))


@check(points=2, question="make_augmenter", seconds=SLOW)
def turns(student: Any) -> None:
    augmentation.expect_turns(_moved_cards(student), degrees=20, shear=0.2)


@check(points=2, question="make_augmenter", seconds=SLOW)
def shear(student: Any) -> None:
    augmentation.expect_shear(_moved_cards(student), 0.2)


@check(points=1, question="make_augmenter", seconds=SLOW)
def edges(student: Any) -> None:
    augmentation.expect_edges(_cards(student, EDGES), "wrap")


@check(points=4, section="1.2", seconds=SLOW)
def build_cnn(student: Any, rng: Generator) -> None:
    expect_network(student, student.build_cnn(), CNN, SHAPE, rng)


@check(points=3, section="1.3", question="make_stopper", seconds=SLOW)
def target_of_98(student: Any) -> None:
    expect_stopper(student, 0.98)


@check(points=2, question="make_stopper", seconds=SLOW)
def other_targets(student: Any, rng: Generator) -> None:
    expect_stopper(student, round(rng.uniform(0.7, 0.9), 2))
    expect_stopper(student, 1.0, EXACTLY)


@check(graded=False, seconds=SLOW)
def train_cnn(student: Any) -> None:
    training = Training(
        "model images labels validation",
        "History",
        SHAPE,
        classes=3,
        values=(0, 255),
        optimizer="Adam",
        augmented=True,
        callback=True,
        stand_ins={"make_augmenter": _quick_augmenter},
    )
    expect_training(student, "train_cnn", training)


model_file("cnn.keras", 5, share_of_reference=0.85, shape=SHAPE, section="1.3", images="green")


@check(points=1, section="2.1", question="load_photo")
def colour_photos(student: Any, solution: Any, rng: Generator) -> None:
    waves = WavyPhotos(rng, is_coloured=True)
    photos = {"plain.jpg": waves(240, 320), "small.png": waves(60, 64)}
    try_photos(student, solution, photos, dtype=np.uint8)


@check(points=1, question="load_photo")
def grey_photos(student: Any, solution: Any, rng: Generator) -> None:
    photo = WavyPhotos(rng)(80, 90)
    try_photos(student, solution, {"grey.png": photo.convert("L"), "palette.png": photo.quantize()})


@check(points=1, question="load_photo")
def exif_tags(student: Any, solution: Any, rng: Generator) -> None:
    waves = WavyPhotos(rng)
    photos = {
        "tagged_upside_down.jpg": waves(120, 160, orientation=3),
        "tagged_on_its_side.jpg": waves(160, 120, orientation=6),
        "tagged_mirrored.jpg": waves(120, 160, orientation=2),
    }
    try_photos(student, solution, photos)


@check(points=1, question="load_photo")
def upright_photos(student: Any, solution: Any, rng: Generator) -> None:
    waves = WavyPhotos(rng)
    # The second photo is stored as a phone does it, so its tag and the quarter turn cancel out.
    photos = {"upright.png": waves(160, 120), "tagged_upright.jpg": waves(120, 160, orientation=6)}
    try_photos(student, solution, photos | {"square.png": waves(120, 120)})


@check(points=1, question="load_photo")
def transparency(student: Any, solution: Any, rng: Generator) -> None:
    photo = WavyPhotos(rng)(120, 160)
    photos = {
        "transparent.png": half_clear(photo, "RGBA"),
        "transparent_grey.png": half_clear(photo, "LA"),
        "transparent_palette.png": half_clear(photo, "P"),
    }
    try_photos(student, solution, photos)


@check(points=2, section="2.2", question="find_hand")
def usual_shades(student: Any, rng: Generator) -> None:
    with case("mid-brown skin on a plain green"):
        image = _try_hand(student, rng, (190, 140, 100), (35, 135, 55))
        expect.unchanged(student, image=image)


@check(points=2, question="find_hand")
def other_shades_and_sizes(student: Any, rng: Generator) -> None:
    with case("pale skin on a bright green"):
        _try_hand(student, rng, (235, 200, 180), (75, 185, 70))
    with case("dark skin on a yellowish green"):
        _try_hand(student, rng, (110, 72, 50), (50, 120, 10))
    with case("pink skin on a bluish green"):
        _try_hand(student, rng, (205, 160, 160), (45, 165, 85), size=(120, 160))


@check(points=2, section="2.2", question="paste")
def blending(student: Any, solution: Any, rng: Generator) -> None:
    for size in (SHAPE[:2], (40, 30)):
        mask = rng.uniform(-0.5, 1.5, size).clip(0, 1).astype(np.float32)
        _try_paste(student, solution, rng, mask)


@check(points=1, question="paste")
def new_uint8_picture(student: Any, solution: Any, rng: Generator) -> None:
    mask = rng.integers(2, size=SHAPE[:2]).astype(np.float32)
    image, background = _try_paste(student, solution, rng, mask, dtype=np.uint8)
    expect.unchanged(student, image=image, mask=mask, background=background)


@check(graded=False, seconds=SLOW)
def make_scene(student: Any, rng: Generator) -> None:
    def scene(seed: int, image: np.ndarray, background: np.ndarray) -> np.ndarray:
        return numbers(student.make_scene(image, background, np.random.default_rng(seed)))

    hand, _ = hand_on_green(rng, (190, 140, 100), (35, 135, 55), SHAPE[:2])
    place, other = (np.array(WavyPhotos(rng)(*SHAPE[:2])) // n for n in (1, 2))
    first = expect_changed(scene(0, hand, place), hand)
    expect.unchanged(student, image=hand, background=place)
    expect_seeded(lambda seed: scene(seed, hand, place), "random")
    assert any((scene(n, hand, place) != scene(n, hand, other)).any() for n in range(5)), (
        "The scene is the same whatever the background. Paste the hand on `background`."
    )
    assert (scene(0, hand[:, ::-1], place) != first).any(), "The scene does not show the hand."


@check(graded=False, seconds=SLOW)
def train_robust(student: Any) -> None:
    takes, quick = "images labels backgrounds", {"dino_backbone": _small_dino}
    training = Training(takes, "model", SHAPE, 3, values=(0, 255), stand_ins=quick)
    expect_training(student, "train_robust", training)


model_file("robust.keras", 12, share_of_reference=0.7, shape=SHAPE, section="3.2", images="scenes")
predictions_file("predictions.p", 0, share_of_reference=0.7, section="3.2")
by_hand(
    "curves.png",
    "Accuracy and loss curves",
    points=2,
    rubric="1 for accuracy and loss on both sets, 1 for a run that ends at 98% or at epoch 20.",
)
by_hand(
    "ANSWER_1",
    "Why the CNN fails",
    points=5,
    rubric="2 for the figures beside chance, 2 for telling the background's part from the turn's, "
    "1 for why validation could not warn of it.",
)
by_hand(
    "my_photos.png",
    "Predictions for the student's own photos",
    points=3,
    rubric="2 for their own hand in all three gestures, 1 for both models' answers, right or not.",
)
by_hand(
    "ANSWER_2",
    "What closed the gap",
    points=5,
    rubric="2 for the effect of two changes on the practice scenes, 2 for a difference between "
    "scenes and real photos, 1 for not having chosen on the final test.",
)


def _cards(student: Any, deck: Deck) -> Cards:
    return augmentation.augmented_cards(student, student.make_augmenter(), SHAPE, deck, white=255)


def _moved_cards(student: Any) -> Cards:
    make = student.make_augmenter  # Asking for it tells the grader that this check uses it.
    draw = partial(augmentation.augmented_cards, shape=SHAPE, deck=MOVES, white=255)
    return once(student, "moves", lambda: draw(student, make()))


def _quick_augmenter() -> Any:
    import keras  # Only the student's process needs it, and it is slow to import.

    layers = keras.layers
    return keras.Sequential([layers.Rescaling(1 / 255), layers.RandomBrightness(0.1, (0, 1))])


def _small_dino(
    shape: tuple[int, int] = SHAPE[:2], blocks: int = 12, patches: tuple[int, int] = (8, 12)
) -> Any:
    rows = 1 + patches[0] * patches[1]
    return small_backbone((*shape, 3), (rows, 1), (rows, 384))


def _try_paste(
    student: Any, solution: Any, rng: Generator, mask: np.ndarray, dtype: Any = None
) -> np.ndarray:
    """Gives the two pictures that it tried."""

    def where_wrong() -> str:
        is_off = np.abs(numbers(got).real.astype(float) - right).max(axis=2) > 2
        faults = [
            f"Where the mask is {n}, the result should be `{name}` alone."
            for n, name in enumerate(["background", "image"])
            if is_off[mask == n].any()
        ]
        return " ".join(faults) or "Where the mask is between 0 and 1, the blend is not right."

    image, background = pictures = rng.integers(256, size=(2, *mask.shape, 3), dtype=np.uint8)
    got, right = student.paste(image, mask, background), solution.paste(image, mask, background)
    with explained(where_wrong):
        expect(got, right, tolerance=2.1 / 255, dtype=dtype, picture=right.shape)
    return pictures


def _try_hand(
    student: Any,
    rng: Generator,
    skin: tuple[int, int, int],
    screen: tuple[int, int, int],
    size: tuple[int, int] = SHAPE[:2],
) -> np.ndarray:
    """Gives the image that it tried."""

    def explain(got: np.ndarray) -> str | None:
        if got.max() > 200:
            also = " It is also inside out." if got[mask == 0].mean() > 127 else ""
            return f"The mask runs to 255; it should run to 1.{also}"
        if got.min() < -0.1 or got.max() > 1.1:
            return f"The mask runs from {got.min():.3g} to {got.max():.3g}. Clip it to [0, 1]."
        if not got.any():
            return (
                "The mask is all zeros, so the hand was taken for screen. A screen's green tops "
                "both its red and its blue. Subtract in floats: in uint8, 100 − 120 is 236."
            )
        on_hand, on_screen = got[mask == 1].mean(), got[mask == 0].mean()
        if on_screen > 1 - on_hand:
            fault, level, colour = "The screen was taken for hand", on_screen, screen
        else:
            fault, level, colour = "The hand was taken for screen", on_hand, skin
        return (
            f"{fault}: the mask averages {level:.2f} on it. Its RGB is {colour}, and a quarter "
            "darker in the shade. On a screen, green stands some way above both red and blue, "
            "whatever the brightness."
        )

    image, mask = hand_on_green(rng, skin, screen, size)
    shapes: dict[tuple[int, ...], str] = {image.shape: "Return the mask, not the picture."}
    got = student.find_hand(image)
    expect(got, mask, mean_error=0.07, shapes=shapes, explain=explain, picture=mask.shape)
    return image
