"""One mistake is charged once: another run, with the solution in place of earlier wrong answers.

The solution's functions stay in a process of their own, since the student must not see them. A
handout has no solution, so there the wrong answers are deleted, to see which later ones notice.
"""

import pickle
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from droidlab_autograder.student.attempt import Attempt, Checker, Part
from droidlab_autograder.student.child import StandIn
from droidlab_autograder.student.notebook_run import DELETED, NotebookRun, Stop
from droidlab_check.errors import CannotCheckHere, GraderFault, Mistake, TooSlow
from droidlab_check.judge import Judge
from droidlab_check.questions import Question
from droidlab_check.remote.code import Code
from droidlab_check.remote.link import Setup
from droidlab_check.remote.proxy import Handle


def charge_once(checker: Checker, notebook: NotebookRun, attempts: list[Attempt]) -> None:
    """Restore the marks that only an earlier mistake cost. `attempts` are in question order."""
    wrong = [attempt for attempt in attempts if attempt.is_wrong]
    own_answers = checker.judge.outline.own_answers
    if not any(own_answers.get(attempt.question.name) for attempt in wrong[:-1]):
        return
    notebook.note_secrets()
    with closing(_StandIns(checker.judge)) as stand_ins:
        notebook.children = replace(notebook.children, solution=stand_ins.call)
        stop = wrong[0].stop
        for number, attempt in enumerate(wrong, start=1):
            stop = max(stop, attempt.stop)
            _try_again(attempt, checker, notebook, stop, stand_ins)
            if attempt.is_wrong and (later := [other.question for other in wrong[number:]]):
                notebook.replace(stop, stand_ins.add(attempt.question, later))
        if stop < notebook.end:
            _try_again(wrong[-1], checker, notebook, notebook.end, stand_ins)


class _StandIns:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._solution: Code | None = None
        self.values: dict[str, Any] = {}
        self.called: set[str] = set()

    def add(self, question: Question, later: list[Question]) -> dict[str, Any]:
        """Returns stand-ins for the question's answers. A class gets none."""
        outline = self._judge.outline
        names = outline.own_answers.get(question.name, [])
        if any(check.hidden for check in question.checks):
            # Later marks could reveal a hidden value, so it is used only if a question needs it.
            needed = {name for other in later for name in outline.builds_on[other.name]}
            names = [name for name in names if name in needed or name not in outline.results]
        if not self._judge.has_solution:
            added = dict.fromkeys(names, DELETED)
        else:
            self.close()
            self._solution = self._judge.understudy(question.name)
            added = dict(filter(None, map(self._stand_in, names)))
        self.values |= added
        return added

    def call(self, name: str, setup: Setup, arguments: Any, keywords: Any) -> Any:
        """Call the solution's function, with the variables and files lent to the student's code."""
        if not (self._solution and isinstance(self.values.get(name), StandIn)):
            raise LookupError(name)
        self.called.add(name)
        if self._solution.setup is not setup:
            self._solution.start(setup)
        return _portable(self._solution.get("", name)(*arguments, **keywords))

    def close(self) -> None:
        if self._solution:
            self._solution.finish()

    def _stand_in(self, name: str) -> tuple[str, Any] | None:
        assert self._solution
        try:
            value = self._solution.get("", name)
            if isinstance(value, Handle) and value._is_function:
                return name, StandIn(name)
            pickle.dumps(value := _portable(value), 5, buffer_callback=lambda _: None)
        except (Mistake, TypeError):
            return None
        return name, value


@dataclass(frozen=True)
class _Pickled:
    """An object of the solution's, which only the student's process unpickles."""

    content: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self.content,)


def _portable(value: Any) -> Any:
    """A library's object, such as a model, in a form that can be passed on. It holds no code."""
    if not isinstance(value, Handle) or value._is_class or value._is_function:
        return value
    return _Pickled(value._owner.ask("apply", pickle.dumps, value))


def _try_again(
    attempt: Attempt, checker: Checker, notebook: NotebookRun, stop: Stop, stand_ins: _StandIns
) -> None:
    """Run the attempt's failed checks again, now that earlier answers have stand-ins."""
    if not stand_ins.values:
        return
    own = checker.judge.outline.own_answers.get(attempt.question.name, ())
    replaced = stand_ins.values.keys() - own
    functions = {n: v for n in replaced if isinstance(v := stand_ins.values[n], StandIn)}
    for first in [part for part in attempt.failed if part.is_wrong]:
        if not first.run.student.irreplaceable.isdisjoint(stand_ins.values):
            continue
        # The student may have defined a wrong function again since it was replaced.
        notebook.replace(stop, functions)
        stand_ins.called.clear()
        again = checker.play(first.run.check, notebook, stop, attempt.lost)
        # A check that asks for a replaced answer by name would be judging the solution.
        if isinstance(again, Part) and replaced.isdisjoint(n for _, n in again.run.student.names):
            _amend(attempt, first, again, checker.judge, stand_ins)


def _amend(attempt: Attempt, first: Part, again: Part, judge: Judge, stand_ins: _StandIns) -> None:
    """Decide what a check's second try means for its marks and its feedback."""
    check, name = first.run.check, attempt.question.name
    built_on = stand_ins.values.keys() & judge.outline.builds_on.get(name, ())
    used = stand_ins.called or built_on
    listed = ", ".join(sorted(used or stand_ins.values))
    # A second try must not give the student a second guess at a hidden constant.
    is_guess = check.hidden and not (again.run.student.was_given_input or built_on)
    if not judge.has_solution:
        if again.result.right or again.errors[0].message != first.errors[0].message:
            attempt.parts[check] = CannotCheckHere(f"it uses {listed}, so get that right first")
    elif again.result.right and not is_guess:
        note = f"It was run with a correct {listed} in place of yours."
        again.result = replace(again.result, feedback=f"{again.result.feedback}\n{note}")
        attempt.parts[check] = again
    elif stand_ins.called and _is_too_slow(again) and not _is_too_slow(first):
        raise GraderFault(f"{name} was too slow with the course's {listed} in place of yours")
    elif used:
        first.notes.append(f"It uses {listed}, which you have yet to get right.")


def _is_too_slow(part: Part) -> bool:
    return any(isinstance(error, TooSlow) for error in part.errors)
