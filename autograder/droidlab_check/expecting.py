"""`expect`: the comparison that checks are written with."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from droidlab_check import arrays
from droidlab_check.array_type import Array
from droidlab_check.comparison import Comparison, listed
from droidlab_check.errors import Mistake, Raised
from droidlab_check.ordering import Order
from droidlab_check.plain import plain
from droidlab_check.remote.proxy import Handle, Namespace, describe
from droidlab_check.run import current
from droidlab_check.tools import arguments


class Expect:
    def __call__(
        self,
        got: Any,
        right: Any,
        *,
        tolerance: float | None = None,
        mean_error: float | None = None,
        any_order: str | Sequence[str] = (),
        sorted_by: Any = None,
        ignore_index: bool = False,
        also: Sequence[Any] = (),
        dtype: Any = None,
        shapes: Mapping[tuple[int, ...], str] | None = None,
        explain: Callable[[Array], str | None] | None = None,
        name: str = "",
        picture: tuple[int, ...] = (),
    ) -> None:
        """Fail the check unless `got` equals `right`, or one of `also`.

        Args:
            tolerance: the largest error, as a share of the right value, or of an array's largest.
                By default it is 0.00001, and whole numbers must be exact.
            mean_error: for pictures, the mean error allowed instead, in the values' own units.
            any_order: "rows", "columns", or a list of both. A list's items are its rows.
            sorted_by: a column, or a list of them. Rows that tie there may come in any order.
            ignore_index: row numbers do not count, and labels may be in the index or in columns.
            dtype: the type that an array must have.
            shapes: a hint for each wrong shape.
            explain: names a mistake in a wrong array of the right shape, or returns None.
            name: which part of a result this is, such as "labels".
            picture: the shape to draw it in. `lab.check` then shows it beside the right one.
        """
        order = Order.of(any_order, sorted_by, ignore_index)
        run, comparison = current(), Comparison(tolerance, mean_error, order)
        returned, (got, right) = got, listed(got, right)
        order.require_fit(right)
        is_fetchable = isinstance(got, Handle) and not got._shape
        if is_fetchable and isinstance(right, np.ndarray) and arrays.shape_of(got):
            got = arrays.numbers(got)  # An object such as a Pillow image is fetched only once.
        distance = np.inf
        for accepted in (right, *also):
            if (distance := min(distance, comparison.distance(got, accepted))) <= 1:
                break
        run.solution.note_comparison(returned, right, None if also else comparison)
        symptom = run.compared(distance, got, comparison)
        if symptom and isinstance(got, list) and got is not returned and len(got) > len(right):
            mistake = Mistake(f"It goes on after {len(right)} item(s), where it should end.")
        elif symptom:
            mistake = _hinted(got, right, shapes or {}, explain) or comparison.mistake(got, right)
        elif dtype is not None and (theirs := arrays.numbers(got).dtype) != dtype:
            mistake = Mistake(
                f"The values are right, but they are {theirs}. "
                f"End with `.astype(np.{np.dtype(dtype)})`."
            )
        else:
            return
        if name:
            mistake.message = f"In the {name}: {mistake.message}"
        if picture and symptom and not isinstance(got, Handle) and arrays.shape_of(got):
            mistake.pictures = _drawn_as(picture, got), _drawn_as(picture, right)
        run.annotate(mistake, symptom)
        raise mistake

    @contextmanager
    def raises(self, *kinds: type[BaseException] | str) -> Iterator[None]:
        """The student's code must raise one of these. Name a class of their own in quotes."""
        names = [kind if isinstance(kind, str) else kind.__name__ for kind in kinds]
        try:
            yield
        except Raised as error:
            if set(names) & set(error.lineage):
                return
            error.message += f"\nIt should raise {' or '.join(names)}."
            raise
        raise Mistake(f"It should raise {' or '.join(names)}, and it did not.")

    def unchanged(self, code: Namespace, **given: Any) -> None:
        """The last call must have left its arguments as they were. Name them in their order."""
        for (name, before), now in zip(given.items(), arguments(code), strict=False):
            if Comparison(tolerance=0).distance(now, before) > 1:
                raise Mistake(f"It changed its argument `{name}`. Work on a copy.")

    def parts(self, got: Any, *names: str) -> Sequence[Any]:
        """A result that should be a tuple of these parts, ready to unpack."""
        is_stacked = isinstance(got, np.ndarray) and got.ndim > 1
        if (is_stacked or isinstance(plain(got), tuple | list)) and len(got) == len(names):
            return list(got)
        theirs = f"{len(got)} things" if isinstance(got, tuple) else describe(got)
        raise Mistake(
            f"It returned {theirs}; it should return {len(names)} things: {', '.join(names)}."
        )


def _drawn_as(shape: tuple[int, ...], value: Any) -> Array:
    array = arrays.numbers(value).real
    return array.reshape(shape) if array.ndim == 1 and array.size == np.prod(shape) else array


def _hinted(
    got: Any,
    right: Any,
    shapes: Mapping[tuple[int, ...], str],
    explain: Callable[[Array], str | None] | None,
) -> Mistake | None:
    if not (shapes or explain) or (shape := arrays.shape_of(got)) is None:
        return None
    if shape != np.shape(right):
        hint = shapes.get(shape)
        return Mistake(f"{arrays.wrong_shape(shape, np.shape(right))} {hint}") if hint else None
    message = explain(arrays.numbers(got)) if explain else None
    return Mistake(message) if message else None


expect = Expect()
