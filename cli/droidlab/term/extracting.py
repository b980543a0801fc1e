"""Taking what staff need of one submission from its results, and from the upload itself."""

import hashlib
import json
import re
from pathlib import Path

from droidlab.term.folder import Folder
from droidlab.term.records import GradedSubmission, ManualAnswer, QuestionOutcome
from droidlab_autograder.intake import SubmittedFile, Upload, open_submission
from droidlab_autograder.results_format import ResultEntry, Results
from droidlab_check.errors import UserError
from droidlab_check.manifest import Manifest
from droidlab_check.notebook.cells import MAX_NOTEBOOK_BYTES, notebook_cells
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.text import clean, some_of

MAX_PICTURE_BYTES = 10_000_000
MAX_NOTEBOOKS = 8
MAX_CODE_CHARACTERS = 6000

_PICTURE_KINDS = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg"}


def submission_from_results(
    submission_id: str, people: list[Person], results: Results
) -> GradedSubmission:
    extra = results["extra_data"]
    written = extra.get("for_staff", {})
    return GradedSubmission(
        id=clean(submission_id),
        people=people,
        score=results["score"],
        outcomes={test["name"]: _outcome(test) for test in results["tests"] if "max_score" in test},
        answers={name: ManualAnswer(text=clean(text)) for name, text in written.items()},
        remarks=clean("\n".join(extra.get("remarks", [results["output"]]))).strip(),
        faults=sorted(set(map(clean, extra["grader_faults"].values()))),
        notes=[clean(note) for note in (*extra["flags"], *extra.get("problems", []))],
    )


def _outcome(test: ResultEntry) -> QuestionOutcome:
    # An older zip's grader leaves out an empty output.
    message = clean(test.get("output", "")).strip()
    outcome = QuestionOutcome(test.get("score"), test.get("number", ""), message)
    if extra := test.get("extra_data"):
        outcome.mistake = clean(extra["mistake"])
        outcome.mistake_kind = extra.get("kind", "diagnosed")
        if returned := extra.get("returned"):
            outcome.returned_digest = returned["digest"]
            outcome.returned_summary = clean(returned["summary"])
    return outcome


def add_upload(
    submission: GradedSubmission, path: Path, manifest: Manifest, folder: Folder
) -> list[str]:
    """Add the upload's plots and code to `submission`. Returns what is wrong with the upload."""
    with open_submission(path) as upload:
        for mark in manifest.staff_marks:
            if mark.name.endswith(".png"):
                files = upload.named(mark.name, manifest.aliases.get(mark.name, ()))
                submission.answers[mark.name] = _plot(files[0], folder) if files else ManualAnswer()
        cells, submission.notebook_digest, problems = _read_notebooks(upload)
    code = {name: text for name in manifest.points if (text := _code_of(name, cells))}
    submission.code = folder.keep(json.dumps(code).encode(), "json") if code else ""
    for name, answer in submission.answers.items():
        # An older zip's grader misses a computed answer, which must not be marked as a blank.
        if answer.is_blank and _assigns_something(name, source := _code_of(name, cells)):
            answer.text = f"The grader found no text. The notebook has:\n{source}"
    return [clean(problem) for problem in problems]


def _plot(file: SubmittedFile, folder: Folder) -> ManualAnswer:
    try:
        content = file.read(MAX_PICTURE_BYTES)
    except UserError as error:
        return ManualAnswer(text=clean(f"{error} Open it in the submission itself."))
    for start, kind in _PICTURE_KINDS.items():
        if content.startswith(start):
            return ManualAnswer(picture=folder.keep(content, kind))
    return ManualAnswer(text=clean(f"{file.path} is not a PNG. Open it in the submission itself."))


def _read_notebooks(upload: Upload) -> tuple[list[str], str, list[str]]:
    """The code cells, a hash of the notebooks if there are any, and the upload's problems."""
    problems = upload.problems[:10]
    notebooks = sorted(upload.with_suffix(".ipynb"), key=lambda f: (len(f.path.parts), f.path))
    if not notebooks:
        if names := [str(file.path) for file in upload.files]:
            problems.append(f"It has no notebook, only {some_of(names)}.")
        return [], "", problems or ["It holds no files."]
    cells, digest = [], hashlib.sha256()
    for file in notebooks[:MAX_NOTEBOOKS]:
        try:
            content = file.read(MAX_NOTEBOOK_BYTES)
            digest.update(content)
            cells += [cell.text for cell in notebook_cells(content)]
        except UserError:
            problems.append(f"{file.path} cannot be read as a notebook.")
    return cells, digest.hexdigest(), problems


def _code_of(name: str, cells: list[str]) -> str:
    """Every cell that defines `name`, for a person to read."""
    defines = re.compile(rf"^((def|class) +{re.escape(name)}\b|{re.escape(name)} *=)", re.MULTILINE)
    found = "\n\n".join(cell for cell in cells if defines.search(cell))
    if len(found) > MAX_CODE_CHARACTERS:
        found = f"{found[:MAX_CODE_CHARACTERS]}\n…"
    return clean(found)


def _assigns_something(name: str, code: str) -> bool:
    """Whether the code sets `name` to more than empty quotes and a comment."""
    return bool(re.search(rf"(?m)^{re.escape(name)} *\+?=[\s\"']*[^\s\"'#]", code))
