"""`droidlab test`: the checks on the solution and the samples, with no notebook run."""

import json
import tempfile
import textwrap
from collections.abc import Collection
from pathlib import Path

from droidlab.release.lesson.errors import refuse_errors
from droidlab.release.lesson.folder import AssignmentFolder
from droidlab.release.lesson.solved import Solved
from droidlab.release.libraries.requirements import libraries_of
from droidlab.release.packing.autograder import amend_manifest, check_arrays, stage, stage_arrays
from droidlab.release.progress import Progress
from droidlab.release.proof import workers as spreading
from droidlab.release.proof.prover import Prover
from droidlab.release.proof.samples import questions_of, read_samples
from droidlab_autograder.grader import Grader
from droidlab_autograder.process import Launcher
from droidlab_autograder.release import Release
from droidlab_check.errors import NotWritten, UserError
from droidlab_check.questions import Question
from droidlab_check.run import Result
from droidlab_check.samples import Sample
from droidlab_datasets.prepared import DataRequest, PreparedData

_SECRET = bytes(32)


def rehearse(
    content: AssignmentFolder, launcher: Launcher, only: Collection[str], draws: int, verbose: bool
) -> None:
    solved, assignment = Solved(content), content.assignment
    refuse_errors(solved)
    coded = [
        q.name for q in (*assignment.questions, *assignment.practice) if isinstance(q, Question)
    ]
    for name in set(only) - set(coded):
        raise UserError(f"{content.name} has no check of {name}. Choose from: {', '.join(coded)}.")
    samples = read_samples(solved)
    prepare = content.data_step("prepare", required=True)
    prepared = (
        prepare(DataRequest(None, _SECRET)) if prepare else PreparedData(needs_download=False)
    )
    solved.sample = prepared.needs_download
    reference = {name: text.encode() for name, text in solved.scripts.items()}
    reference[solved.file] = json.dumps(solved.notebook()).encode()
    with tempfile.TemporaryDirectory(prefix="droidlab-") as folder:
        stage(Path(folder), solved, samples, prepared, libraries_of(content.path), _SECRET)
        stage_arrays(Path(folder), check_arrays(solved, prepared, Release(Path(folder)), False))
        for draw in range(draws):
            if draws > 1:
                print(f"Draw {draw + 1} of {draws}")
            release = amend_manifest(Release(Path(folder)), input_key=f"{draw:064x}")
            prover = Prover(solved, samples, Grader(release, launcher), reference)
            _prove(prover, only or coded, verbose)
    if later := [q.name for q in assignment.questions if q.name not in coded and not only]:
        print(f"Only a release can try {', '.join(later)}.")


def _prove(prover: Prover, questions: Collection[str], verbose: bool) -> None:
    report = prover.try_solution(questions)
    # A file that the notebook saves is not there, since the notebook has not been run.
    unmade = [
        name
        for name, result in report.results.items()
        if isinstance(result.mistake, NotWritten) and "not handed in" in result.feedback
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
    say = Progress(prover.solved.content.name)
    proof = prover.proof(spreading.verdicts(prover, numbers, report.used, say), report.used)
    for sample, result in proof.graded if verbose else ():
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
