"""Feedback as a card in the notebook, with a plain-text form for anywhere else.

Styles are inline, since Jupyter drops a style sheet. The text takes the theme's own colour, and
backgrounds are translucent, so that one card suits a light theme and a dark one.
"""

import base64
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from IPython.display import display

from droidlab_check.array_type import Array
from droidlab_kit.lab.outcomes import Outcome, Status

_LOOKS = {
    Status.RIGHT: ("Right", "26, 127, 55"),
    Status.WRONG: ("Not right", "207, 34, 46"),
    Status.TO_DO: ("To do", "154, 103, 0"),
    Status.UNKNOWN: ("Unchecked", "9, 105, 218"),
}
"""Each status's word, and its colour in RGB."""
_PICTURE_HEIGHT = 128


@dataclass(frozen=True, repr=False)
class Card:
    status: Status
    outcomes: Sequence[Outcome]
    next_steps: Sequence[str] = ()
    notes: Sequence[str] = ()

    def show(self) -> None:
        display(self)

    def __repr__(self) -> str:
        parts = self.next_steps, map(str, self.outcomes), self.notes
        return "\n\n".join(filter(None, map("\n".join, parts)))

    def _repr_html_(self) -> str:
        _, colour = _LOOKS[self.status]
        tint = "128, 128, 128" if len(self.outcomes) > 1 else colour
        frame = (
            f"border-left: 4px solid rgb({colour}); background-color: rgba({tint}, 0.09); "
            "border-radius: 4px; padding: 6px 12px; max-width: 60em; line-height: 1.5"
        )
        steps = [
            _block(_text(step), "font-weight: bold; margin: 4px 0") for step in self.next_steps
        ]
        notes = [_block(_text(note), "opacity: 0.8; margin: 4px 0") for note in self.notes]
        # MathJax would take two dollar signs in a message for a formula.
        opening = f'<div class="tex2jax_ignore mathjax_ignore" style="{frame}">'
        return "".join([opening, *steps, *map(_row, self.outcomes), *notes, "</div>"])


def _row(outcome: Outcome) -> str:
    word, colour = _LOOKS[outcome.status]
    badge = _block(
        f"{outcome.status.value} {word}",
        f"background-color: rgb({colour}); color: white; border-radius: 1em; min-width: 7.5em; "
        "font-size: 0.9em; text-align: center; margin-right: 10px",
    )
    first, _, rest = outcome.message.partition("\n")
    words = f"<b>{escape(outcome.name)}</b> &nbsp;{_text(first)}"
    if rest:
        words += _block(_text(rest), "white-space: pre-wrap; opacity: 0.8")
    if outcome.pictures and all(map(_is_picture, outcome.pictures)):
        words += _side_by_side(*outcome.pictures)
    return _block(badge + _block(words, ""), "display: flex; align-items: baseline; margin: 3px 0")


def _block(html: str, style: str) -> str:
    return f'<div style="{style}">{html}</div>'


def _text(text: str) -> str:
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text))


def _is_picture(array: Array) -> bool:
    return array.ndim > 1 and array.shape[2:] in ((), (1,), (3,), (4,)) and array.size > 0


def _side_by_side(got: Array, right: Array) -> str:
    """Both are drawn on the right one's scale, so that a wrong brightness shows."""
    got, right = (np.atleast_3d(np.nan_to_num(one.astype(float))) for one in (got, right))
    darkest, span = right.min(), np.ptp(right) or 1
    pictures = {"Yours": (got - darkest) / span, "Expected": (right - darkest) / span}
    if got.shape == right.shape:
        gaps = np.abs(got - right).max(axis=2, keepdims=True)
        pictures[f"Difference: white is {gaps.max():.3g}"] = gaps / (gaps.max() or 1)
    style = "display: inline-block; margin: 6px 12px 0 0"
    return _block("".join(_block(_figure(*item), style) for item in pictures.items()), "")


def _figure(caption: str, picture: Array) -> str:
    """`picture` has channels, and values from 0 to 1."""
    from PIL import Image

    levels = (255 * picture.clip(0, 1)).round().astype(np.uint8)
    image = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
    width = int(np.clip(_PICTURE_HEIGHT * image.width / image.height, 1, 3 * _PICTURE_HEIGHT))
    image.resize((width, _PICTURE_HEIGHT), Image.Resampling.NEAREST).save(
        png := io.BytesIO(), "png"
    )
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return f'<img src="{source}" alt="{caption}">' + _block(caption, "font-size: 0.9em")
