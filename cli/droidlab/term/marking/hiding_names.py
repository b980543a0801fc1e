"""Taking a student's name out of their text, without spoiling words such as max and will."""

import re
import unicodedata
from itertools import permutations

from droidlab.term.records import GradedSubmission
from droidlab.term.rendering.markup import Mask

_SHORTEST_ID = 4
_MOST_NAME_WORDS = 6


def name_mask(submission: GradedSubmission) -> Mask:
    sure, doubtful = {re.escape(submission.id)} if not submission.id.isalpha() else set(), set()
    for person in submission.people:
        words = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", person.name))
        words = words[:_MOST_NAME_WORDS]
        sure |= {rf"{first}[\s,._-]{{0,2}}{second}" for first, second in permutations(words, 2)}
        sure |= {
            re.escape(text) for text in (person.email, person.sid) if len(text) >= _SHORTEST_ID
        }
        doubtful |= {
            form for word in words if len(word) > 1 for form in (word.title(), word.upper())
        }
    # One word is a name if it has a capital, unless it is called or begins a phrase.
    forms = [*(f"(?i:{text})" for text in sorted(sure, key=len, reverse=True))]
    forms += [rf"{word}(?!\(| [a-z])" for word in doubtful]
    # An address is left whole, or it would not open.
    pattern = re.compile(rf"(https?://\S+)|(?<![^\W_])(?:{'|'.join(forms) or '(?!)'})(?![^\W_])")

    def mask(text: str) -> str:
        return pattern.sub(lambda found: found[1] or "[name]", unicodedata.normalize("NFC", text))

    return mask
