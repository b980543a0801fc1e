"""Running a notebook as a student would: in a real kernel, in the unpacked handout."""

import os
import re
import shutil
import subprocess
import time
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode

from droidlab.files import read_files, write_files
from droidlab.release.lesson.solved import MAY_RAISE, Solved
from droidlab.release.progress import Progress
from droidlab.release.reference import baselines
from droidlab_autograder.limits import PATIENT_SECONDS
from droidlab_check.errors import UserError
from droidlab_kit.lab.handing_in import SUBMISSION

_RAISE_TROUBLES = "if 'lab' in globals() and lab.troubles: raise RuntimeError(lab.troubles[0])"
_SETTINGS = {"PIP_DRY_RUN": "1", "PIP_NO_INDEX": "1"}
"""A lesson's `%pip install` must not change its author's environment."""


class AfterCellError(UserError):
    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index


class _Client(NotebookClient):
    """Reports a cell's progress if it prints "Epoch 3/20", as training loops do."""

    say: Progress | None = None
    _training_since = 0.0

    def output(self, outs: Any, msg: Any, display_id: Any, cell_index: int) -> Any:
        if self.say and (epoch := re.search(r"Epoch (\d+)/(\d+)", msg["content"].get("text", ""))):
            if epoch[1] == "1":
                self._training_since = time.monotonic()
            self.say.count("epochs", int(epoch[1]) - 1, int(epoch[2]), self._training_since)
        return super().output(outs, msg, display_id, cell_index)


def run_notebook(
    notebook: NotebookNode,
    path: Path,
    say: Progress | None = None,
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
                raise AfterCellError(cell_index, reply["content"]["evalue"][:1500])

    def starting(cell: NotebookNode, **_: object) -> None:
        heading = cell.cell_type == "markdown" and re.match(r"#+ ([^(\n]*)", cell.source)
        if say and heading:
            say(f"  {heading[1].strip()}")

    warnings.filterwarnings("ignore", "Proactor event loop")  # On Windows, and harmless.
    nbformat.write(notebook, path)
    # With no kernel folders, "python3" is this very Python and not one the user has registered.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = _Client(
        notebook,
        manager,
        timeout_func=lambda cell: PATIENT_SECONDS if _may_raise(cell) else None,
        interrupt_on_timeout=True,
        record_timing=False,
        on_cell_start=starting,
        on_cell_executed=ended,
    )
    client.say = say
    client.comm_open_handlers.clear()  # Its replies to widgets can leave the kernel waiting.
    try:
        client.execute(
            cwd=str(path.parent),
            env=os.environ | _SETTINGS,
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            cleanup_kc=True,
        )
    except CellExecutionError as error:
        raised = (c for c in notebook.cells if any("ename" in o for o in c.get("outputs", [])))
        failed = next(cell for cell in raised if not _may_raise(cell))
        hint = f"If it is meant to, give it the tag {MAY_RAISE}."
        if error.ename == "NameError":
            hint = "Imports and helpers must be in a cell of the lesson too."
        raise UserError(
            f"{path.name} stopped in the cell that starts `{failed.source.splitlines()[0]}`, with "
            f"{error.ename}: {error.evalue}\n{hint}"
        ) from error
    except DeadKernelError as error:
        raise UserError(f"The kernel died in {path.name}. It needs 3 GB of memory.") from error
    nbformat.write(notebook, path)


def _may_raise(cell: NotebookNode) -> bool:
    return MAY_RAISE in cell.metadata.get("tags", ())


def run_solved(solved: Solved, handout: Path, say: Progress, out: Path) -> None:
    """`out` gets what the notebook packs, its models, and the baselines."""
    say("Running the solved notebook")
    work, name = handout.with_name("run"), solved.file
    with zipfile.ZipFile(handout) as files:
        files.extractall(work)
    for script, text in solved.scripts.items():
        if not solved.assignment.scripts[script]:  # The others get their answers from the notebook.
            write_files(work, {script: text})
    notebook = solved.notebook()
    code = [n for n, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    # This run lacks the grader's seed, so with one its checks may well fail.
    after = dict.fromkeys(code, _RAISE_TROUBLES if solved.assignment.seed is None else "")
    if (solved.folder.path / "baselines.py").exists():
        make = f"__import__('importlib').import_module('{baselines.__name__}').make"
        after[code[-1]] += f"\n{make}(globals(), {str(solved.folder.path)!r}, {str(out)!r})"
    handed_out = read_files(solved.folder.path / "files")
    for path in handed_out:
        os.utime(work / path, (0, 0))
    try:
        run_notebook(notebook, work / name, say, after)
    except AfterCellError as error:
        place = solved.place_of(notebook.cells[error.index].source)
        raise UserError(f"{place}: with the solution, this cell gave:\n{error}") from None
    _refuse_results_among(handed_out, work, solved)
    with zipfile.ZipFile(work / SUBMISSION) as packed:
        packed.extractall(out / "packed")
    notebook.metadata = nbformat.read(out / "packed" / name, 4).metadata
    nbformat.write(notebook, out / "packed" / name)
    for file in work.glob("*.keras"):  # Staff need these to try an audit.
        shutil.copyfile(file, out / "packed" / file.name)


def _refuse_results_among(handed_out: dict[str, bytes], work: Path, solved: Solved) -> None:
    """A file that the run has just written again, byte for byte, is left from an earlier one."""
    for name, content in handed_out.items():
        if (
            (file := work / name).is_file()
            and file.stat().st_mtime
            and file.read_bytes() == content
        ):
            raise UserError(
                f"The solved notebook writes {name}, so students must not get it. "
                f"Delete {solved.folder.path / 'files' / name}."
            )


def copy_out(run: Path, solved: Solved, reference: Path) -> None:
    """Copy the run's files. The notebook gets the lesson's wording, and the run's outputs."""
    shutil.copytree(run / "packed", reference)
    notebook, ran = solved.notebook(), nbformat.read(reference / solved.file, 4)
    code, outputs = ([c for c in n.cells if c.cell_type == "code"] for n in (notebook, ran))
    for cell, same in zip(code, outputs, strict=True):
        cell.outputs, cell.execution_count = same.outputs, same.execution_count
    notebook.metadata = ran.metadata
    nbformat.write(notebook, reference / solved.file)
