"""Expecting a Keras callback that stops training at a target, judged by playing runs to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_kit.judging.observation import Miss, Observation, observe_array
from droidlab_kit.judging.trials import Call


@dataclass(frozen=True)
class Replay:
    """Sends a callback the events of `fit`, and observes the epoch it stops in: 0 for none."""

    history: Sequence[Mapping[str, float]]

    def __call__(self, value: Any) -> Observation:
        if value is None:
            return observe_array(None)
        if isinstance(value, type):
            return Observation(None, f"the class itself. Return an object: `{value.__name__}()`.")
        import keras  # Not at the top, since the judge unpickles this class and has no Keras.

        given = list(value) if isinstance(value, list | tuple) else [value]
        if not all(isinstance(one, keras.callbacks.Callback) for one in given):
            return Observation(None, f"a {type(value).__name__}, not a keras.callbacks.Callback.")
        model = keras.Sequential([keras.Input((1,)), keras.layers.Identity()])
        model.stop_training = False
        # EarlyStopping asks the model's metrics which way is better.
        model.compile(loss="binary_crossentropy", metrics=["accuracy"])
        model.compute_metrics(None, *keras.ops.ones((2, 1, 1)))
        events = keras.callbacks.CallbackList(given, model=model, epochs=len(self.history), steps=1)
        facts = [{"class": type(one).__name__} for one in given]
        events.on_train_begin()
        for epoch, logs in enumerate(self.history):
            events.on_epoch_begin(epoch)
            events.on_train_batch_begin(0)
            events.on_train_batch_end(0, {k: v for k, v in logs.items() if k[:4] != "val_"})
            events.on_test_begin()
            events.on_test_end({k[4:]: v for k, v in logs.items() if k[:4] == "val_"})
            events.on_epoch_end(epoch, dict(logs))
            if model.stop_training:
                return Observation(np.array(epoch + 1), facts=facts)
        return Observation(np.array(0), facts=facts)


@dataclass(frozen=True)
class StopsAt:
    metric: str
    target: float
    probe: Replay

    def distance(self, seen: Observation) -> float:
        return 0 if np.array_equal(np.asarray(seen.array), self._reached(self.metric)) else np.inf

    def explain(self, seen: Observation) -> Miss:
        if seen.array is None or seen.array.shape or seen.array.dtype.kind != "i":
            return Miss(f"It returned {seen.description}")
        if {"class": "EarlyStopping"} in seen.facts:
            return Miss(
                "EarlyStopping waits for progress to end, not for a target, even with a "
                "`baseline`. Write a callback of your own.",
                recognised=True,
            )
        stopped, right = int(seen.array), self._reached(self.metric)
        if not 0 < stopped <= len(self.probe.history):
            return Miss(
                f"Training went on after {self.metric} had reached {self.target:g}. Read "
                f'`logs["{self.metric}"]`, which runs from 0 to 1, and set '
                "`self.model.stop_training = True`.",
                recognised=True,
            )
        if stopped == self._reached(other := _counterpart(self.metric)):
            return Miss(f"It watches {other}; it should watch {self.metric}.", recognised=True)
        value = self.probe.history[stopped - 1][self.metric]
        if right and stopped > right:
            return Miss(f"It stopped in epoch {stopped}; the target was reached in epoch {right}.")
        return Miss(
            f"It stopped when {self.metric} was {value:.3f}, short of the target of "
            f"{self.target:g}. Stop on reaching the target, and for no other reason.",
            recognised=True,
        )

    def evaluated(self) -> "StopsAt":
        return self

    def _reached(self, metric: str) -> int:
        epochs = enumerate(self.probe.history, start=1)
        return next((epoch for epoch, logs in epochs if logs[metric] >= self.target), 0)


def stopping_calls(metric: str, target: float, arguments: tuple[Any, ...] = ()) -> list[Call]:
    """For an answer that returns a callback which stops once an accuracy reaches `target`.

    No epoch lands on the target itself, so `>` and `>=` are both right.
    """
    # Each epoch's lead over the target: in `metric`, and in its training or validation twin.
    runs = [
        [
            (-0.3, -0.4),
            (-0.1, -0.05),
            (-0.05, 0.004),
            (-0.002, 0.006),
            (0.002, -0.01),
            (0.005, 0.005),
        ],
        [(0.003, -0.2), (-0.1, -0.1), (0.004, 0.004)],
        [(-0.02 - 0.01 * epoch, -0.1) for epoch in range(20)],
    ]
    calls = []
    for run in runs:
        history = [
            {metric: target + own, _counterpart(metric): target + twin}
            | {"loss": 0.05 - twin, "val_loss": 0.05 - own}
            for own, twin in run
        ]
        calls.append(Call(arguments, StopsAt(metric, target, Replay(history))))
    return calls


def _counterpart(metric: str) -> str:
    return metric.removeprefix("val_") if metric.startswith("val_") else f"val_{metric}"
