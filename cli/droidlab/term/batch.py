"""Grading every submission of an export, one judge process to a core."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

from tqdm import tqdm

from droidlab.term.extracting import submission_from_results
from droidlab.term.folder import Folder
from droidlab.term.records import GradedSubmission
from droidlab.term.stored_results import digest, read_result, write_result
from droidlab.term.uploads import UploadKeeper
from droidlab.workers import Worker, WorkerDied
from droidlab_autograder.process import IS_LINUX
from droidlab_autograder.results_format import Results, StaffData
from droidlab_check.manifest import Manifest
from droidlab_leaderboard.classroom.export_folders import ExportedSubmission
from droidlab_leaderboard.classroom.text import clean

_PROGRESS = "Graded {n:,} of {total:,} |{bar:20}| {elapsed} so far, {remaining} left"


@dataclass
class Batch:
    folder: Folder
    manifest: Manifest
    keeper: UploadKeeper
    grader_key: str
    """Names the grader. A stored result is used again only for the same one."""
    start_worker: Callable[[], Worker]
    afresh: bool
    """Whether to ignore the stored results."""
    kept: set[str] = field(default_factory=set)
    """The submissions whose stored results were used."""
    _workers: dict[int, Worker] = field(default_factory=dict)
    """By thread."""

    def run(self, export: list[ExportedSubmission], jobs: int) -> list[GradedSubmission]:
        pool = ThreadPoolExecutor(jobs, initializer=_set_up_thread, initargs=(_cores(jobs),))
        interval = 0.2 if sys.stderr.isatty() else 10
        try:
            futures = {pool.submit(self._outcome, exported): exported for exported in export}
            # One submission can take minutes, so the time left is averaged over many.
            progress = tqdm(
                as_completed(futures),
                total=len(futures),
                bar_format=_PROGRESS,
                mininterval=interval,
                miniters=1,
                smoothing=0.02,
            )
            graded = {done: self._submission(futures[done], *done.result()) for done in progress}
            return [graded[future] for future in futures]
        except KeyboardInterrupt:
            print("Stopping after those being graded. Run it again to carry on.", file=sys.stderr)
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            for worker in self._workers.values():
                worker.close()

    def _outcome(self, exported: ExportedSubmission) -> tuple[Results, str]:
        """Its results, and a hash of its files if they could be read."""
        files_digest = ""
        try:
            files_digest = digest(exported.path)
            return self._results(exported, files_digest), files_digest
        except (WorkerDied, PermissionError) as error:
            return _no_result(str(error).rstrip(".")), files_digest

    def _submission(
        self, exported: ExportedSubmission, results: Results, files_digest: str
    ) -> GradedSubmission:
        submission = submission_from_results(exported.id, exported.people, results)
        submission.submitted_at, submission.files_digest = exported.created_at, files_digest
        submission.extension, submission.timing = exported.extension, exported.timing
        submission.return_as, submission.files = exported.return_as, []
        if files_digest and exported.path.exists():
            problems = self.keeper.add(submission, exported.path)
            # A zip of format 2 does not list an upload's problems itself.
            if "problems" not in results["extra_data"]:
                submission.notes += problems
        if exported.problem:
            submission.notes.append(clean(exported.problem))
        return submission

    def _results(self, exported: ExportedSubmission, files_digest: str) -> Results:
        if not exported.path.exists():
            return _no_result("the export lacks its files")
        metadata = _metadata(exported) if self.manifest.daily_attempts else {}
        key = f"{self.grader_key} {files_digest} {metadata or ''}".rstrip()
        path = self.folder.result_of(clean(exported.id))
        if not self.afresh and (stored := read_result(path)):
            stored_key, results = stored
            if stored_key == key and not results["extra_data"]["grader_faults"]:
                self.kept.add(exported.id)
                return results
        results = self._grade(exported.path, metadata)
        write_result(path, key, results)
        return results

    def _grade(self, path: Path, metadata: dict[str, Any]) -> Results:
        worker = self._workers.pop(threading.get_ident(), None) or self.start_worker()
        try:
            results = worker.grade(path, metadata)
        except BaseException:
            worker.close()
            raise
        self._workers[threading.get_ident()] = worker
        return results


def _no_result(reason: str) -> Results:
    staff_data: StaffData = {"grader_faults": {"all": reason}, "flags": []}
    return {"score": 0, "output": "", "tests": [], "extra_data": staff_data}


def _cores(jobs: int) -> Iterator[set[int]]:
    """The cores for each thread. A judge and its child take turns a quarter faster on one core."""
    cores = os.sched_getaffinity(0) if IS_LINUX else set()
    return cycle([{core} for core in cores] if jobs == len(cores) else [cores])


def _set_up_thread(cores: Iterator[set[int]]) -> None:
    """The judges that it starts inherit its cores, and ignore Ctrl+C so that they finish."""
    if IS_LINUX:
        os.sched_setaffinity(0, next(cores))
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _metadata(exported: ExportedSubmission) -> dict[str, Any]:
    """The part of submission_metadata.json that applies the daily limit as Gradescope did."""
    if not (exported.attempts and exported.created_at):
        return {}
    time = exported.created_at.isoformat()
    # An attempt with no files is a guess, made when the record was lost. It must cost no marks.
    scored = [attempt for attempt in exported.attempts if attempt["files"]]
    latest = {"submission_time": time, "results": {"extra_data": {"attempts": scored}}}
    return {"created_at": time, "previous_submissions": [latest]}
