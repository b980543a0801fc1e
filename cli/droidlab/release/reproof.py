"""A release's proof, which tries again only what has changed since it last passed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from droidlab.release.cache import Cache
from droidlab.release.inputs import Inputs
from droidlab.release.progress import Progress
from droidlab.release.proof import workers as spreading
from droidlab.release.proof.prover import Proof, Prover, Used, Verdict
from droidlab.release.proof.samples import questions_of
from droidlab_autograder.accuracy import scale_of
from droidlab_check.questions import Accuracy


@dataclass
class Reproof:
    """Nothing that failed is kept."""

    prover: Prover
    inputs: Inputs
    cache: Cache
    say: Progress
    in_handout: Callable[[str], list[str]] | None
    """The solution's problems with the handout's copy of a question's checks."""
    _used: Used = field(default_factory=dict)

    def prove(self) -> Proof:
        names = self.say.each([*self._keys], "questions")
        if problems := [problem for name in names for problem in self._try_solution(name)]:
            return Proof(problems)
        verdicts = list(map(self._kept, range(len(self.prover.samples))))
        untried = [number for number, verdict in enumerate(verdicts) if verdict is None]
        for verdict in spreading.verdicts(self.prover, untried, self._used, self.say):
            verdicts[verdict.number] = verdict
            if not verdict.problems:
                self.cache.keep(self._key(verdict.number), verdict.asked)
                self.cache.keep(self._key(verdict.number, *verdict.asked), verdict.result)
        return self.prover.proof(filter(None, verdicts), self._used)

    @cached_property
    def _keys(self) -> dict[str, str]:
        assignment, release = self.inputs.solved.assignment, self.prover.grader.release
        return {
            q.name: f"{self.inputs.question(q)} {isinstance(q, Accuracy) and scale_of(release, q)}"
            for q in (*assignment.questions, *assignment.practice)
        }

    def _try_solution(self, name: str) -> list[str]:
        if (used := self.cache.get(key := ["solution", self._keys[name]])) is None:
            report = self.prover.try_solution([name])
            problems = self.prover.problems_of_solution(report)
            if problems or (self.in_handout and (problems := self.in_handout(name))):
                return problems
            self.cache.keep(key, used := report.used[name])
        self._used[name] = used
        return []

    def _kept(self, number: int) -> Verdict | None:
        asked = self.cache.get(self._key(number))
        result = asked and self.cache.get(self._key(number, *asked))
        return result and Verdict(number, asked, result, [])

    def _key(self, number: int, *asked: str) -> list[object]:
        """Of the questions that a sample affects or, given those, of its result."""
        sample = self.prover.samples[number]
        used = [(name, sorted(names)) for name, names in self._used.items()]
        own = sorted(questions_of(self.inputs.solved, sample))
        return [self.inputs.sample(sample), own, [self._keys[name] for name in asked] or used]
