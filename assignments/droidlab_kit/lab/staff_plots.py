"""Catching a plot as a PNG that is small enough to stand in Gradescope's results."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from droidlab_check.notebook.cells import MAX_PLOT_BYTES


@contextmanager
def catching_plot(keep: Callable[[bytes], None]) -> Iterator[None]:
    """Hand `keep` the figures drawn inside, one under another, whether or not they were shown."""
    import matplotlib.pyplot as plt

    figures: dict[Any, None] = {}
    show = plt.show

    def note_open_figures() -> None:
        figures.update(dict.fromkeys(map(plt.figure, plt.get_fignums())))

    def note_and_show(*arguments: Any, **options: Any) -> None:
        note_open_figures()
        show(*arguments, **options)

    earlier = set(map(plt.figure, plt.get_fignums()))
    with mock.patch.object(plt, "show", note_and_show):
        yield
    note_open_figures()
    if drawn := [figure for figure in figures if figure not in earlier and figure.axes]:
        keep(_small_png(drawn))
    else:
        print("Nothing was drawn, so no plot was saved.")


def _small_png(figures: list[Any]) -> bytes:
    from PIL import Image

    pictures = []
    for figure in figures:
        figure.savefig(file := io.BytesIO(), format="png", dpi=90, bbox_inches="tight")
        pictures.append(Image.open(file))
    size = max(p.width for p in pictures), sum(p.height for p in pictures)
    sheet, top = Image.new("RGB", size, "white"), 0
    for picture in pictures:
        sheet.paste(picture, (0, top))
        top += picture.height
    while True:
        sheet.quantize(128, Image.Quantize.FASTOCTREE).save(file := io.BytesIO(), "png")
        if file.tell() <= MAX_PLOT_BYTES:
            return file.getvalue()
        sheet.thumbnail((sheet.width * 0.85, sheet.height * 0.85))
