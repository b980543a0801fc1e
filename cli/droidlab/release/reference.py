"""Running a notebook as a student would: in a real kernel, in the unpacked handout."""

import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable
from pathlib import Path

import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode

from droidlab_check.errors import UserError
from droidlab_kit.lab import SUBMISSION


def run_notebook(
    notebook: NotebookNode, path: Path, on_heading: Callable[[str], None] = lambda heading: None
) -> None:
    """Run it in its folder, and save it at `path` with its outputs."""

    def starting(cell: NotebookNode, **_: object) -> None:
        if cell.cell_type == "markdown" and (heading := re.match(r"#+ ([^(\n]*)", cell.source)):
            on_heading(heading[1].strip())

    nbformat.write(notebook, path)
    # With no kernel folders, "python3" is this very Python and not one the user has registered.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook, manager, timeout=None, record_timing=False, on_cell_start=starting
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
    reference: Path,
    notebook: NotebookNode,
    name: str,
    handout: Path,
    on_heading: Callable[[str], None],
) -> None:
    """What the solved notebook packs, with the notebook's outputs and the models it saved."""
    work = reference.with_name("run")
    shutil.unpack_archive(handout, work)
    run_notebook(notebook, work / name, on_heading)
    with zipfile.ZipFile(work / SUBMISSION) as packed:
        packed.extractall(reference)
    for file in [work / name, *work.glob("*.keras")]:
        shutil.copyfile(file, reference / file.name)
