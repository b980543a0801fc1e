"""Grading every submission of an export, one judge process to a core."""

import contextlib
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tqdm import tqdm

from droidlab.regrade.reports import write_reports
from droidlab.regrade.store import Store, digest
from droidlab.workers import Worker, WorkerDied, core_count, pinned_python, unpacked
from droidlab_autograder.archive import read_manifest
from droidlab_autograder.export import ExportedSubmission, open_export
from droidlab_autograder.results import failure_results
from droidlab_kit.errors import UserError


def regrade(autograder_zip: Path, export: Path, out: Path, jobs: int | None, pinned: bool) -> int:
    """Returns how many submissions have no final result."""
    if jobs is not None and jobs < 1:
        raise UserError("--jobs must be at least 1.")
    if out.resolve().is_relative_to(export.resolve()):
        raise UserError("Choose an --out folder outside the submissions, or it would become one.")
    with unpacked(autograder_zip) as source, open_export(export) as submissions:
        out.mkdir(parents=True, exist_ok=True, mode=0o700)
        python = pinned_python(source) if pinned else None
        store = Store(out / "results")
        interval = 0.2 if sys.stderr.isatty() else 10
        with tqdm(total=len(submissions), unit="submission", mininterval=interval) as bar:
            start_worker = partial(Worker, source, [autograder_zip, export, out], python)
            batch = _Batch(store, f"{digest(autograder_zip)} {pinned}", start_worker, bar.update)
            batch.run(submissions, jobs or core_count())
        faults = write_reports(out, read_manifest(autograder_zip), submissions, store)
    kept = f" ({len(batch.kept):,} kept from an earlier run)" if batch.kept else ""
    print(
        f"Graded {len(submissions):,} submissions{kept}. See {out / 'grades.csv'} and report.html."
    )
    if faults:
        print(f"{faults:,} have no final score; the status column says why.", file=sys.stderr)
    return faults


@dataclass
class _Batch:
    store: Store
    grader_key: str
    start_worker: Callable[[], Worker]
    advance: Callable[[], object]
    kept: list[str] = field(default_factory=list)
    waiting: queue.SimpleQueue[ExportedSubmission] = field(default_factory=queue.SimpleQueue)
    stopping: threading.Event = field(default_factory=threading.Event)

    def run(self, submissions: list[ExportedSubmission], jobs: int) -> None:
        for submission in submissions:
            self.waiting.put(submission)
        with ThreadPoolExecutor(jobs) as pool:
            try:
                threads = [pool.submit(self._work) for _ in range(min(jobs, len(submissions)))]
                for thread in as_completed(threads):
                    thread.result()
            finally:
                self.stopping.set()

    def _work(self) -> None:
        with contextlib.suppress(queue.Empty):
            while not self.stopping.is_set():
                with self.start_worker() as worker:
                    while not self.stopping.is_set() and self._grade_next(worker):
                        pass

    def _grade_next(self, worker: Worker) -> bool:
        """Whether the worker is still alive."""
        submission, key, alive = self.waiting.get_nowait(), "", True
        try:
            key = f"{self.grader_key} {digest(submission.path)}"
            if not submission.path.exists():
                self.store.write(submission, key, failure_results("the export lacks its files"))
            elif self.store.is_current(submission, key):
                self.kept.append(submission.id)
            else:
                self.store.write(submission, key, worker.grade(submission.path))
        except (WorkerDied, PermissionError) as error:
            self.store.write(submission, key, failure_results(str(error).rstrip(".")))
            alive = False
        self.advance()
        return alive
