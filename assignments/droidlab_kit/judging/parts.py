"""Expecting a tuple, one part at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from droidlab_kit.judging.observation import Expectation, Miss, Observation, Probe
from droidlab_kit.judging.trials import Call


def calls_for_parts(
    arguments: tuple[Any, ...], parts: Mapping[str, Expectation], about: str = ""
) -> list[Call]:
    """`parts` names what the answer returns, in order. The answer is called once for each."""
    return [
        Call(arguments, _Part(name, _PartProbe(index, tuple(parts), expect.probe), expect), about)
        for index, (name, expect) in enumerate(parts.items())
    ]


@dataclass(frozen=True)
class _PartProbe:
    index: int
    names: tuple[str, ...]
    inner: Probe

    def __call__(self, value: Any) -> Observation:
        is_stacked = isinstance(value, np.ndarray) and value.ndim > 1
        if (is_stacked or isinstance(value, tuple | list)) and len(value) == len(self.names):
            return self.inner(value[self.index])
        got = f"{len(value)} things" if isinstance(value, tuple) else f"a {type(value).__name__}"
        return Observation(None, "None" if value is None else got, [{"parts": False}])


@dataclass(frozen=True)
class _Part:
    name: str
    probe: _PartProbe
    expect: Expectation

    def distance(self, seen: Observation) -> float:
        return self.expect.distance(seen)

    def explain(self, seen: Observation) -> Miss:
        if seen.facts == [{"parts": False}]:
            names = self.probe.names
            return Miss(
                f"It returned {seen.description}; it should return {len(names)} things: "
                f"{', '.join(names)}."
            )
        miss = self.expect.explain(seen)
        return replace(miss, message=f"In the {self.name}: {miss.message}")

    def evaluated(self) -> "_Part":
        return replace(self, expect=self.expect.evaluated())
