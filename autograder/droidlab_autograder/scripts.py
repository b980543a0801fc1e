"""Judging the functions in a submitted script, some of them copies of notebook answers."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from droidlab_autograder.assignment import Outcome, missed
from droidlab_autograder.functions import FunctionCheck, Verdict
from droidlab_autograder.submitted_code import choose_script
from droidlab_kit.judging.observation import Miss
from droidlab_kit.source.slicing import Source

if TYPE_CHECKING:
    from droidlab_autograder.grading import Grading

ALREADY_CHARGED = "is wrong only through the mistake in {}, which is not charged again."


@dataclass(frozen=True)
class ScriptCheck:
    name: str
    section: str
    own: Sequence[FunctionCheck]
    copies: Sequence[FunctionCheck]
    """Functions that are graded in the notebook too."""

    @property
    def points(self) -> float:
        return sum(part.points for part in [*self.own, *self.copies])

    def run(self, grading: "Grading") -> Outcome:
        parts = [*self.own, *self.copies]
        code = choose_script(grading.submission, self.name, [part.name for part in parts])
        if code.source is None:
            return missed(Miss(code.problem))
        outcomes = [part.judge(grading, code.source).outcome for part in self.own]
        outcomes += [_judge_copy(grading, code.source, part) for part in self.copies]
        judged = list(zip(parts, outcomes, strict=True))
        lines = [f"{part.name}: {outcome.feedback}" for part, outcome in judged]
        worst = min(outcomes, key=lambda outcome: (outcome.share, -(outcome.distance or 0)))
        share = sum(part.points * outcome.share for part, outcome in judged) / self.points
        return replace(worst, share=share, feedback="\n".join(lines + code.notes))


def _judge_copy(grading: "Grading", source: Source, check: FunctionCheck) -> Outcome:
    original = grading.verdicts.get(check.name)
    excused = Outcome(1, "This copy " + ALREADY_CHARGED.format(f"your notebook's {check.name}"))
    if original and original.gave_no_result and _is_same_code(original, source, check):
        return excused
    verdict = check.judge(grading, source)
    if original and original.recognised and verdict.recognised:
        same_slip = verdict.outcome.miss == original.outcome.miss
        if same_slip or _is_same_code(original, source, check):
            return excused
    return verdict.outcome


def _is_same_code(original: Verdict, source: Source, check: FunctionCheck) -> bool:
    definitions = source.definitions(check.name, check.argument_count)
    if not original.program or not definitions:
        return False
    return _logic(original.program.answer.node) == _logic(definitions[-1].node)


def _logic(node: ast.stmt) -> list[str]:
    """A function's body without its docstring, comments and layout."""
    body = getattr(node, "body", [node])
    return [ast.dump(s) for s in body if not isinstance(getattr(s, "value", None), ast.Constant)]
