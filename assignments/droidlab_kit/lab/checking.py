"""`lab.check`: Gradescope's own check, run on the answer as it stands in the notebook."""

import importlib.util
import itertools
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from droidlab_autograder.limits import ALL_HELPERS_BYTES, HELPER_BYTES, HELPERS
from droidlab_check.errors import CannotCheckHere, GraderFault
from droidlab_check.notebook.cells import Cell
from droidlab_check.questions import Check, Question
from droidlab_check.remote.code import Code
from droidlab_check.remote.host import Host
from droidlab_check.run import Result, combined
from droidlab_kit.lab.local_link import LocalLink
from droidlab_kit.lab.session import Session
from droidlab_kit.replay.handout_judge import HandoutJudge

_MAX_FILES = 10_000


def check_question(judge: HandoutJudge, session: Session, question: Question) -> Result:
    """Raises CannotCheckHere if only Gradescope can tell."""
    with _copy_of_the_folder(session) as folder:
        link, shared = LocalLink(Host(session.scope, folder)), dict[str, object]()
        codes = ((check, Code(lambda: link, session.read, shared)) for check in question.checks)
        parts = [(check, _check(judge, check, code)) for check, code in codes]
    cells_run = [Cell("", text) for text in session.scope.get("In", [])]
    result = combined(judge.without_free_marks(question.name, parts, cells_run))
    lacking = _lacking_libraries(judge, session, question)
    warnings = [f"Warning: Gradescope does not have {name}, so do without it." for name in lacking]
    return replace(result, feedback="\n".join([result.feedback, *warnings]))


def _check(judge: HandoutJudge, check: Check, code: Code) -> Result | CannotCheckHere:
    try:
        return judge.judge(check, code, judge.SEED)
    except GraderFault as reason:
        return CannotCheckHere(str(reason))


@contextmanager
def _copy_of_the_folder(session: Session) -> Iterator[str]:
    """A folder for the check, so that an answer which saves something spares the student's files.

    The nearest files are copied, as many as could be handed in. Data beyond that is linked.
    """
    with tempfile.TemporaryDirectory(prefix="droidlab-", ignore_cleanup_errors=True) as scratch:
        folders, copies, room = session.folders(), 0, ALL_HELPERS_BYTES
        for folder in folders:
            Path(scratch, folder.relative_to(session.folder)).mkdir(exist_ok=True)
        files = (path for folder in folders for path in folder.glob("*") if path.is_file())
        for file in itertools.islice(files, _MAX_FILES):
            name, size = file.relative_to(session.folder), file.stat().st_size
            with suppress(OSError):
                if size < min(room, HELPER_BYTES) and copies < HELPERS:
                    shutil.copyfile(file, scratch / name)
                    copies, room = copies + 1, room - size
                elif size < HELPER_BYTES or name.as_posix() in session.handout:
                    _link(file, scratch / name)
        yield scratch


def _link(file: Path, link: Path) -> None:
    try:
        link.symlink_to(file)
    except OSError:  # Windows allows few users to.
        shutil.copyfile(file, link)


def _lacking_libraries(judge: HandoutJudge, session: Session, question: Question) -> list[str]:
    source, answers = session.history(), question.words.intersection(judge.outline.answers)
    statements = (s for name in answers for s in source.needs(name, source.end))
    imported = {library for statement in statements for library in statement.imports}
    unknown = imported - {*judge.manifest.modules, *sys.stdlib_module_names, "google"}
    found = (
        importlib.util.find_spec(name)
        for name in sorted(unknown)
        if not name.startswith("droidlab")
    )
    return [spec.name for spec in found if spec and "-packages" in str(spec.origin)]
