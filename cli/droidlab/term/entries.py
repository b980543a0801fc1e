"""What staff need of one submission, taken from its results and from the upload itself."""

import base64
import hashlib
import json
import re
from pathlib import Path
from typing import Any

from droidlab.term.folder import Folder
from droidlab.term.records import Answer, Entry, Outcome, Question
from droidlab.term.text import clean, some_of
from droidlab_autograder.intake import SubmittedFile, open_submission, plain_name
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person

MAX_PICTURE_BYTES = 10_000_000
MAX_NOTEBOOK_BYTES = 50_000_000
MAX_NOTEBOOKS = 8
MAX_CODE_CHARACTERS = 6000

_PICTURE_KINDS = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg"}
_EMBEDDED_PLOT = re.compile(r'<img [^>]*?src="data:image/png;base64,([A-Za-z0-9+/=]+)"')
_STAFF_PART = re.compile(r"^Marked by staff.*", re.MULTILINE | re.DOTALL)


def entry_from_results(submission_id: str, people: list[Person], results: dict[str, Any]) -> Entry:
    extra = results["extra_data"]
    return Entry(
        id=clean(submission_id),
        people=[Person(*map(clean, (p.name, p.sid, p.email))) for p in people],
        score=results["score"],
        outcomes={test["name"]: _outcome(test) for test in results["tests"] if "max_score" in test},
        answers={name: Answer(text=clean(t)) for name, t in extra.get("for_staff", {}).items()},
        remarks=clean(_STAFF_PART.sub("", results.get("output", ""))).strip(),
        faults=sorted(set(map(clean, extra["grader_faults"].values()))),
        notes=[clean(note) for note in (*extra["flags"], *extra.get("problems", []))],
    )


def _outcome(test: dict[str, Any]) -> Outcome:
    extra = test.get("extra_data") or {}
    returned = extra.get("returned") or {}
    return Outcome(
        score=test.get("score"),
        section=test.get("number", ""),
        message=clean(test.get("output", "")).strip(),
        mistake=clean(extra.get("mistake") or ""),
        returned_digest=returned.get("digest", ""),
        returned_summary=clean(returned.get("summary", "")),
    )


def add_embedded_plots(entry: Entry, results: dict[str, Any], folder: Folder) -> None:
    """Only the picture is taken from a plot's entry. Its HTML is never passed on."""
    for test in results["tests"]:
        if "max_score" not in test and (found := _EMBEDDED_PLOT.search(test["output"])):
            name = test["name"].partition(":")[0]
            if entry.answer(name).is_blank:
                entry.answers[name] = Answer(picture=folder.keep(base64.b64decode(found[1]), "png"))


def add_upload(entry: Entry, path: Path, questions: list[Question], folder: Folder) -> list[str]:
    """Adds its plots and its code. Returns what is wrong with it."""
    with open_submission(path) as upload:
        files = sorted(upload.files, key=lambda file: (len(file.path.parts), file.path))
        problems = list(upload.problems[:10])
        for question in questions:
            if question.name.endswith(".png") and question.by_staff:
                entry.answers[question.name] = _picture(question.name, files, folder)
        notebooks = [file for file in files if plain_name(file.path.name).endswith(".ipynb")]
        cells, digest = [], hashlib.sha256()
        for file in notebooks[:MAX_NOTEBOOKS]:
            try:
                content = file.read(MAX_NOTEBOOK_BYTES)
                digest.update(content)
                cells += _code_cells(content)
            except (UserError, LookupError, RecursionError, TypeError, ValueError):
                problems.append(f"{file.path} cannot be read as a notebook.")
    if notebooks:
        entry.notebook_digest = digest.hexdigest()
    elif files:
        problems.append(f"It has no notebook, only {some_of([str(f.path) for f in files])}.")
    elif not problems:
        problems.append("It holds no files.")
    code = {q.name: text for q in questions if not q.by_staff and (text := _code_of(q.name, cells))}
    for name in [name for name, answer in entry.answers.items() if answer.is_blank]:
        if re.search(
            rf"(?m)^{re.escape(name)} *\+?=[\s\"']*[^\s\"'#]", cell := _code_of(name, cells)
        ):
            entry.answers[name] = Answer(
                text=f"The grader found no text. The notebook has:\n{cell}"
            )
    entry.code = folder.keep(json.dumps(code).encode(), "json") if code else ""
    return [clean(problem) for problem in problems]


def _picture(name: str, files: list[SubmittedFile], folder: Folder) -> Answer:
    alike = [file for file in files if plain_name(file.path.name) == plain_name(name)]
    exact = [file for file in alike if file.path.name.casefold() == name.casefold()]
    # `plain_name` drops a final number, but figure_2.png must not stand in for figure_1.png.
    renamed = [file for file in alike if name[:-4].casefold() in file.path.name.casefold()]
    file = next(iter(exact or renamed), None)
    if not file:
        return Answer()
    try:
        content = file.read(MAX_PICTURE_BYTES)
    except UserError as error:
        return Answer(text=clean(f"{error} Open it in the submission itself."))
    for start, kind in _PICTURE_KINDS.items():
        if content.startswith(start):
            return Answer(picture=folder.keep(content, kind))
    return Answer(text=clean(f"{file.path} is not a PNG. Open it in the submission itself."))


def _code_cells(notebook: bytes) -> list[str]:
    cells = json.loads(notebook)["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def _code_of(name: str, cells: list[str]) -> str:
    """Every cell that defines it, for a person to read."""
    defines = re.compile(rf"^((def|class) +{re.escape(name)}\b|{re.escape(name)} *=)", re.MULTILINE)
    found = "\n\n".join(cell for cell in cells if name in cell and defines.search(cell))
    return clean(found[:MAX_CODE_CHARACTERS] + "\n…" * (len(found) > MAX_CODE_CHARACTERS))
