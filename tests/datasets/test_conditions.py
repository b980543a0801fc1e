import zlib

import numpy as np

from droidlab_datasets.conditions import Conditions


def spots(conditions):
    """Where a spot 20 pixels right of the middle lands, as across + down * 1j from the middle."""
    image = np.zeros((61, 81), np.uint8)
    image[29:32, 59:62] = 255
    weights = conditions.apply(np.array([image] * 200), 0).astype(float)
    down, across = np.indices(image.shape)
    places = across - 40 + (down - 30) * 1j
    return (weights * places).sum(axis=(1, 2)) / weights.sum(axis=(1, 2))


def spans(values, low, high):
    return np.allclose([values.min(), values.max()], [low, high], atol=0.04 * (high - low))


def test_no_conditions_change_no_pixel():
    images = np.random.default_rng(0).integers(256, size=(5, 28, 31), dtype=np.uint8)
    assert np.array_equal(Conditions().apply(images, 0), images)


def test_each_move_spans_the_amount_that_lessons_quote():
    assert spans(np.angle(spots(Conditions(degrees=30)), deg=True), -30, 30)
    assert spans(abs(spots(Conditions(zoom=0.2))), 16, 24)
    shifted = spots(Conditions(shift=(10, 4)))
    assert spans(shifted.real, 10, 30) and spans(shifted.imag, -4, 4)
    assert set(spots(Conditions(mirror=True)).round()) == {-20, 20}


def test_each_change_of_light_spans_the_amount_that_lessons_quote():
    grey = np.full((200, 32, 32), 102, np.uint8)
    powers = np.log(Conditions(gamma=0.6).apply(grey, 0) / 255) / np.log(0.4)
    assert spans(powers, 0.55, 1.8)
    assert spans(Conditions(slope=0.5).apply(grey, 0)[:, :, 0].mean(axis=1) / 102, 0.5, 1.5)
    assert 7 < Conditions(noise=7).apply(grey, 0).std() < 8


def test_a_seed_gives_the_pixels_that_running_courses_were_given():
    images = (np.arange(4 * 20 * 30) % 251).astype(np.uint8).reshape(4, 20, 30)
    made = Conditions(30, 0.2, (4, 4), True, 0.6, 0.5, 2).apply(images, 2**200)
    assert zlib.crc32(made.tobytes()) == 3_176_612_577
