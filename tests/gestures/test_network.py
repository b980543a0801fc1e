from dataclasses import replace

import numpy as np
import pytest

from droidlab_check.models.keras_files import predict
from droidlab_check.vision.layers import Layer
from droidlab_check.vision.network import expect_network
from in_process import told

keras = pytest.importorskip("keras")
L = keras.layers
SHAPE = (12, 12, 1)
SPECIFIED = (
    Layer("Conv2D", 6, size=3, activation="relu", padding="same"),
    Layer("BatchNormalization"),
    Layer("MaxPooling2D", size=2, stride=2),
    Layer("Dropout", rate=0.4),
    Layer("Flatten"),
    Layer("Dense", 32, activation="relu"),
    Layer("Dropout", rate=0.25),
    Layer("Dense", 5, activation="softmax"),
)


def build(order="conv norm pool drop flat hidden drop2 last", **changed):
    parts = {
        "conv": L.Conv2D(6, 3, padding="same", activation="relu"),
        "bare": L.Conv2D(6, 3, padding="same"),
        "relu": L.ReLU(),
        "norm": L.BatchNormalization(),
        "pool": L.MaxPooling2D(),
        "drop": L.Dropout(0.4),
        "flat": L.Flatten(),
        "hidden": L.Dense(32, "relu"),
        "drop2": L.Dropout(0.25),
        "last": L.Dense(5, "softmax"),
    } | changed
    return keras.Sequential([keras.Input(SHAPE), *(parts[name] for name in order.split())])


def verdict(model, layers=SPECIFIED, seed=0):
    def check(student, rng):
        expect_network(student, student.answer, layers, SHAPE, rng)

    return told(check, seed, answer=model) or "right"


class OwnDropout(L.Layer):
    def __init__(self, share):
        super().__init__()
        self.share = share

    def call(self, x, training=False):
        return keras.random.dropout(x, self.share, seed=1) if training else x


class Idle(L.Dropout):
    def call(self, inputs, training=False):
        return inputs


Idle.__name__ = "Dropout"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make",
    [
        build,
        lambda: build("bare relu norm pool flat drop hidden drop2 last"),
        lambda: build(norm=L.BatchNormalization(momentum=0.9, epsilon=1e-5)),
        lambda: build(drop=OwnDropout(0.4), drop2=L.Dropout(0.25, seed=3)),
        lambda: build(conv=keras.Sequential([L.ZeroPadding2D(), L.Conv2D(6, 3), L.ReLU()])),
        lambda: build(pool=L.MaxPooling2D(padding="same")),
    ],
)
def test_every_way_to_build_it_is_right(make, seed):
    assert verdict(make(), seed=seed) == "right"


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: build(drop=L.Dropout(0.41)), "Layer 4 has rate 0.41; the handout asks for 0.4."),
        (lambda: build("conv norm pool drop2 flat hidden drop last"), "Layer 4 has rate 0.25"),
        (lambda: build("conv norm pool drop flat hidden last"), "Layer 7 is Dense"),
        (lambda: build("conv norm drop pool flat hidden drop2 last"), "Layer 3 is Dropout"),
        (lambda: build("conv pool norm drop flat hidden drop2 last"), "Layer 2 is MaxPooling2D"),
        (lambda: build("bare norm relu pool drop flat hidden drop2 last"), "comes after the batch"),
        (lambda: build("conv norm pool flat drop hidden last"), "Layer 7 is Dense"),
        (lambda: build(conv=L.Conv2D(6, 3, activation="relu")), "Layer 1 has padding valid"),
        (lambda: build(drop=L.SpatialDropout2D(0.4)), "Layer 4 is SpatialDropout2D"),
        (lambda: build(drop=L.Dropout(0.4, (None, 1, 1, None))), "computes something else"),
        (lambda: build(drop=Idle(0.4)), "computes something else"),
        (lambda: build(norm=L.BatchNormalization(trainable=False)), "computes something else"),
        (lambda: build(last=L.Dense(5)), "Layer 8 has no activation"),
    ],
)
def test_a_different_network_is_wrong_and_told_why(make, says):
    assert says in verdict(make())


def test_a_linear_last_layer():
    layers = [*SPECIFIED[:-1], Layer("Dense", 5)]
    assert verdict(build(last=L.Dense(5)), layers) == "right"
    assert "activation softmax; the handout asks for none" in verdict(build(), layers)


def test_an_activation_after_the_normalisation_can_be_specified():
    first = replace(SPECIFIED[0], activation="linear")
    layers = [first, Layer("BatchNormalization", activation="relu"), *SPECIFIED[2:]]
    assert verdict(build("bare norm relu pool drop flat hidden drop2 last"), layers) == "right"
    assert "Layer 1 has activation relu" in verdict(build(), layers)


def test_an_unwanted_normalisation_is_blamed_and_not_the_activation_after_it():
    model = build("bare norm relu pool drop flat hidden drop2 last")
    assert "Layer 2 is BatchNormalization" in verdict(model, [SPECIFIED[0], *SPECIFIED[2:]])


def test_open_padding_passes_over_a_window_that_does_not_fit():
    layers = [Layer("Conv2D", 4, size=13), Layer("Flatten"), Layer("Dense", 3)]
    model = keras.Sequential([L.Conv2D(4, 13, padding="same"), L.Flatten(), L.Dense(3)])
    assert verdict(model, layers) == "right"


def test_dropout_is_random_again_after_a_check():
    verdict(model := build())
    images = np.ones((2, *SHAPE), np.float32)
    assert not np.allclose(model(images, training=True), model(images, training=True))


class SlightlyOff(L.Dense):
    """By 1% in its scores: over the tolerance, but no more than half precision could excuse."""

    def call(self, inputs):
        return super().call(inputs * 1.01)


class ClaimingHalf(SlightlyOff):
    compute_dtype = property(lambda self: "float16")


SlightlyOff.__name__ = ClaimingHalf.__name__ = "Dense"


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_a_right_network_in_half_precision_is_right(policy):
    conv = L.Conv2D(6, 3, padding="same", activation="relu", dtype=policy)
    assert verdict(build(conv=conv, last=L.Dense(5, "softmax", dtype=policy))) == "right"


@pytest.mark.parametrize(
    "make",
    [
        lambda: SlightlyOff(5, "softmax"),
        lambda: SlightlyOff(5, "softmax", dtype="mixed_float16"),
        lambda: ClaimingHalf(5, "softmax"),
    ],
)
def test_a_model_that_claims_half_precision_gets_no_wider_tolerance(make):
    assert "computes something else" in verdict(build(last=make()))


def test_a_model_gives_each_image_its_own_scores_whatever_their_number(tmp_path):
    keras.Sequential([keras.Input((2,)), keras.layers.Rescaling(2)]).save(tmp_path / "m.keras")
    for count in (1, 16, 35):
        images = np.arange(2 * count, dtype=np.float32).reshape(count, 2)
        assert np.array_equal(predict(tmp_path / "m.keras", images), 2 * images)
