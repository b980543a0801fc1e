"""A release's whole proof: the solution, the handout's copy of the checks, and every sample."""

from pathlib import Path

from droidlab.release.progress import Progress
from droidlab.release.proof.prover import Prover, upload_of
from droidlab.release.proof.workers import verdicts
from droidlab_autograder.grading import Grading, reason
from droidlab_check.errors import CannotCheckHere, UserError
from droidlab_check.questions import Assignment
from droidlab_kit.replay.handout_judge import HandoutJudge


def prove_everything(prover: Prover, public_checks: Path, say: Progress) -> list[str]:
    """Returns a summary, or raises UserError with every problem."""
    assignment = prover.solved.assignment
    report = prover.try_solution([q.name for q in (*assignment.questions, *assignment.practice)])
    _refuse(prover.problems_of_solution(report) or _problems_in_handout(prover, public_checks))
    numbers = range(len(prover.samples))
    proof = prover.proof(verdicts(prover, numbers, report.used, say), report.used)
    _refuse(proof.problems)
    return [*proof.summary(), *_forgeable(assignment)]


def _forgeable(assignment: Assignment) -> list[str]:
    names = ", ".join(c.name for c in assignment.checks if "NotebookScope" in c.words)
    note = f"These tests run in the student's process, where they can be forged: {names}."
    return [note] if names else []


def _problems_in_handout(prover: Prover, public_checks: Path) -> list[str]:
    """Run the handout's checks on the solution, since a kept notebook run may predate them."""
    scorer = prover.grader.scorer(upload_of(prover.reference))
    handout = HandoutJudge(public_checks)
    handout.handout_files = prover.grader.judge.handout_files
    grading = Grading(handout, scorer.submission, scorer.children, scorer.result)
    report = grading.run(prover.solved.assignment.coded)
    found = {name: result.feedback for name, result in report.results.items() if not result.right}
    for name, fault in report.faults.items():
        if not isinstance(fault, CannotCheckHere):
            found[name] = reason(fault)
    return [f"In the handout, the solution fails {name}: {text}" for name, text in found.items()]


def _refuse(problems: list[str]) -> None:
    if problems:
        heading = "The grader failed its proof, so nothing was written."
        raise UserError("\n".join([heading, *problems]))
