import numpy as np
import pytest

from droidlab_leaderboard.standings.intervals import Uncertainty

LABELS = np.arange(400) // 10 % 2


def with_errors(count):
    return np.where(np.arange(400) < count, 1 - LABELS, LABELS)


def test_intervals_count_photos_not_faces():
    by_photo, by_face = (
        np.ptp(Uncertainty(LABELS, groups).interval(with_errors(80)))
        for groups in (np.arange(400) // 10, np.arange(400))
    )
    assert by_face == pytest.approx(2 * 1.96 * np.sqrt(0.8 * 0.2 / 400), rel=0.05)
    assert by_photo / by_face == pytest.approx(np.sqrt(10), rel=0.1)


@pytest.mark.parametrize("group_size", [1, 10, 400])
def test_a_perfect_score_is_not_taken_for_certain(group_size):
    uncertainty = Uncertainty(LABELS, np.arange(400) // group_size)
    low, high = uncertainty.interval(LABELS)
    assert 0 <= low < 0.995
    assert high == pytest.approx(1)
    assert not uncertainty.is_clearly_ahead(LABELS, LABELS)


def test_pairing_separates_entries_whose_intervals_overlap():
    uncertainty, better, worse = Uncertainty(LABELS, np.arange(400)), *map(with_errors, (80, 92))
    assert uncertainty.interval(better)[0] < uncertainty.interval(worse)[1]
    assert uncertainty.is_clearly_ahead(better, worse)
    assert not uncertainty.is_clearly_ahead(worse, better)


def test_95_percent_of_intervals_hold_the_true_score(key):
    labels, groups = key.labels[~key.is_public], key.groups[~key.is_public]
    rng, uncertainty = np.random.default_rng(0), Uncertainty(labels, groups)
    error_rate = rng.beta(0.6, 3.4, (2000, groups.max() + 1))[:, groups]
    models = labels ^ (rng.random(error_rate.shape) < error_rate)
    held = [low <= 0.85 <= high for low, high in map(uncertainty.interval, models)]
    assert 0.94 < np.mean(held) < 0.975
