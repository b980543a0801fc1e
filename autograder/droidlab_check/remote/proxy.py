"""What a check holds in place of the student's notebook and of the objects in it."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, Literal, NoReturn, Protocol

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import Mistake, Raised

MAX_ITERATIONS = 100_000

ObjectKind = Literal["function", "class", "iterator", "other"]


class Owner(Protocol):
    def ask(self, method: str, *arguments: Any) -> Any: ...
    def get(self, file: str, name: str) -> Any: ...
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
    """

    _owner: Owner
    _number: int
    _description: str
    _shape: tuple[int, ...] | None
    """Set for an array that is too large to send between processes."""
    _is_function: bool
    _is_class: bool
    _is_iterator: bool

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

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._owner.call(self, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._owner.ask("apply", getattr, self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._owner.ask("apply", setattr, self, name, value)

    def __iter__(self) -> Iterator[Any]:
        items = self if self._is_iterator else self._owner.ask("apply", iter, self)
        for _ in range(MAX_ITERATIONS):
            try:
                yield self._owner.ask("apply", next, items)
            except StopIteration:
                return
        raise Mistake(f"It gave {MAX_ITERATIONS:,} items and did not end, which is the limit.")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        try:
            array = None if self._shape else self._owner.ask("as_array", self)
        except Raised:
            array = None
        if not isinstance(array, np.ndarray):
            raise Mistake(
                f"It returned {self._description}{'' if self._shape else ', not numbers'}."
            )
        return array if dtype is None else array.astype(dtype)

    def __repr__(self) -> str:
        return f"<{self._description}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self!r} belongs to other code, and cannot be passed on")

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        """Code in this same process gets the object itself."""
        return memo["objects"](self)

    def __hash__(self) -> int:
        return id(self)

    def _refuse(self, *_: object) -> NoReturn:
        raise Mistake(f"It returned {self._description}, where a plain value is wanted.")

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


def _forward(name: str, function: Callable[..., Any], reflected: bool = False) -> None:
    def method(self: Handle, *others: Any) -> Any:
        # In `abs(answer - 3) < 1e-6`, the object could claim that the difference is 0.
        if function is operator.sub and not isinstance(other := others[0], Handle):
            plain = np.asarray(self) if np.ndim(other) else float(self)
            return other - plain if reflected else plain - other
        return self._owner.ask(
            "apply", function, *((*others, self) if reflected else (self, *others))
        )

    setattr(Handle, f"__{name}__", method)


for _function in (
    len,
    next,
    str,
    int,
    float,
    abs,
    operator.neg,
    operator.getitem,
    operator.setitem,
):
    _forward(_function.__name__, _function)
for _name in ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"):
    _forward(_name, getattr(operator, _name))
    _forward(f"r{_name}", getattr(operator, _name), reflected=True)


def describe(value: Any) -> str:
    """A value's kind, for a sentence such as "It returned a list"."""
    if isinstance(value, Handle):
        return value._description
    if value is None:
        return "None"
    name = {"ndarray": "array", "ReturnedTensor": "tensor", "str": "string", "result": "tuple"}.get(
        type(value).__name__, type(value).__name__
    )
    return f"{'an' if name[0] in 'aeiouI' else 'a'} {name}"
