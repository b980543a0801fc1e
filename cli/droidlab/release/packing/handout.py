"""handout.zip: the blank files, the data, the kit, and the checks without the solution."""

import inspect
import io
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from droidlab.release.lesson.solved import Solved
from droidlab.release.libraries.requirements import Libraries
from droidlab.release.packing import check_files as bundling
from droidlab.release.packing.autograder import write_zip
from droidlab.release.proof.prover import upload_of
from droidlab_autograder.grade import Grading, children_for, reason
from droidlab_autograder.grader import Grader
from droidlab_autograder.library import library_files
from droidlab_autograder.process import Launcher
from droidlab_autograder.release import Release
from droidlab_check import judge
from droidlab_check.array_type import Array
from droidlab_check.errors import CannotCheckHere, UserError
from droidlab_check.judge import HandoutJudge, Recorded
from droidlab_check.manifest import MANIFEST
from droidlab_check.questions import Check
from droidlab_check.remote.recording import Recording
from droidlab_check.remote.sealing import Seal
from droidlab_check.run import Run, Symptom
from droidlab_kit.unpacking import index_files

MAX_RECORDED_BYTES = 40_000_000
_MAX_SYMPTOM_BYTES = 3_000_000


def write_handout(
    path: Path, solved: Solved, members: dict[str, bytes], libraries: Libraries
) -> None:
    members = members | {name: file.read_bytes() for name, file in library_files().items()}
    members["requirements.txt"] = libraries.handout_requirements.encode()
    write_zip(path, members | index_files(solved.content.name, members), zipfile.ZIP_DEFLATED)


def public_checks(
    solved: Solved, release: Release, arrays: dict[str, Array], recorded: dict[int, Recorded]
) -> dict[str, bytes]:
    """The handout's copy of the checks, with what the solution and the mistakes gave for it."""
    files = {
        MANIFEST: release.manifest.for_handout().to_json().encode(),
        judge.RECORDED: pickle.dumps(recorded, protocol=4),
    }
    for name, text in bundling.check_files(solved.content, for_handout=True).items():
        files[f"{judge.CHECKS}/{name}"] = text.encode()
    for name, array in arrays.items():
        np.save(file := io.BytesIO(), array)
        files[f"{judge.ARRAYS}/{name}.npy"] = file.getvalue()
    return {f"{judge.IN_HANDOUT}/{name}": content for name, content in files.items()}


def problems_in_handout(
    folder: Path, grader: Grader, reference: dict[str, bytes], question: str
) -> list[str]:
    """What `lab.check` would hold against the solution. `folder` holds the `public_checks`."""
    copy, scorer = HandoutJudge(folder / judge.IN_HANDOUT), grader.scorer(upload_of(reference))
    report = Grading(copy, scorer.submission, scorer.children, scorer.result).run([question])
    found = [result.feedback for result in report.results.values() if not result.right]
    found += [reason(f) for f in report.faults.values() if not isinstance(f, CannotCheckHere)]
    return [f"In the handout, the solution fails {question}: {text}" for text in found]


def record(
    solved: Solved,
    release: Release,
    check: Check,
    arrays: dict[str, Array],
    launcher: Launcher,
) -> Recorded:
    recorded = Recorded()
    if not (
        "solution" in inspect.signature(check.function).parameters or release.knows_mistakes(check)
    ):
        return recorded
    with release.running(children_for(release, launcher)):
        student, results = release.understudy(check.question), release.outline.results
        solution = Recording(release.solution(check, student), student, results)
        run = Run(check, student, solution, HandoutJudge.SEED, arrays)
        # A failure is reported later, once the files that the notebook saves are there.
        run.play()
        recorded.solution = solution.record
        again = replace(run, solution=release.solution(check, student))
        for message, symptoms in release.known_mistakes(again, None):
            _add_mistake(recorded, message, symptoms)
    if (size := len(pickle.dumps(recorded))) > MAX_RECORDED_BYTES:
        place = (
            f"{solved.content.path / 'checks.py'}, line {check.function.__code__.co_firstlineno}"
        )
        raise UserError(
            f"{place}: {check.name} would add {size / 1e6:.0f} MB to the handout. Try large inputs "
            "in a hidden check."
        )
    return recorded


def _add_mistake(recorded: Recorded, message: str, symptoms: list[Symptom]) -> None:
    if not recorded.solution.sealed:
        recorded.mistakes.append((message, list(filter(None, map(_storable, symptoms)))))
    # A variable's wrong value may be a short step from the right one, so it is sealed too.
    for sealed in recorded.solution.sealed.values():
        seals = (Seal.of(symptom.got, symptom.comparison) for symptom in symptoms)
        sealed.mistakes += [(message, seal) for seal in seals if seal]


def _storable(symptom: Symptom) -> Symptom | None:
    got = symptom.got
    if (
        isinstance(got, np.ndarray)
        and got.dtype == float
        and got.size > 1000
        and symptom.comparison.tolerance != 0
    ):
        symptom = replace(symptom, got=got.astype(np.float32))
    try:
        return symptom if len(pickle.dumps(symptom)) < _MAX_SYMPTOM_BYTES else None
    except TypeError:  # It holds an object, which could not be compared anyway.
        return None
