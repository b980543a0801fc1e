"""One assignment's release, step by step. Nothing reaches the output folder until it is proved."""

import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from droidlab.release import cut_offs, fingerprint, staging
from droidlab.release.content import Content
from droidlab.release.fingerprint import Fingerprint
from droidlab.release.handout import public_checks, write_handout
from droidlab.release.lesson import Solved
from droidlab.release.libraries import libraries_of
from droidlab.release.proof import Prover
from droidlab.release.reference import write_reference
from droidlab.release.samples import read_samples
from droidlab.release.skeleton import student_files
from droidlab.workers import Worker, unpacked
from droidlab_autograder import archive
from droidlab_autograder.archive import read_manifest
from droidlab_autograder.grader import Grader
from droidlab_autograder.release import Release
from droidlab_autograder.sandbox.launcher import Sandbox
from droidlab_check.errors import UserError
from droidlab_check.notebook.work import folder_files
from droidlab_check.samples import Sample
from droidlab_datasets.prepared import DataRequest, PreparedData

PRODUCTS = ("handout.zip", "autograder.zip", "reference")


@dataclass
class Progress:
    name: str
    started: float

    def __call__(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self.started), 60)
        print(f"[{self.name} {minutes}:{seconds:02}] {text}", flush=True)


def release(content: Content, request: DataRequest, out: Path, scratch_prefix: str) -> None:
    say = Progress(content.name, time.monotonic())
    target = out / content.name
    request = replace(request, edition=fingerprint.edition_of(content.name))
    prepared = _prepare(content, request, say)
    content = replace(content, edition=request.edition, ranks=prepared.ranks)
    sample = request.source is None and prepared.needs_download
    if sample:
        _refuse_to_replace_real(target)
    now = Fingerprint.of(request.secret, None if sample else prepared)
    earlier = fingerprint.recorded(content.name) or now
    if not sample:
        fingerprint.refuse_other_data(content.name, earlier, now)
    out.mkdir(parents=True, exist_ok=True)
    solved = Solved(content, sample)
    with (
        tempfile.TemporaryDirectory(dir=out.absolute(), prefix=scratch_prefix) as folder,
        Sandbox(hidden=[]) as sandbox,
    ):
        say("Writing the handout")
        scratch, samples = Path(folder), read_samples(solved)
        _stage_and_hand_out(scratch, solved, samples, prepared, request.secret, sandbox)
        del prepared
        scores = _solve_and_prove(
            scratch, solved, samples, now if sample else earlier, sandbox, say
        )
        _publish(scratch, target)
    kept = earlier if sample else replace(now, edition=request.edition, **scores)
    if fingerprint.record(content.name, kept):
        say(f"Commit {fingerprint.path_of(content.name)}: it guards students' work from changes.")
    say("Done.")


def _prepare(content: Content, request: DataRequest, say: Progress) -> PreparedData:
    if (prepare := content.data_step("prepare", required=True)) is None:
        return PreparedData(needs_download=False)
    say("Reading the data" if request.source else "Generating data")
    prepared: PreparedData = prepare(request)
    for line in prepared.summary:
        say(f"  {line}")
    return prepared


def _refuse_to_replace_real(target: Path) -> None:
    if (target / PRODUCTS[1]).exists() and not read_manifest(target / PRODUCTS[1])["sample"]:
        raise UserError(
            f"{target} holds the real release, which the sample would replace. Give the data, or "
            "write the sample to another folder with OUT= or --out."
        )


def _stage_and_hand_out(
    scratch: Path,
    solved: Solved,
    samples: list[Sample],
    prepared: PreparedData,
    secret: bytes,
    sandbox: Sandbox,
) -> None:
    staged, libraries = scratch / "staged", libraries_of(solved.content.folder)
    blank = {
        name: text.encode() for name, text in student_files(solved.content, solved.sample).items()
    }
    shared = staging.stage(staged, solved, samples, prepared, libraries, secret)
    (staged / archive.SKELETON).write_bytes(blank[solved.file])
    arrays = staging.check_arrays(solved, prepared, Release(staged), public=True)
    checks = public_checks(solved, Release(staged, sandbox), arrays, sandbox)
    write_handout(scratch / PRODUCTS[0], solved, shared | blank | checks, libraries)


def _solve_and_prove(
    scratch: Path,
    solved: Solved,
    samples: list[Sample],
    earlier: Fingerprint,
    sandbox: Sandbox,
    say: Progress,
) -> dict[str, Any]:
    handout, autograder, reference = (scratch / name for name in PRODUCTS)
    staged, assignment = scratch / "staged", solved.assignment
    say("Running the solved notebook")
    write_reference(
        reference, solved, handout, staged / archive.VALUES, lambda text: say(f"  {text}")
    )
    say("Proving the grader")
    files = {name: read() for name, read in folder_files(reference).items()}
    baselines = [
        ((folder / "about").read_text(), {f.name: f.read_bytes() for f in folder.glob("*.*")})
        for folder in sorted(scratch.glob("baselines/*"))
    ]
    measured = cut_offs.measure(Grader(Release(staged), sandbox), files, baselines)
    scores = cut_offs.settled(Release(staged), measured, earlier)
    release = staging.amend_manifest(Release(staged), **scores)
    prover = Prover(solved, Grader(release, sandbox), files)
    report = prover.try_solution([q.name for q in (*assignment.questions, *assignment.practice)])
    if not (problems := prover.problems_of_solution(report)):
        proof = prover.prove(samples, report.used)
        problems = proof.problems
    if problems:
        raise UserError(
            "\n".join(["The grader failed its proof, so nothing was written.", *problems])
        )
    staging.write_autograder(autograder, staged)
    _prove_ends(solved.content, autograder, reference, handout, say)
    for line in (*proof.summary(), *cut_offs.summary(release, measured)):
        say(f"  {line}")
    return scores


def _prove_ends(
    content: Content, autograder: Path, reference: Path, handout: Path, say: Progress
) -> None:
    """Through the zip itself: the solution gets everything, and the untouched handout nothing."""
    total = content.assignment.automatic_points
    with unpacked(autograder) as source, Worker(source, private=[]) as worker:
        for what, path, wanted in (("solution", reference, total), ("skeleton", handout, 0)):
            results: dict[str, Any] = worker.grade(path)
            if results["score"] != wanted or results["extra_data"]["grader_faults"]:
                marked = [test for test in results["tests"] if "max_score" in test]
                odd = [
                    test for test in marked if test.get("score") != (wanted and test["max_score"])
                ]
                details = "".join(f"\n- {test['name']}: {test['output']}" for test in odd)
                raise UserError(f"The {what} gets {results['score']:g}, not {wanted:g}.{details}")
            say(f"  The {what} gets {wanted:g} of {total:g}.")


def _publish(built: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for name in PRODUCTS:
        if (target / name).is_dir():
            shutil.rmtree(target / name)
        (built / name).replace(target / name)
    # These two hold the answers.
    (target / PRODUCTS[1]).chmod(0o600)
    (target / PRODUCTS[2]).chmod(0o700)
