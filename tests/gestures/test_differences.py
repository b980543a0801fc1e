import cv2
import numpy as np
import pytest

from droidlab_check.vision.differences import expect_array, expect_picture
from droidlab_solutions.r2d2_hw4.pictures import Waves
from in_process import told

SEEDS = range(3)


def said(expect, change, right, **options):
    return told(lambda: expect(change(right), right, **options))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: x.round(1), "multiples of 0.1"),
        (np.square, "the square of"),
        (np.abs, "wrong sign"),
        (lambda x: x % 256, "wrapped round"),
        (lambda x: x.clip(-2, 3), "only from -2 to 3"),
        (np.triu, "Some values are 0"),
        (lambda x: np.roll(x, 1, axis=0), "one place too late"),
        (lambda x: x[np.argsort(x[:, 0])], "items are right, but in another order"),
        (lambda x: x[:, ::-1], "Each item has the right values"),
        (lambda x: x.T.reshape(x.shape), "mixed up between items"),
        (lambda x: np.r_[x[:-1], x[:1]], "Only the last row"),
        (lambda x: x - x.mean(axis=0), "Each column is right but for a number added"),
        (lambda x: x / x.std(axis=1, keepdims=True), "Each row is right but for a factor"),
        (lambda x: (x - x[:, :1]) / x[:, 1:2], "a scale and an offset of its own"),
        (lambda x: 1e6 * np.cos(x), "The shape is right, but the values are not."),
        (np.cos, "The shape is right, but the values are not."),
    ],
)
def test_how_an_array_differs(change, words, seed):
    assert words in said(expect_array, change, np.random.default_rng(seed).normal(0, 4, (12, 9)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: x[:, ::-1], "is mirrored."),
        (np.rot90, "a quarter anticlockwise"),
        (lambda x: x[..., ::-1], "red and blue are swapped"),
        (lambda x: x.transpose(2, 0, 1).reshape(x.shape), "scrambled"),
        (lambda x: np.pad(x[4:], [(4, 0), (0, 0), (0, 0)], constant_values=255), "as if padded"),
        (lambda x: 255 * (x / 255) ** 3, "brightness or contrast"),
        (lambda x: cv2.resize(x[:, 8:-8], (64, 64)), "% of the width"),
        (lambda x: np.roll(x, 8, axis=0), "shifted by 1"),
        (lambda x: x * [0.5, 1, 0.7], "each channel has a scale"),
    ],
)
def test_how_a_picture_differs(change, words, seed):
    picture = Waves(np.random.default_rng(seed), grey=False)(64, 64)
    assert words in said(expect_picture, change, picture, mean_error=1.5)
