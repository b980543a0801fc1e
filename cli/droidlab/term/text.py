"""Students' text, made safe for a file, a terminal or a page."""

import re

from markupsafe import Markup, escape

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LINK = re.compile(r"""((?:https?://|\bwww\.)[^\s<>"']*[^\s<>"'.,;:!?)\]}])""")


def clean(text: str) -> str:
    """Control characters and halves of a surrogate pair are spelt out, as in \\x1b."""
    whole = text.replace("\r\n", "\n").encode(errors="backslashreplace").decode()
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], whole)


def with_links(text: str) -> Markup:
    """Jinja's own `urlize` misses the address in Markdown's [words](address)."""
    link = Markup('<a href="{}{}" target="_blank" rel="noopener noreferrer">{}</a>')
    return Markup().join(
        link.format("https://" if part.startswith("www.") else "", part, part)
        if index % 2
        else escape(part)
        for index, part in enumerate(_LINK.split(text))
    )


def some_of(names: list[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
