"""`droidlab test`: the checks on the solution and the samples, without the notebook's training."""

import json
import tempfile
import textwrap
from collections.abc import Collection
from pathlib import Path

from droidlab.release.data.preparing import prepare_data
from droidlab.release.lesson.errors import refuse_errors
from droidlab.release.lesson.folder import AssignmentFolder
from droidlab.release.lesson.solved import Solved
from droidlab.release.libraries.requirements import libraries_of
from droidlab.release.packing.autograder import amend_manifest, stage
from droidlab.release.progress import Progress
from droidlab.release.proof.prover import Prover
from droidlab.release.proof.samples import questions_of, read_samples
from droidlab.release.proof.workers import verdicts
from droidlab_autograder.grader import Grader
from droidlab_autograder.process import Launcher
from droidlab_check.errors import NotHandedIn, UserError
from droidlab_check.run import Result
from droidlab_check.samples import Sample
from droidlab_datasets.prepared import DataRequest

_SECRET = bytes(32)


def try_checks(
    folder: AssignmentFolder, launcher: Launcher, only: Collection[str], draws: int, verbose: bool
) -> None:
    solved, assignment = Solved(folder), folder.assignment
    refuse_errors(solved)
    coded = list(assignment.coded)
    if unknown := sorted(set(only) - set(coded)):
        choices = ", ".join(coded)
        raise UserError(f"{folder.name} has no check of {unknown[0]}. Choose from: {choices}.")
    samples = read_samples(solved)
    prepared = prepare_data(folder, DataRequest(None, _SECRET))
    solved.sample = prepared.needs_download
    reference = {name: text.encode() for name, text in solved.scripts.items()}
    reference[solved.file] = json.dumps(solved.notebook()).encode()
    libraries = libraries_of(folder.path)
    with tempfile.TemporaryDirectory(prefix="droidlab-", ignore_cleanup_errors=True) as scratch:
        staged = stage(Path(scratch), solved, samples, prepared, libraries, _SECRET)
        for draw in range(draws):
            if draws > 1:
                print(f"Draw {draw + 1} of {draws}")
            judge = amend_manifest(staged, input_key=f"{draw:064x}")
            prover = Prover(solved, samples, Grader(judge, launcher), reference)
            _prove(prover, only or coded, verbose)
    if later := [q.name for q in assignment.questions if q.name not in coded and not only]:
        print(f"Only a release can try {', '.join(later)}.")


def _prove(prover: Prover, questions: Collection[str], verbose: bool) -> None:
    report = prover.try_solution(questions)
    # A file that the notebook saves is not there, since the notebook has not been run.
    unmade = [
        name for name, result in report.results.items() if isinstance(result.mistake, NotHandedIn)
    ]
    for name in unmade:
        del report.results[name], report.used[name]
    if problems := prover.problems_of_solution(report):
        raise UserError("\n".join(problems))
    print(f"The solution passes {', '.join(report.results)}.")
    numbers = [
        number
        for number, sample in enumerate(prover.samples)
        if not sample.edit and questions_of(prover.solved, sample) & report.used.keys()
    ]
    say = Progress(prover.solved.folder.name)
    proof = prover.proof(verdicts(prover, numbers, report.used, say), report.used)
    if verbose:
        for sample, result in proof.graded:
            _show(sample, result)
    if proof.problems:
        raise UserError("\n".join(proof.problems))
    print(*proof.summary(), sep="\n")
    if unmade:
        print(f"Only a release can try {', '.join(unmade)}.")


def _show(sample: Sample, result: Result) -> None:
    kind = "right" if sample.is_right else "wrong"
    print(f"line {sample.line}, {kind} {sample.question or sample.name} {sample.about}".rstrip())
    print(textwrap.indent(result.feedback, "    "))
