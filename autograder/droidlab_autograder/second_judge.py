"""Using a second core for one submission: a forked judge takes its questions from the last.

It only saves time. It reports nothing but full marks, and the first judge grades all the rest.
"""

import mmap
import multiprocessing
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress

from droidlab_check.run import Result

Passed = tuple[Result, set[str]]
"""A question's full marks, and the names that it asked for."""
Attempt = Callable[[str], Passed | None]


class SecondJudge:
    def __init__(
        self, questions: Sequence[str], attempting: Callable[[], AbstractContextManager[Attempt]]
    ) -> None:
        """`attempting` is entered in the new process."""
        self._questions = questions
        # Shared by the two judges. If both take a question at once, it is merely graded twice.
        self._taken = mmap.mmap(-1, len(questions) + 1)
        self._attempts: dict[str, Passed | None] = {}
        context = multiprocessing.get_context("fork")
        self._incoming, self._outgoing = context.Pipe(duplex=False)
        self._process = context.Process(target=self._work, args=[attempting])
        self._process.start()
        self._outgoing.close()

    def passed(self, question: str) -> Passed | None:
        """Waits if the second judge is at work on it. None leaves it to the caller."""
        if question in self._questions and not self._take(question):
            with suppress(EOFError):
                while question not in self._attempts:
                    self._attempts.update(self._incoming.recv())
        return self._attempts.get(question)

    def close(self) -> None:
        """Lets it finish the question in hand, so that it leaves no child behind."""
        for question in self._questions:
            self._take(question)
        self._incoming.close()
        self._process.join()

    def _take(self, question: str) -> bool:
        """Whether it was still free."""
        number = self._questions.index(question)
        was_taken, self._taken[number] = self._taken[number], 1
        return not was_taken

    def _work(self, attempting: Callable[[], AbstractContextManager[Attempt]]) -> None:
        self._incoming.close()
        # The first judge meets the same fault, and reports it.
        with suppress(Exception, KeyboardInterrupt), attempting() as attempt:
            for question in reversed(self._questions):
                if not self._take(question):
                    break
                self._outgoing.send({question: attempt(question)})
