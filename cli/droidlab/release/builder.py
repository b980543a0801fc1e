"""One assignment's release, step by step. Nothing reaches the output folder until it is proved."""

import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from droidlab.release.autograder_zip import record_reference_scores, stage_data, write_autograder
from droidlab.release.content import Content
from droidlab.release.handout import write_handout
from droidlab.release.proof import prove
from droidlab.release.reference import write_reference
from droidlab.release.skeleton import solved_notebook
from droidlab.workers import Worker, unpacked
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.saved_files import PredictionsCheck
from droidlab_datasets.prepared import DataRequest
from droidlab_kit.errors import UserError

PRODUCTS = ("handout.zip", "autograder.zip", "reference")


@dataclass
class Progress:
    name: str
    started: float

    def __call__(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self.started), 60)
        print(f"[{self.name} {minutes}:{seconds:02}] {text}", flush=True)


def release(content: Content, request: DataRequest, out: Path, handout_url: str = "") -> None:
    say = Progress(content.name, time.monotonic())
    sample = request.source is None
    target = out / content.name
    out.mkdir(parents=True, exist_ok=True)
    say("Generating the sample" if sample else "Reading the data")
    prepared = content.module("data").prepare(request)
    for line in prepared.summary:
        say(f"  {line}")
    with tempfile.TemporaryDirectory(dir=out, prefix=".building-") as scratch:
        handout, autograder, reference = (Path(scratch, name) for name in PRODUCTS)
        say("Writing the handout")
        data = stage_data(Path(scratch, "staged"), content, prepared, request.secret, sample)
        write_handout(handout, content, prepared, data, handout_url)
        del prepared
        say("Running the solved notebook")
        notebook = solved_notebook(content, handout_url, sample)
        name = content.assignment.notebook
        write_reference(reference, notebook, name, handout, lambda heading: say(f"  {heading}"))
        data = record_reference_scores(data, content, reference)
        write_autograder(autograder, content, data.folder)
        say("Proving the grader")
        _prove_ends(content, autograder, reference, handout, say)
        proof = prove(content, data.folder, reference)
        say(
            f"  {proof.right} right answers got full marks; {proof.wrong} wrong ones lost marks on "
            f"their own question only, {proof.diagnosed} of them with a specific diagnosis."
        )
        say(
            f"  In tolerances, right answers were off by at most {proof.worst_right:.2f}, "
            f"and wrong ones by at least {proof.nearest_wrong:.2f}."
        )
        _say_cut_offs(content, data, say)
        _publish(Path(scratch), target)
    say(f"Done. Hand out {target / PRODUCTS[0]}; upload {target / PRODUCTS[1]} to Gradescope.")
    if sample:
        say("This is the generated SAMPLE. For the real course, add DATA=download or DATA=folder.")


def _prove_ends(
    content: Content, autograder: Path, reference: Path, handout: Path, say: Progress
) -> None:
    """Through the zip itself: the solution gets everything, and the untouched handout nothing."""
    total = sum(check.points for check in content.assignment.checks)
    with unpacked(autograder) as source, Worker(source, private=[]) as worker:
        for what, path, wanted in (("solution", reference, total), ("skeleton", handout, 0)):
            results: dict[str, Any] = worker.grade(path)
            if results["score"] != wanted or results["extra_data"]["grader_faults"]:
                odd = [t for t in results["tests"] if t.get("score") != (wanted and t["max_score"])]
                details = "".join(f"\n- {test['name']}: {test['output']}" for test in odd)
                raise UserError(f"The {what} gets {results['score']:g}, not {wanted:g}.{details}")
            say(f"  The {what} gets {wanted:g} of {total:g}.")


def _say_cut_offs(content: Content, data: ReleaseData, say: Progress) -> None:
    for check in content.assignment.checks:
        if isinstance(check, PredictionsCheck):
            reference = data.key.reference_scores[check.name]
            cut_off = check.cut_off(data.key)
            say(f"  {check.name}: reference {reference:.3f}, full marks from {cut_off:.3f}")


def _publish(built: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for name in PRODUCTS:
        if (target / name).is_dir():
            shutil.rmtree(target / name)
        (built / name).replace(target / name)
    # These two hold the answers.
    (target / PRODUCTS[1]).chmod(0o600)
    (target / PRODUCTS[2]).chmod(0o700)
