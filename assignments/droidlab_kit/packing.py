"""Getting hold of the open notebook, and checking the files that go in with it."""

import ast
import contextlib
import json
import sys
from pathlib import Path
from typing import Any

from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import notebook_cells
from droidlab_check.notebook.slicing import Source
from droidlab_check.pickles import read_array
from droidlab_check.predictions import read_predictions
from droidlab_kit.checking import dependencies, is_written, source_of
from droidlab_kit.judging.examples import Examples

MAX_OUTPUT_CHARACTERS = 1_000_000
MAX_UPLOAD_BYTES = 95_000_000


def in_colab() -> bool:
    return "google.colab" in sys.modules


def open_notebook(
    folder: Path, examples: Examples, scope: dict[str, Any]
) -> tuple[bytes, list[str]]:
    """The notebook as it will be graded, and the answers in it that are not the ones last run."""
    if in_colab():
        from google.colab import _message, errors

        reply = None
        with contextlib.suppress(errors.Error):
            reply = _message.blocking_request("get_ipynb", request="", timeout_sec=120)
        if not reply:
            raise UserError("Colab did not hand over the notebook. Run this cell again.")
        candidates = [reply["ipynb"]]
    else:
        newest_first = sorted(folder.glob("*.ipynb"), key=lambda file: -file.stat().st_mtime)
        candidates = [n for file in newest_first if (n := _read(file))]
    if not candidates:
        raise UserError(f"Save this notebook in {folder}, then run this cell again.")
    compared = [(data, _differences(data, examples, scope)) for data in map(_trimmed, candidates)]
    return min(compared, key=lambda pair: len(pair[1]))


def file_problem(path: Path, examples: Examples) -> str | None:
    if not path.exists():
        return "It has not been made yet."
    try:
        if path.name in examples.plots:
            return None
        if model := next((model for model in examples.models if model.name == path.name), None):
            with contextlib.chdir(path.parent):
                return miss.message if (miss := model.problem()) else None
        if path.name in examples.predictions:
            labels = read_predictions(path.read_bytes(), examples.test_count, examples.classes)
            return None if len(set(labels)) > 1 else "Every prediction is the same."
        if examples.arrays[path.name].matches(read_array(path.read_bytes(), 20_000_000)):
            return None
    except UserError as error:
        return str(error)
    return "Its values are not the expected ones. Put your functions right, and save it again."


def _read(file: Path) -> dict[str, Any] | None:
    try:
        notebook_cells(data := file.read_bytes())
    except UserError:
        return None
    return dict(json.loads(data))


def _trimmed(notebook: dict[str, Any]) -> bytes:
    for cell in notebook["cells"]:
        if len(json.dumps(cell.get("outputs", []))) > MAX_OUTPUT_CHARACTERS:
            cell["outputs"] = []
    return json.dumps(notebook, indent=1).encode()


def _differences(notebook: bytes, examples: Examples, scope: dict[str, Any]) -> list[str]:
    source = Source(notebook_cells(notebook))
    stale = [n for n in examples.for_staff if source.text_value(n) != str(scope.get(n, "")).strip()]
    answers = {name: scope[name] for name in examples.functions if name in scope}
    helpers = {n: v for answer in answers.values() for n, v in dependencies(answer).items()}
    for name, value in (answers | helpers).items():
        is_own = getattr(value, "__globals__", None) is scope
        live = source_of(value) if is_own and is_written(value) else ""
        saved = [s.function(name) for s in source.definitions(name) if not s.is_stub(name)]
        if live.startswith(f"def {name}(") and _logic(ast.parse(live).body[0]) not in map(
            _logic, saved
        ):
            stale.append(name)
    return stale


def _logic(function: ast.AST | None) -> str:
    return "".join(ast.dump(function).replace("\\n", "").split()) if function else ""
