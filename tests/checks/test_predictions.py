import pickle

import numpy as np
import pytest

from droidlab_check.errors import UserError
from droidlab_check.predictions import MAX_PREDICTIONS_BYTES, as_predictions, read_predictions

CLASSES = [["bad", "without_mask"], ["good", "with_mask"]]
TRUTH = np.array([1, 0, 0, 1, 1])
ONE_HOT = np.eye(2)[TRUTH]
LETTERS = [[letter] for letter in "ABCDEFGHIJKLMNOPQRSTUVWXY"]


@pytest.mark.parametrize(
    "values",
    [
        TRUTH.tolist(),
        list(TRUTH),
        TRUTH.astype("u1"),
        TRUTH.astype("f4"),
        TRUTH.astype(object),
        TRUTH == 1,
        TRUTH[:, None],
        [TRUTH],
        [np.array([n]) for n in TRUTH],
        ["good", "Bad", " without mask", "WITH_MASK", "1"],
        np.array(["bad", "good"], object)[TRUTH],
        TRUTH * 0.6 + 0.2,
        ONE_HOT,
        (ONE_HOT * 0.2 + 0.4).tolist(),
        ONE_HOT[:, None] * 9 - 4,
        np.where(ONE_HOT, 0, -np.inf),
        np.c_[np.zeros(5), TRUTH * 6 - 3],
        np.c_[1 - TRUTH, np.maximum(TRUTH, 1e-30)],
        list(enumerate(TRUTH.tolist())),
        list(enumerate(TRUTH.tolist(), 1))[::-1],
        list(enumerate(["good", "bad", "bad", "good", "good"])),
        np.c_[TRUTH, np.arange(5)],
        np.c_[np.arange(5), ONE_HOT],
    ],
)
def test_predictions_count_the_same_however_saved(values):
    assert read_predictions(pickle.dumps(values), 5, CLASSES).tolist() == TRUTH.tolist()
    assert as_predictions(values, 5, CLASSES).tolist() == TRUTH.tolist()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 0], "2 predictions, but 5 test images"),
        ([], "0 predictions"),
        ([1] * 4000, "4,000 predictions"),
        (ONE_HOT.T, r"shape \(2, 5\)"),
        (np.ones((5, 3)), "3 scores per image"),
        ([1, 0, np.nan, 1, 1], "NaN or infinite, first at position 2"),
        (np.where(ONE_HOT, np.nan, 0), "5 of the predictions are NaN"),
        ([1, 0, 2, 1, 1], r"position 2 is 2.*0 \(bad\), 1 \(good\)"),
        ([1, -1, -1, 1, 1], "is -1"),
        ([3.2, -1.5, 0, 1, 1], "raw scores"),
        (["good"] * 4 + ["maybe"], "position 4 is 'maybe'"),
        (TRUTH * 1j, "complex"),
        (np.c_[[17, 40, 41, 58, 90], TRUTH], "pairs of a label and something else"),
        (np.c_[TRUTH, [0.9, 0.8, 0.6, 0.99, 0.7]], "pairs of a label and something else"),
    ],
)
def test_wrong_predictions_are_explained(values, message):
    with pytest.raises(UserError, match=message):
        read_predictions(pickle.dumps(values), 5, CLASSES)


def test_many_classes():
    scores = np.random.default_rng(0).random((7172, 25)).astype("f4")
    expected = scores.argmax(axis=1)
    for values in ([list(row) for row in scores], [LETTERS[k][0].lower() for k in expected]):
        assert np.array_equal(read_predictions(pickle.dumps(values), 7172, LETTERS), expected)
    with pytest.raises(UserError, match="argmax"):
        as_predictions(scores.max(axis=1), 7172, LETTERS)


def test_things_that_are_not_predictions():
    with pytest.raises(UserError, match="got NoneType"):
        as_predictions(None, 5, CLASSES)
    with pytest.raises(UserError, match="over 10 MB"):
        read_predictions(bytes(MAX_PREDICTIONS_BYTES + 1), 5, CLASSES)
