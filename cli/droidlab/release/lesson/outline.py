"""What a release records of its lesson: where each question is checked, and what is skipped."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from droidlab.release.lesson.solved import Solved, with_prompts
from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.outline import Outline, statement_key
from droidlab_check.questions import Question
from droidlab_kit.source.parsing import Parsed, parse_cell
from droidlab_kit.source.reading import Source, text_of

_ALWAYS_RUN = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom


def outline(solved: Solved) -> Outline:
    source, answers = solved.source, solved.answers
    questions = solved.assignment.coded.values()
    checked_in = {q.name: place[0] for q in questions if (place := _place_of(solved, q))}
    handed_out = (replace(cell, text=with_prompts(cell.text)) for cell in solved.cells)
    keys = ["" if cell.place in solved.answer_cells else cell.key for cell in handed_out]
    counts = Counter(keys)
    return Outline(
        answers=answers,
        results=sorted(n for n in solved.variables if not source.reach([n]).isdisjoint(answers)),
        supplied=sorted(solved.variables.difference(answers)),
        skipped=sorted({*_skipped(solved)}),
        cells=[key if counts[key] == 1 else "" for key in keys],
        checked_in=checked_in,
        own_answers=_own_answers(solved, checked_in),
        builds_on={q.name: sorted(source.reach(q.words).intersection(answers)) for q in questions},
    )


def solution_code(solved: Solved) -> dict[str, object]:
    """The cells that are run for `solution`, and the stop at which each question is checked."""
    cells = [*_ahead_of_the_lesson(solved), *solved.cells]
    added = len(cells) - len(solved.cells)
    places = {name: _place_of(solved, q) for name, q in solved.assignment.coded.items()}
    return {
        "cells": [[cell.place, cell.text if cell.is_code else ""] for cell in cells],
        "stops": {name: [place[0] + added, place[1]] for name, place in places.items() if place},
    }


def _place_of(solved: Solved, question: Question) -> tuple[int, int | None] | None:
    """The cell of its `lab.check`, and which call that is there. Or else that of its answer."""
    numbered = list(enumerate(solved.cells))
    for number, cell in reversed(numbered):
        if question.name in cell.checks:
            return number, cell.checks.index(question.name)
    asked = question.words.intersection(solved.answers)
    own = {s.place for s in solved.source.statements if s.touches & asked} & {*solved.answer_cells}
    found = [n for n, cell in numbered if cell.place in own or asked.intersection(cell.checks)]
    return (found[-1], None) if found else None


def _own_answers(solved: Solved, checked_in: dict[str, int]) -> dict[str, list[str]]:
    questions, own, fresh = solved.assignment.coded, {}, set[str]()
    for number, cell in enumerate(solved.cells):
        if cell.place in solved.answer_cells:
            fresh |= {
                n for s in solved.source.statements if s.place == cell.place for n in s.touches
            }
        for name in (name for name, checked in checked_in.items() if checked == number):
            asked = fresh.intersection(questions[name].words, solved.answers)
            own[name] = sorted(asked - (questions.keys() - {name}))
            fresh -= {*own[name]}
    return own


def _skipped(solved: Solved) -> Iterator[str]:
    for cell in (cell for cell in solved.cells if cell.place in solved.skipped_cells):
        trees = (piece.tree for piece in parse_cell(cell) if isinstance(piece, Parsed))
        statements = (s for tree in trees for s in tree.body if "lab.check(" not in ast.unparse(s))
        yield from (statement_key(s) for s in statements if not isinstance(s, _ALWAYS_RUN))


def _ahead_of_the_lesson(solved: Solved) -> list[Cell]:
    """For checks that ask for a helper which only solution.py has, or for a later function."""
    path, source = solved.folder.path, solved.source
    texts = (file.read_text("utf-8-sig") for file in sorted(path.glob("*.py")))
    asked = sorted({name for text in texts for name in re.findall(r"\bsolution\.(\w+)", text)})
    has_module = (path / "solution.py").exists()
    helpers = Source([Cell("", solved.folder.text("solution.py") if has_module else "")])
    only_there = [name for name in asked if not source.definitions(name)]
    statements = [s for name in only_there for s in helpers.needs(name, helpers.end)]
    statements += [s for name in asked for s in source.definitions(name)[:1] if s.is_definition]
    imports = [s for s in source.statements if s.is_import and not s.is_star_import]
    read = {name for statement in statements for name in statement.reads}
    return [Cell("solution.py", text_of([*(s for s in imports if s.binds & read), *statements]))]
