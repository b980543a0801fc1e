"""`lab.check`: Gradescope's own check, run on the answer as it stands in the notebook."""

import importlib.util
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from droidlab_check.errors import CannotCheckHere, GraderFault, NotWritten
from droidlab_check.judge import HandoutJudge
from droidlab_check.notebook.sliced import Sliced
from droidlab_check.notebook.work import Work
from droidlab_check.questions import Check, Question
from droidlab_check.remote.host import Host
from droidlab_check.remote.link import Link, LocalLink
from droidlab_check.run import Result, combined
from droidlab_kit.lab.session import Session, is_written


def check_question(judge: HandoutJudge, session: Session, question: Question) -> Result:
    """Raises CannotCheckHere if only Gradescope can tell."""
    work = session.work(session.history())
    result = combined([(check, _check(judge, session, work, check)) for check in question.checks])
    lacking = _lacking_libraries(judge, work, {w for check in question.checks for w in check.words})
    warnings = [f"Warning: Gradescope does not have {name}, so do without it." for name in lacking]
    return replace(result, feedback="\n".join([result.feedback, *warnings]))


def _check(
    judge: HandoutJudge, session: Session, work: Work, check: Check
) -> Result | CannotCheckHere:
    live = _Live(session, work, check)
    try:
        result = judge.judge(check, live, judge.SEED)
        if result.right or not live.was_built_from_variables():
            return result
        afresh = Sliced(work, check.words, partial(_connect, session, None), live.moment)
        return judge.judge(check, afresh, judge.SEED)
    except GraderFault as reason:
        return CannotCheckHere(str(reason))


def _connect(session: Session, scope: dict[str, Any] | None, code: Sliced, _: set[str]) -> Link:
    """In a scratch folder like the notebook's, so that the student's own files stay safe."""
    link = LocalLink(code, Host(scope), code.setup.seconds)
    for folder in session.folders():
        Path(link.folder, folder.relative_to(session.folder)).mkdir(exist_ok=True)
    return link


class _Live(Sliced):
    """The live notebook's objects. Variables that the check changes are restored."""

    def __init__(self, session: Session, work: Work, check: Check) -> None:
        self._scope, self._before = session.scope, dict(session.scope)
        end = work.source("").end
        super().__init__(work, check.words, partial(_connect, session, session.scope), end)

    def define(self, file: str, name: str) -> None:
        if file:
            return super().define(file, name)
        if not is_written(self._scope.get(name)):
            raise NotWritten(f"{name} is not written yet, or its cell has not been run.")
        source = self.work.source("")
        self.prepare(self.slice("", name).statements)
        for variable in sorted(
            source.reach([name], self.work.lesson.supplies) & self.offered.keys()
        ):
            # `H, W, C = 64, 64, 3` gives a handout's name another meaning.
            if not isinstance(self._before.get(variable), int) and variable != name:
                self.give(variable)

    def close(self) -> None:
        if self._link:
            for name in self._scope.keys() - self._before.keys():
                del self._scope[name]
            self._scope.update(self._before)
        super().close()

    def was_built_from_variables(self) -> bool:
        """Whether it kept a part of the notebook's data, which the check meant to replace."""
        slices = (self.slice(file, name) for file, name in self.names if not file)
        given = self.setup.variables.keys()
        return any(s.reads_now & given for piece in slices for s in piece.statements)


def _lacking_libraries(judge: HandoutJudge, work: Work, words: set[str]) -> list[str]:
    source = work.source("")
    answers = words & judge.lesson.answers.keys()
    imported = {library for name in answers for library in source.slice(name, source.end).imports}
    unknown = imported - {*judge.manifest["modules"], *sys.stdlib_module_names, "google"}
    found = (
        importlib.util.find_spec(name)
        for name in sorted(unknown)
        if not name.startswith("droidlab")
    )
    return [spec.name for spec in found if spec and "-packages" in str(spec.origin)]
