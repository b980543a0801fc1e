import hashlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from droidlab_kit.robot_views import from_farther_away, robot_view, robot_views

PICTURE = (np.arange(40 * 40 * 3).reshape(40, 40, 3) * 7 % 256).astype(np.uint8)


def test_the_views_of_running_courses_stay_as_they_are():
    views = np.array([robot_view(PICTURE, np.random.default_rng(seed)) for seed in range(30)])
    assert hashlib.sha256(views.tobytes()).hexdigest()[:16] == "8b8fc5159e84fd65"
    assert 5 <= sum(not np.ptp(view, axis=2).any() for view in views) <= 15


@given(st.integers(1, 40), st.integers(1, 40), st.floats(-1, 1), st.integers(0, 99))
def test_a_batch_keeps_its_shape_and_range_and_is_left_alone(height, width, level, seed):
    images = np.full((2, height, width, 3), level)
    views = robot_views(images, np.random.default_rng(seed))
    assert views.shape == images.shape and views.dtype == np.float32
    assert np.abs(views).max() <= 1 and np.all(images == level)


def test_a_face_from_farther_away_stays_in_the_middle_of_its_own_image():
    levels = np.linspace(-1, 1, 40, dtype=np.float32)
    images = np.ones((40, 20, 20, 3), np.float32) * levels[:, None, None, None]
    farther = from_farther_away(images, np.random.default_rng(0))
    assert np.allclose(farther[:, 10, 10, 0], levels, atol=1e-5)
    assert 10 <= np.sum(farther[:, 0, 0, 0] != levels) <= 30
    assert np.array_equal(images[:, 0, 0, 0], levels)
