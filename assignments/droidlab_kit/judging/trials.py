"""Inputs to try an answer on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from droidlab_kit.judging.observation import Expectation, Miss


@dataclass(frozen=True)
class Call:
    arguments: tuple[Any, ...]
    expect: Expectation
    about: str = ""
    """What the input is, where its shape does not say enough: "a grey image"."""

    def __post_init__(self) -> None:
        if not isinstance(self.arguments, tuple):
            raise TypeError("a Call's arguments are a tuple, as in (x,)")

    def miss_in_context(self, miss: Miss) -> str:
        shapes = [
            f"{value.dtype} {value.shape}"
            for value in self.arguments
            if isinstance(value, np.ndarray)
        ]
        given = ": ".join(filter(None, [self.about, ", ".join(shapes)]))
        return miss.message + (f"\nIt was called with {given}." if given else "")


@dataclass(frozen=True)
class Trial:
    """An answer is right when it gets every call of any one trial right."""

    calls: Sequence[Call]
    variables: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    """The handout's variables, made only for code that reads them. A name with a dot is a file."""
    blind_spot: range = range(0)
    """For a small trial, the sizes it says nothing about: from its own up to the handout's.

    Code that holds such a number, as in `vectors[:, :500]`, is tried at full size as well.
    """
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Put in the answer's working folder, by relative path."""
