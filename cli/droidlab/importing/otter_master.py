"""Reading an otter master notebook: its configuration, its questions and their tests."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from nbformat import NotebookNode

from droidlab.importing import otter_marks
from droidlab.importing.draft import Draft, DraftCell, Test, region
from droidlab.release.lesson.solved import BEGIN

_BOUNDARY = re.compile(r"#\s+(begin|end)\s+(question|prompt|solution|tests)", re.I)
_CONFIG = re.compile(r"#\s+assignment\s+config", re.I)
_FENCED = re.compile(r"(?ms)^ *```otter *\n(.*?)^ *``` *$")
_IGNORED = re.compile(r"##\s*ignore\s*##|#\s*ignore", re.I)
_TEST_CONFIG = re.compile(r"(?is)[^\n]*BEGIN\s*TEST\s*CONFIG[^\n]*\n(.*?)[^\n]*END\s*TEST[^\n]*\n?")
_NO_COUNTERPART = {
    "autograder_files": "Checks cannot read files that students lack: see data.py in the manual",
    "environment": "Put the libraries into requirements.txt",
    "grade_from_log": "Answers are graded from the notebook",
    "plugins": "They are not run",
    "points_possible": "Scale the points in checks.py or course.toml",
    "score_threshold": "Marks are the sum of the points, with no pass mark",
}
"""Settings that bear on marks. The rest concern PDFs, logs and otter's own cells."""


@dataclass
class _OtterQuestion:
    number: int
    config: dict[str, Any]
    tests: list[Test] = field(default_factory=list)
    answers: list[DraftCell] = field(default_factory=list)
    model_answer: list[str] = field(default_factory=list)


def is_master(notebook: NotebookNode) -> bool:
    return any(kind == "raw" and _BOUNDARY.match(text) for _, kind, text in _pieces(notebook))


def read(notebook: NotebookNode, draft: Draft) -> None:
    config: dict[str, Any] = {}
    blocks: list[str] = []
    question = _OtterQuestion(0, {})
    for number, kind, text in _pieces(notebook):
        cell = notebook.cells[number - 1]
        if kind == "raw" and _CONFIG.match(text):
            config = _read_config(number, text, draft)
        elif kind == "raw" and (boundary := _BOUNDARY.match(text)):
            side, block = boundary[1].lower(), boundary[2].lower()
            is_allowed = blocks == ([] if block == "question" else ["question"])
            if not (is_allowed if side == "begin" else blocks[-1:] == [block]):
                raise draft.error(number, f"{boundary[0]} is out of place")
            blocks = [*blocks, block] if side == "begin" else blocks[:-1]
            if (side, block) == ("begin", "question"):
                question = _OtterQuestion(number, _yaml(number, text, draft))
            elif block == "question":
                _finish(question, draft)
        elif "tests" in blocks:
            question.tests.append(_test(number, cell, config, draft))
        elif kind == "code":
            part = DraftCell(number, kind, otter_marks.converted(text, number, draft))
            draft.parts.append(part)
            if "solution" in blocks:
                question.answers.append(part)
        elif "solution" in blocks and "otter_include" not in cell.metadata.get("tags", ()):
            question.model_answer.append(text)
        else:
            draft.parts.append(DraftCell(number, kind, text, cell.get("attachments", {})))
    if blocks:
        raise draft.error(question.number, f"this question has no # END {blocks[-1].upper()}")
    _seed(config, draft)


def _seed(config: dict[str, Any], draft: Draft) -> None:
    """otter reseeds a notebook when it grades. We run it as it is, so the lesson gets that seed."""
    generate = config["generate"] if isinstance(config.get("generate"), dict) else {}
    seed = config["seed"] if isinstance(config.get("seed"), dict) else {}
    variable = seed.get("variable") or generate.get("seed_variable")
    value = seed.get("autograder_value", generate.get("seed"))
    if value is None:
        return
    for part in draft.code:
        before = part.source
        if variable:
            setting = rf"(?m)^{re.escape(str(variable))}\s*=.*"
            part.source, changes = re.subn(setting, f"{variable} = {value}", part.source)
        else:
            modules = re.findall(r"(?<![\w.])((?:np\.|numpy\.)?random)\.(?!seed)", before)
            if re.search(r"(?<!random)\.(sample|rvs)\(", before):  # pandas and SciPy use NumPy's.
                modules.append("np.random")
            part.source = "".join(f"{m}.seed({value})\n" for m in sorted({*modules})) + before
            changes = len(modules)
        if changes:
            problem = f"students now see the seed {value}, which only otter's autograder had"
            draft.undecided.append((part.number, problem))


def _pieces(notebook: NotebookNode) -> Iterator[tuple[int, str, str]]:
    """Each cell's number, kind and text. An `otter` block in a text cell is a raw cell."""
    for number, cell in enumerate(notebook.cells, start=1):
        pieces = _FENCED.split(cell.source) if cell.cell_type == "markdown" else [cell.source]
        for index, text in enumerate(pieces):
            if text.strip() and not _IGNORED.match(text):
                yield number, "raw" if index % 2 else cell.cell_type, text.strip("\n")


def _yaml(number: int, text: str, draft: Draft) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(text) or {})
    except (yaml.YAMLError, TypeError, ValueError):
        raise draft.error(number, "these settings are not `key: value` lines of YAML") from None


def _read_config(number: int, text: str, draft: Draft) -> dict[str, Any]:
    config = _yaml(number, text, draft)
    if config.get("config_file"):
        config = _yaml(number, _text_beside(config["config_file"], number, draft), draft) | config
    for name in [*(config.get("files") or ()), *(config.get("student_files") or ())]:
        if path := _beside(name, number, draft):
            draft.add_files([path])
    listed = config.get("requirements")
    if isinstance(listed, list):
        draft.requirements = list(map(str, listed))
    elif isinstance(listed, str):
        draft.requirements = _text_beside(listed, number, draft).splitlines()
    generate = config["generate"] if isinstance(config.get("generate"), dict) else {}
    for key, advice in _NO_COUNTERPART.items():
        if (generate | config).get(key) not in (None, False, [], {}):
            draft.undecided.append((number, f"the setting `{key}` is not carried over. {advice}"))
    return config


def _beside(written: object, number: int, draft: Draft) -> Path | None:
    """A file or folder that the settings name. One outside the notebook's folder is listed."""
    name = Path(str(written))
    if not name.anchor and ".." not in name.parts and (draft.path.parent / name).exists():
        return draft.path.parent / name
    draft.undecided.append((number, f"{written} is not in the notebook's folder, so is left out"))
    return None


def _text_beside(written: object, number: int, draft: Draft) -> str:
    file = _beside(written, number, draft)
    return file.read_text("utf-8-sig") if file else ""


def _test(number: int, cell: NotebookNode, config: dict[str, Any], draft: Draft) -> Test:
    if cell.cell_type != "code":
        raise draft.error(number, "a test must be a code cell")
    source, own = cell.source, {}
    is_hidden = bool(re.match(r"[ \t]*#.*\bhidden\b", source, re.I))
    if found := _TEST_CONFIG.match(source):
        source, own = source[found.end() :], _yaml(number, found[1], draft)
    test = Test(number, source=source, question="", hidden=bool(own.get("hidden", is_hidden)))
    test.message = str(own.get("failure_message") or "")
    test.points = None if own.get("points") is None else draft.points(number, own["points"])
    try:
        statements = ast.parse(source).body
    except SyntaxError as error:
        raise draft.error(number, f"the test has a SyntaxError: {error.msg}") from None
    tests = config.get("tests")
    if isinstance(tests, dict) and not tests.get("ok_format", True):
        test.source = _called(number, source, statements, draft)
        return test
    test.shows = "".join(
        output.get("text", "") + output.get("data", {}).get("text/plain", "")
        for output in cell.get("outputs", [])
    )
    was_run = cell.get("execution_count") or test.shows
    if not was_run and any(isinstance(last, ast.Expr) for last in statements[-1:]):
        problem = "the test was saved without its output. Give the right one as `shows=`"
        draft.undecided.append((number, problem))
    return test


def _called(number: int, source: str, statements: list[ast.stmt], draft: Draft) -> str:
    """otter calls a test function with the notebook's variables that its parameters name."""
    if not statements or not isinstance(function := statements[0], ast.FunctionDef):
        raise draft.error(number, "with `ok_format: false`, a test must start with a function")
    arguments = ("globals()" if a.arg == "env" else a.arg for a in function.args.args)
    definition = "\n".join(source.split("\n")[: function.end_lineno])
    return f"{definition}\n\n{function.name}({', '.join(arguments)})"


def _finish(question: _OtterQuestion, draft: Draft) -> None:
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
    if not config.get("manual"):
        if model_answer:
            draft.parts.append(DraftCell(number, "markdown", region([model_answer])))
        return
    if question.tests:
        problem = f"{config['name']} has tests and is marked by hand too. Share out its points"
        draft.undecided.append((number, problem))
    by_hand = 0 if question.tests else draft.points(number, config.get("points", 1))
    name = draft.mark_by_hand(config["name"], by_hand)
    coded = [part for part in question.answers if BEGIN in part.source]
    for part in coded:
        part.source = f"# {name}:\n{part.source}"
    if model_answer or not coded:
        draft.add_written_answer(number, name, model_answer)


def _shared_out(question: _OtterQuestion, draft: Draft) -> list[float]:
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
