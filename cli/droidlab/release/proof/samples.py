"""Reading an assignment's samples.py, and making a submission of each sample."""

import ast
import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from droidlab.files import read_files, write_files
from droidlab.release.lesson.solved import Solved
from droidlab_autograder.judge import KnownMistake
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell
from droidlab_check.questions import import_from
from droidlab_check.samples import Sample
from droidlab_kit.source.reading import Source, text_of
from droidlab_kit.source.statements import Statement

FILE = "samples.py"


def read_samples(solved: Solved) -> list[Sample]:
    """A sample that decorates a function or a class gets that code as its `cell`."""
    folder = solved.folder
    if not (folder.path / FILE).exists():
        return []
    try:
        samples: list[Sample] = import_from(folder.path, "samples")[1]
    except Exception as error:
        raise folder.blame(error, FILE) from error
    statements = Source([Cell(FILE, folder.text(FILE))]).statements
    decorated = {s.line: _containing(statements, s.line) for s in samples if s.name}
    shared = "\n".join(s.text for s in statements if s not in decorated.values() and s.binds)
    for sample in samples:
        if sample.name:
            text = _undecorated(decorated[sample.line])
            if sample.of:
                sample.file, text = _class_with(solved, sample, text)
            source = Source([Cell(FILE, shared), Cell("sample", text)])
            sample.cell = text_of(source.needs(sample.of or sample.name))
        if not (sample.cell or sample.append or sample.edit):
            raise UserError(
                f"{place_of(solved, sample)}: "
                "decorate a function, or give `cell`, `append` or `edit`."
            )
        if sample.message and not answers_in(solved, sample):
            raise UserError(
                f"{place_of(solved, sample)}: "
                "only a sample that defines an answer can have a message. Use `says=`."
            )
        questions_of(solved, sample)
    return samples


def place_of(solved: Solved, sample: Sample) -> str:
    return f"{solved.folder.path / FILE}, line {sample.line}"


def questions_of(solved: Solved, sample: Sample) -> set[str]:
    """The questions on which the sample may lose marks."""
    assignment = solved.assignment
    known = [question.name for question in (*assignment.questions, *assignment.practice)]
    for name in [sample.question] if sample.question else [sample.file, sample.name]:
        if name in known:
            return {name}
    defined = answers_in(solved, sample)
    asking = {check.question for check in assignment.checks if check.words & defined}
    if sample.question or not (found := defined.intersection(known) or asking):
        raise UserError(
            f"{place_of(solved, sample)}: give `question=`, one of: {', '.join(known)}."
        )
    return found


def answers_in(solved: Solved, sample: Sample) -> set[str]:
    names = {
        name
        for s in Source([Cell("", sample.cell)]).statements
        if not s.is_import
        for name in s.touches
    }
    return names if sample.file else names & set(solved.answers)


def known_mistake(solved: Solved, sample: Sample) -> KnownMistake:
    names = answers_in(solved, sample)
    known = partial(KnownMistake, sample.message, sorted(names))
    if sample.file:
        return known("", {}, {sample.file: f"{solved.scripts[sample.file]}\n{sample.cell}"})
    own = (s for s in Source([Cell("", sample.cell)]).statements if s.touches & names)
    if all(statement.is_definition for statement in own):
        return known(sample.cell, {}, {})
    cells = enumerate(zip(_with_cell(solved, sample), solved.notebook().cells, strict=True), 1)
    changed = {f"cell {n}": new["source"] for n, (new, old) in cells if new["source"] != old.source}
    return known("", changed, {})


def submission_of(solved: Solved, sample: Sample, reference: dict[str, bytes]) -> dict[str, bytes]:
    files = dict(reference)
    added = {**sample.append, **({sample.file: sample.cell} if sample.file else {})}
    for name, code in added.items():
        files[name] = files.get(name, b"") + b"\n" + code.encode()
    if sample.cell and not sample.file:
        files[solved.file] = json.dumps({"cells": _with_cell(solved, sample)}).encode()
    if not sample.edit:
        return files
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_files(Path(folder), files)
        with _silenced():
            sample.edit()
        return read_files(Path(folder))


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """Hide all output, including what a library's C code writes to standard error."""
    with tempfile.TemporaryFile("w") as unread, contextlib.redirect_stdout(unread):
        errors = os.dup(2)
        os.dup2(unread.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(errors, 2)
            os.close(errors)


def _with_cell(solved: Solved, sample: Sample) -> list[dict[str, str]]:
    """The solved notebook's cells, with the sample in place of the answers that it defines."""
    cells = [{"cell_type": c.cell_type, "source": c.source} for c in solved.notebook().cells]
    names = answers_in(solved, sample)
    replaced = {
        name: int(place[5:]) - 1 for place, name in solved.answer_cells.items() if name in names
    }
    for index in replaced.values():
        cells[index]["source"] = ""
    if index := replaced.get(sample.question or sample.name) or min(replaced.values(), default=0):
        cells[index]["source"] = sample.cell.strip("\n")
    elif defined := [s for s in solved.source.statements if s.touches & names]:
        # A cell that is written in the lesson may hold other answers too, which stay.
        last = max(defined, key=lambda s: s.place in solved.answer_cells and s.index + 1)
        cell, end = cells[int(last.place[5:]) - 1], last.line + last.text.count("\n")
        lines = cell["source"].split("\n")
        cell["source"] = "\n".join([*lines[:end], sample.cell.strip("\n"), *lines[end:]])
    else:
        cells.append({"cell_type": "code", "source": sample.cell})
    return cells


def _class_with(solved: Solved, sample: Sample, method: str) -> tuple[str, str]:
    """The file that has the sample's class, and that class with `method` in place of its own."""
    sources = {name: Source([Cell(name, text)]) for name, text in solved.scripts.items()}
    for file, source in ({"": solved.source} | sources).items():
        for statement in reversed(source.statements):
            node = ast.parse(statement.text).body[0] if statement.is_definition else None
            if isinstance(node, ast.ClassDef) and node.name == sample.of:
                node.body += ast.parse(method).body
                return file, ast.unparse(node)
    raise UserError(f"{place_of(solved, sample)}: the solution has no class {sample.of}.")


def _containing(statements: list[Statement], line: int) -> Statement:
    return next(statement for statement in reversed(statements) if statement.line <= line)


def _undecorated(statement: Statement) -> str:
    """The definition without its first decorator, which is `@right` or `@wrong`."""
    node = ast.parse(statement.text).body[0]
    decorators = getattr(node, "decorator_list", [])
    return "\n".join(statement.text.split("\n")[decorators[0].end_lineno if decorators else 0 :])
