"""A release's proof, which tries again only what has changed since it last passed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

from droidlab.release.cache import Cache
from droidlab.release.inputs import Inputs
from droidlab.release.progress import Progress
from droidlab.release.proof import Proof, Prover
from droidlab.release.samples import questions_of
from droidlab_autograder.accuracy import scale_of
from droidlab_check.errors import Mistake
from droidlab_check.questions import Accuracy, Question
from droidlab_check.run import Result
from droidlab_check.samples import Sample


class _Failed(Exception):
    """Its arguments are the problems. Raising it keeps a failure out of the cache."""


@dataclass
class Reproof:
    prover: Prover
    inputs: Inputs
    cache: Cache
    say: Progress
    in_handout: Callable[[str], list[str]] | None
    """The solution's problems with the handout's copy of a question's checks."""

    def prove(self) -> Proof:
        assignment, proof = self.inputs.solved.assignment, Proof()
        keys = {q.name: self._key(q) for q in (*assignment.questions, *assignment.practice)}
        used: dict[str, set[str]] = {}
        for name in self.say.each([*keys], "questions"):
            try:
                used[name] = self.cache.value(["solution", keys[name]], partial(self._solves, name))
            except _Failed as failure:
                proof.problems += failure.args
        for sample in self.say.each([] if proof.problems else self.inputs.samples, "samples"):
            try:
                proof.graded.append((sample, self._result(sample, keys, used)))
            except _Failed as failure:
                proof.problems += failure.args
        return self.prover.with_unproved(proof, used)

    def _key(self, question: Question | Accuracy) -> str:
        scale = isinstance(question, Accuracy) and scale_of(self.prover.grader.release, question)
        return f"{self.inputs.question(question)} {scale}"

    def _solves(self, name: str) -> set[str]:
        report = self.prover.try_solution([name])
        problems = self.prover.problems_of_solution(report)
        if problems or (self.in_handout and (problems := self.in_handout(name))):
            raise _Failed(*problems)
        return report.used[name]

    def _result(self, sample: Sample, keys: dict[str, str], used: dict[str, set[str]]) -> Result:
        files, key = cache(partial(self.prover.files_of, sample)), self.inputs.sample(sample)
        own = questions_of(self.inputs.solved, sample)
        asked = self.cache.value(
            ["affects", key, sorted(own), [(name, sorted(names)) for name, names in used.items()]],
            lambda: sorted(own | self.prover.affected(sample, files(), used)),
        )

        def tried() -> Result:
            result, problems = self.prover.try_sample(sample, files(), asked)
            if problems or result is None:
                raise _Failed(*problems)
            # A mistake holds the check's arrays, and the summary needs only this much of it.
            told = result.mistake and Mistake("", diagnosed=result.mistake.diagnosed)
            return replace(result, mistake=told)

        return self.cache.value(["sample", key, sorted(own), [keys[name] for name in asked]], tried)
