from functools import partial

import cv2
import numpy as np
import pytest

from droidlab_check import Mistake, Stopped
from droidlab_check.vision import augmentation
from droidlab_check.vision.cards import EDGES, MOVES, Cards, Deck, draw_cards
from in_process import told

SHAPE = (64, 96, 1)
DECK = Deck(MOVES.discs, EDGES.ramps)


def flips_once(cards):
    def draw():
        if not rounds:
            raise Stopped("No time for more.")
        return rounds.pop()

    rounds = [cards]
    augmentation.expect_flips(draw)


COLOUR_PARTS = {
    "scale": augmentation.expect_scale,
    "noise": partial(augmentation.expect_noise, deviation=0),
    "flips": flips_once,
    "turns": partial(augmentation.expect_turns, degrees=20, shear=0.2),
    "shear": partial(augmentation.expect_shear, slope=0.2),
    "edges": partial(augmentation.expect_edges, fill="wrap"),
}
NOISY_PARTS = {
    "scale": augmentation.expect_scale,
    "noise": partial(augmentation.expect_noise, deviation=0.05),
    "flips": flips_once,
    "turns": partial(augmentation.expect_turns, degrees=15),
    "shear": partial(augmentation.expect_shear, slope=0),
}


def faults(parts, pipeline, white=1):
    images = augmentation.run_pipeline(pipeline, draw_cards(SHAPE, DECK, white))
    cards, found = Cards(np.asarray(images, np.float32)[..., 0], DECK), {}
    for name, part in parts.items():
        try:
            part(cards)
        except Mistake as mistake:
            found[name] = mistake.message
    return found


def keras_layers(**changed):
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    steps = {
        "scale": layers.Rescaling(1 / 255),
        "flip": layers.RandomFlip("horizontal"),
        "turn": layers.RandomRotation(20 / 360, fill_mode="wrap"),
        "shear": layers.RandomShear(x_factor=0.2, fill_mode="wrap"),
    }
    steps |= {name: make and make(layers) for name, make in changed.items()}
    return [step for step in steps.values() if step]


def with_opencv(images, angles=(-15, 15), noise=0.05, flips=0.5, zoom=1.0, shift=0, seed=0):
    random, results = np.random.default_rng(seed), []
    for image in images:
        height, width = image.shape[:2]
        move = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(*angles), zoom)
        move[0, 2] += shift
        image = cv2.warpAffine(image, move, (width, height))[..., None]
        results.append(image[:, ::-1] if random.random() < flips else image)
    return np.clip(results + random.normal(0, noise, images.shape), 0, 1)


@pytest.mark.parametrize("order", [(3, 2, 1, 0), (2, 0, 1, 3)])
def test_keras_layers_are_right_in_any_order(order):
    steps = keras_layers()
    assert faults(COLOUR_PARTS, [steps[n] for n in order], 255) == {}


@pytest.mark.parametrize(
    ("changed", "part", "words"),
    [
        ({"scale": None}, "scale", "run up to 255"),
        ({"scale": lambda k: k.Rescaling(1 / 127.5, -1)}, "scale", "Check the rescaling"),
        ({"scale": lambda k: k.Rescaling(1 / 256)}, "scale", "divided by 256"),
        ({"flip": None}, "flips", "No images are flipped left to right"),
        ({"flip": lambda k: k.RandomFlip()}, "flips", "upside down"),
        ({"turn": None}, "turns", "turn by up to"),
        ({"turn": lambda k: k.RandomRotation(0.2, "wrap")}, "turns", "whole turns"),
        ({"turn": lambda k: k.RandomRotation(0.35, "wrap")}, "turns", "60° or more"),
        ({"turn": lambda k: k.RandomRotation(15 / 360, "wrap")}, "turns", "turn by up to 15°"),
        ({"turn": lambda k: k.RandomRotation(20 / 360)}, "edges", "mirror image"),
        ({"turn": lambda k: k.RandomRotation(20 / 360, "constant")}, "edges", "one colour"),
        ({"shear": lambda k: k.RandomShear(0.2, fill_mode="nearest")}, "edges", "repeating"),
        ({"shear": None}, "shear", "sheared by only"),
        ({"shear": lambda k: k.RandomShear(0, 0.2, fill_mode="wrap")}, "shear", "up and down"),
        ({"shear": lambda k: k.RandomShear(0.2, 0.2, fill_mode="wrap")}, "shear", "one axis"),
        ({"more": lambda k: k.GaussianNoise(0.05)}, "noise", "it should be 0"),
    ],
)
def test_a_mistake_with_layers_costs_its_own_part_only(changed, part, words):
    found = faults(COLOUR_PARTS, keras_layers(**changed), 255)
    assert list(found) == [part]
    assert words in found[part]


@pytest.mark.parametrize("part", ["flips", "turns", "shear"])
@pytest.mark.parametrize("seed", range(5))
def test_one_draw_for_a_whole_batch_costs_that_part(part, seed):
    def augment(images):
        draws = {name: rng.uniform(-1, 1, len(images)) for name in ("flips", "turns", "shear")}
        draws[part][:] = draws[part][0]
        results = []
        for image, flip, turn, shear in zip(images, *draws.values(), strict=True):
            sheared = [[1, 0.2 * shear, -6.4 * shear], [0, 1, 0], [0, 0, 1]]
            move = cv2.getRotationMatrix2D((48, 32), 20 * turn, 1) @ sheared
            results.append(cv2.warpAffine(image[:, :: 1 if flip > 0 else -1], move, (96, 64)))
        return np.array(results)[..., None]

    rng = np.random.default_rng(seed)
    parts = {name: COLOUR_PARTS[name] for name in ("flips", "turns", "shear")}
    found = faults(parts, lambda cards: np.concatenate([*map(augment, np.array_split(cards, 4))]))
    assert list(found) == [part]


def test_rescaling_alone_earns_no_other_part():
    assert [*faults(COLOUR_PARTS, lambda x: x / 255, 255)] == ["flips", "turns", "shear", "edges"]


@pytest.mark.parametrize("fill", ["reflect", "nearest", "constant"])
def test_other_edges_can_be_asked_for(fill):
    parts = {name: partial(augmentation.expect_edges, fill=name) for name in (fill, "wrap")}
    steps = keras_layers(turn=lambda k: k.RandomRotation(20 / 360, fill), shear=None)
    assert list(faults(parts, steps, 255)) == ["wrap"]


def test_noise_may_come_before_or_after_the_turn():
    steps = keras_layers(
        scale=lambda k: k.GaussianNoise(0.05), turn=lambda k: k.RandomRotation(15 / 360), shear=None
    )
    assert faults(NOISY_PARTS, steps) == {}
    assert faults(NOISY_PARTS, steps[::-1]) == {}


@pytest.mark.parametrize("seed", range(3))
def test_a_plain_function_is_right(seed):
    assert faults(NOISY_PARTS, partial(with_opencv, seed=seed)) == {}


@pytest.mark.parametrize(
    ("options", "parts", "words"),
    [
        ({"noise": 0}, ["noise"], "no noise"),
        ({"noise": 0.1}, ["noise"], "should be 0.05"),
        ({"noise": 0.02}, ["noise"], "should be 0.05"),
        ({"noise": 0.035}, ["noise"], "should be 0.05"),
        ({"flips": 1}, ["flips"], "Too many images are flipped"),
        ({"angles": (0, 15), "flips": 0}, ["flips", "turns"], "one way only"),
        ({"zoom": 0.8}, ["turns"], "zoomed"),
        ({"shift": 10}, ["turns"], "shifted"),
    ],
)
def test_mistakes_in_a_function_are_named(options, parts, words):
    found = faults(NOISY_PARTS, partial(with_opencv, **options))
    assert list(found) == parts
    assert words in found[parts[-1]]


@pytest.mark.parametrize(("shape", "is_flat"), [((), True), ((1, 1, 1), True), (SHAPE, False)])
def test_one_draw_of_noise_for_a_whole_image_is_named(shape, is_flat):
    def add_noise(images):
        return images + np.random.default_rng(1).normal(0, 0.05, shape and (len(images), *shape))

    parts = {"flat": partial(augmentation.expect_no_flat_noise, deviation=0.05)}
    assert ("flat" in faults(parts, add_noise)) == is_flat


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("share", "words"), [(0.5, "None"), (0.3, "Too few"), (0.7, "Too many")])
def test_a_doubtful_share_of_flips_is_settled_with_more_cards(share, words, seed):
    def check(student, rng):
        def draw():
            return augmentation.augmented_cards(student, student.augment, SHAPE, MOVES, seeds=rng)

        augmentation.expect_flips(draw)

    assert words in str(told(check, seed, augment=lambda x, n: with_opencv(x, flips=share, seed=n)))


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        (None, "`return` missing"),
        (3, "not a pipeline"),
        (lambda x: None, "`return` missing"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: x * 0 + 1, "blank"),
        (lambda x: x[:, :50], "shape (40, 50, 96, 1)"),
    ],
)
def test_what_is_no_augmentation_is_named(pipeline, words):
    def check(student):
        augmentation.augmented_cards(student, student.pipeline, SHAPE, DECK)

    assert words in told(check, pipeline=pipeline)
