"""What a `samples.py` declares: right and wrong answers, which prove the checks."""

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
    """Takes the place of the answers that it defines."""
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
    """Of the function or class that it decorates."""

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
