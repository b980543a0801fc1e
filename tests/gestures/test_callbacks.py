import pytest

from droidlab_solutions.rock_paper_scissors import checks
from in_process import told


def fault(make):
    return told(checks.target_of_98, make_stopper=lambda target: make())


def subclass(rule, event="on_epoch_end"):
    import keras

    def handle(self, *arguments, logs=None):
        if rule(logs or arguments[-1]):
            self.model.stop_training = True

    return type("Stopper", (keras.callbacks.Callback,), {event: handle})


def test_right_callbacks_pass_however_they_are_written():
    import keras

    def with_lambda():
        def stop(epoch, logs):
            callback.model.stop_training = logs["val_accuracy"] > 0.98

        callback = keras.callbacks.LambdaCallback(on_epoch_end=stop)
        return callback

    stopper = subclass(lambda logs: logs.get("val_accuracy") >= 0.98)
    assert fault(lambda: [stopper(), keras.callbacks.History()]) is None
    assert fault(with_lambda) is None
    assert fault(subclass(lambda logs: logs["accuracy"] >= 0.98, "on_test_end")) is None


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (lambda logs: logs["val_accuracy"] >= 98, "Training went on"),
        (lambda logs: logs.get("val_acc", 0) >= 0.98, "Training went on"),
        (lambda logs: logs["val_accuracy"] < 0.98, "short of the target"),
        (lambda logs: round(logs["val_accuracy"], 2) >= 0.98, "was 0.978"),
        (lambda logs: min(logs["accuracy"], logs["val_accuracy"]) > 0.98, "reached in epoch 5"),
    ],
)
def test_wrong_rules_are_named(rule, words):
    assert words in fault(subclass(rule))


def test_what_is_no_callback_is_named():
    assert "`Stopper()`" in fault(lambda: subclass(bool))
    assert "not a keras.callbacks.Callback" in fault(lambda: print)
    assert "`return` missing" in fault(lambda: None)
