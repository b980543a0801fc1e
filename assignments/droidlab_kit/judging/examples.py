"""The examples that a handout carries, so that a notebook can check answers at once.

They hold inputs and results, never a formula. Full-size results would give the saved files away,
so those are known only by a fingerprint.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from droidlab_kit.judging.eigenvectors import Eigenvectors
from droidlab_kit.judging.model_files import ModelFile
from droidlab_kit.judging.observation import observe_array
from droidlab_kit.judging.trials import Call

FILE = "examples.p"
_SAMPLED = 200


@dataclass(frozen=True)
class Fingerprint:
    shape: tuple[int, ...]
    positions: np.ndarray
    values: np.ndarray
    any_sign: bool
    tolerance: float

    @classmethod
    def of(
        cls, array: np.ndarray, stable: np.ndarray | None = None, tolerance: float = 1e-4
    ) -> "Fingerprint":
        """`stable` marks the entries on which all solvers agree, up to sign."""
        choices = np.arange(array.size) if stable is None else np.flatnonzero(stable)
        positions = np.random.default_rng(0).choice(choices, _SAMPLED)
        values = array.flat[positions].astype(float)
        return cls(array.shape, positions, values, stable is not None, tolerance)

    def matches(self, value: Any, arguments: tuple[Any, ...] = ()) -> bool:
        array = observe_array(value).array
        if array is None or array.shape != self.shape:
            return False
        got, right = array.flat[self.positions].real, self.values
        error = abs(got) - abs(right) if self.any_sign else got - right
        return bool(np.abs(error).max() <= self.tolerance * np.abs(right).max())


@dataclass(frozen=True)
class EigenvectorsOfArgument:
    expect: Eigenvectors

    def matches(self, value: Any, arguments: tuple[Any, ...]) -> bool:
        matrix = np.asarray(arguments[0], float)
        return replace(self.expect, matrix=matrix).distance(observe_array(value)) <= 1


@dataclass(frozen=True)
class FullSizeCall:
    """A second chance, on the notebook's variables, for code written for the handout's sizes."""

    arguments: str
    """An expression for the tuple of arguments."""
    needs: dict[str, Fingerprint]
    result: Fingerprint | EigenvectorsOfArgument


@dataclass(frozen=True)
class Example:
    calls: list[Call]
    variables: dict[str, Any]
    blind_spot: range
    files: dict[str, bytes]
    full_size: FullSizeCall | None = None


@dataclass(frozen=True)
class Script:
    """A file that gets copies of notebook functions."""

    name: str
    carried: dict[str, str]
    """Notebook name to the name in the script."""


@dataclass(frozen=True)
class Examples:
    notebook: str
    sample: bool
    data_id: str
    """Changes with the data, so that models trained on other data are not reused."""
    functions: dict[str, Example]
    predictions: list[str]
    ranked_file: str | None
    test_count: int
    classes: list[list[str]]
    for_staff: list[str]
    """The names of string variables."""
    plots: list[str]
    models: list[ModelFile]
    arrays: dict[str, Fingerprint] = field(default_factory=dict)
    script: Script | None = None
