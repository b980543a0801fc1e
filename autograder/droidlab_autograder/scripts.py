"""Judging the functions in a submitted script, some of them copies of notebook answers."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace

from droidlab_autograder.assignment import Outcome, missed
from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.grading import Grading, Verdict
from droidlab_autograder.submitted_code import choose_script
from droidlab_check.notebook.slicing import Source
from droidlab_kit.judging.observation import Miss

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

    def run(self, grading: Grading) -> Outcome:
        parts = [*self.own, *self.copies]
        code = choose_script(grading.submission, self.name, [part.name for part in parts])
        if code.source is None:
            return missed(Miss(code.problem))
        outcomes = [part.judge(grading, code.source).outcome for part in self.own]
        outcomes += [_judge_copy(grading, code.source, part) for part in self.copies]
        judged = list(zip(parts, outcomes, strict=True))
        lines = [f"{part.name}: {outcome.feedback}" for part, outcome in judged]
        part, worst = min(judged, key=lambda pair: (pair[1].share, -(pair[1].distance or 0)))
        miss = worst.miss and replace(worst.miss, message=f"{part.name}: {worst.miss.message}")
        share = sum(part.points * outcome.share for part, outcome in judged) / self.points
        return replace(worst, share=share, miss=miss, feedback="\n".join(lines + code.notes))


def _judge_copy(grading: Grading, source: Source, check: FunctionCheck) -> Outcome:
    original = grading.verdicts.get(check.name)
    excused = Outcome(1, "This copy " + ALREADY_CHARGED.format(f"your notebook's {check.name}"))
    if original is None or original.outcome.miss is None:
        return check.judge(grading, source).outcome
    if original.outcome.miss.specific and _is_same_attempt(grading, original, source, check):
        return excused
    verdict = check.judge(grading, source)
    same_slip = original.recognised and verdict.outcome.miss == original.outcome.miss
    return excused if same_slip else verdict.outcome


def _is_same_attempt(
    grading: Grading, original: Verdict, source: Source, check: FunctionCheck
) -> bool:
    """Whether the copy is the notebook's code, and that is more than a made-up result."""
    if original.program is None:
        sources = filter(None, [source, grading.notebook.source])
        texts = [broken.text.split() for s in sources if (broken := s.syntax_error(check.name))]
        return len(texts) == 2 and texts[0] == texts[1] and not source.is_written(check.name)
    node, copies = (
        original.program.answer.node,
        source.definitions(check.name, check.argument_count),
    )
    arguments = {n.arg for n in ast.walk(node) if isinstance(n, ast.arg)}
    uses_them = arguments <= {n.id for n in ast.walk(node) if isinstance(n, ast.Name)}
    is_attempt = uses_them or original.gave_no_result or original.recognised
    return bool(is_attempt and copies and _logic(node) == _logic(copies[-1].node))


def _logic(node: ast.stmt) -> list[str]:
    """A function's body without its docstring, comments and layout."""
    body = getattr(node, "body", [node])
    return [ast.dump(s) for s in body if not isinstance(getattr(s, "value", None), ast.Constant)]
