"""Judging `make_stopper`, by playing training runs to its callback."""

from collections.abc import Sequence
from typing import Any

from droidlab_check import Mistake, beside

Logs = dict[str, float]

_RUNS = [
    [(-0.3, -0.4), (-0.1, -0.05), (-0.05, 0.004), (-0.002, 0.006), (0.002, -0.01), (0.005, 0.005)],
    [(0.003, -0.2), (-0.1, -0.1), (0.004, 0.004)],
    [(-0.02 - 0.01 * epoch, -0.1) for epoch in range(20)],
]
"""Each epoch's lead over the target, in validation and in training."""
EXACTLY = [[(-0.1, -0.1), (0.0, 0.0), (0.0, 0.0)]]


def expect_stopper(student: Any, target: float, runs: Sequence[Any] = _RUNS) -> None:
    """Its callback must stop in the first epoch whose validation accuracy reaches `target`."""
    for run in runs:
        history = [
            {"val_accuracy": target + validation, "val_loss": 0.05 - validation}
            | {"accuracy": target + training, "loss": 0.05 - training}
            for validation, training in run
        ]
        stopped, kinds = beside(student, _play, student.make_stopper(target), history)
        if stopped != _reached(history, "val_accuracy", target):
            raise Mistake(_explain(stopped, kinds, history, target))


def _explain(stopped: int, kinds: list[str], history: list[Logs], target: float) -> str:
    if "EarlyStopping" in kinds:
        return (
            "EarlyStopping waits for progress to end, not for a target, even with a "
            "`baseline`. Write a callback of your own."
        )
    if not stopped and max(logs["val_accuracy"] for logs in history) == target:
        return (
            f"It went on when val_accuracy was {target:g}, the target itself. Is it `>`, or `>=`?"
        )
    if not stopped:
        return (
            f"Training went on after val_accuracy had reached the target of {target:g}. Compare "
            '`target` with `logs["val_accuracy"]`, which runs from 0 to 1, and set '
            "`self.model.stop_training = True`."
        )
    if stopped == _reached(history, "accuracy", target):
        return "It watches accuracy; it should watch val_accuracy."
    if 0 < (right := _reached(history, "val_accuracy", target)) < stopped:
        return f"It stopped in epoch {stopped}; the target was reached in epoch {right}."
    return (
        f"It stopped when val_accuracy was {history[stopped - 1]['val_accuracy']:.3f}, short of "
        f"the target of {target:g}. Stop on reaching the target, and for no other reason."
    )


def _reached(history: list[Logs], metric: str, target: float) -> int:
    return next((n for n, logs in enumerate(history, start=1) if logs[metric] >= target), 0)


def _play(value: Any, history: list[Logs]) -> tuple[int, list[str]]:
    """Runs beside the callback, and sends it the events of `fit`.

    Gives the epoch that it stops in, or 0, and the names of the callbacks' classes.
    """
    import keras  # Only the student's process needs it, and it is slow to import.

    if value is None:
        raise Mistake("It returned None. Is a `return` missing?")
    if isinstance(value, type):
        raise Mistake(f"It returned the class itself. Return an object: `{value.__name__}()`.")
    callbacks = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(one, keras.callbacks.Callback) for one in callbacks):
        raise Mistake(f"It returned a {type(value).__name__}, not a keras.callbacks.Callback.")
    kinds = [type(one).__name__ for one in callbacks]
    model = keras.Sequential([keras.Input((1,)), keras.layers.Identity()])
    model.stop_training = False
    # EarlyStopping asks the model's metrics which way is better.
    model.compile(loss="binary_crossentropy", metrics=["accuracy"])
    model.compute_metrics(None, *keras.ops.ones((2, 1, 1)))
    events = keras.callbacks.CallbackList(callbacks, model=model, epochs=len(history), steps=1)
    events.on_train_begin()
    for epoch, logs in enumerate(history):
        events.on_epoch_begin(epoch)
        events.on_train_batch_begin(0)
        events.on_train_batch_end(0, {"accuracy": logs["accuracy"], "loss": logs["loss"]})
        events.on_test_begin()
        events.on_test_end({"accuracy": logs["val_accuracy"], "loss": logs["val_loss"]})
        events.on_epoch_end(epoch, dict(logs))
        if model.stop_training:
            return epoch + 1, kinds
    return 0, kinds
