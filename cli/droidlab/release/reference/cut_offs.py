"""Scoring the solution's models and the shortcuts, which together set where marks start and end."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from droidlab.release.data.fingerprint import Fingerprint
from droidlab.release.proof.prover import upload_of
from droidlab_autograder.accuracy import Scale, chance, scale_of
from droidlab_autograder.grader import Grader
from droidlab_autograder.judge import AutograderJudge
from droidlab_check.errors import Mistake, UserError
from droidlab_check.questions import Accuracy

MIN_LEAD_OVER_CHANCE = 0.1
MIN_LEAD_OVER_BASELINE = 0.04
"""Over a smaller gap, luck would decide an honest student's marks."""


@dataclass
class Measured:
    reference: dict[str, float] = field(default_factory=dict)
    baselines: list[tuple[str, str, float]] = field(default_factory=list)
    """Each baseline's file, its description and its score."""


@dataclass(frozen=True)
class Scores:
    """By file, the two scores from which its marks are worked out."""

    reference: dict[str, float]
    baseline: dict[str, float]


def measure(
    grader: Grader, reference: dict[str, bytes], baselines: list[tuple[str, dict[str, bytes]]]
) -> Measured:
    questions, measured = {q.name: q for q in _questions(grader.judge)}, Measured()
    for name, question in questions.items():
        score = measured.reference[name] = _score(grader, question, reference, "The solution")
        if score < chance(grader.judge, question) + MIN_LEAD_OVER_CHANCE:
            raise UserError(
                f"The reference {name} scores {score:.3f}, too near chance to set a cut-off from. "
                "Check that the data is labelled rightly."
            )
    for about, files in baselines:
        for name in files:
            if name not in questions:
                raise UserError(f"baselines.py names {name}, which is not marked for accuracy.")
            score = _score(grader, questions[name], reference | files, f"The baseline '{about}'")
            measured.baselines.append((name, about, score))
    return measured


def settled(judge: AutograderJudge, measured: Measured, earlier: Fingerprint) -> Scores:
    """The scores for the manifest. A running course keeps those that it started with."""
    references, baselines = {}, {}
    for question in _questions(judge):
        name = question.name
        reference = score = measured.reference[name]
        shortcuts = [found for file, _, found in measured.baselines if file == name]
        if name in earlier.reference_scores:
            reference = earlier.reference_scores[name]
            shortcuts = [earlier.baseline_scores[name]] if name in earlier.baseline_scores else []
            kept = Scale.of(question, chance(judge, question), reference, *shortcuts)
            # Students cannot be held to a score that the solution no longer reaches.
            reference = reference if score >= kept.full else score
        references[name] = reference
        if beaten := [found for found in shortcuts if found <= reference - MIN_LEAD_OVER_BASELINE]:
            baselines[name] = max(beaten)
    return Scores(references, baselines)


def summary(judge: AutograderJudge, measured: Measured) -> Iterator[str]:
    for question in _questions(judge):
        name, scale = question.name, scale_of(judge, question)
        yield (
            f"{name}: the solution scores {measured.reference[name]:.3f}. "
            f"Marks start at {scale.start:.3f}, and are full from {scale.full:.3f}."
        )
        for file, about, score in measured.baselines:
            if file == name:
                yield f"  {about}: {score:.3f}, which earns {scale.share(score):.0%}."


def _questions(judge: AutograderJudge) -> list[Accuracy]:
    return [q for q in judge.assignment.questions if isinstance(q, Accuracy)]


def _score(grader: Grader, question: Accuracy, files: dict[str, bytes], whose: str) -> float:
    try:
        return grader.scorer(upload_of(files)).measure(question)[0]
    except Mistake as mistake:
        raise UserError(f"{whose}'s {question.name} cannot be scored. {mistake}") from None
