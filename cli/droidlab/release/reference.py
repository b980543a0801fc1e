"""Running a notebook as a student would: in a real kernel, in the unpacked handout."""

import os
import re
import shutil
import subprocess
import zipfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode

from droidlab.release.lesson import Solved
from droidlab_check.errors import UserError
from droidlab_kit.lab import SUBMISSION, WRONG
from droidlab_kit.lab.guarding import STOPPED


def run_notebook(
    notebook: NotebookNode,
    path: Path,
    on_heading: Callable[[str], None] = lambda heading: None,
    after_cell: Mapping[int, str] | None = None,
) -> None:
    """Run it in its folder, and save it at `path` with its outputs.

    `after_cell` is code to run silently, by the index of the cell that it follows.
    """

    async def ended(cell_index: int, **_: object) -> None:
        kernel: Any = client.kc
        if code := (after_cell or {}).get(cell_index):
            reply = await kernel.execute_interactive(code, silent=True, output_hook=lambda _: None)
            if reply["content"]["status"] != "ok":
                said = "{ename}: {evalue}".format(**reply["content"])
                raise UserError(f"After cell {cell_index + 1} of {path.name}: {said}")

    def starting(cell: NotebookNode, **_: object) -> None:
        if cell.cell_type == "markdown" and (heading := re.match(r"#+ ([^(\n]*)", cell.source)):
            on_heading(heading[1].strip())

    nbformat.write(notebook, path)
    # With no kernel folders, "python3" is this very Python and not one the user has registered.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook,
        manager,
        timeout=None,
        record_timing=False,
        on_cell_start=starting,
        on_cell_executed=ended,
    )
    try:
        client.execute(
            cwd=str(path.parent),
            env=os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3"},
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            cleanup_kc=True,
        )
    except CellExecutionError as error:
        failed = next(c for c in notebook.cells if any("ename" in o for o in c.get("outputs", [])))
        hint = "\nImports and helpers must be in a cell of the lesson too."
        raise UserError(
            f"{path.name} stopped in the cell that starts `{failed.source.splitlines()[0]}`, with "
            f"{error.ename}: {error.evalue}{hint if error.ename == 'NameError' else ''}"
        ) from error
    except DeadKernelError as error:
        raise UserError(f"The kernel died in {path.name}. It needs 3 GB of memory.") from error
    nbformat.write(notebook, path)


def write_reference(
    reference: Path, solved: Solved, handout: Path, values: Path, on_heading: Callable[[str], None]
) -> None:
    """What the solved notebook packs, with its outputs and models. `values` gets its variables."""
    work, name = reference.with_name("run"), solved.file
    shutil.unpack_archive(handout, work)
    for script, text in solved.scripts.items():
        if not solved.assignment.scripts[script]:  # The others get their answers from the notebook.
            (work / script).write_text(text, encoding="utf-8")
    notebook = solved.notebook()
    after = _recording(solved, values)
    if (solved.content.folder / "baselines.py").exists():
        last = max(n for n, cell in enumerate(notebook.cells) if cell.cell_type == "code")
        folders = str(solved.content.folder), str(reference.with_name("baselines"))
        make = "__import__('droidlab.release.baselines').release.baselines.make"
        after[last] = f"{after.get(last, '')}\n{make}(globals(), *{folders})"
    run_notebook(notebook, work / name, on_heading, after)
    for cell in notebook.cells:
        printed = "".join(output.get("text", "") for output in cell.get("outputs", []))
        for trouble in (STOPPED, "could not be graded here", WRONG):
            if trouble in printed:
                said = printed[printed.index(trouble) :][:1500]
                raise UserError(
                    f"{solved.place_of(cell.source)}: with the solution, this cell printed:\n{said}"
                )
    with zipfile.ZipFile(work / SUBMISSION) as packed:
        packed.extractall(reference)
    saved = nbformat.read(reference / name, 4)
    notebook.metadata = saved.metadata
    nbformat.write(notebook, reference / name)
    for file in work.glob("*.keras"):
        shutil.copyfile(file, reference / file.name)


def _recording(solved: Solved, values: Path) -> dict[int, str]:
    names: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for statement in solved.source.statements:
        if made := solved.lesson.statements.get(statement.key, {}).get("names"):
            names[int(statement.place.removeprefix("cell ")) - 1][statement.key] = made
    record = "__import__('droidlab_check.notebook.values').notebook.values.record"
    return {
        n: f"{record}(globals(), {made!r}, {str(values.absolute())!r})" for n, made in names.items()
    }
