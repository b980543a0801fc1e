"""What staff mark by hand: written answers, as the student sees them, and plots."""

import re

from droidlab_autograder.submission import Submission
from droidlab_check.errors import Mistake
from droidlab_check.notebook.cells import MAX_PLOT_BYTES, PACKED

MAX_CHARACTERS = 10_000
_ESCAPES = {"\a": "a", "\b": "b", "\f": "f", "\v": "v", "\t": "t", "\r": "r", "\n": "n"}


def saved_answer(name: str, submission: Submission) -> str:
    """The written answer, if it can be had without running the notebook."""
    packed = submission.metadata.get(PACKED) if isinstance(submission.metadata, dict) else None
    value = packed.get(name) if isinstance(packed, dict) else None
    return (
        _from_text_cell(name, submission)
        or _from_code_cells(name, submission)
        or _with_latex(value.strip() if isinstance(value, str) else "")
    )


def written_answer(name: str, submission: Submission, variables: dict[str, str]) -> str:
    """The text for staff. `variables` are the strings that a run of the notebook has set."""
    text = (
        saved_answer(name, submission)
        or _with_latex(variables.get(name, ""))
        or _code_that_sets(name, submission)
    )
    text = re.sub(r"data:image/\S+;base64,[\w+/=]+", "a picture, in the notebook", text)
    text = text.encode(errors="replace").decode().strip()
    return (
        text
        if len(text) <= MAX_CHARACTERS
        else f"{text[:MAX_CHARACTERS]} … (the rest is in the notebook)"
    )


def plot(name: str, submission: Submission) -> bytes | Mistake:
    """The plot's PNG, or why there is none."""
    try:
        content = submission.read(name)
    except Mistake as mistake:
        return mistake
    if len(content) > MAX_PLOT_BYTES or not content.startswith(b"\x89PNG"):
        return Mistake(
            f"{name} is not a small PNG, so staff will open it from the submitted files."
        )
    return content


def _from_text_cell(name: str, submission: Submission) -> str:
    """A text cell that starts with the answer's name, as a heading or before a colon."""
    start = re.compile(rf"[\s#*_`]{{0,20}}{re.escape(name)}[*_`]*[ \t]*([:=][*_`]*|\n)")
    own = (cell for cell in submission.work.cells if cell.key not in submission.lesson.cells)
    texts = (cell.text for cell in own if not cell.is_code)
    found = [text[m.end() :].strip() for text in texts if (m := start.match(text))]
    return next(filter(None, reversed(found)), "")


def _from_code_cells(name: str, submission: Submission) -> str:
    """The cells that start with `# NAME:`, unless NAME is a variable or they are blank."""
    if _assignments(name, submission):
        return ""
    own = (cell.text.partition("\n") for cell in submission.work.cells if cell.is_code)
    code = "\n\n".join(rest for first, _, rest in own if first.strip() == f"# {name}:")
    blank = r"(?m)^\s*(#.*|raise NotImplementedError\(\)|([\w, ]+= *)?(\.\.\.|None) *(#.*)?)$"
    return code if re.sub(blank, "", code).strip() else ""


def _code_that_sets(name: str, submission: Submission) -> str:
    """The code of an answer that failed to run, as when it quotes a trained model's results."""
    blank = re.compile(rf"{re.escape(name)} *= *(None|\.\.\.|['\"\s]*)\s*(#.*|$)")
    code = [text for text in _assignments(name, submission) if not blank.match(text)]
    return "\n".join(["(Its code, which could not be run:)", "```", *code, "```"]) if code else ""


def _assignments(name: str, submission: Submission) -> list[str]:
    """Each cell that sets the name, from that line on."""
    start = re.compile(rf"(?ms)^{re.escape(name)} *\+?=.*")
    code = (cell.text for cell in submission.work.cells if cell.is_code)
    return [found[0].strip() for text in code if (found := start.search(text))]


def _with_latex(text: str) -> str:
    r"""In a string with no `r` before it, Python reads `\frac` as a form feed and "rac"."""

    def restored(match: re.Match[str]) -> str:
        return "\\" + _ESCAPES[match[0]]

    text = re.sub(r"[\a\x08\f\v]|\t(?=imes|heta|ext|au\b)|\r(?=[a-z])", restored, text)
    in_formula = r"\t(?=[a-z])|\n(?=abla|eq?\b|u\b|ot)"
    return re.sub(
        r"\$[^$]{1,500}\$", lambda formula: re.sub(in_formula, restored, formula[0]), text
    )
