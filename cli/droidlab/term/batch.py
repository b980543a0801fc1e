"""Grading every submission of an export, one judge process to a core."""

import signal
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from tqdm import tqdm

from droidlab.term.entries import add_embedded_plots, add_upload, entry_from_results
from droidlab.term.folder import Folder
from droidlab.term.records import Entry, Question
from droidlab.term.store import Results, digest, no_result, read_result, write_result
from droidlab.term.text import clean
from droidlab.workers import Worker, WorkerDied
from droidlab_leaderboard.classroom.export import ExportedSubmission

_PROGRESS = "Graded {n:,} of {total:,} |{bar:20}| {elapsed} so far, {remaining} left"


class Batch:
    def __init__(
        self,
        folder: Folder,
        questions: list[Question],
        grader_key: str,
        start_worker: Callable[[], Worker],
        afresh: bool,
    ) -> None:
        """With `afresh`, no result of an earlier run is kept."""
        self._afresh = afresh
        self._folder, self._questions = folder, questions
        self._grader_key, self._start_worker = grader_key, start_worker
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        self.kept: set[str] = set()
        """The submissions whose results are those of an earlier run."""

    def run(self, submissions: list[ExportedSubmission], jobs: int) -> list[Entry]:
        pool = ThreadPoolExecutor(jobs, initializer=_ignore_interrupts)
        interval = 0.2 if sys.stderr.isatty() else 10
        try:
            entries = [pool.submit(self._entry, submission) for submission in submissions]
            # Counted as they finish, and averaged over many, since one can take minutes.
            for done in tqdm(
                as_completed(entries),
                total=len(entries),
                bar_format=_PROGRESS,
                mininterval=interval,
                miniters=1,
                smoothing=0.02,
            ):
                done.result()
            return [entry.result() for entry in entries]
        except KeyboardInterrupt:
            print("Stopping after those being graded. Run it again to carry on.", file=sys.stderr)
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            while not self._idle.empty():
                self._idle.get().close()

    def _entry(self, submission: ExportedSubmission) -> Entry:
        files_digest = ""
        try:
            files_digest = digest(submission.path)
            results = self._results(submission, files_digest)
        except (WorkerDied, PermissionError) as error:
            results = no_result(str(error).rstrip("."))
        entry = entry_from_results(submission.id, submission.people, results)
        entry.submitted_at, entry.files_digest = submission.created_at, files_digest
        if files_digest and submission.path.exists():
            problems = add_upload(entry, submission.path, self._questions, self._folder)
            # From format 3, the grader lists them itself.
            entry.notes += [] if "problems" in results["extra_data"] else problems
        entry.notes += [clean(submission.problem)] if submission.problem else []
        add_embedded_plots(entry, results, self._folder)
        return entry

    def _results(self, submission: ExportedSubmission, files_digest: str) -> Results:
        if not submission.path.exists():
            return no_result("the export lacks its files")
        metadata = _metadata(submission)
        key = f"{self._grader_key} {files_digest} {metadata or ''}".rstrip()
        path = self._folder.result_of(clean(submission.id))
        stored = None if self._afresh else read_result(path)
        if stored and stored[0] == key and not stored[1]["extra_data"]["grader_faults"]:
            self.kept.add(submission.id)
            return stored[1]
        results = self._grade(submission.path, metadata)
        write_result(path, key, results)
        return results

    def _grade(self, path: Path, metadata: dict[str, Any]) -> Results:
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


def _ignore_interrupts() -> None:
    """Judges inherit this from the thread that starts them, so Ctrl+C reaches only the command."""
    if sys.platform == "linux":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _metadata(submission: ExportedSubmission) -> dict[str, Any]:
    """Enough of Gradescope's submission_metadata.json for the daily limit to fall as it did."""
    if not (submission.attempts and submission.created_at):
        return {}
    time = submission.created_at.isoformat()
    # Those with no files were only presumed, when the record was lost. They withhold no marks here.
    scored = [attempt for attempt in submission.attempts if attempt["files"]]
    latest = {"submission_time": time, "results": {"extra_data": {"attempts": scored}}}
    return {"created_at": time, "previous_submissions": [latest]}
