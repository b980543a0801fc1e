import pickle

import cv2
import numpy as np
import pytest
from droidlab_kit.judging.augmentation import Augmentation

COLOUR = Augmentation((64, 96, 3), 255, "horizontal", degrees=20, shear=0.2, edges="wrap")
GREY = Augmentation((48, 128, 1), flip="horizontal", degrees=15, noise=0.05)


def fault(expect, pipeline):
    expect = pickle.loads(pickle.dumps(expect.evaluated()))
    seen = expect.probe(pipeline)
    return None if expect.distance(seen) <= 1 else expect.explain(seen).message


def colour_layers(**changed):
    from keras import layers

    steps = {
        "scale": layers.Rescaling(1 / 255),
        "flip": layers.RandomFlip("horizontal"),
        "turn": layers.RandomRotation(20 / 360, fill_mode="wrap"),
        "shear": layers.RandomShear(x_factor=0.2, fill_mode="wrap"),
    }
    steps |= {name: make and make(layers) for name, make in changed.items()}
    return [step for step in steps.values() if step]


def by_hand(images, angles=(-15, 15), noise=0.05, flips=0.5, zoom=1.0, shift=0, seed=0):
    random, results = np.random.default_rng(seed), []
    for image in images:
        height, width = image.shape[:2]
        move = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(*angles), zoom)
        move[0, 2] += shift
        image = cv2.warpAffine(image, move, (width, height))[..., None]
        results.append(image[:, ::-1] if random.random() < flips else image)
    return np.clip(results + random.normal(0, noise, images.shape), 0, 1)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 0, 1, 3)])
def test_keras_layers_are_right_in_any_order(order):
    import keras

    steps = colour_layers()
    assert fault(COLOUR, keras.Sequential([steps[n] for n in order])) is None


def test_image_data_generator_is_right_once_its_shear_is_in_degrees():
    from tensorflow.keras.preprocessing.image import ImageDataGenerator

    options = {
        "rescale": 1 / 255,
        "rotation_range": 20,
        "horizontal_flip": True,
        "fill_mode": "wrap",
    }
    assert fault(COLOUR, ImageDataGenerator(shear_range=11.3, **options)) is None
    assert "in degrees" in fault(COLOUR, ImageDataGenerator(shear_range=0.2, **options))


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"scale": None}, "run up to 255"),
        ({"scale": lambda k: k.Rescaling(1 / 127.5, -1)}, "Check the rescaling"),
        ({"flip": None}, "No images are flipped left to right"),
        ({"flip": lambda k: k.RandomFlip()}, "upside down"),
        ({"turn": lambda k: k.RandomRotation(0.2, fill_mode="wrap")}, "whole turns"),
        ({"turn": lambda k: k.RandomRotation(0.35, fill_mode="wrap")}, "60° or more"),
        ({"turn": lambda k: k.RandomRotation(15 / 360, fill_mode="wrap")}, "turn by up to 15°"),
        ({"turn": lambda k: k.RandomRotation(20 / 360)}, "mirror image"),
        ({"turn": lambda k: k.RandomRotation(20 / 360, "constant")}, "one colour"),
        ({"shear": lambda k: k.RandomShear(0.2)}, "mirror image"),
        ({"shear": lambda k: k.RandomShear(0.2, fill_mode="nearest")}, "repeating the edge"),
        ({"shear": None}, "sheared by only"),
        ({"shear": lambda k: k.RandomShear(0.2, 0.2, fill_mode="wrap")}, "one axis"),
        ({"more": lambda k: k.GaussianNoise(0.05)}, "noise"),
        ({"more": lambda k: k.Resizing(50, 50)}, "shape (208, 50, 50, 3)"),
    ],
)
def test_mistakes_with_layers_are_named(changed, words):
    assert words in fault(COLOUR, colour_layers(**changed))


@pytest.mark.parametrize("edges", ["reflect", "nearest", "constant"])
def test_other_edges_can_be_asked_for(edges):
    from keras import layers

    expect = Augmentation((64, 64, 1), degrees=20, edges=edges)
    assert fault(expect, layers.RandomRotation(20 / 360, fill_mode=edges)) is None
    assert "wrapped round" in fault(expect, layers.RandomRotation(20 / 360, fill_mode="wrap"))


def test_noise_may_come_before_or_after_the_turn():
    from keras import layers

    steps = [layers.GaussianNoise(0.05), layers.RandomFlip("horizontal")]
    steps.append(layers.RandomRotation(15 / 360))
    assert fault(GREY, steps) is None
    assert fault(GREY, steps[::-1]) is None


@pytest.mark.parametrize("seed", range(5))
def test_a_plain_function_is_right(seed):
    assert fault(GREY, lambda images: by_hand(images, seed=seed)) is None


def test_turns_must_go_both_ways():
    expect = Augmentation(GREY.shape, degrees=15)
    assert "one way only" in fault(expect, lambda images: by_hand(images, (0, 15), 0, 0))


def test_the_answer_may_be_the_function_itself():
    expect = Augmentation(GREY.shape, 1, "horizontal", 15, noise=0.05, takes_images=True)
    assert fault(expect, by_hand(*expect.call().arguments)) is None
    assert "no noise" in fault(expect, expect.call().arguments[0])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"noise": 0}, "no noise"),
        ({"noise": 0.1}, "should be 0.05"),
        ({"noise": 0.02}, "should be 0.05"),
        ({"angles": (0, 15), "flips": 1}, "Too many images are flipped"),
        ({"angles": (15, 15), "flips": 0, "noise": 0.04}, "draw of its own"),
        ({"zoom": 0.8}, "zoomed"),
        ({"shift": 10}, "shifted"),
    ],
)
def test_mistakes_in_a_function_are_named(options, words):
    assert words in fault(GREY, lambda images: by_hand(images, **options))


@pytest.mark.parametrize(
    ("value", "words"),
    [(None, "`return` missing"), (3, "not a pipeline"), (lambda x: x * np.nan, "NaN")],
)
def test_what_is_no_pipeline_is_named(value, words):
    assert words in fault(GREY, value)
