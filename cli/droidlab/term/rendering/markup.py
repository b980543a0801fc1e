"""Markdown, mathematics and HTML. All that is returned has passed the sanitiser."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.texmath import texmath_plugin

MAX_CHARACTERS = 50_000
"""Of one text, apart from its pictures."""
MAX_FORMULA_CHARACTERS = 3000

Mask = Callable[[str], str]
"""Changes text before it is shown, so that names can be hidden."""

_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]+")
_MATH_TAGS = """math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mroot mrow mspace
    msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
_MATH_ATTRIBUTES = """accent columnalign display displaystyle fence form linethickness mathvariant
    stretchy"""
_TAGS = (nh3.ALLOWED_TAGS - {"area", "map"}) | {*_MATH_TAGS.split()}
_ATTRIBUTES = {
    **{tag: {*_MATH_ATTRIBUTES.split()} for tag in _MATH_TAGS.split()},
    **{tag: {"colspan", "rowspan"} for tag in ("td", "th")},
    "a": {"href"},
    "img": {"src", "alt"},
    "mspace": {"width"},
    "ol": {"start"},
}
_LINKED_DOMAINS = "com org net edu gov io be ly app me co us uk de fr ca au"
"""With no scheme, only these are links. Any country's would make one of detector.py."""
_FORMULAS = {
    "inline": ["math_inline", "math_single"],
    "block": ["math_inline_double", "math_block", "math_block_label", "math_block_eqno", "amsmath"],
}


def from_markdown(
    text: str, mask: Mask = str, attached: Mapping[str, str] | None = None, has_html: bool = False
) -> Markup:
    """`attached` has a data address for each of a cell's attachments. Only cells have HTML."""
    return _safe(_parser(has_html).render, text, mask, attached or {})


def from_html(text: str, mask: Mask = str) -> Markup:
    return _safe(str, text, mask, {})


def shortened(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}\n… (cut short)"


def _safe(
    to_html: Callable[[str], str], text: str, mask: Mask, attached: Mapping[str, str]
) -> Markup:
    pictures = {f"attachment:{name}": address for name, address in attached.items()}

    def set_aside(picture: re.Match[str]) -> str:
        """A pasted picture has millions of characters, which need not be parsed."""
        pictures[name := f"attachment:pasted-{len(pictures)}"] = picture[0]
        return name

    html = to_html(mask(shortened(_PICTURE.sub(set_aside, text))))
    cleaned = nh3.clean(
        html.encode(errors="replace").decode(),
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=partial(_allowed, pictures),
        set_tag_attribute_values={"a": {"target": "_blank"}, "img": {"tabindex": "0"}},
        url_schemes={"http", "https", "mailto", "attachment", "data"},
    )
    return Markup(cleaned)


def _allowed(pictures: dict[str, str], _tag: str, attribute: str, value: str) -> str | None:
    if attribute == "src":
        # Each is used once, or a short text could repeat a large picture without end.
        picture = pictures.pop(unquote(value), "")
        return picture if _PICTURE.fullmatch(picture) else None
    if attribute == "href":
        return value if re.match(r"https?://|mailto:", value, re.IGNORECASE) else None
    return value


@cache
def _parser(has_html: bool) -> MarkdownIt:
    parser = MarkdownIt("gfm-like", {"html": has_html, "breaks": True})
    parser.use(dollarmath_plugin, allow_digits=False, double_inline=True)
    parser.use(amsmath_plugin).use(texmath_plugin, delimiters="brackets")
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": True}).tlds(_LINKED_DOMAINS.split())
    renderer: Any = parser.renderer
    for display, kinds in _FORMULAS.items():
        for kind in kinds:
            renderer.rules[kind] = partial(_formula, display)
    return parser


def _formula(display: str, tokens: Sequence[Token], index: int, *_: Any) -> str:
    latex = tokens[index].content
    # A macro can make a short formula expand without end.
    if len(latex) <= MAX_FORMULA_CHARACTERS and not re.search(r"\\(def|(re)?new)", latex):
        with suppress(Exception):  # Each kind of error in LaTeX has a class of its own.
            return convert(latex, display=display)
    return f"<code>{escape(latex)}</code>"
