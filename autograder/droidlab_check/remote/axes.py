"""What one set of Matplotlib axes shows, as plain data, whichever calls drew it.

Import it only once there is a plot, since it loads Matplotlib.
"""

import datetime
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib import collections, colors, container, legend, patches, ticker
from matplotlib.category import StrCategoryLocator
from matplotlib.lines import AxLine, Line2D

from droidlab_check.array_type import Array

_EPOCH, _DAY = datetime.datetime(1970, 1, 1), datetime.timedelta(days=1)


class _Bar(NamedTuple):
    position: float
    """Of its middle."""
    base: float
    length: float
    thickness: float
    is_horizontal: bool


def contents(axes: Any) -> dict[str, Any]:
    artists = _artists(axes)
    outlines = {artist: bars for artist in artists if (bars := _bars_under(artist))}
    bars = _in_order([*_bar_groups(axes), *outlines.values()])
    others = [artist for artist in artists if artist not in outlines]
    points = [group for artist in others for group in _points(artist)]
    entries = _legend_entries(axes)
    keys = [(_style(key), text) for key, text in entries if isinstance(key, Line2D)]
    styles = [style for style, _ in keys]
    named = {style: text for style, text in keys if styles.count(style) == 1}
    return {
        "title": _title(axes),
        "xlabel": _label(axes, "x"),
        "ylabel": _label(axes, "y"),
        "legend": [text for _, text in entries],
        "lines": [line for artist in others for line in _lines(artist, bars, named)],
        "points": [group for group, _ in points],
        "looks": _numbered([looks for _, looks in points]),
        "bars": np.nan_to_num([float(bar.length) for bar in bars]),
        "bar_positions": np.array([float(bar.position) for bar in bars]),
        "bar_names": _bar_names(axes, bars),
        "horizontal": any(bar.is_horizontal for bar in bars),
        "runs_backwards": bool(_runs_backwards(axes, bars)),
        "images": [_filled(a.get_array()) for a in [*axes.images, *filter(_is_mesh, others)]],
    }


def _artists(axes: Any) -> list[Any]:
    """Those that can be seen, without error bars."""
    errors = [group for group in axes.containers if isinstance(group, container.ErrorbarContainer)]
    whiskers = {part for group in errors for parts in group.lines[1:] for part in parts}
    drawn = [*axes.lines, *axes.collections, *axes.patches]
    return [artist for artist in drawn if artist.get_visible() and artist not in whiskers]


def _is_mesh(artist: Any) -> bool:
    return isinstance(artist, collections.QuadMesh | collections.PolyQuadMesh)


def _filled(values: Any) -> Array:
    """With NaN for each value that is masked."""
    if np.any(getattr(values, "mask", False)):
        return np.asarray(values.astype(float).filled(np.nan))
    return np.asarray(values)


# Text


def _twins(axes: Any) -> list[Any]:
    """The axes, and then any that `twinx` or `twiny` has laid over or under them."""
    sharing = [*_sharing(axes, "x"), *_sharing(axes, "y")]
    place = axes.get_position().bounds
    return [one for one in dict.fromkeys(sharing) if one.get_position().bounds == place]


def _sharing(axes: Any, side: str) -> list[Any]:
    shared = getattr(axes, f"get_shared_{side}_axes")()
    return [
        axes,
        *(one for one in axes.figure.axes if one is not axes and shared.joined(axes, one)),
    ]


def _title(axes: Any) -> str:
    titles = (one.get_title(at) for one in _twins(axes) for at in ("center", "left", "right"))
    return str(next(filter(None, titles), axes.figure.get_suptitle()))


def _label(axes: Any, side: str) -> str:
    labels = (getattr(one, f"get_{side}label")() for one in _sharing(axes, side))
    return str(next(filter(None, labels), getattr(axes.figure, f"get_sup{side}label")()))


def _legend_entries(axes: Any) -> list[tuple[Any, str]]:
    """The key and the text of each. A figure's legend serves the axes that have none."""
    twins = _twins(axes)
    own = [a for one in twins for a in one.get_children() if isinstance(a, legend.Legend)]
    return [
        (key, text.get_text())
        for box in dict.fromkeys(own or axes.figure.legends)
        if box.get_visible()
        for key, text in zip(box.legend_handles, box.get_texts(), strict=False)
    ]


# Lines and points


def _style(line: Any) -> tuple[Any, ...]:
    return colors.to_rgb(line.get_color()), line.get_linestyle(), str(line.get_marker())


def _is_joined(line: Any) -> bool:
    has_stroke = line.get_linestyle() != "None" and line.get_linewidth() > 0
    return has_stroke and len(line.get_xydata()) > 1


def _lines(artist: Any, bars: list[_Bar], named: dict[Any, str]) -> Iterator[dict[str, Any]]:
    """The fields of a `Curve` for each. `named` is the legend's text for each style."""
    if isinstance(artist, collections.LineCollection):
        yield from ({"rows": segment} for segment in artist.get_segments() if len(segment))
    elif isinstance(artist, Line2D) and _is_joined(artist):
        rows, is_endless = _rows(artist), _is_endless(artist)
        if np.isfinite(rows).all(axis=1).any() and (is_endless or not _is_error_bar(rows, bars)):
            name = named.get(_style(artist), "")
            yield {"rows": rows, "name": name, "is_endless": is_endless, "lead": _period(artist)}


def _is_endless(line: Any) -> bool:
    rules = line.axes.get_xaxis_transform(), line.axes.get_yaxis_transform()
    return isinstance(line, AxLine) or any(line.get_transform() is rule for rule in rules)


def _is_error_bar(rows: Array, bars: list[_Bar]) -> bool:
    """seaborn draws them as plain lines, each in the middle of a bar."""
    if not bars:
        return False
    across = rows[:, int(bars[0].is_horizontal)]
    low, high = np.nanmin(across), np.nanmax(across)
    near = (bar for bar in bars if high - low <= bar.thickness)
    return any(abs((low + high) / 2 - bar.position) < 1e-6 * bar.thickness for bar in near)


def _rows(line: Any) -> Array:
    rows, to_screen = np.array(line.get_xydata()), line.axes.transData
    if isinstance(line, AxLine):  # It has no ends, so it is taken as far as it is seen.
        rows = (line.get_transform() - to_screen).transform(rows)
    elif _has_periods(line):
        rows[:, 0] = [(period.start_time - _EPOCH) / _DAY for period in line.get_xdata()]
    return rows


def _has_periods(line: Any) -> bool:
    return hasattr(next(iter(line.get_xdata()), None), "start_time")


def _period(line: Any) -> float:
    """In days. pandas draws regular dates as periods, and keeps no more than the month, say."""
    if not _has_periods(line):
        return 0.0
    longest = max(period.end_time - period.start_time for period in line.get_xdata()[:12]) / _DAY
    # Half a day less still reaches a period's last date, and not the first of the next.
    return float(longest - 0.5) if longest > 1 else 0.0


def _points(artist: Any) -> Iterator[tuple[Array, list[Any]]]:
    """The (x, y) rows of one call, if it drew any, with the colour and marker of each."""
    if isinstance(artist, collections.PathCollection):
        artist.update_scalarmappable()
        rows = _filled(artist.get_offsets())
        paints: Any = artist.get_facecolor()
        paints = paints if len(paints) else artist.get_edgecolor()
        shapes: list[Any] = [np.asarray(mark.vertices).tobytes() for mark in artist.get_paths()]
    elif isinstance(artist, Line2D) and not _is_joined(artist) and _has_markers(artist):
        rows, paints, shapes = _rows(artist), [artist.get_color()], [str(artist.get_marker())]
    else:
        return
    hues = [colors.to_hex(paint) for paint in paints] or [""]
    if len(seen := np.flatnonzero(np.isfinite(rows).all(axis=1))):
        yield rows[seen], [(hues[n % len(hues)], shapes[n % len(shapes)]) for n in seen]


def _has_markers(line: Any) -> bool:
    return str(line.get_marker()).lower().strip() not in ("none", "")


def _numbered(groups: list[list[Any]]) -> Array:
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(look, len(numbers)) for g in groups for look in g], int)


# Bars


def _runs_backwards(axes: Any, bars: list[_Bar]) -> Any:
    """Whether their axis runs against a reader's eye, which goes to the right or down."""
    is_horizontal = bars and bars[0].is_horizontal
    return not axes.yaxis_inverted() if is_horizontal else axes.xaxis_inverted()


def _bar_groups(axes: Any) -> Iterator[list[_Bar]]:
    for group in axes.containers:
        if isinstance(group, container.BarContainer):
            shown = (bar for bar in group.patches if bar.axes and bar.get_visible())
            yield [_bar(bar, group.orientation == "horizontal") for bar in shown]


def _bar(rectangle: Any, is_horizontal: bool) -> _Bar:
    sides = (rectangle.get_x(), rectangle.get_width()), (rectangle.get_y(), rectangle.get_height())
    (start, thickness), (base, length) = sides[::-1] if is_horizontal else sides
    return _Bar(start + thickness / 2, base, length, abs(thickness), is_horizontal)


def _bars_under(artist: Any) -> list[_Bar]:
    """The bars of a histogram that is drawn as one outline, in steps."""
    # A histogram's base is "sticky": the axes get no margin there.
    sticky = artist.sticky_edges.x or artist.sticky_edges.y
    is_line = isinstance(artist, Line2D) and np.inf in sticky
    if sticky and (is_line or isinstance(artist, patches.Polygon | patches.StepPatch)):
        corners = artist.get_path().vertices
    elif sticky and isinstance(artist, collections.PolyCollection) and len(artist.get_paths()) == 1:
        corners = artist.get_paths()[0].vertices
    else:
        return []
    is_horizontal = bool(artist.sticky_edges.x)
    across, along = np.asarray(corners).T[:: -1 if is_horizontal else 1]
    if np.diff(across)[np.diff(along) != 0].any():  # It has a slope.
        return []
    starts, ends = np.sort([across[:-1], across[1:]], axis=0)
    edges, bars = np.unique(across), []
    for low, high in itertools.pairwise(edges):
        levels = along[1:][(starts <= low) & (high <= ends)]
        if len(levels) == 1:  # The outline is open underneath.
            levels = np.append(levels, 0 if is_line else along[0])
        bars.append(_Bar((low + high) / 2, min(levels), np.ptp(levels), high - low, is_horizontal))
    return bars


def _in_order(groups: list[list[_Bar]]) -> list[_Bar]:
    """Along their axis. Bars that are stacked or side by side come one series after another."""
    series = sorted(map(sorted, filter(None, groups)), key=_place_of)
    return [bar for bars in series for bar in bars]


def _place_of(series: list[_Bar]) -> tuple[float, float]:
    first = series[0]
    return float(f"{first.position:.9g}"), sum(abs(bar.base) for bar in series)


def _bar_names(axes: Any, bars: list[_Bar]) -> list[str]:
    """The text of the nearest tick, if the ticks name the bars and are not a scale of numbers."""
    axis = axes.yaxis if bars and bars[0].is_horizontal else axes.xaxis
    ticks, formatter = np.asarray(axis.get_majorticklocs()), axis.get_major_formatter()
    is_fixed = isinstance(axis.get_major_locator(), ticker.FixedLocator | StrCategoryLocator)
    if not (is_fixed and len(ticks)) or isinstance(formatter, ticker.ScalarFormatter):
        return []
    texts = formatter.format_ticks(ticks)
    return [str(texts[np.abs(ticks - bar.position).argmin()]) for bar in bars]
