"""Grading every submission of an export, one judge process to a core."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from tqdm import tqdm

from droidlab.term.reports import write_reports
from droidlab.term.store import Store, digest
from droidlab.workers import Worker, WorkerDied, core_count, pinned_python, unpacked
from droidlab_autograder.archive import read_manifest
from droidlab_autograder.export import ExportedSubmission, open_export
from droidlab_autograder.results import failure_results
from droidlab_check.errors import UserError


def regrade(autograder_zip: Path, export: Path, out: Path, jobs: int | None, pinned: bool) -> int:
    """Returns how many submissions have no final result."""
    if jobs is not None and jobs < 1:
        raise UserError("--jobs must be at least 1.")
    if out.resolve().is_relative_to(export.resolve()):
        raise UserError("Choose an --out folder outside the submissions, or it would become one.")
    manifest = read_manifest(autograder_zip)
    with unpacked(autograder_zip) as source, open_export(export) as submissions:
        out.mkdir(parents=True, exist_ok=True, mode=0o700)
        python = pinned_python(source) if pinned else None
        store = Store(out / "results")
        start_worker = partial(Worker, source, [autograder_zip, export, out], python)
        if not manifest["daily_attempts"]:
            submissions = [replace(submission, attempts=[]) for submission in submissions]
        batch = _Batch(store, f"{digest(autograder_zip)} {pinned}", start_worker)
        kept = batch.run(submissions, jobs or core_count())
        faults = write_reports(out, manifest, submissions, store)
    note = f" ({kept:,} kept from an earlier run)" if kept else ""
    print(
        f"Graded {len(submissions):,} submissions{note}. See {out / 'grades.csv'} and report.html."
    )
    if faults:
        print(f"{faults:,} have no final score; the status column says why.", file=sys.stderr)
    return faults


def _metadata(submission: ExportedSubmission) -> dict[str, Any]:
    """Enough of Gradescope's submission_metadata.json for the daily limit to fall as it did."""
    if not (submission.attempts and submission.created_at):
        return {}
    time = submission.created_at.isoformat()
    latest = {"submission_time": time, "results": {"extra_data": {"attempts": submission.attempts}}}
    return {"created_at": time, "previous_submissions": [latest]}


class _Batch:
    def __init__(self, store: Store, grader_key: str, start_worker: Callable[[], Worker]) -> None:
        self._store, self._grader_key, self._start_worker = store, grader_key, start_worker
        self._idle: SimpleQueue[Worker] = SimpleQueue()

    def run(self, submissions: list[ExportedSubmission], jobs: int) -> int:
        """Returns how many results were kept from an earlier run."""
        pool = ThreadPoolExecutor(jobs)
        interval = 0.2 if sys.stderr.isatty() else 10
        try:
            were_kept = pool.map(self._keep_or_grade, submissions)
            return sum(
                tqdm(were_kept, total=len(submissions), unit="submission", mininterval=interval)
            )
        finally:
            pool.shutdown(cancel_futures=True)
            while not self._idle.empty():
                self._idle.get().close()

    def _keep_or_grade(self, submission: ExportedSubmission) -> bool:
        key, metadata = "", _metadata(submission)
        try:
            key = f"{self._grader_key} {digest(submission.path)} {metadata or ''}".rstrip()
            if submission.path.exists() and self._store.is_current(submission, key):
                return True
            results = self._grade(submission.path, metadata)
        except (WorkerDied, PermissionError) as error:
            results = failure_results(str(error).rstrip("."))
        self._store.write(submission, key, results)
        return False

    def _grade(self, path: Path, metadata: dict[str, Any]) -> dict[str, Any]:
        if not path.exists():
            return failure_results("the export lacks its files")
        try:
            worker = self._idle.get_nowait()
        except Empty:
            worker = self._start_worker()
        try:
            results = worker.grade(path, metadata)
        except BaseException:
            worker.close()
            raise
        self._idle.put(worker)
        return results
