"""What a check can set up and look at, beyond the values that an answer returns."""

import importlib
import inspect
import pickle
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.arrays import numbers
from droidlab_check.errors import Mistake, Raised, UserError, require_library
from droidlab_check.remote.code import Code
from droidlab_check.remote.link import Lazy, Setup
from droidlab_check.remote.proxy import Handle, Namespace
from droidlab_check.run import Excused, current

T = TypeVar("T")


def setup(
    variables: Mapping[str, Any] | None = None,
    files: Mapping[str, bytes | str | Lazy] | None = None,
    seconds: float | None = None,
) -> None:
    """Lend variables and files to the student's code and the solution, and restart the clock.

    `variables` replace the notebook's own, and `files` are put in the working folder, until the
    next `setup` or the end of the check. `seconds` replaces the check's time limit.
    """
    run = current()
    contents = {n: c.encode() if isinstance(c, str) else c for n, c in (files or {}).items()}
    run.start(Setup(seconds or run.check.seconds, variables or {}, contents))


def lazy(make: Callable[[], Any]) -> Lazy:
    """For `setup`: a costly variable, which the grader makes only if the code reads it."""
    return Lazy(make)


@contextmanager
def case(description: str) -> Iterator[None]:
    """Names the input in the feedback: "It was called with a grey image"."""
    run = current()
    outer, run.case = run.case, description or run.case
    try:
        yield
    except Mistake as mistake:
        run.annotate(mistake)
        raise
    except AssertionError:
        outer = run.case  # Keep the case's name for the handler that reports this.
        raise
    finally:
        run.case = outer


def module(code: Namespace, name: str) -> Any:
    """A module that was handed in, such as "detector" or "shapes.circle"."""
    return Namespace(code._owner, f"{name.removesuffix('.py').replace('.', '/')}.py")


def library(code: Namespace, name: str) -> Any:
    """A library as the code's own process has it, to make objects there: a model, say."""
    require_library(name.partition(".")[0])
    return beside(code, importlib.import_module, name)


def arguments(code: Namespace) -> tuple[Any, ...]:
    """The arguments of the last call as they are now, keywords last."""
    return tuple(_code(code).ask("arguments"))


def printed(code: Namespace) -> str:
    """What the last call printed."""
    return _code(code).printed


def written(code: Namespace, path: str) -> bytes:
    """A file that the code has written in its working folder."""
    content = _code(code).ask("read_file", path)
    if content is None:
        raise Mistake(f"It wrote no file at {path}.")
    if not isinstance(content, bytes):
        raise Mistake(f"{path} is far too large.")
    return content


def beside(code: Namespace, helper: Callable[..., Any], *values: Any) -> Any:
    """Run `helper(*values)` in the student's process, where handles are the real objects.

    The student can read the helper and forge its result, so give it no expected value.
    """
    return _code(code).ask("apply", helper, *values)


def once(code: Namespace, name: str, make: Callable[[], T]) -> T:
    """A costly result that several checks judge. Only the first of them calls `make`."""
    shared = _code(code).shared
    if name not in shared:
        shared[name] = make()
    result: T = shared[name]
    return result


def source(code: Namespace, name: str) -> str:
    """The text of a function or of a class's methods, with the helpers and constants it names."""
    if _code(code) is current().solution:
        raise TypeError("the solution's source would reach the handout")
    if not isinstance(answer := getattr(code, name), Handle):
        raise Mistake(f"{name} should be a function or a class.")
    return str(beside(code, _source_of, answer))


def _source_of(answer: Any) -> str:
    texts, pending = [], [answer]
    for value in pending:
        if inspect.isclass(value):
            pending += filter(inspect.isfunction, vars(value).values())
        elif inspect.isfunction(function := inspect.unwrap(value)):
            texts.append(text := inspect.getsource(function))
            for word in sorted(set(re.findall(r"\w+", text)) & function.__globals__.keys()):
                used = function.__globals__[word]
                if isinstance(used, int | float | str):
                    texts.append(f"{word} = {used!r}\n")
                elif getattr(used, "__module__", "") == function.__module__ and used not in pending:
                    pending.append(used)
    return "\n".join(map(textwrap.dedent, texts))


def handed_in(code: Namespace, name: str) -> bytes:
    """A file of the submission."""
    return _code(code).handed_in(name)


def saved_array(code: Namespace, name: str, max_values: int = 20_000_000) -> Array:
    """The numbers in a pickle or a `.npy` file of the submission."""
    from droidlab_check.pickles import read_array

    content = handed_in(code, name)
    try:
        return numbers(read_array(content, max_values))
    except UserError as refusal:
        # A tensor or a Series takes its library to read, so that is done in the student's process.
        if any(name.encode() in content[:300] for name in _ARRAY_LIBRARIES):
            with suppress(Raised):
                return numbers(beside(code, pickle.loads, content))
        raise Mistake(f"{name}: {refusal}") from None


_ARRAY_LIBRARIES = ("tensorflow", "torch", "pandas")


def close_enough(distance: float) -> bool:
    """For a comparison of your own: whether an error, in multiples of its tolerance, is at most 1.

    The proof reports how near to 1 the samples come.
    """
    current().note_distance(distance := float(distance) if distance == distance else np.inf)
    return distance <= 1


def lost(question: str) -> bool:
    """Whether an earlier question was attempted and lost marks."""
    return question in current().lost


def lost_questions() -> list[str]:
    """All the earlier questions that were attempted and lost marks."""
    return list(current().lost)


def excuse(question: str) -> NoReturn:
    """Give this check its marks, since its only fault has been charged in `question`."""
    raise Excused(
        f"Full marks: it only carries on the mistake in {question}, which is charged there."
    )


def _code(code: Namespace) -> Code:
    if not isinstance(code, Namespace):
        raise TypeError("the first argument must be `student` or `solution`")
    return cast(Code, code._owner)
