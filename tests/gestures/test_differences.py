import cv2
import numpy as np
import pytest

from droidlab_check import Mistake
from droidlab_check.vision.differences import expect_array, expect_picture, explained
from droidlab_solutions.r2d2_hw4.pictures import Waves
from in_process import told

SEEDS = range(3)


def said(expect, change, right, **options):
    return told(lambda: expect(change(right), right, **options))


def test_expect_array_names_what_expect_does():
    rows = np.random.default_rng(0).normal(0, 4, (12, 9))
    assert "wrapped round" in said(expect_array, lambda x: x % 256, rows)


def test_the_authors_explanation_comes_first_and_a_wrong_scale_is_named_exactly():
    picture = Waves(np.random.default_rng(0), grey=False)(64, 64)
    assert said(expect_picture, np.fliplr, picture, explain=lambda _: "Mine.") == "Mine."
    assert "255 times too small" in said(expect_picture, lambda x: x / 255, picture, mean_error=1.5)


def test_an_explanation_is_not_followed_by_another_example():
    def check():
        with pytest.raises(Mistake) as caught, explained(lambda: "b is wrong."):
            expect_array({"a": 0, "b": 0}, {"a": 1, "b": 2})
        assert caught.value.feedback == "b is wrong."

    assert told(check) is None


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
    ],
)
def test_how_a_picture_differs(change, words, seed):
    picture = Waves(np.random.default_rng(seed), grey=False)(64, 64)
    assert words in said(expect_picture, change, picture, mean_error=1.5)
