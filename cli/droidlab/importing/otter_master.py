"""Reading an otter master notebook: its configuration, its questions and their tests."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nbformat import NotebookNode

from droidlab.importing import otter_marks, otter_settings
from droidlab.importing.draft import Draft, DraftCell, Test, region
from droidlab.importing.otter_settings import Settings, parsed, section
from droidlab.release.lesson.solved import BEGIN

_BOUNDARY = re.compile(r"#\s+(begin|end)\s+(question|prompt|solution|tests)", re.I)
_CONFIG = re.compile(r"#\s+assignment\s+config", re.I)
_FENCED = re.compile(r"(?ms)^ *```otter *\n(.*?)^ *``` *$")
_IGNORED = re.compile(r"##\s*ignore\s*##|#\s*ignore", re.I)
_TEST_CONFIG = re.compile(r"(?is)[^\n]*BEGIN\s*TEST\s*CONFIG[^\n]*\n(.*?)[^\n]*END\s*TEST[^\n]*\n?")


@dataclass
class _Question:
    number: int
    config: Settings
    asked: list[str] = field(default_factory=list)
    prompt: list[str] = field(default_factory=list)
    """The text that students get in place of a written answer."""
    model_answer: list[str] = field(default_factory=list)
    code: list[DraftCell] = field(default_factory=list)
    """The cells in which students write."""
    tests: list[Test] = field(default_factory=list)


def is_master(notebook: NotebookNode) -> bool:
    return any(kind == "raw" and _BOUNDARY.match(text) for _, kind, text in _pieces(notebook))


def read(notebook: NotebookNode, draft: Draft) -> None:
    config: Settings = {}
    blocks: list[str] = []
    question, config_number = _Question(0, {}), 1
    for number, kind, text in _pieces(notebook):
        cell = notebook.cells[number - 1]
        if kind == "raw" and _CONFIG.match(text):
            config, config_number = otter_settings.read_config(number, text, draft), number
        elif kind == "raw" and (boundary := _BOUNDARY.match(text)):
            side, block = boundary[1].lower(), boundary[2].lower()
            is_allowed = blocks == ([] if block == "question" else ["question"])
            if not (is_allowed if side == "begin" else blocks[-1:] == [block]):
                raise draft.error(number, f"{boundary[0]} is out of place")
            blocks = [*blocks, block] if side == "begin" else blocks[:-1]
            if (side, block) == ("begin", "question"):
                question = _Question(number, parsed(number, text, draft))
            elif block == "question":
                _finish(question, draft)
        elif "tests" in blocks:
            question.tests.append(_test(number, cell, config, draft))
        else:
            source = otter_marks.without_ignored_lines(text, number, draft)
            part = DraftCell(number, kind, source, cell.get("attachments", {}))
            block, tags = "".join(blocks[-1:]), cell.metadata.get("tags", ())
            if kind == "code":
                part.is_skipped = "otter_ignore" in tags
                _add_code(part, block, question, config, draft)
            else:
                _add_text(part, "question" if "otter_include" in tags else block, question, draft)
    if blocks:
        raise draft.error(question.number, f"this question has no # END {blocks[-1].upper()}")
    otter_settings.apply(config, config_number, draft)


def _add_code(
    part: DraftCell, block: str, question: _Question, config: Settings, draft: Draft
) -> None:
    part.source = otter_marks.without_otter(part.source)
    if block == "solution" or config.get("strip_solutions_from_all_cells"):
        part.source = otter_marks.with_regions(part.source, part.number, draft)
    elif otter_marks.SOLUTION_MARK.search(part.source):
        part.source = otter_marks.SOLUTION_MARK.sub("", part.source)
        draft.notes.append(
            f"Cell {part.number} marks a solution outside a solution block. "
            "Students get those lines, as they do from otter."
        )
    if block == "prompt" or (block == "solution" and BEGIN in part.source):
        question.code.append(part)
    draft.parts.append(part)


def _add_text(part: DraftCell, block: str, question: _Question, draft: Draft) -> None:
    if block == "solution":
        question.model_answer.append(part.source)
    elif block == "prompt" and question.config.get("manual"):
        question.prompt.append(part.source)
    else:
        question.asked += [part.source] if block else []
        draft.parts.append(part)


def _pieces(notebook: NotebookNode) -> Iterator[tuple[int, str, str]]:
    """Each cell's number, kind and text. An `otter` block in a text cell is a raw cell."""
    for number, cell in enumerate(notebook.cells, start=1):
        pieces = _FENCED.split(cell.source) if cell.cell_type == "markdown" else [cell.source]
        for index, text in enumerate(pieces):
            if text.strip() and not _IGNORED.match(text):
                yield number, "raw" if index % 2 else cell.cell_type, text.strip("\n")


def _test(number: int, cell: NotebookNode, config: Settings, draft: Draft) -> Test:
    if cell.cell_type != "code":
        raise draft.error(number, "a test must be a code cell")
    source, own = cell.source, {}
    is_hidden = bool(re.match(r"[ \t]*#.*\bhidden\b", source, re.I))
    if found := _TEST_CONFIG.match(source):
        source, own = source[found.end() :], parsed(number, found[1], draft)
    test = Test(number, source=source, question="", hidden=bool(own.get("hidden", is_hidden)))
    if message := own.get("failure_message"):
        test.options["message"] = str(message)
    test.points = None if own.get("points") is None else draft.points(number, own["points"])
    try:
        statements = ast.parse(source).body
    except SyntaxError as error:
        raise draft.error(number, f"the test has a SyntaxError: {error.msg}") from None
    if not section(config, "tests").get("ok_format", True):
        test.source = _called(number, source, statements, draft)
        return test
    test.options["shows"] = "".join(
        output.get("text", "") + output.get("data", {}).get("text/plain", "")
        for output in cell.get("outputs", [])
    )
    return test


def _called(number: int, source: str, statements: list[ast.stmt], draft: Draft) -> str:
    """otter calls a test function with the variables that its parameters name, or None."""
    if not statements or not isinstance(function := statements[0], ast.FunctionDef):
        raise draft.error(number, "with `ok_format: false`, a test must start with a function")
    words = {word for part in draft.code for word in re.findall(r"\w+", part.source)}
    known = {word: word for word in words} | {"env": "globals()"}
    arguments = (known.get(a.arg, f'globals().get("{a.arg}")') for a in function.args.args)
    definition = "\n".join(source.split("\n")[: function.end_lineno])
    return f"{definition}\n\n{function.name}({', '.join(arguments)})"


def _finish(question: _Question, draft: Draft) -> None:
    number, config = question.number, question.config
    if "name" not in config:
        raise draft.error(number, "the question has no name")
    if question.tests:
        name, points = draft.new_name(config["name"]), _shared_out(question, draft)
        for test, own in zip(question.tests, points, strict=True):
            test.question, test.points = name, None if config.get("all_or_nothing") else own
        if config.get("all_or_nothing"):
            question.tests[-1].points = sum(points)
        draft.parts += question.tests
    model_answer = "\n\n".join(question.model_answer)
    if config.get("manual"):
        _add_for_staff(question, model_answer, draft)
    elif model_answer:
        draft.parts.append(DraftCell(number, "markdown", region([model_answer])))


def _add_for_staff(question: _Question, model_answer: str, draft: Draft) -> None:
    number, config = question.number, question.config
    points = 0 if question.tests else draft.points(number, config.get("points", 1))
    label = f"{config['name']}_by_hand" if question.tests else config["name"]
    name = draft.mark_by_hand(label, points, "\n\n".join(question.asked))
    if question.tests:
        draft.notes.append(f"The tests of {config['name']} have its points, so {name} has none.")
    for part in question.code:
        part.source = f"# {name}:\n{part.source}"
    if model_answer or question.prompt or not question.code:
        prompt = "\n\n".join(question.prompt).splitlines()
        draft.add_written_answer(number, name, region([model_answer], prompt))


def _shared_out(question: _Question, draft: Draft) -> list[float]:
    """Tests with no points of their own share what is left of the question's."""
    number, total, own = question.number, question.config.get("points"), question.tests
    if isinstance(total, list) and len(total) == len(own):
        return [draft.points(number, points) for points in total]
    given = sum(test.points or 0 for test in own)
    if isinstance(total, dict):
        total = draft.points(number, total.get("each", 1)) * len(own)
    if total is None:
        total = given or 1
    left = draft.points(number, total) - given
    if left < -1e-9:
        raise draft.error(number, "the tests have more points than their question")
    sharing = sum(test.points is None for test in own)
    return [max(left, 0) / sharing if test.points is None else test.points for test in own]
