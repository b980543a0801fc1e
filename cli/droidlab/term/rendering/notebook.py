"""A notebook's cells, or any other file that can be shown, as pieces of HTML."""

import base64
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from droidlab.term.rendering.markup import Mask, from_html, from_markdown, shortened

MAX_OUTPUTS = 200
"""Of one cell."""

_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
_PYTHON, _FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)
_PROGRESS = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\x08|^.*\r(?!$)", re.MULTILINE)
"""Colours, and what a progress bar has written over."""


def cell_html(cell: Any, mask: Mask = str) -> Markup:
    """`cell` is as a notebook's JSON has it, and may be malformed."""
    try:
        source = "".join(cell.get("source") or "")
        if cell.get("cell_type") != "code":
            bundles = (cell.get("attachments") or {}).items()
            attached = {name: _address(bundle) for name, bundle in bundles}
            return from_markdown(source, mask, attached, has_html=True)
        outputs = [_output(output, mask) for output in (cell.get("outputs") or [])[:MAX_OUTPUTS]]
        return _code(mask(shortened(source))) + Markup().join(outputs)
    except (AttributeError, LookupError, TypeError, RecursionError):
        return Markup('<p class="soft">This cell cannot be shown.</p>')


def has_picture(cell: Any) -> bool:
    with suppress(AttributeError, TypeError):
        return any(_address(output.get("data", {})) for output in cell.get("outputs", []))
    return False


def file_html(name: str, content: bytes, mask: Mask = str) -> Markup | None:
    """None for a file that is neither a picture nor text."""
    if kind := picture_type(content):
        return _picture(f"data:{kind};base64,{base64.b64encode(content).decode()}")
    if b"\0" in content or content.startswith(b"%PDF"):
        return None
    text = content.decode("utf-8-sig", "replace")
    if name.lower().endswith(".md"):
        return from_markdown(text, mask, has_html=True)
    return _code(mask(shortened(text))) if name.lower().endswith(".py") else _text(text, mask)


def picture_type(content: bytes) -> str:
    return next((kind for start, kind in _SIGNATURES.items() if content.startswith(start)), "")


def _output(output: dict[str, Any], mask: Mask) -> Markup:
    data = output.get("data") or {}
    shown = Markup()
    if address := _address(data):
        shown = _picture(address)
    elif markdown := data.get("text/markdown") or data.get("text/latex"):
        shown = from_markdown("".join(markdown), mask, has_html=True)
    elif "text/html" in data:
        shown = from_html("".join(data["text/html"]), mask)
    if not ("<img" in shown or shown.striptags()):  # A widget is nothing without its script.
        text = "".join(output.get("text") or data.get("text/plain") or "")
        shown = _text(text or "\n".join(output.get("traceback") or []), mask)
    return Markup('<div class="output">{}</div>').format(shown)


def _address(bundle: dict[str, Any]) -> str:
    """The data address of the picture among these forms of an output, if there is one."""
    kind = next((kind for kind in _PICTURE_TYPES if kind in bundle), None)
    if not kind:
        return ""
    content = "".join(bundle[kind])
    if content.lstrip().startswith("<"):  # Only SVG is stored as it is.
        content = base64.b64encode(content.encode(errors="replace")).decode()
    return f"data:{kind};base64,{''.join(content.split())}"


def _picture(address: str) -> Markup:
    """In an img, an SVG runs no script. A click gives it the focus, and so its full size."""
    return Markup('<img tabindex="0" alt="A picture" src="{}">').format(address)


def _text(text: str, mask: Mask) -> Markup:
    return Markup("<pre>{}</pre>").format(mask(_PROGRESS.sub("", shortened(text))))


@lru_cache(500)  # Most cells are the lesson's own.
def _code(source: str) -> Markup:
    coloured = Markup(highlight(source, _PYTHON, _FORMATTER))
    return Markup('<pre class="code">{}</pre>').format(coloured)
