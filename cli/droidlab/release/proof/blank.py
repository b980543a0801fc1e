"""Finding the checks that a blank notebook passes, so that the grader can give it nothing."""

from dataclasses import replace

from droidlab.release.lesson.solved import Solved
from droidlab.release.proof.prover import upload_of
from droidlab_autograder.grader import Grader
from droidlab_check.notebook.cells import Cell, notebook_cells
from droidlab_check.notebook.outline import Outline
from droidlab_check.run import Result


def with_free_marks(solved: Solved, blank: dict[str, str], grader: Grader) -> Outline:
    """The judge's outline, with what the `blank` files earn and how to recognise them."""
    files = {name: text.encode() for name, text in blank.items()}
    graded = solved.assignment.coded.keys() & solved.assignment.points.keys()
    report, cells = grader.report(upload_of(files), only=graded), notebook_cells(files[solved.file])
    shares = {
        name: [result.share if isinstance(result, Result) else 0 for _, result in parts]
        for name, parts in report.parts.items()
        if report.results[name].share
    }
    keys = {name: [cell.key for cell in _answer_and_check(name, cells, solved)] for name in shares}
    return replace(grader.judge.outline, blank_shares=shares, blank_cells=keys)


def _answer_and_check(question: str, cells: list[Cell], solved: Solved) -> list[Cell]:
    """The cells up to its `lab.check`, from the first answer that follows another question's."""
    checks = [number for number, cell in enumerate(cells) if question in cell.checks]
    before = cells[: checks[-1] + 1] if checks else cells
    start, is_after_a_check = 0, True
    for number, cell in enumerate(before):
        if cell.place in solved.answer_cells and is_after_a_check:
            start, is_after_a_check = number, False
        is_after_a_check |= bool(cell.checks)
    return before[start:]
