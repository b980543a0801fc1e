"""Expecting a chart of the student's own design: any kind will do, if it shows the data."""

from collections.abc import Mapping, Sequence
from typing import Any

from droidlab_check import Mistake, beside


def expect_chart(
    student: Any,
    function: Any,
    data: Any,
    changed: Mapping[str, Any],
    names: Sequence[str],
    labelled: str = "",
) -> None:
    """`function(data)` must draw every part of the data, with labels.

    Args:
        changed: for each part, the data with only that part changed. The chart must change too.
        names: what its legend, ticks or titles must name.
        labelled: the axes that need a label, such as "xy". By default a title will do.
    """
    marks, texts, labels = beside(student, _draw, function, data)
    for part, other in changed.items():
        if beside(student, _draw, function, other)[0] == marks:
            raise Mistake(f"The plot does not show the values of {part}.")
    for name in names:
        if name.casefold() not in texts.casefold():
            raise Mistake(f"Nothing in the plot says which is {name}. Add a legend, or labels.")
    for axis in labelled:
        if axis not in labels:
            raise Mistake(f"The {axis} axis has no label.")
    if not labels:
        raise Mistake("The plot has no axis label, title or legend to say what it shows.")


def _draw(function: Any, data: Any) -> tuple[str, str, set[str]]:
    """Runs beside the answer. Gives where its marks are, its text, and the labels that it has."""
    from matplotlib.text import Text

    figures = _figures_made_by(function, data)
    all_axes = [axes for figure in figures for axes in figure.axes]
    marks = [mark.tolist() for axes in all_axes for mark in _marks(axes)]
    if not marks:
        raise Mistake("It drew no plot.")
    labels = {label for axes in all_axes for label in _labels(axes)}
    if any(figure.texts for figure in figures):  # A figure may label all its axes at once.
        labels |= {"x", "y"}
    for axes in all_axes:  # Tick labels have no text until they are asked for.
        axes.get_xticklabels()
        axes.get_yticklabels()
    words = " ".join(text.get_text() for figure in figures for text in figure.findobj(Text))
    return repr(marks), " ".join(words.split()), labels


def _figures_made_by(function: Any, data: Any) -> list[Any]:
    """They are noted as they are made, since the answer may show or close them."""
    from unittest.mock import patch

    from matplotlib import pyplot
    from matplotlib.figure import Figure

    with patch.object(Figure, "__init__", autospec=True, side_effect=Figure.__init__) as made:
        pyplot.figure()  # Without a new one, `plt.plot` would add to an earlier figure.
        function(data)
    figures = [call.args[0] for call in made.call_args_list]
    for figure in figures:
        pyplot.close(figure)
    return figures


def _marks(axes: Any) -> list[Any]:
    marks = [line.get_xydata() for line in axes.lines]
    marks += [patch.get_verts() for patch in axes.patches]
    marks += [group.get_offsets() for group in axes.collections]
    marks += [image.get_array() for image in axes.images]
    if axes.has_data():
        marks.append(axes.dataLim.get_points())
    return marks


def _labels(axes: Any) -> set[str]:
    found = {
        "x": axes.get_xlabel(),
        "y": axes.get_ylabel(),
        "title": axes.get_title(),
        "legend": axes.get_legend(),
    }
    return {kind for kind, label in found.items() if label}
