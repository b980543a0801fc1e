"""Whether a failure is ours, and if it is the student's, what more can be said about it."""

import sys
from collections.abc import Iterator
from typing import Any

from droidlab_check.errors import GraderFault, Mistake, Raised
from droidlab_check.notebook.sliced import Sliced

_HINTS = {
    "PermissionError": "Answers cannot use the network, start programs or open the grader's files.",
    "FileNotFoundError": "Only the handout's files and those that you handed in are here.",
}


def refuse_if_ours(mistake: Mistake, code: Sliced, manifest: dict[str, Any]) -> None:
    """Raises GraderFault where the answer might not have failed on Gradescope."""
    major, minor = manifest["python"]
    for error in _errors(mistake, code):
        if error.needs_newer_python and sys.version_info < (major, minor):
            raise GraderFault(
                f"{error.kind}: {error.text[:200]}, which may be right in Colab's Python "
                f"{major}.{minor}. Grade again with --pinned"
            )
        module = _missing_module(error)
        if module in manifest["modules"] and module not in sys.stdlib_module_names:
            raise GraderFault(f"{module} is not installed here. Grade again with --pinned")


def hints(mistake: Mistake, code: Sliced, manifest: dict[str, Any]) -> Iterator[str]:
    for error in _errors(mistake, code):
        if _missing_module(error):
            libraries = ", ".join(manifest["libraries"])
            yield f"Answers can import your own modules, the standard library, and {libraries}."
        elif error.kind in _HINTS:
            yield _HINTS[error.kind]


def _errors(mistake: Mistake, code: Sliced) -> list[Raised]:
    errors = [mistake, *code.causes(mistake)]
    return [error for error in errors if isinstance(error, Raised)]


def _missing_module(error: Raised) -> str | None:
    is_missing = error.kind == "ModuleNotFoundError" and "'" in error.text
    return error.text.split("'")[1] if is_missing else None
