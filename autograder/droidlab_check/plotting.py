"""Plots as a check sees them. `expect` judges one by what it shows, however it was drawn."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.comparison import Comparison, Drawing
from droidlab_check.curves import Curve
from droidlab_check.errors import Mistake
from droidlab_check.ordering import Order
from droidlab_check.remote import figures
from droidlab_check.remote.code import Code
from droidlab_check.remote.proxy import Handle, Namespace

_MAX_GROUPS = 12
"""More colours than this are a scale, and do not sort the points into groups."""


class Points(list[Array], Drawing):
    """The (x, y) rows of each call that drew points."""

    def __init__(self, calls: list[Array], looks: Array) -> None:
        super().__init__(calls)
        self._looks = looks
        """For each point, a number that stands for its colour and marker."""

    def require_in(self, got: "Points", comparison: Comparison) -> None:
        theirs, ours = got._all(), self._all()
        _same_count("point", len(theirs), len(ours))
        comparison = Comparison(comparison.tolerance, order=Order(any_rows=True))
        if comparison.distance(theirs, ours) > 1:
            if comparison.distance(theirs[:, ::-1], ours) <= 1:
                raise Mistake("The points have x and y the wrong way round.")
            raise Mistake("The points are not in the right places.", diagnosed=False)
        # Colours that the solution adds within one call may be only for show.
        shown, wanted = got._groups(), self._groups()
        if len(wanted) > 1 and (len(self) > 1 or len(shown) > 1):
            for group in wanted:
                if not any(comparison.distance(one, group) <= 1 for one in shown):
                    raise Mistake("The points are right, but their colours do not show the groups.")

    def _all(self) -> Array:
        return np.concatenate([np.zeros((0, 2)), *self])

    def _groups(self) -> list[Array]:
        points, looks = self._all(), np.unique(self._looks)
        is_grouped = len(looks) <= min(_MAX_GROUPS, len(points) / 2)
        return [points[self._looks == look] for look in looks] if is_grouped else [points]


class Lines(list[Array], Drawing):
    """The (x, y) rows of each line. Guides, such as a chance line, come last."""

    def __init__(self, curves: list[Curve], dots: Points) -> None:
        self._curves, self._dots = sorted(curves, key=lambda curve: curve.is_guide), dots
        super().__init__(curve.rows for curve in self._curves)

    def require_in(self, got: "Lines", comparison: Comparison) -> None:
        if self._dots and not self:
            # A check may take the solution's `plot(x, y, "o")` for a line. It must still count.
            self._dots.require_in(got._dots, comparison)
        if self and not got:
            instead = " It has points that are not joined." if got._dots else ""
            raise Mistake(f"The plot has no line.{instead}")
        spare, names = dict(enumerate(got._curves)), {curve.name for curve in self._curves}
        for curve in self._curves:
            alike = [n for n, other in spare.items() if curve.is_same(other, comparison.tolerance)]
            if not alike:
                raise _missing(curve, list(spare.values()), comparison.tolerance)
            found = spare.pop(next((n for n in alike if spare[n].name == curve.name), alike[0]))
            if found.name in names - {curve.name, ""}:
                raise Mistake("The lines are right, but the legend mixes up their names.")
        if extra := sum(not curve.is_guide for curve in spare.values()):
            raise Mistake(f"The plot has {extra} line(s) too many.")


def _missing(curve: Curve, others: list[Curve], tolerance: float | None) -> Mistake:
    if any(curve.is_same(Curve(other.rows[:, ::-1]), tolerance) for other in others):
        return Mistake("A line has x and y the wrong way round.")
    ends = " and ".join(f"({x:.6g}, {y:.6g})" for x, y in curve.rows[[0, -1]])
    details = [] if others else [f"{curve.name or 'It'} should pass through {ends}."]
    if len(others) == 1 and others[0].rows.shape == curve.rows.shape:
        details = Comparison(tolerance).mistake(others[0].rows, curve.rows).details or details
    fault = "does not have the right values" if others else "is missing"
    return Mistake(f"A line {fault}.", details, diagnosed=not others)


class Bars(Array, Drawing):
    """Their lengths. It is an array, whose faults `expect` words as those of a chart."""

    def require_in(self, got: Any, comparison: Comparison) -> None:
        _same_count("bar", len(got), len(self))
        theirs, ours = np.asarray(got), np.asarray(self)
        if comparison.distance(theirs, ours) <= 1:
            return
        if replace(comparison, order=Order(any_rows=True)).distance(theirs, ours) <= 1:
            raise Mistake("The bars are in the wrong order.")
        details = comparison.mistake(theirs, ours).details
        raise Mistake("The bars do not have the right lengths.", details, diagnosed=False)

    def __array_wrap__(self, array: Any, context: Any = None, is_scalar: bool = False) -> Any:
        """What is computed from the lengths is a plain array or number."""
        return np.asarray(array)[()]


def _same_count(thing: str, got: int, right: int) -> None:
    if right and not got:
        raise Mistake(f"The plot has no {thing}s.")
    if got != right:
        raise Mistake(f"The plot has {got} {thing}(s); it should have {right}.")


@dataclass(frozen=True)
class Plot(Drawing):
    """One set of axes."""

    title: str
    xlabel: str
    ylabel: str
    legend: list[str]
    lines: Lines
    points: Points
    bars: Bars
    bar_positions: Array
    """Their middles."""
    horizontal: bool
    """Whether the bars lie on their sides."""
    images: list[Array]
    _bar_names: list[str]
    _runs_backwards: bool

    @classmethod
    def of(cls, drawn: dict[str, Any]) -> "Plot":
        points = Points(drawn["points"], drawn["looks"])
        as_sent = ("title", "xlabel", "ylabel", "legend", "bar_positions", "horizontal", "images")
        return cls(
            lines=Lines([Curve(**line) for line in drawn["lines"]], points),
            points=points,
            bars=np.asarray(drawn["bars"]).view(Bars),
            _bar_names=drawn["bar_names"],
            _runs_backwards=drawn["runs_backwards"],
            **{name: drawn[name] for name in as_sent},
        )

    @property
    def bar_labels(self) -> list[str]:
        """The category of each bar, or else its position."""
        return self._bar_names or [f"{position:g}" for position in self.bar_positions]

    @property
    def bars_as_read(self) -> Array:
        """Their lengths from the left, or from the top."""
        return np.asarray(self.bars)[:: -1 if self._runs_backwards else 1]

    def has_curve(self, x: Any, y: Any, tolerance: float | None = None) -> bool:
        """Whether one of its lines is the curve through these points. `x` may hold dates."""
        curve = Curve(np.column_stack([_along_an_axis(x), np.asarray(y, float)]))
        return any(curve.is_same(line, tolerance) for line in self.lines._curves)

    def require_in(self, got: "Plot", comparison: Comparison) -> None:
        """Its data, that is. The wording of titles and axis labels is the student's own."""
        if not (self.lines or self.points or len(self.bars) or self.images):
            raise TypeError("expect can compare only a plot of lines, points, bars or images")
        is_turned = got._runs_backwards != self._runs_backwards
        if is_turned and comparison.distance(got._labelled()[::-1], self._labelled()) <= 1:
            got = got._with_bars_reversed()
        self.bars.require_in(got.bars, comparison)
        self._require_places(got, comparison)
        if self.points:  # Otherwise any points only mark places, such as a curve's lowest.
            self.points.require_in(got.points, comparison)
        self.lines.require_in(got.lines, comparison)
        _same_count("image", len(got.images), len(self.images))
        if (exact := Comparison(comparison.tolerance)).distance(got.images, self.images) > 1:
            details = exact.mistake(got.images, self.images).details
            raise Mistake("The image does not have the right values.", details, diagnosed=False)

    def _require_places(self, got: "Plot", comparison: Comparison) -> None:
        """Each bar must stand at the right number, or over the right name."""
        if comparison.distance(got._labelled(), self._labelled()) > 1:
            shown = f"They are {got.bar_labels!s:.200}; they should be {self.bar_labels!s:.200}."
            fault = "labels" if self._bar_names else "positions"
            raise Mistake(f"The bars have the right lengths, but the wrong {fault}.", [shown])

    def _with_bars_reversed(self) -> "Plot":
        bars, positions = cast(Bars, self.bars[::-1]), self.bar_positions[::-1]
        return replace(self, bars=bars, bar_positions=positions, _bar_names=self._bar_names[::-1])

    def _labelled(self) -> list[tuple[float | str, float]]:
        labels = list(map(_as_number, self._bar_names)) or self.bar_positions
        return list(zip(labels, self.bars, strict=True))


def _as_number(label: str) -> float | str:
    """So that a bar at 2020 is the same as one labelled "2020" or "2020.0"."""
    try:
        return float(label)
    except ValueError:
        return label


def _along_an_axis(values: Any) -> Array:
    """Dates as Matplotlib has them: in days since 1970."""
    items = [getattr(item, "start_time", item) for item in values]
    if not (items and isinstance(items[0], datetime.date | np.datetime64)):
        return np.asarray(items, float)
    return np.asarray(np.array(items, "M8[us]").astype(float) / 86_400e6)


def plots(code: Any) -> list[Plot]:
    """What `student` has drawn since this was last asked, or else what a variable of theirs shows.

    To draw nothing is a mistake.
    """
    if isinstance(code, Namespace):
        drawn = cast(Code, code._owner).ask("plots")
    else:
        held = list(_handles_in(code))
        drawn = held and held[0]._owner.ask("apply", figures.describe, held)
    if not drawn:
        raise Mistake("It drew no plot.")
    return list(map(Plot.of, drawn))


def _handles_in(value: Any) -> Iterator[Handle]:
    if isinstance(value, Handle):
        yield value
    elif isinstance(value, np.ndarray) and value.dtype == object:
        yield from _handles_in(list(value.flat))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _handles_in(item)
