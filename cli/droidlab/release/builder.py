"""One assignment's release, step by step. Nothing reaches the output folder until it is proved."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from droidlab.files import read_files
from droidlab.release import cache_keys
from droidlab.release.cache import Cache, digest, listing
from droidlab.release.data import fingerprint
from droidlab.release.data.fingerprint import Fingerprint
from droidlab.release.data.preparing import prepare_data, save_check_arrays
from droidlab.release.lesson.folder import AssignmentFolder
from droidlab.release.lesson.skeleton import student_files
from droidlab.release.lesson.solved import Solved
from droidlab.release.libraries.requirements import libraries_of
from droidlab.release.packing import autograder, handout
from droidlab.release.progress import Progress
from droidlab.release.proof.finished_zip import prove_zip
from droidlab.release.proof.prover import Prover
from droidlab.release.proof.samples import read_samples
from droidlab.release.proof.whole import prove_everything
from droidlab.release.reference import baselines, cut_offs, notebook
from droidlab_autograder.grader import Grader
from droidlab_autograder.process import Launcher
from droidlab_autograder.sandbox.launcher import launcher_for_trusted_code
from droidlab_autograder.zip_layout import read_manifest
from droidlab_check.errors import UserError
from droidlab_check.judge import ARRAYS, Arrays
from droidlab_datasets.prepared import DataRequest
from droidlab_kit.replay.handout_judge import IN_HANDOUT

HANDOUT, AUTOGRADER, REFERENCE = PRODUCTS = "handout.zip", "autograder.zip", "reference"
_STAMP = ".built-from"


def release(folder: AssignmentFolder, request: DataRequest, out: Path, scratch_prefix: str) -> None:
    request = replace(request, edition=fingerprint.edition_of(folder.name))
    with suppress(FileExistsError):
        out.mkdir(parents=True)
        (out / ".gitignore").write_bytes(b"*\n")  # It holds the answers.
    with (
        tempfile.TemporaryDirectory(
            dir=out.absolute(), prefix=scratch_prefix, ignore_cleanup_errors=True
        ) as scratch,
        launcher_for_trusted_code() as launcher,
    ):
        folder = replace(folder, edition=request.edition)
        cache = Cache(out, folder.name, Path(scratch))
        _Build(folder, request, out / folder.name, Path(scratch), cache, launcher).run()


@dataclass
class _Build:
    folder: AssignmentFolder
    request: DataRequest
    target: Path
    scratch: Path
    cache: Cache
    launcher: Launcher

    def run(self) -> None:
        self.say = Progress(self.folder.name)
        self._stage()
        self.run_key = cache_keys.of_notebook_run(self.solved, self.staged)
        self.grading_key = [
            self.run_key,
            cache_keys.of_grading(self.solved, self.staged, self.public_arrays),
        ]
        if baselines.are_stale(self.cache.path_of(self.run_key)):
            shutil.rmtree(self.cache.path_of(self.run_key))
        if self._is_up_to_date():
            return self.say(f"Nothing has changed: {self.target} is up to date.")
        self._write_handout()
        self._run_notebook()
        scores = self._prove()
        self._publish()
        self._record(scores)
        self.say("Done.")

    def _stage(self) -> None:
        """Read the assignment and its data, and lay out the autograder's files."""
        prepared = prepare_data(self.folder, self.request, self.say)
        sample = self.request.source is None and prepared.needs_download
        self.now = Fingerprint.of(self.request.secret, None if sample else prepared)
        self.earlier = fingerprint.recorded(self.folder.name) or self.now
        if sample:
            self._refuse_to_replace_real()
        else:
            fingerprint.refuse_other_data(self.folder.name, self.earlier, self.now)
        self.solved = Solved(self.folder, sample)
        self.blank = student_files(self.folder, sample)
        self.samples = read_samples(self.solved)
        self.libraries = libraries_of(self.folder.path)
        self.staged = autograder.stage(
            self.scratch / "staged",
            self.solved,
            self.samples,
            prepared,
            self.libraries,
            self.request.secret,
        )
        self.public_arrays = self.scratch / IN_HANDOUT / ARRAYS
        save_check_arrays(self.public_arrays, self.folder, prepared, self.staged, public=True)

    def _refuse_to_replace_real(self) -> None:
        earlier = self.target / AUTOGRADER
        if earlier.exists() and not read_manifest(earlier).sample:
            raise UserError(
                f"{self.target} holds the real release, which the sample would replace. Give the "
                "data, or write the sample to another folder with OUT= or --out."
            )

    def _write_handout(self) -> None:
        self.say("Writing the handout")
        arrays = Arrays(self.public_arrays)
        record = partial(handout.record, self.solved, self.staged, arrays, self.launcher, self.say)
        recorded = self.cache.value(["recorded", self.grading_key], record)
        checks = self.scratch / IN_HANDOUT
        handout.write_public_checks(checks, self.solved, self.staged, recorded)
        texts = self.blank | {"requirements.txt": self.libraries.handout_requirements}
        handout.write_handout(self.scratch / HANDOUT, self.staged, checks, texts)

    def _run_notebook(self) -> None:
        run = partial(notebook.run_solved, self.solved, self.scratch / HANDOUT, self.say)
        kept = self.cache.folder(self.run_key, run)
        notebook.copy_out(kept, self.solved, self.scratch / REFERENCE)

    def _prove(self) -> cut_offs.Scores:
        """Returns the scores that set the accuracy marks."""
        self.say("Proving the grader")
        run, reference = self.cache.path_of(self.run_key), read_files(self.scratch / REFERENCE)
        key = [self.grading_key, listing(run)]
        unmarked = Grader(self.staged, self.launcher)
        measured = self.cache.value(
            ["scores", key], lambda: cut_offs.measure(unmarked, reference, baselines.saved_in(run))
        )
        earlier = self.now if self.solved.sample else self.earlier
        scores = cut_offs.settled(self.staged, measured, earlier)
        marked = autograder.amend_manifest(
            self.staged, reference_scores=scores.reference, baseline_scores=scores.baseline
        )
        prover = Prover(self.solved, self.samples, Grader(marked, self.launcher), reference)
        checks = self.scratch / IN_HANDOUT
        summary = self.cache.value(
            ["proof", key, scores], partial(prove_everything, prover, checks, self.say)
        )
        skeleton = self.blank[self.solved.file]
        autograder.write_autograder(self.scratch / AUTOGRADER, marked, skeleton)
        zip_summary = prove_zip(*(self.scratch / name for name in (AUTOGRADER, REFERENCE, HANDOUT)))
        for line in (*zip_summary, *summary, *cut_offs.summary(marked, measured)):
            self.say(f"  {line}")
        return scores

    def _publish(self) -> None:
        self.target.mkdir(exist_ok=True)
        for name in PRODUCTS:
            if (self.target / name).is_dir():
                shutil.rmtree(self.target / name)
            (self.scratch / name).replace(self.target / name)
        # These two hold the answers.
        (self.target / AUTOGRADER).chmod(0o600)
        (self.target / REFERENCE).chmod(0o700)

    def _record(self, scores: cut_offs.Scores) -> None:
        name, kept = self.folder.name, self.earlier
        if not self.solved.sample:
            kept = replace(
                self.now,
                edition=self.request.edition,
                reference_scores=scores.reference,
                baseline_scores=scores.baseline,
            )
        if fingerprint.record(name, kept):
            self.say(f"Commit {fingerprint.path_of(name)}: it guards students' work from changes.")
        self.cache.drop_unused()
        (self.target / _STAMP).write_bytes(self._stamp())

    def _is_up_to_date(self) -> bool:
        stamp = self.target / _STAMP
        return stamp.exists() and stamp.read_bytes() == self._stamp()

    def _stamp(self) -> bytes:
        """A hash of all that went into the products, and of the products as they lie on disk."""
        products = [file for file in listing(self.target) if file[0] != _STAMP]
        wording = [self.blank, self.solved.cells, self.libraries.handout_requirements]
        settings = self.staged.manifest
        run = listing(self.cache.path_of(self.run_key))
        recorded = fingerprint.recorded(self.folder.name)
        return digest([self.grading_key, wording, settings, run, recorded, products]).encode()
