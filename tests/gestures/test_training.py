"""The practice check of training functions: it names what goes wrong, and refuses no right way."""

import time
from dataclasses import replace

import numpy as np
import pytest

from droidlab.release.lesson.folder import find_assignments
from droidlab.release.lesson.solved import Solved
from droidlab_check import Excused
from droidlab_check.vision.training import Training, expect_training
from in_process import told

keras = pytest.importorskip("keras")
L = keras.layers
SHAPE = (8, 8, 1)
SPARSE = "sparse_categorical_crossentropy"
GIVEN = Training("model images labels validation epochs", "History", SHAPE, 3, batch=32)
OWN = Training("images labels", "model", SHAPE, 3)
LESSONS = ["r2d2_hw4", "gesture_ablation", "leap_gestures", "rock_paper_scissors", "sign_language"]


def verdict(training, function):
    def check(student):
        expect_training(student, "train", training)

    return told(check, train=function) or "right"


def given(optimizer="sgd", loss=SPARSE, metrics=("accuracy",), change=lambda options: {}):
    def train(model, images, labels, validation, epochs):
        model.compile(optimizer, loss, metrics=list(metrics))
        options = {"x": images, "y": labels, "validation_data": validation, "epochs": epochs}
        return model.fit(**options | change(options))

    return train


def network(*first, last="softmax"):
    return keras.Sequential([keras.Input(SHAPE), *first, L.Flatten(), L.Dense(3, last)])


def fitted(model, images, labels, loss=SPARSE, **options):
    model.compile("sgd", loss)
    model.fit(images, labels, **options)
    return model


def with_validation(options):
    pairs = zip("xy", options["validation_data"], strict=True)
    return {name: np.concatenate([options[name], held]) for name, held in pairs}


@pytest.mark.parametrize("name", LESSONS)
def test_every_answer_has_a_check_that_the_lesson_calls(name):
    (content,) = find_assignments([name])
    answers = Solved(content).answers
    assert len(answers) > 8
    assert set(answers) <= {check.question for check in content.assignment.checks}
    assert [a for a in answers if f'lab.check("{a}")' not in content.text("lesson.md")] == []


@pytest.mark.parametrize(
    ("train", "words"),
    [
        (given(), "right"),
        (given(metrics=()), 'no "accuracy"'),
        (given(change=with_validation), "trained on `validation`"),
        (given(change=lambda _: {"validation_data": None}), "never scored on `validation`"),
        (given(change=lambda _: {"epochs": 10}), "it trains for 10"),
        (given(change=lambda _: {"shuffle": False}), "not shuffled"),
        (given(change=lambda _: {"batch_size": 20}), "A batch has 20"),
        (given(change=lambda options: {"y": options["y"][::-1]}), "other images' labels"),
        (given(change=lambda options: {"x": options["x"] / 255}), "scale them twice"),
        (lambda *arguments: None, "has not learnt"),
        (lambda *arguments: given()(*arguments).history, "Return what `fit` returns"),
    ],
)
def test_a_given_model(train, words):
    assert words in verdict(GIVEN, train)


class Halve(L.Layer):
    def call(self, x):
        return x / 2


@pytest.mark.parametrize(
    ("train", "words"),
    [
        (lambda x, y: network(), "has not learnt"),
        (lambda x, y: network(Halve()), "has a Halve"),
        (lambda x, y: network(last=None), "not probabilities"),
        (lambda x, y: fitted(network(), x, y).history, "should return the Keras model"),
    ],
)
def test_a_model_of_its_own(train, words):
    assert words in verdict(OWN, train)


def test_raw_scores_need_a_loss_that_takes_them():
    raw = replace(OWN, softmax=False)
    assert "from_logits=True" in verdict(raw, lambda x, y: fitted(network(last=None), x, y))


def test_a_long_fit_of_the_given_model_is_cut_short_and_may_use_a_checkpoint():
    def train(model, images, labels):
        model.compile("adam", SPARSE, metrics=["accuracy"], jit_compile=True)
        best = keras.callbacks.ModelCheckpoint("best.keras", "loss", save_best_only=True)
        history = model.fit(images, labels, 8, epochs=10_000, callbacks=[best])
        model.set_weights(keras.models.load_model("best.keras").get_weights())
        return history

    asked = Training("model images labels", "History", SHAPE, 3, optimizer="Adam", callback=True)
    assert verdict(asked, train) == "right"


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"optimizer": "Adam"}, "It trains with SGD"),
        ({"callback": True}, "no callback"),
        ({"augmented": True}, "with no augmentation"),
    ],
)
def test_what_the_docstring_asks_for_is_required(asked, words):
    assert words in verdict(replace(GIVEN, **asked), given())


def with_a_tape(images, labels):
    import tensorflow as tf

    model = network()
    with tf.GradientTape() as tape:
        loss = keras.losses.sparse_categorical_crossentropy(labels, model(images))
    keras.optimizers.SGD().apply(tape.gradient(loss, model.weights), model.weights)
    return model


def by_least_squares(images, labels):
    model = network()
    kernel = np.linalg.lstsq(images.reshape(len(images), -1), np.eye(3)[labels])[0]
    model.set_weights([kernel, np.zeros(3)])
    return model


def in_large_batches(images, labels):
    keras.optimizers.schedules.CosineDecay(0.1, len(images) // 128)  # It refuses 0 steps.
    return fitted(network(), images, labels, batch_size=128, epochs=3)


def in_two_stages(images, labels):
    model = fitted(network(), images, np.eye(3)[labels], "categorical_crossentropy")
    model.compile(model.optimizer, SPARSE, metrics=["accuracy"])
    model.fit(images, labels, validation_split=0.2, epochs=30, initial_epoch=20)
    return model


@pytest.mark.parametrize("train", [with_a_tape, by_least_squares, in_large_batches, in_two_stages])
def test_other_ways_to_train_are_right(train):
    assert verdict(OWN, train) == "right"


def test_an_endless_loop_is_stopped_without_blame(monkeypatch):
    def train(images, labels):
        (model := network()).compile("sgd", SPARSE)
        while True:
            model.train_on_batch(images, labels)

    monkeypatch.setattr("droidlab_check.vision.training.SECONDS", 1)
    with pytest.raises(Excused, match="no error so far"):
        verdict(OWN, train)


def test_an_answer_that_needs_more_images_and_more_time_is_not_blamed(monkeypatch):
    def train(images, labels):
        assert len(images) > 100, "too few"
        time.sleep(60)

    monkeypatch.setattr("droidlab_check.vision.training.SECONDS", 2)
    with pytest.raises(Excused, match="too few"):
        verdict(OWN, train)
