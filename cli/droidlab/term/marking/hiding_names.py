"""Taking a student's name out of their text, without spoiling words such as max and will."""

import re
import unicodedata
from itertools import permutations

from droidlab.term.records import GradedSubmission
from droidlab.term.rendering.markup import Mask
from droidlab_leaderboard.classroom.text import unaccented

_SHORTEST_ID = 4
_MOST_NAME_WORDS = 6


def name_mask(submission: GradedSubmission) -> Mask:
    sure = set() if submission.id.isalpha() else {re.escape(submission.id)}
    doubtful: set[str] = set()
    for person in submission.people:
        name = unicodedata.normalize("NFC", person.name)
        own_words = re.findall(r"[^\W\d_]+", name)[:_MOST_NAME_WORDS]
        words = {*own_words, *map(unaccented, own_words)}
        sure |= {rf"{first}[\s,._-]{{0,2}}{second}" for first, second in permutations(words, 2)}
        ids = (text for text in (person.email, person.sid) if len(text) >= _SHORTEST_ID)
        sure |= set(map(re.escape, ids))
        doubtful |= {case(word) for word in words for case in (str.title, str.upper) if word[1:]}
    forms = [f"(?i:{text})" for text in sorted(sure, key=len, reverse=True)]
    # One word is a name if it has a capital, unless it is called or begins a phrase.
    forms += [rf"{word}(?!\(| [a-z])" for word in doubtful]
    # An address is left whole, or it would not open.
    pattern = re.compile(rf"(https?://\S+)|(?<![^\W_])(?:{'|'.join(forms) or '(?!)'})(?![^\W_])")

    def mask(text: str) -> str:
        return pattern.sub(lambda found: found[1] or "[name]", unicodedata.normalize("NFC", text))

    return mask
