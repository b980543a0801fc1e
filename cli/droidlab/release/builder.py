"""One assignment's release, step by step. Nothing reaches the output folder until it is proved."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from droidlab.release import inputs
from droidlab.release.cache import Cache
from droidlab.release.data import fingerprint
from droidlab.release.data.fingerprint import Fingerprint
from droidlab.release.inputs import Inputs
from droidlab.release.lesson.folder import AssignmentFolder
from droidlab.release.lesson.skeleton import student_files
from droidlab.release.lesson.solved import Solved
from droidlab.release.libraries.requirements import libraries_of
from droidlab.release.packing import autograder as staging
from droidlab.release.packing import handout
from droidlab.release.progress import Progress
from droidlab.release.proof.prover import Proof, Prover
from droidlab.release.proof.samples import read_samples
from droidlab.release.reference import cut_offs
from droidlab.release.reference import notebook as reference
from droidlab.release.reproof import Reproof
from droidlab.workers import Worker, unpacked
from droidlab_autograder import archive
from droidlab_autograder.archive import read_manifest
from droidlab_autograder.grader import Grader
from droidlab_autograder.release import Release
from droidlab_autograder.results_format import Results
from droidlab_autograder.sandbox.launcher import Sandbox
from droidlab_autograder.work import folder_files
from droidlab_check.errors import UserError
from droidlab_check.questions import Accuracy
from droidlab_datasets.prepared import DataRequest, PreparedData

HANDOUT, AUTOGRADER, REFERENCE = PRODUCTS = "handout.zip", "autograder.zip", "reference"


def release(
    content: AssignmentFolder, request: DataRequest, out: Path, scratch_prefix: str
) -> None:
    say, target = Progress(content.name), out / content.name
    request = replace(request, edition=fingerprint.edition_of(content.name))
    with suppress(FileExistsError):
        out.mkdir(parents=True)
        (out / ".gitignore").write_text("*\n")  # It holds the answers.
    with (
        tempfile.TemporaryDirectory(dir=out.absolute(), prefix=scratch_prefix) as folder,
        Sandbox(hidden=[]) as sandbox,
    ):
        cache, data = Cache(out, content.name, Path(folder)), inputs.of_data(content, request)
        prepared = cache.value(data, partial(_prepare, content, request, say))
        for line in prepared.summary:
            say(f"  {line}")
        sample = request.source is None and prepared.needs_download
        now = Fingerprint.of(request.secret, None if sample else prepared)
        earlier = fingerprint.recorded(content.name) or now
        if sample:
            _refuse_to_replace_real(target)
        else:
            fingerprint.refuse_other_data(content.name, earlier, now)
        solved = Solved(replace(content, edition=request.edition), sample)
        build = _Build(
            Inputs(solved, read_samples(solved), data), Path(folder), cache, sandbox, say
        )
        build.stage_and_hand_out(prepared, request.secret)
        del prepared
        scores = build.solve_and_prove(now if sample else earlier)
        _publish(Path(folder), target)
    cache.drop_unused()
    kept = earlier if sample else replace(now, edition=request.edition, **scores)
    if fingerprint.record(content.name, kept):
        say(f"Commit {fingerprint.path_of(content.name)}: it guards students' work from changes.")
    say("Done.")


def _prepare(content: AssignmentFolder, request: DataRequest, say: Progress) -> PreparedData:
    if (prepare := content.data_step("prepare", required=True)) is None:
        return PreparedData(needs_download=False)
    say("Reading the data" if request.source else "Generating data")
    prepared: PreparedData = prepare(request)
    return prepared


def _refuse_to_replace_real(target: Path) -> None:
    if (target / AUTOGRADER).exists() and not read_manifest(target / AUTOGRADER).sample:
        raise UserError(
            f"{target} holds the real release, which the sample would replace. Give the data, or "
            "write the sample to another folder with OUT= or --out."
        )


@dataclass
class _Build:
    inputs: Inputs
    scratch: Path
    cache: Cache
    sandbox: Sandbox
    say: Progress

    @property
    def solved(self) -> Solved:
        return self.inputs.solved

    @cached_property
    def staged(self) -> Path:
        """What autograder.zip will hold."""
        return self.scratch / "staged"

    def stage_and_hand_out(self, prepared: PreparedData, secret: bytes) -> None:
        self.say("Writing the handout")
        solved, libraries = self.solved, libraries_of(self.solved.content.path)
        blank = {n: t.encode() for n, t in student_files(solved.content, solved.sample).items()}
        shared = staging.stage(
            self.staged, solved, self.inputs.samples, prepared, libraries, secret
        )
        (self.staged / archive.SKELETON).write_bytes(blank[solved.file])
        release = Release(self.staged)
        private, public = (
            self.cache.value(
                [self.inputs.data, is_public],
                partial(staging.check_arrays, solved, prepared, release, is_public),
            )
            for is_public in (False, True)
        )
        staging.stage_arrays(self.staged, private)
        recorded = {
            number: self.cache.value(
                ["recorded", self.inputs.check(solved.assignment.checks[number])],
                partial(handout.record, solved, release, check, public, self.sandbox),
            )
            for number, check in self.say.each([*enumerate(release.assignment.checks)], "checks")
            if not check.hidden
        }
        checks = handout.public_checks(solved, release, public, recorded)
        staging.write_files(self.scratch, checks)
        handout.write_handout(self.scratch / HANDOUT, solved, shared | blank | checks, libraries)

    def solve_and_prove(self, earlier: Fingerprint) -> dict[str, Any]:
        """Returns the scores that set the cut-offs."""
        is_reused = self.cache.holds(self.inputs.notebook)
        run = self.cache.folder(
            self.inputs.notebook,
            partial(reference.run_solved, self.solved, self.scratch / HANDOUT, self.say),
        )
        reference.copy_out(run, self.solved, self.scratch / REFERENCE)
        self.say("Proving the grader")
        files = {name: read() for name, read in folder_files(self.scratch / REFERENCE).items()}
        unmarked = Grader(Release(self.staged), self.sandbox)
        scored = [q for q in self.solved.assignment.questions if isinstance(q, Accuracy)]
        measured = self.cache.value(
            ["scores", self.inputs.notebook, *map(self.inputs.question, scored)],
            lambda: cut_offs.measure(unmarked, files, reference.baselines_in(run)),
        )
        scores = cut_offs.settled(unmarked.release, measured, earlier)
        release = staging.amend_manifest(unmarked.release, **scores)
        prover = Prover(self.solved, self.inputs.samples, Grader(release, self.sandbox), files)
        # A notebook that has just run has tried the handout's checks itself.
        in_handout = partial(handout.problems_in_handout, self.scratch, prover.grader, files)
        proof = Reproof(
            prover, self.inputs, self.cache, self.say, in_handout if is_reused else None
        ).prove()
        self._write_autograder(proof)
        for line in (*proof.summary(), *cut_offs.summary(release, measured)):
            self.say(f"  {line}")
        return scores

    def _write_autograder(self, proof: Proof) -> None:
        """Through the zip itself, the solution gets everything, and the blank handout nothing."""
        if proof.problems:
            lines = ["The grader failed its proof, so nothing was written.", *proof.problems]
            raise UserError("\n".join(lines))
        staging.write_autograder(self.scratch / AUTOGRADER, self.staged)
        total = self.solved.assignment.automatic_points
        with unpacked(self.scratch / AUTOGRADER) as source, Worker(source, private=[]) as worker:
            for what, name, wanted in (("solution", REFERENCE, total), ("skeleton", HANDOUT, 0)):
                _expect_score(what, worker.grade(self.scratch / name), wanted)
                self.say(f"  The {what} gets {wanted:g} of {total:g}.")


def _expect_score(what: str, results: Results, wanted: float) -> None:
    if results["score"] != wanted or results["extra_data"]["grader_faults"]:
        marked = [test for test in results["tests"] if "max_score" in test]
        odd = [test for test in marked if test.get("score") != (wanted and test["max_score"])]
        details = "".join(f"\n- {test['name']}: {test['output']}" for test in odd)
        raise UserError(f"The {what} gets {results['score']:g}, not {wanted:g}.{details}")


def _publish(built: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for name in PRODUCTS:
        if (target / name).is_dir():
            shutil.rmtree(target / name)
        (built / name).replace(target / name)
    # These two hold the answers.
    (target / AUTOGRADER).chmod(0o600)
    (target / REFERENCE).chmod(0o700)
