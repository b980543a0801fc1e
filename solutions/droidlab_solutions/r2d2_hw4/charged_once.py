"""Telling when a file, a copy or a later answer is wrong only through an earlier mistake."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from droidlab_check import Mistake, NotWritten, Raised, excuse, lost, module, numbers, setup

from .face_space import Data, in_handout

STEPS = {
    "flatten_faces": ("faces", "face_vectors"),
    "cal_avgface": ("face_vectors", "average_face"),
    "cal_covariance": ("A", "C"),
    "cal_eigenvectors": ("C", "eigenvectors"),
    "cal_eigenfaces": ("eigenvectors", "eigenfaces"),
}
"""Each answer's argument and result."""


@contextmanager
def excused_by(questions: Sequence[str], follows: Callable[[], bool]) -> Iterator[None]:
    """Excuse a mistake inside if it `follows` from one already penalised in `questions`."""
    try:
        yield
    except NotWritten:
        raise
    except Mistake as mistake:
        try:
            is_excused = (charged := list(filter(lost, questions))) and follows()
        except (Mistake, ValueError, IndexError):
            is_excused = False
        if is_excused:
            excuse(" and ".join(charged))
        raise mistake from None


def saved_by_answers(
    student: Any, solution: Any, data: Data, variable: str, saved: np.ndarray
) -> bool:
    """Whether the file holds what the student's own functions make of the real faces."""
    known = {"faces": numbers(student.faces) if in_handout(data) else data["faces"]}
    for name, (argument, result) in STEPS.items():
        if argument == "A":
            if known["average_face"].size not in (1, known["face_vectors"].shape[1]):
                return False
            known["A"] = known["face_vectors"].astype(float) - known["average_face"]
        setup(known)
        code = student if lost(name) or in_handout(data) else solution
        value = numbers(getattr(code, name)(known[argument]))
        if lost(name) and _ignores_its_input(student, name, known, value):
            return False
        known[result] = value
        if result == variable:
            break
    theirs, saved = (
        np.nan_to_num(np.asarray(a.real, np.float32)) for a in (known[variable], saved)
    )
    if theirs.shape != saved.shape:
        return False
    return _same_eigenfaces(theirs, saved) if variable == "eigenfaces" else _same(theirs, saved)


def same_in_script(student: Any, name: str, inputs: Sequence[tuple[Any, ...]]) -> bool:
    """Whether detector.py's copy matches the notebook's, and depends on its input."""
    notebook = [_outcome(student, name, arguments) for arguments in inputs]
    copy = [_outcome(module(student, "detector"), name, arguments) for arguments in inputs]
    is_made_up = isinstance(notebook[0], np.ndarray) and _same(notebook[0], notebook[1])
    return not is_made_up and all(map(_same, notebook, copy))


def same_but_for_signs(got: Any, right: np.ndarray) -> bool:
    """Compares only the first few rows, on which all solvers agree."""
    rows = numbers(got)
    return rows.shape == right.shape and _same(abs(rows[:5]), abs(right[:5]), 1e-2)


def _ignores_its_input(
    student: Any, name: str, known: dict[str, np.ndarray], value: np.ndarray
) -> bool:
    other = {
        n: (np.flip(array) / 2).astype(array.dtype)
        for n, array in known.items()
        if n in (STEPS[name][0], "A")
    }
    setup(known | other)
    return _same(numbers(getattr(student, name)(other[STEPS[name][0]])), value)


def _outcome(code: Any, name: str, arguments: tuple[Any, ...]) -> np.ndarray | str:
    setup(seconds=2)
    try:
        return numbers(getattr(code, name)(*arguments))
    except NotWritten:
        raise
    except Mistake as mistake:
        return mistake.kind if isinstance(mistake, Raised) else mistake.message.partition("\n")[0]


def _same(first: np.ndarray | str, second: np.ndarray | str, tolerance: float = 1e-4) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return isinstance(first, str) and isinstance(second, str) and first == second
    scale = np.nan_to_num(np.abs(first)).max(initial=0)
    return first.shape == second.shape and np.allclose(first, second, 0, tolerance * scale, True)


def _same_eigenfaces(theirs: np.ndarray, saved: np.ndarray) -> bool:
    if np.abs(np.abs(saved) - np.abs(theirs)).sum() <= 0.05 * np.abs(theirs).sum():
        return True
    # Eigenvectors used as rows give a result that depends on each solver's signs, save for EᵀE.
    first, second = theirs[0], theirs[1 % len(theirs)]
    mixed = abs(first @ second) > 1e-3 * np.linalg.norm(first) * np.linalg.norm(second)
    gram, saved_gram = (rows.T @ rows[:, :8] for rows in (theirs, saved))
    return bool(mixed and np.linalg.norm(gram - saved_gram) <= 1e-3 * np.linalg.norm(gram))
