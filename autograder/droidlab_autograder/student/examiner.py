"""Marking a notebook's questions by running it, as Run all does.

A question is checked where the notebook calls `lab.check` on it, and failing that at the end. A
right submission costs one run. `Examiner.examine` lists the reasons for another.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from droidlab_autograder import limits
from droidlab_autograder.process import NoConfinement, OutOfTime
from droidlab_autograder.student.attempt import Attempt, Checker
from droidlab_autograder.student.charging_once import charge_once
from droidlab_autograder.student.child_link import Children
from droidlab_autograder.student.notebook_run import NotebookRun, StatementId, Stop
from droidlab_autograder.work import Work
from droidlab_check.errors import Mistake, Stopped
from droidlab_check.judge import Judge
from droidlab_check.questions import Question


@dataclass
class Examiner:
    judge: Judge
    work: Work
    children: Children
    checker: Checker
    attempts: dict[str, Attempt] = field(default_factory=dict)
    """For each question, the version that counts."""
    faults: dict[str, Exception] = field(default_factory=dict)
    texts: dict[str, str] | None = None
    """The written answers that are variables, once they have been read."""

    def __post_init__(self) -> None:
        self._left_out: dict[StatementId, Stopped] = {}
        self._slow_cells: set[int] = set()
        self._endless_at: set[Stop] = set()
        self._is_first_run = True
        self._mentions = _mentions(self.judge, self.work)

    def examine(self, questions: list[Question]) -> None:
        try:
            self._run(questions)
            # A statement that was cut short may be what an answer lacked.
            if self._slow_cells:
                self._run([q for q in questions if self._may_gain_from_time(q)])
            # Failed public checks run again in a child that sees no secret, to word their feedback.
            self._run([q for q in questions if self._has_tainted_words(q)], may_see_secrets=False)
            self._run_remaining_hidden_checks(questions)
            if self.judge.assignment.second_tries:
                with self._notebook() as notebook:
                    charge_once(self.checker, notebook, self._judged(questions))
        except NoConfinement:
            raise
        except Exception as fault:
            unfinished = (q.name for q in questions if not self._has_full_marks(q))
            self.faults = dict.fromkeys(unfinished, fault) | self.faults

    def _run(self, questions: list[Question], may_see_secrets: bool = True) -> None:
        """Run the notebook, and keep the version of each answer that the public checks rank best.

        Hidden checks run at once if that version is sure to count, which saves a second run.
        """
        waiting = {q.name: q for q in questions if q.name not in self.faults}
        wants_texts = bool(self.children.written) and self.texts is None
        is_worth_it_for_texts = wants_texts and (self._is_first_run or not may_see_secrets)
        if not (waiting or is_worth_it_for_texts):
            return
        earlier = {name: self.attempts.pop(name, None) for name in waiting}
        with self._notebook() as notebook:
            for stop, names in self._places_to_check(notebook):
                for question in [waiting[name] for name in names if name in waiting]:
                    with self._noting_faults(question):
                        self._try_public_checks(question, notebook, stop, earlier[question.name])
                        if self._is_known_to_count(question, notebook, stop):
                            del waiting[question.name]
                            if may_see_secrets:
                                self.checker.add_hidden(self.attempts[question.name], notebook)
                    if question.name in self.faults or self._is_settled(question):
                        waiting.pop(question.name, None)
                if not (waiting or wants_texts):
                    return
            if wants_texts:
                self.texts = _read_texts(notebook)

    def _places_to_check(self, notebook: NotebookRun) -> Iterator[tuple[Stop, list[str]]]:
        """Each stop, with the questions to check there.

        That is at a question's `lab.check`, or where a deleted one stood, and at the end.
        """
        stood_after = defaultdict(list)
        for name in self.judge.assignment.coded:
            mentions = [cell for cell, is_sure in self._mentions[name] if is_sure]
            in_lesson = self.judge.outline.cell_before(name, self.work.cells)
            stood_after[mentions[-1] if mentions else in_lesson].append(name)
        calls = Counter[str]()
        for stop in notebook.stops():
            if stop == notebook.end:
                yield stop, list(self.judge.assignment.coded)
            elif stop.name:
                calls.update(names := [q.name for q in self.judge.questions_named(stop.name)])
                yield stop, [name for name in names if calls[name] <= limits.CHECKS_OF_A_QUESTION]
            else:
                yield stop, [name for name in stood_after[stop.cell] if not calls[name]]

    def _try_public_checks(
        self, question: Question, notebook: NotebookRun, stop: Stop, earlier: Attempt | None
    ) -> None:
        best, is_end = self.attempts.get(question.name), stop == notebook.end
        if is_end and best and not self._may_change_by_the_end(best):
            return
        # Until the end, an earlier question may yet be put right.
        lost = self._lost_before(question) if is_end else []
        attempt = self.checker.try_public(question, notebook, stop, lost)
        notebook.endless_at.discard(stop)
        if any(isinstance(part.result.mistake, Stopped) for part in attempt.failed):
            notebook.endless_at.add(stop)
        if best is None or attempt.counts_rather_than(best, is_end):
            attempt.keep_hidden_results_of(earlier)
            self.attempts[question.name] = attempt

    def _is_known_to_count(self, question: Question, notebook: NotebookRun, stop: Stop) -> bool:
        """Whether this version is final: no later `lab.check` or longer run could replace it."""
        attempt = self.attempts[question.name]
        if attempt.stop != stop or (self._slow_cells and not notebook.is_patient):
            return False
        calls_left = sum(cell >= stop.cell for cell, _ in self._mentions[question.name])
        return stop == notebook.end or (
            calls_left <= 1 and not self._may_change_by_the_end(attempt)
        )

    def _may_change_by_the_end(self, attempt: Attempt) -> bool:
        return self.judge.assignment.second_tries and not attempt.passes

    def _run_remaining_hidden_checks(self, questions: list[Question]) -> None:
        with self._notebook() as notebook:
            for attempt in sorted(self._judged(questions), key=lambda attempt: attempt.stop):
                with self._noting_faults(attempt.question):
                    self.checker.add_hidden(attempt, notebook)

    def _notebook(self) -> NotebookRun:
        is_patient, self._is_first_run = not self._is_first_run, False
        known = self._left_out, self._slow_cells, self._endless_at
        return NotebookRun(self.work, self.children, is_patient, *known)

    def _judged(self, questions: list[Question]) -> list[Attempt]:
        return [self.attempts[q.name] for q in questions if q.name not in self.faults]

    def _is_settled(self, question: Question) -> bool:
        attempt = self.attempts.get(question.name)
        return attempt is not None and attempt.passes and attempt.is_complete

    def _has_full_marks(self, question: Question) -> bool:
        return self._is_settled(question) and not self.attempts[question.name].failed

    def _may_gain_from_time(self, question: Question) -> bool:
        """Whether a longer run could help. It cannot write a function that is still a stub."""
        if self._is_settled(question) or question.name in self.faults:
            return False
        attempt, outline = self.attempts[question.name], self.judge.outline
        codes = [part.run.student for part in attempt.failed]
        asked = {name for code in codes for _, name in code.names}
        asked.update(outline.own_answers.get(question.name, ()))
        is_stub = attempt.is_blank and asked.isdisjoint(outline.results)
        return not is_stub or any(code.causes for code in codes)

    def _has_tainted_words(self, question: Question) -> bool:
        return question.name in self.attempts and self.attempts[question.name].has_tainted_words

    def _lost_before(self, question: Question) -> Collection[str]:
        names = [*self.judge.assignment.coded]
        earlier = (self.attempts.get(name) for name in names[: names.index(question.name)])
        return [attempt.question.name for attempt in earlier if attempt and attempt.is_wrong]

    @contextmanager
    def _noting_faults(self, question: Question) -> Iterator[None]:
        try:
            yield
        except (NoConfinement, OutOfTime):
            raise
        except Exception as fault:
            self.faults[question.name] = fault


def _read_texts(notebook: NotebookRun) -> dict[str, str] | None:
    """The written answers. Students see them, so a run that has seen a secret gives None."""
    texts = {}
    with suppress(Mistake), notebook.looking_at(notebook.end) as code:
        if isinstance(found := code.ask("texts"), dict):
            texts = {name: text for name, text in found.items() if isinstance(text, str) and text}
    return None if texts and notebook.has_seen_secrets else texts


def _mentions(judge: Judge, work: Work) -> dict[str, list[tuple[int, bool]]]:
    """By question: each cell whose `lab.check` could mean it, and whether that is certain."""
    found = defaultdict(list)
    for number, cell in enumerate(work.cells):
        for given in cell.checks:
            named = [question.name for question in judge.questions_named(given)]
            for name in named or judge.assignment.coded:
                found[name].append((number, bool(named)))
    return found
