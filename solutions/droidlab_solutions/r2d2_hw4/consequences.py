"""Telling when a saved file, or a copy in detector.py, only repeats a mistake in the notebook.

The grader charges a mistake once by running the notebook again, which changes neither of those.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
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
    """Excuse a mistake inside if it `follows` from one that has been charged in `questions`."""
    try:
        yield
    except NotWritten:
        raise
    except Mistake:
        charged = [question for question in questions if lost(question)]
        with suppress(Mistake, ValueError, IndexError):
            if charged and follows():
                excuse(" and ".join(charged))
        raise


def is_made_by_answers(
    student: Any, solution: Any, data: Data, steps: Sequence[str], saved: np.ndarray
) -> bool:
    """Whether the file holds what these answers, one after another, make of the real faces.

    The notebook's own variable would not do, since a student can set that to anything.
    """
    known = {"faces": numbers(student.faces) if in_handout(data) else data["faces"]}
    for name in steps:
        argument, result = STEPS[name]
        if argument == "A":
            if known["average_face"].size not in (1, known["face_vectors"].shape[1]):
                return False
            known["A"] = known["face_vectors"].astype(float) - known["average_face"]
        setup(known)
        # A right answer may be too slow for all the faces, so the solution takes its place.
        code = student if lost(name) or in_handout(data) else solution
        made = numbers(getattr(code, name)(known[argument]))
        if lost(name) and _same(_result_for_other_faces(student, name, known), made):
            return False  # The answer ignores its input, so the file is made up.
        known[result] = made
    made, saved = (np.nan_to_num(np.asarray(one.real, np.float32)) for one in (made, saved))
    if made.shape != saved.shape:
        return False
    return _same_eigenfaces(made, saved) if result == "eigenfaces" else _same(made, saved)


def is_same_in_script(student: Any, name: str, inputs: Sequence[tuple[Any, ...]]) -> bool:
    """Whether detector.py's copy acts like the notebook's function, which depends on its input."""
    in_notebook = [_outcome(student, name, arguments) for arguments in inputs]
    in_script = [_outcome(module(student, "detector"), name, arguments) for arguments in inputs]
    if isinstance(in_notebook[0], np.ndarray) and _same(in_notebook[0], in_notebook[1]):
        return False
    return all(map(_same, in_notebook, in_script))


def _result_for_other_faces(student: Any, name: str, known: dict[str, np.ndarray]) -> np.ndarray:
    argument, _ = STEPS[name]
    changed = {
        variable: (np.flip(array) / 2).astype(array.dtype)
        for variable, array in known.items()
        if variable in (argument, "A")
    }
    setup(known | changed)
    return numbers(getattr(student, name)(changed[argument]))


def _outcome(code: Any, name: str, arguments: tuple[Any, ...]) -> np.ndarray | str:
    """The function's result, or else the kind of its failure."""
    setup(seconds=2)
    try:
        return numbers(getattr(code, name)(*arguments))
    except NotWritten:
        raise
    except Mistake as mistake:
        return mistake.kind if isinstance(mistake, Raised) else type(mistake).__name__


def _same(first: np.ndarray | str, second: np.ndarray | str) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return type(first) is type(second) and first == second
    allowed = 1e-4 * np.nan_to_num(np.abs(first)).max(initial=0)
    return first.shape == second.shape and np.allclose(first, second, 0, allowed, equal_nan=True)


def _same_eigenfaces(made: np.ndarray, saved: np.ndarray) -> bool:
    """Signs are ignored, since Colab's solver may choose other ones than the grader's."""
    if np.abs(np.abs(saved) - np.abs(made)).sum() <= 0.05 * np.abs(made).sum():
        return True
    # If eigenvectors were used as rows, each result mixes all of them, so their signs change its
    # values. Such rows are not perpendicular. The product EᵀE is the same whatever the signs.
    first, second = made[0], made[1 % len(made)]
    is_mixed = abs(first @ second) > 1e-3 * np.linalg.norm(first) * np.linalg.norm(second)
    product, saved_product = (rows.T @ rows[:, :8] for rows in (made, saved))
    is_same = np.linalg.norm(product - saved_product) <= 1e-3 * np.linalg.norm(product)
    return bool(is_mixed and is_same)
