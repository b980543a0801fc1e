"""Expecting an array of one type, where the handout names the type and it matters."""

from dataclasses import dataclass, replace

import numpy as np

from droidlab_kit.judging.observation import Expectation, Miss, Observation, Probe


@dataclass(frozen=True)
class Typed:
    expect: Expectation
    dtype: str

    @property
    def probe(self) -> Probe:
        return self.expect.probe

    def distance(self, seen: Observation) -> float:
        typed = seen.array is not None and seen.array.dtype == self.dtype
        return self.expect.distance(seen) if typed else np.inf

    def explain(self, seen: Observation) -> Miss:
        if seen.array is None or not self.expect.distance(seen) <= 1:
            return self.expect.explain(seen)
        return Miss(
            f"The values are right, but they are {seen.array.dtype}. "
            f"End with `.astype(np.{self.dtype})`.",
            recognised=True,
        )

    def evaluated(self) -> "Typed":
        return replace(self, expect=self.expect.evaluated())
