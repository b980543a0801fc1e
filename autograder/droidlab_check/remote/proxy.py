"""What a check holds in place of the student's notebook and of the objects in it."""

import copy
import operator
from collections.abc import Callable, Iterator
from typing import Any, Literal, NoReturn, Protocol

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import Mistake, Raised

MAX_ITERATIONS = 100_000

ObjectKind = Literal["function", "class", "iterator", "other"]

_COMPARING = {"equals", "startswith", "endswith", "issubset", "issuperset", "isin", "between"}
"""Methods that imported tests cannot call, since a student's object could always return True."""


class Owner(Protocol):
    def ask(self, method: str, *arguments: Any) -> Any: ...
    def get(self, file: str, name: str) -> Any: ...
    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any: ...


class Relay(Protocol):
    """Makes a handle's requests for an imported test, and keeps that test's variables in step."""

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any: ...
    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any: ...


class Namespace:
    """`student` and `solution`: each attribute is a name in the notebook, or in one module."""

    _owner: Owner
    _file: str

    def __init__(self, owner: Owner, file: str = "") -> None:
        vars(self).update(_owner=owner, _file=file)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._owner.get(self._file, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._owner.ask("assign", self._file, name, value)

    def __delattr__(self, name: str) -> None:
        self._owner.ask("delete", self._file, name)


class Handle:
    """An object that stays in the student's process.

    Attributes, calls, items, iteration and arithmetic are forwarded. Equality, order and truth
    are not, since the object could claim whatever passes.

    An imported test needs those too, so a handle with a `_relay` forwards them. It still never
    lets the object compare itself with a plain value.
    """

    _owner: Owner
    _number: int
    _description: str
    _shape: tuple[int, ...] | None
    """Set for an array that is too large to send between processes."""
    _is_function: bool
    _is_class: bool
    _is_iterator: bool
    _relay: Relay | None = None
    _before_call: Callable[..., None]
    """If set, it is given the arguments of the next call, before the object is."""

    def __init__(
        self,
        owner: Owner,
        number: int,
        description: str,
        shape: tuple[int, ...] | None,
        kind: ObjectKind,
    ) -> None:
        shown = "".join(filter(str.isprintable, description[:120]))
        vars(self).update(
            _owner=owner,
            _number=number,
            _description=shown,
            _shape=shape,
            _is_function=kind == "function",
            _is_class=kind == "class",
            _is_iterator=kind == "iterator",
        )

    def _through(self, relay: Relay) -> "Handle":
        twin = object.__new__(Handle)
        vars(twin).update(vars(self), _relay=relay)
        return twin

    def _apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._relay is None:
            return self._owner.ask("apply", function, *arguments)
        return self._relay.apply(function, *arguments)

    def _refuse(self) -> NoReturn:
        raise Mistake(
            f"It returned {self._description}, where a plain value is wanted.",
            ["A check cannot compare such an object or take it as true, but only its attributes."],
        )

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if prepare := vars(self).pop("_before_call", None):
            prepare(*arguments, **keywords)
        return (self._owner if self._relay is None else self._relay).call(self, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        # Libraries look for such names to learn what an object is, and must not take its word.
        is_protocol = name == "_typ" or (name.startswith("__") and name != "__name__")
        if is_protocol or (self._relay is not None and name in _COMPARING):
            raise AttributeError(name)
        return self._apply(getattr, self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._apply(setattr, self, name, value)

    def __iter__(self) -> Iterator[Any]:
        items = self if self._is_iterator else self._apply(iter, self)
        for _ in range(MAX_ITERATIONS):
            try:
                yield self._apply(next, items)
            except StopIteration:
                return
        raise Mistake(f"It gave {MAX_ITERATIONS:,} items and did not end, which is the limit.")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        if self._shape:
            raise Mistake(f"It returned {self._description}.")
        try:
            array = self._owner.ask("as_array", self)
        except Raised:
            array = None
        if not isinstance(array, np.ndarray):
            raise Mistake(f"It returned {self._description}, not numbers.")
        return array if dtype is None else array.astype(dtype)

    def __bool__(self) -> bool:
        return self._refuse() if self._relay is None else bool(self._apply(bool, self))

    def __contains__(self, item: Any) -> bool:
        if self._relay is None:
            return item in iter(self)
        return bool(self._apply(operator.contains, self, item))

    def __repr__(self) -> str:
        return f"<{self._description}>" if self._relay is None else str(self._apply(repr, self))

    def __hash__(self) -> int:
        return id(self) if self._relay is None else int(self._apply(hash, self))

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"<{self._description}> belongs to other code, and cannot be passed on")

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        return self._apply(copy.deepcopy, self)


def _forwarded(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: self._apply(function, self, *others)


def _comparison(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Handle, other: Any) -> Any:
        if self._relay is None:
            if isinstance(other, Handle) and other._owner is not self._owner:
                raise not_comparable(self)
            self._refuse()
        return self._apply(function, self, other) if isinstance(other, Handle) else NotImplemented

    return method


def _arithmetic(function: Callable[..., Any], reflected: bool) -> Callable[..., Any]:
    def method(self: Handle, other: Any) -> Any:
        is_plain = not isinstance(other, Handle)
        # In `abs(answer - 3) < 1e-6`, the object could claim that the difference is 0.
        if is_plain and function is operator.sub:
            numbers = np.asarray(self) if np.ndim(other) else float(self)
            return other - numbers if reflected else numbers - other
        result = self._apply(function, *((other, self) if reflected else (self, other)))
        # In an imported test's `answer / 3 == 1`, the object could claim that the quotient is 1.
        if is_plain and self._relay is not None and not isinstance(result, Handle):
            return NotImplemented
        return result

    return method


for _function in (len, next, str, format, int, float, abs, round, delattr, copy.copy):
    setattr(Handle, f"__{_function.__name__}__", _forwarded(_function))
for _name in ("neg", "getitem", "setitem", "delitem"):
    setattr(Handle, f"__{_name}__", _forwarded(getattr(operator, _name)))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Handle, f"__{_name}__", _comparison(getattr(operator, _name)))
for _name in ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "and", "or"):
    setattr(Handle, f"__{_name}__", _arithmetic(getattr(operator, f"__{_name}__"), False))
    setattr(Handle, f"__r{_name}__", _arithmetic(getattr(operator, f"__{_name}__"), True))
# Python would find this class's own docstring before it asked `__getattr__`.
Handle.__doc__ = property(lambda self: self._apply(getattr, self, "__doc__"))  # type: ignore[assignment]


def not_comparable(handle: Handle) -> TypeError:
    """For an author whose check compares an answer with an object of the solution's."""
    return TypeError(
        f"a check cannot compare with {handle._description}. Compare attributes, as in "
        "expect(theirs.mean_, ours.mean_), or ask its kind with isinstance(theirs, Kind)"
    )


def describe(value: Any) -> str:
    """A value's kind, for a sentence such as "It returned a list"."""
    if isinstance(value, Handle):
        return value._description
    if value is None:
        return "None"
    plainer = {"ndarray": "array", "ReturnedTensor": "tensor", "str": "string", "result": "tuple"}
    name = plainer.get(type(value).__name__, type(value).__name__)
    return f"{'an' if name[0] in 'aeiouI' else 'a'} {name}"
