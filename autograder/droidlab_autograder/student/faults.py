"""Whether a failure is ours, and if it is the student's, what more can be said about it."""

import sys
from collections.abc import Collection, Iterator

from droidlab_autograder.process import Killed
from droidlab_check.errors import GraderFault, Mistake, Raised, require_library
from droidlab_check.manifest import Manifest

_HINTS = {
    "PermissionError": "Answers cannot use the network, start programs or open the grader's files.",
    "FileNotFoundError": "Only the handout's files and those that you handed in are here.",
}


def refuse_if_ours(errors: list[Mistake], missing: Collection[str], manifest: Manifest) -> None:
    """Raises GraderFault where the answer might not have failed on another machine.

    Any `missing` module counts, since importing one can be enough to register a colour map, say.
    The reason is shown to the student, so it quotes nothing that their code has said.
    """
    if any(isinstance(error, Killed) for error in errors):
        raise GraderFault("the machine ran out of memory before the answer reached its limit")
    major, minor = manifest.python
    raised = [error for error in errors if isinstance(error, Raised)]
    if sys.version_info < (major, minor) and any(
        error.record.needs_newer_python for error in raised
    ):
        raise GraderFault(
            f"the answer may be right in Colab's Python {major}.{minor}. Grade again with --pinned"
        )
    wanted = {*missing, *(error.missing_module for error in raised)} - sys.stdlib_module_names
    for module in sorted(wanted.intersection(manifest.modules)):
        require_library(module)


def hints(errors: list[Mistake], manifest: Manifest) -> Iterator[str]:
    for error in (error for error in errors if isinstance(error, Raised)):
        if error.missing_module:
            libraries = ", ".join(manifest.versions)
            yield f"Answers can import your own modules, the standard library, and {libraries}."
        elif error.kind in _HINTS:
            yield _HINTS[error.kind]
