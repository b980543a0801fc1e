"""Text that people typed: comparing it, and making it safe for a file or a terminal."""

import re
import unicodedata
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def clean(text: str) -> str:
    """Spell out control characters and halves of a surrogate pair, as in \\x1b."""
    whole = text.replace("\r\n", "\n").encode(errors="backslashreplace").decode()
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], whole)


def folded(text: str) -> str:
    """The text in one letter case and one Unicode form, with single spaces, for comparing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words(text: str) -> list[str]:
    """The runs of letters and digits in the `folded` text."""
    return re.findall(r"[^\W_]+", folded(text))


def unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def plain(text: str) -> str:
    """Only the letters and digits. Databases store pseudonyms in this form, so keep it stable."""
    return "".join(words(text))


def some_of(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
