"""What an answer returned, as plain data. Nothing is ever compared with a student's own object."""

import re
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

MAX_ARRAY_BYTES = 70_000_000
NUMERIC_KINDS = "biufc"
IMAGINARY_NOISE = 1e-5


@dataclass(frozen=True)
class Observation:
    array: np.ndarray | None
    description: str = ""
    """What was returned instead, when it is no array of numbers: "None", "a dict"."""
    facts: list[dict[str, Any]] = field(default_factory=list)
    """What a probe saw. It only words the feedback, since student code could make it up."""


@dataclass(frozen=True)
class Miss:
    """Why an answer is not right."""

    message: str
    recognised: bool = False
    """A real attempt with a known slip, whose consequences are not charged again."""
    specific: bool = True


class Probe(Protocol):
    """Runs beside student code, so it holds nothing of the expected result."""

    def __call__(self, value: Any, /) -> Observation: ...


class Expectation(Protocol):
    @property
    def probe(self) -> Probe: ...

    def distance(self, seen: Observation) -> float:
        """The error as a multiple of the tolerance: at most 1 is right."""

    def explain(self, seen: Observation) -> Miss: ...

    def evaluated(self) -> "Expectation":
        """A copy that holds only data, and so can be handed to students."""


def observe_array(value: Any) -> Observation:
    if value is None:
        return Observation(None, "None. Is a `return` missing?")
    try:
        array = np.asarray(value)
        if array.dtype.kind not in NUMERIC_KINDS:
            array = np.array(array.tolist(), dtype=complex if array.dtype.kind != "U" else None)
    except (TypeError, ValueError):
        array = None
    if array is None or array.dtype.kind not in NUMERIC_KINDS:
        kind = type(value).__name__
        if array is not None and array.dtype.kind == "U":
            return Observation(None, "text, not numbers. Convert it with int() or float().")
        if isinstance(value, tuple | list):
            return Observation(None, f"a {kind} of {len(value)} unlike things, not one array.")
        return Observation(None, f"a {kind}, not numbers.")
    array = without_imaginary_noise(array)
    if array.dtype.kind == "f" and array.itemsize > 8:
        array = array.astype(float)
    if array.nbytes > MAX_ARRAY_BYTES:
        too_large = f"an array of shape {array.shape}, which is far too large."
        return Observation(None, too_large, [{"shape": list(array.shape)}])
    return Observation(array)


def without_imaginary_noise(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind == "c" and largest(array.imag) <= IMAGINARY_NOISE * largest(array.real):
        return array.real
    return array


def largest(array: np.ndarray) -> float:
    """The largest magnitude, without a copy of the array; NaN if it holds one."""
    return max(abs(float(array.max(initial=0))), abs(float(array.min(initial=0))))


def brief(error_text: str) -> str:
    """OpenCV wraps the one useful line of an error in C++ paths and templates."""
    return re.sub(r"(?s)^OpenCV\(.*?error: |in function '[^']*'|\n>", "", error_text).strip()[:400]


def unusable(seen: Observation) -> Miss | None:
    """Faults that need no expected value to be named."""
    if seen.array is None:
        return Miss(f"It returned {seen.description}")
    if not np.isfinite(seen.array).all():
        return Miss("The result holds NaN or infinity. Is something divided by zero?")
    if seen.array.dtype.kind == "c":
        return Miss("The result has imaginary parts; every value should be real.")
    if seen.array.size and not seen.array.any():
        return Miss("The result is all zeros.")
    return None
