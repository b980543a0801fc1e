"""The folder that `droidlab regrade` writes, and `mark` and `gradebook` read."""

import hashlib
import re
from pathlib import Path

from pydantic import ValidationError

from droidlab.term.records import Cohort
from droidlab_check import atomic
from droidlab_check.errors import UserError


def _file_name(submission_id: str) -> str:
    safe = re.sub(r"[^\w-]", "_", submission_id, flags=re.ASCII)[:80]
    if safe == submission_id:
        return safe
    digest = hashlib.sha256(submission_id.encode(errors="surrogateescape")).hexdigest()
    return f"{safe}-{digest[:8]}"


def page_of(submission_id: str) -> str:
    return f"feedback/{_file_name(submission_id)}.html"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "class.json"
        self.grades = path / "grades.csv"
        self.marks = path / "marks.csv"
        self.mark_history = path / "marks.log"
        self.report = path / "report.html"
        self.totals = path / "totals.csv"
        self.feedback_zip = path / "feedback.zip"
        self.inputs = path / "inputs.json"
        self.work = path / "work"

    def make(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
        for inner in (self.path / "results", self.path / "feedback", self.work):
            inner.mkdir(exist_ok=True)
            inner.chmod(0o700)

    def result_of(self, submission_id: str) -> Path:
        return self.path / "results" / f"{_file_name(submission_id)}.json"

    def read(self) -> Cohort:
        if not self.record.exists():
            raise UserError(
                f"{self.path} is not the --out folder of a finished `droidlab regrade`. If it is "
                "from droidlab 0.2.0, regrade into it once: that keeps marks.csv and a copy of "
                "grades.csv."
            )
        try:
            return Cohort.model_validate_json(self.record.read_bytes())
        except ValidationError:
            raise UserError(
                f"{self.record} is damaged, or comes from a newer droidlab. Delete it and run "
                "`droidlab regrade` again: that keeps every mark."
            ) from None

    def write(self, cohort: Cohort) -> None:
        atomic.write(self.record, cohort.model_dump_json(by_alias=True), private=True)

    def keep(self, content: bytes, suffix: str) -> str:
        """Store a piece of a submission. It is named by its content, so it never changes."""
        name = f"{hashlib.sha256(content).hexdigest()[:32]}.{suffix}"
        write_if_changed(self.work / name, content)
        return name

    def kept(self, name: str) -> bytes:
        return (self.work / Path(name).name).read_bytes()


def write_if_changed(path: Path, content: bytes) -> bool:
    """Write a file that the next run can repair. `atomic.write` is too slow for thousands."""
    if path.exists() and path.read_bytes() == content:
        return False
    path.touch(0o600)
    path.chmod(0o600)
    path.write_bytes(content)
    return True
