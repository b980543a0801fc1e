"""What `samples.py` and `baselines.py` declare: answers and shortcuts that prove the marks."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from droidlab_check.questions import declare


@dataclass
class Sample:
    """A change to the solution's submission."""

    is_right: bool
    line: int
    message: str = ""
    """The diagnosis for a student whose answer gives the same values."""
    says: str = ""
    """What its feedback must hold."""
    question: str = ""
    cell: str = ""
    """Code that takes the place of the answers that it defines."""
    file: str = ""
    """The `.py` file that `cell` is added to, if not the notebook."""
    of: str = ""
    """The class whose method it decorates. The rest of that class is the solution's."""
    append: Mapping[str, str] = field(default_factory=dict)
    """Code to add to the end of a file that is handed in, by the file's name."""
    edit: Callable[[], None] | None = None
    """Runs among the submission's files, and changes them."""
    about: str = ""
    name: str = ""
    """The name of the function or class that it decorates."""

    def __call__(self, answer: Any) -> Any:
        self.name = answer.__name__
        self.about = self.about or (answer.__doc__ or "").strip().partition("\n")[0]
        return answer


def right(answer: Any = None, /, **options: Any) -> Any:
    """A right answer unlike the solution. It must lose no marks.

    Decorate a function or a class, or call it with `cell`, `append` or `edit`.
    """
    declare(sample := Sample(True, sys._getframe(1).f_lineno, **options))
    return sample if answer is None else sample(answer)


def wrong(message: Any = "", /, **options: Any) -> Any:
    """A wrong answer. It must lose marks on its own question alone.

    A student whose answer gives the same values is told `message`. For a mistake that the check
    names by itself, give `says` instead: some words that the feedback must hold.
    """
    answer, message = (None, message) if isinstance(message, str) else (message, "")
    declare(
        sample := Sample(False, sys._getframe(1).f_lineno, message, **{"says": message} | options)
    )
    return sample if answer is None else sample(answer)


@dataclass(frozen=True)
class Baseline:
    files: tuple[str, ...]
    function: Callable[..., Any]

    @property
    def about(self) -> str:
        return (self.function.__doc__ or self.function.__name__).partition("\n")[0].rstrip(".")


def baseline(*files: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A shortcut that skips what the lesson teaches. Marks for these files start at its score.

    The function's parameters are variables of the solved notebook. It returns a model, bytes, or
    a list of predictions.
    """
    if not files or not all(isinstance(file, str) for file in files):
        raise TypeError('name the files that it stands in for, as in @baseline("best.p")')

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        declare(Baseline(files, function))
        return function

    return decorate
