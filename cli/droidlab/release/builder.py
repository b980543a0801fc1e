"""One assignment's release, step by step. Nothing reaches the output folder until it is proved."""

import shutil
import tempfile
from collections.abc import Iterator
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
from droidlab.release.libraries.requirements import Libraries, libraries_of
from droidlab.release.packing import autograder, handout
from droidlab.release.packing.data_files import DataFiles
from droidlab.release.progress import Progress
from droidlab.release.proof.blank import with_free_marks
from droidlab.release.proof.finished_zip import prove_zip
from droidlab.release.proof.prover import Prover
from droidlab.release.proof.samples import read_samples
from droidlab.release.proof.whole import prove_everything
from droidlab.release.reference import baselines, cut_offs, notebook
from droidlab_autograder.grader import Grader
from droidlab_autograder.judge import AutograderJudge
from droidlab_autograder.process import Launcher
from droidlab_autograder.sandbox.launcher import launcher_for_trusted_code
from droidlab_autograder.zip_layout import read_manifest
from droidlab_check.errors import UserError
from droidlab_check.judge import ARRAYS, Arrays
from droidlab_check.samples import Sample
from droidlab_datasets.prepared import DataRequest
from droidlab_kit.replay.handout_judge import IN_HANDOUT

HANDOUT, AUTOGRADER, REFERENCE = PRODUCTS = "handout.zip", "autograder.zip", "reference"
_STAMP = ".built-from"
_LARGE_ZIP_MB = 100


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
        say, target = Progress(folder.name), out / folder.name
        draft = _stage(replace(folder, edition=request.edition), request, Path(scratch), say)
        _refuse_to_void_students_work(draft, target)
        _Build(draft, target, Cache(out, folder.name, Path(scratch)), launcher, say).run()


@dataclass(frozen=True)
class _Draft:
    """What a release has once it has read the assignment and its data."""

    scratch: Path
    solved: Solved
    data: DataFiles
    samples: list[Sample]
    libraries: Libraries
    blank: dict[str, str]
    """The files that students fill in, and their README."""
    judge: AutograderJudge
    """The autograder, laid out in a folder."""
    fingerprint: Fingerprint


def _stage(folder: AssignmentFolder, request: DataRequest, scratch: Path, say: Progress) -> _Draft:
    prepared = prepare_data(folder, request, say)
    solved = Solved(folder, sample=request.source is None and prepared.needs_download)
    blank, samples = student_files(folder, solved.sample), read_samples(solved)
    libraries, secret = libraries_of(folder.path), request.secret
    judge = autograder.stage(scratch / "staged", solved, samples, prepared, libraries, secret)
    save_check_arrays(scratch / IN_HANDOUT / ARRAYS, folder, prepared, judge, public=True)
    taken = Fingerprint.of(secret, None if solved.sample else prepared)
    data = DataFiles.of(folder.path, prepared)
    return _Draft(scratch, solved, data, samples, libraries, blank, judge, taken)


def _refuse_to_void_students_work(draft: _Draft, target: Path) -> None:
    name, released = draft.solved.folder.name, target / AUTOGRADER
    if not draft.solved.sample:
        earlier = fingerprint.recorded(name) or draft.fingerprint
        fingerprint.refuse_other_data(name, earlier, draft.fingerprint)
    elif released.exists() and not read_manifest(released).sample:
        raise UserError(
            f"{target} holds the real release, which the sample would replace. Give the data, or "
            "write the sample to another folder with OUT= or --out."
        )


def size_warnings(released: Path) -> Iterator[str]:
    consequences = {AUTOGRADER: "Gradescope may refuse it", HANDOUT: "students will wait for it"}
    for name, consequence in consequences.items():
        if (megabytes := (released / name).stat().st_size / 1e6) > _LARGE_ZIP_MB:
            yield (
                f"Warning: {name} takes {megabytes:.0f} MB, so {consequence}. To get under "
                f"{_LARGE_ZIP_MB}, hand out less data, or store it in a smaller type."
            )


class _Build:
    """The steps that take long, each of which is skipped if nothing that it needs has changed."""

    def __init__(
        self, draft: _Draft, target: Path, cache: Cache, launcher: Launcher, say: Progress
    ) -> None:
        self.draft, self.solved, self.scratch = draft, draft.solved, draft.scratch
        self.target, self.cache, self.launcher, self.say = target, cache, launcher, say
        self.public_checks = draft.scratch / IN_HANDOUT
        self.earlier = fingerprint.recorded(target.name) or draft.fingerprint
        self.run_key = cache_keys.of_notebook_run(draft.solved, draft.judge)
        self.grading_key = [
            self.run_key,
            cache_keys.of_grading(draft.solved, draft.judge, self.public_checks / ARRAYS),
        ]

    def run(self) -> None:
        if baselines.are_stale(self.cache.path_of(self.run_key)):
            shutil.rmtree(self.cache.path_of(self.run_key))
        self._note_free_marks()
        if self._is_up_to_date():
            self.say(f"Nothing has changed: {self.target} is up to date.")
            return
        self._write_handout()
        self._run_notebook()
        scores = self._prove()
        self._publish()
        self._record(scores)
        for warning in size_warnings(self.target):
            self.say(warning)
        self.say("Done.")

    def _note_free_marks(self) -> None:
        grader = Grader(self.draft.judge, self.launcher)
        found = self.cache.value(
            ["blank", self.grading_key, grader.judge.outline],
            partial(with_free_marks, self.solved, self.draft.blank, grader),
        )
        judge = autograder.amend_manifest(grader.judge, outline=found)
        self.draft = replace(self.draft, judge=judge)
        if names := ", ".join(found.blank_shares):
            self.say(f"A blank passes a check of {names}. It earns nothing, but any attempt will.")

    def _write_handout(self) -> None:
        self.say("Writing the handout")
        judge, arrays = self.draft.judge, Arrays(self.public_checks / ARRAYS)
        record = partial(handout.record, self.solved, judge, arrays, self.launcher, self.say)
        recorded = self.cache.value(["recorded", self.grading_key], record)
        handout.write_public_checks(self.public_checks, self.solved, judge, recorded)
        texts = self.draft.blank | {"requirements.txt": self.draft.libraries.handout_requirements}
        name, data = self.target.name, self.draft.data
        handout.write_handout(self.scratch / HANDOUT, name, data, self.public_checks, texts)

    def _run_notebook(self) -> None:
        run = partial(notebook.run_solved, self.solved, self.scratch / HANDOUT, self.say)
        kept = self.cache.folder(self.run_key, run)
        notebook.copy_out(kept, self.solved, self.scratch / REFERENCE)

    def _prove(self) -> cut_offs.Scores:
        """Returns the scores that set the accuracy marks."""
        self.say("Proving the grader")
        run, reference = self.cache.path_of(self.run_key), read_files(self.scratch / REFERENCE)
        key = [self.grading_key, listing(run)]
        unmarked = Grader(self.draft.judge, self.launcher)
        measured = self.cache.value(
            ["scores", key], lambda: cut_offs.measure(unmarked, reference, baselines.saved_in(run))
        )
        earlier = self.draft.fingerprint if self.solved.sample else self.earlier
        scores = cut_offs.settled(self.draft.judge, measured, earlier)
        marked = autograder.amend_manifest(
            self.draft.judge, reference_scores=scores.reference, baseline_scores=scores.baseline
        )
        prover = Prover(self.solved, self.draft.samples, Grader(marked, self.launcher), reference)
        summary = self.cache.value(
            ["proof", key, scores], partial(prove_everything, prover, self.public_checks, self.say)
        )
        skeleton = self.draft.blank[self.solved.file]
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
        name, kept = self.target.name, self.earlier
        if not self.solved.sample:
            kept = replace(
                self.draft.fingerprint,
                edition=self.solved.folder.edition,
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
        wording = [self.draft.blank, self.solved.cells, self.draft.libraries.handout_requirements]
        settings = self.draft.judge.manifest
        run = listing(self.cache.path_of(self.run_key))
        recorded = fingerprint.recorded(self.target.name)
        return digest([self.grading_key, wording, settings, run, recorded, products]).encode()
