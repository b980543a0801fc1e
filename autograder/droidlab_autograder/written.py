"""What staff mark by hand: written answers, as the student sees them, and plots."""

import ast
import re
from functools import partial

from droidlab_autograder.process import NoConfinement
from droidlab_autograder.student.link import Children, in_child
from droidlab_autograder.submission import Submission
from droidlab_check.errors import GraderFault, Mistake
from droidlab_check.notebook.cells import MAX_PLOT_BYTES, PACKED
from droidlab_check.notebook.lesson import Lesson
from droidlab_check.notebook.sliced import Sliced
from droidlab_check.notebook.work import Work
from droidlab_check.remote.code import Setup

MAX_CHARACTERS = 10_000
_SECONDS = 3
_ESCAPES = {"\a": "a", "\b": "b", "\f": "f", "\v": "v", "\t": "t", "\r": "r", "\n": "n"}


def written_answer(name: str, submission: Submission, children: Children) -> str:
    text = (
        _from_text_cell(name, submission)
        or _from_code_cells(name, submission)
        or _with_latex(_from_variable(name, submission, children))
    )
    text = text.encode(errors="replace").decode().strip()
    return (
        text
        if len(text) <= MAX_CHARACTERS
        else f"{text[:MAX_CHARACTERS]} … (the rest is in the notebook)"
    )


def plot(name: str, submission: Submission) -> bytes | str:
    """Its PNG, or why there is none."""
    try:
        content = submission.read(name)
    except Mistake as mistake:
        return mistake.message
    if len(content) > MAX_PLOT_BYTES or not content.startswith(b"\x89PNG"):
        return f"{name} is not a small PNG, so staff will open it from the submitted files."
    return content


def _from_text_cell(name: str, submission: Submission) -> str:
    """A text cell that starts with the answer's name, as a heading or before a colon."""
    start = re.compile(rf"[\s#*_`]{{0,20}}{re.escape(name)}[*_`]*[ \t]*([:=][*_`]*|\n)")
    found = [
        text[m.end() :].strip()
        for text in submission.notebook.get("texts", [])
        if (m := start.match(text))
    ]
    return next(filter(None, reversed(found)), "")


def _from_code_cells(name: str, submission: Submission) -> str:
    """Those that start with the comment `# NAME:`, unless NAME is a variable or they are blank."""
    if (source := submission.work.notebook) is None or source.definitions(name):
        return ""
    own = (cell.text.partition("\n") for cell in source.cells)
    code = "\n\n".join(rest for first, _, rest in own if first.strip() == f"# {name}:")
    blank = r"(?m)^\s*(#.*|raise NotImplementedError\(\)|([\w, ]+= *)?(\.\.\.|None) *(#.*)?)$"
    return code if re.sub(blank, "", code).strip() else ""


def _from_variable(name: str, submission: Submission, children: Children) -> str:
    metadata = submission.notebook.get("metadata")
    packed = metadata.get(PACKED) if isinstance(metadata, dict) else None
    if isinstance(packed, dict) and isinstance(packed.get(name), str) and packed[name].strip():
        return str(packed[name])
    if (source := submission.work.notebook) is None:
        return ""
    touching = [s for s in source.statements if name in s.touches]
    # The handout's empty assignment may come after the student's answer.
    written = [s for s in touching if getattr(getattr(s.node, "value", None), "value", None) != ""]
    if not written:
        return ""
    last = written[-1].node
    if isinstance(last, ast.Assign) and isinstance(last.value, ast.Constant):
        return str(last.value.value)
    # Without the recorded variables, which hold the solution's figures and not the student's.
    lesson = Lesson(sample=submission.work.lesson.sample)
    work = Work(source, lesson, submission.work.files, submission.work.handout)
    code = Sliced(work, [name], partial(in_child, children), moment=written[-1].index + 1)
    code.start(Setup(_SECONDS))
    try:
        if isinstance(value := code.get("", name), str) and not code.failed.keys() & set(written):
            return value
    except NoConfinement:
        raise
    except (Mistake, GraderFault):
        pass
    finally:
        code.close()
    return "(Its code, which needs the notebook's results:)\n" + "\n".join(s.text for s in written)


def _with_latex(text: str) -> str:
    r"""In a string with no `r` before it, Python reads `\frac` as a form feed and "rac"."""

    def restored(match: re.Match[str]) -> str:
        return "\\" + _ESCAPES[match[0]]

    text = re.sub(r"[\a\x08\f\v]|\t(?=imes|heta|ext|au\b)|\r(?=[a-z])", restored, text)
    in_formula = r"\t(?=[a-z])|\n(?=abla|eq?\b|u\b|ot)"
    return re.sub(
        r"\$[^$]{1,500}\$", lambda formula: re.sub(in_formula, restored, formula[0]), text
    )
