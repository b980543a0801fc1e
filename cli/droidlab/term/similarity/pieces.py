"""The kinds of evidence, and the pieces of a submission that are compared."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from droidlab_check.array_type import Array
from droidlab_leaderboard.classroom.text import folded

_LINK = re.compile(r"(?:https?://|\b(?=youtu\.be/|drive\.google\.|www\.))(?:www\.)?(\S+)", re.I)
_HOSTED_FILE = re.compile(r"(?:/d/|/folders/|/shorts/|youtu\.be/|[?&](?:v|id)=)([\w-]{10,})")
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Japanese and Chinese put no spaces between words, so each character counts as one."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+(?:\.\d+)?")
_WORDS_BESIDE_A_LINK = 8
"""A link among more words than this is a source that the answer cites, which anyone may share."""


@dataclass(frozen=True)
class EvidenceKind:
    title: str
    """What staff are told. `{}` stands for the piece's name."""
    strength: float
    chance_overlap: float = 0
    """Honest pairs overlap this much, so it counts for nothing."""
    long_match: float = 60
    """The total rarity of shared features from which a match counts as long."""
    is_code: bool = False
    """Code may come from the skeleton, and often matches by chance."""


# The figures were fitted on the "faces" classes of benchmarks/copying.py, seeds 0 to 9.
CODE = EvidenceKind("code of {}", strength=1, chance_overlap=0.2, is_code=True)
WRITTEN = EvidenceKind("wording of {}", strength=2.5, chance_overlap=0.2)
LINKS = EvidenceKind("the same link", strength=6)
OUTPUT = EvidenceKind("the same wrong output from {}", strength=1.5)
ERRORS = EvidenceKind("errors in {}", strength=1, chance_overlap=0.5, long_match=15)

Topic = tuple[EvidenceKind, str]
"""Pieces are compared only with those of the same kind and name."""


@dataclass(frozen=True, eq=False)
class Piece:
    kind: EvidenceKind
    name: str
    text: str
    """What the page shows."""
    features: Array
    lines: Array
    """For each feature, the line of `text` that it comes from, counting from 0."""

    @classmethod
    def of(
        cls, kind: EvidenceKind, name: str, text: str, found: Iterable[tuple[int, int]]
    ) -> "Piece":
        """`found` holds each feature with its line."""
        features, lines = np.array(list(found), np.int64).reshape(-1, 2).T
        return cls(kind, name, text, features.copy(), lines.astype(np.int32))


def feature(text: str) -> int:
    """A hash that is the same in every run, which `hash` of a string is not."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=7).digest())


def written_pieces(answers: Mapping[str, str]) -> Iterator[Piece]:
    """A piece for each written answer: its link if it is little else, or else its wording."""
    for name, text in answers.items():
        links = _LINK.findall(text)
        if links and len(_WORD.findall(_LINK.sub("", text))) <= _WORDS_BESIDE_A_LINK:
            yield Piece.of(LINKS, "", text, [(feature(_target(link)), 0) for link in links])
        elif text.strip():
            yield _wording(name, text)


def _wording(name: str, text: str) -> Piece:
    """Its features are the runs of two and of three words in each sentence."""
    sentences = re.split(r"(?<=[.!?]) |(?<=[\u3002\uff01\uff1f])", " ".join(text.split()))
    found = []
    for line, sentence in enumerate(sentences):
        words = _WORD.findall(folded(sentence))
        runs = (words[i : i + n] for n in (2, 3) for i in range(len(words) - n + 1))
        found += [(feature(" ".join(run)), line) for run in runs]
    return Piece.of(WRITTEN, name, "\n".join(sentences), found)


def _target(link: str) -> str:
    """What a link leads to. Drive and YouTube have several addresses for one file."""
    hosted = _HOSTED_FILE.search(link)
    return hosted[1] if hosted else link.partition("#")[0].rstrip("/.,)")
