"""One assignment's release, step by step. Nothing reaches the output folder until it is proved."""

import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from droidlab.release import fingerprint
from droidlab.release.autograder_zip import stage_data, with_reference_scores, write_autograder
from droidlab.release.content import Content
from droidlab.release.fingerprint import Fingerprint
from droidlab.release.handout import write_handout
from droidlab.release.proof import Proof, Prover, read_samples
from droidlab.release.reference import write_reference
from droidlab.release.skeleton import solved_notebook
from droidlab.workers import Worker, unpacked
from droidlab_autograder.accuracy import AccuracyCheck
from droidlab_autograder.archive import read_manifest
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.sandbox.nursery import Nursery
from droidlab_check.errors import UserError
from droidlab_datasets.prepared import DataRequest, PreparedData

PRODUCTS = ("handout.zip", "autograder.zip", "reference")


@dataclass
class Progress:
    name: str
    started: float

    def __call__(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self.started), 60)
        print(f"[{self.name} {minutes}:{seconds:02}] {text}", flush=True)


def release(content: Content, request: DataRequest, out: Path) -> None:
    say = Progress(content.name, time.monotonic())
    target = out / content.name
    prepared = _prepare(content, request, say)
    sample = request.source is None and prepared.needs_download
    if sample:
        _refuse_to_replace_real(target)
    now = Fingerprint.of(request.secret, None if sample else prepared)
    earlier = fingerprint.recorded(content.name) or now
    if not sample:
        fingerprint.refuse_other_data(content.name, now)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=f".building-{content.name}-") as scratch:
        say("Writing the handout")
        data = stage_data(Path(scratch, "staged"), content, prepared, request.secret, sample)
        write_handout(Path(scratch, PRODUCTS[0]), content, prepared, data)
        del prepared
        ceilings = {} if sample else earlier.reference_scores
        scores = _solve_and_prove(content, data, Path(scratch), ceilings, say)
        _publish(Path(scratch), target)
    kept = earlier if sample else replace(now, reference_scores=scores)
    if fingerprint.record(content.name, kept):
        say(f"Commit {fingerprint.path_of(content.name)}: it guards students' work from changes.")
    say("Done.")


def _prepare(content: Content, request: DataRequest, say: Progress) -> PreparedData:
    if (prepare := content.hook("data", "prepare")) is None:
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


def _solve_and_prove(
    content: Content, data: ReleaseData, scratch: Path, ceilings: dict[str, float], say: Progress
) -> dict[str, float]:
    """Returns the reference's scores, which the cut-offs follow, held to their `ceilings`."""
    handout, autograder, reference = (scratch / name for name in PRODUCTS)
    samples, notebook = read_samples(content), solved_notebook(content, data.manifest["sample"])
    say("Running the solved notebook")
    name = content.assignment.notebook
    write_reference(reference, notebook, name, handout, lambda heading: say(f"  {heading}"))
    say("Proving the grader")
    with Nursery(hidden=[]) as nursery:
        prover = Prover(content, reference, nursery)
        scores = {n: min(s, ceilings.get(n, s)) for n, s in prover.reference_scores(data).items()}
        data = with_reference_scores(data, scores)
        write_autograder(autograder, content, data.folder)
        _prove_ends(content, autograder, reference, handout, say)
        _say_proof(prover.prove(data, samples), say)
    for check in content.assignment.checks:
        if isinstance(check, AccuracyCheck):
            cut_off = check.cut_off(data)
            say(
                f"  {check.name}: reference {scores[check.name]:.3f}, full marks from {cut_off:.3f}"
            )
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


def _say_proof(proof: Proof, say: Progress) -> None:
    say(
        f"  {proof.right} right answers got full marks; {proof.wrong} wrong ones lost marks on "
        f"their own question only, {proof.diagnosed} of them with a specific diagnosis."
    )
    say(
        f"  In tolerances, right answers were off by at most {proof.worst_right:.2f}, "
        f"and wrong ones by at least {proof.nearest_wrong:.2f}."
    )


def _publish(built: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for name in PRODUCTS:
        if (target / name).is_dir():
            shutil.rmtree(target / name)
        (built / name).replace(target / name)
    # These two hold the answers.
    (target / PRODUCTS[1]).chmod(0o600)
    (target / PRODUCTS[2]).chmod(0o700)
