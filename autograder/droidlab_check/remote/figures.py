"""What a student's code has drawn, as plain data."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from droidlab_check.errors import Mistake


@contextmanager
def collecting(figures: list[Any]) -> Iterator[None]:
    """Add each new figure to `figures`. `plt.show()` ends a figure, as it does in a notebook."""
    pyplot: Any = sys.modules.get("matplotlib.pyplot")
    if pyplot is None:
        yield
        # The code itself may have imported pyplot, so all its figures are new.
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            figures += map(pyplot.figure, pyplot.get_fignums())
        return
    make, show = pyplot.Figure.__init__, pyplot.show

    def make_and_note(figure: Any, *arguments: Any, **options: Any) -> None:
        make(figure, *arguments, **options)
        figures.append(figure)

    def end_figures(*_: Any, **__: Any) -> None:
        close(figures)

    pyplot.Figure.__init__, pyplot.show = make_and_note, end_figures
    try:
        yield
    finally:
        pyplot.Figure.__init__, pyplot.show = make, show


def close(figures: list[Any]) -> None:
    for figure in figures:
        sys.modules["matplotlib.pyplot"].close(figure)


def describe(figures: list[Any]) -> list[dict[str, Any]]:
    """Each set of axes in these figures. An item may also be axes, or something drawn in them."""
    found: list[Any] = []
    for drawn in figures:
        drawn = drawn[0] if isinstance(drawn, tuple) and drawn else drawn  # What plt.bar returns.
        drawn = getattr(drawn, "ax_", drawn)  # One of scikit-learn's displays.
        if getattr(drawn, "figure", None) is None:
            raise Mistake("It is not a plot. Keep what the plotting call returns.")
        found += list(np.ravel(getattr(drawn, "axes", drawn.figure.axes)))
    plots = [axes for axes in dict.fromkeys(found) if not hasattr(axes, "_colorbar")]
    if not plots:
        return []
    from droidlab_check.remote.axes import contents

    # A grid of plots may have cells to spare.
    return list(map(contents, [axes for axes in plots if axes.has_data()] or plots))
