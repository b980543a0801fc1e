"""Expecting a chart of the student's own design: any kind will do, if it shows the data."""

from collections.abc import Mapping, Sequence
from typing import Any

from droidlab_check.errors import Mistake
from droidlab_check.remote import figures
from droidlab_check.remote.proxy import Namespace
from droidlab_check.tools import beside


def expect_chart(
    student: Namespace,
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
    from matplotlib import pyplot, text

    drawn: list[Any] = []
    with figures.collecting(drawn):
        pyplot.figure()  # Or `plt.plot` would add to an earlier one.
        function(data)
    figures.close(drawn)
    marks, labels = [], set()
    for figure in drawn:
        labels |= {"x", "y"} if figure.texts else set()  # It may label all its axes at once.
        for axes in figure.axes:
            marks += [line.get_xydata() for line in axes.lines]
            marks += [patch.get_verts() for patch in axes.patches]
            marks += [group.get_offsets() for group in axes.collections]
            marks += [image.get_array() for image in axes.images]
            found = axes.get_xlabel(), axes.get_ylabel(), axes.get_title(), axes.get_legend()
            labels |= {kind for kind, label in zip("xytl", found, strict=True) if label}
            marks += [axes.dataLim.get_points()] if axes.has_data() else []
            axes.get_xticklabels(), axes.get_yticklabels()  # Which fills in their text.
    if not marks:
        raise Mistake("It drew no plot.")
    words = (part.get_text() for figure in drawn for part in figure.findobj(text.Text))
    return repr([mark.tolist() for mark in marks]), " ".join(" ".join(words).split()), labels
