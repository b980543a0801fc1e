"""handout.zip: the blank files, the data, the library, and the checks without the solution."""

import inspect
import pickle
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from droidlab.files import read_files, write_files, write_zip
from droidlab.release.lesson.solved import Solved
from droidlab.release.packing.check_files import check_files
from droidlab.release.packing.data_files import DataFiles
from droidlab.release.progress import Progress
from droidlab_autograder.grading import children_for
from droidlab_autograder.judge import AutograderJudge
from droidlab_autograder.library import library_files
from droidlab_autograder.process import Launcher
from droidlab_check import judge
from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.manifest import MANIFEST
from droidlab_check.questions import Check
from droidlab_check.run import CheckRun, Symptom
from droidlab_kit.replay.handout_judge import IN_HANDOUT, RECORDED, HandoutJudge, Recorded
from droidlab_kit.replay.recording import Recording
from droidlab_kit.replay.sealing import Seal
from droidlab_kit.unpacking import index_files

MAX_RECORDED_BYTES = 40_000_000
_MAX_SYMPTOM_BYTES = 3_000_000


def write_handout(
    path: Path, assignment: str, data: DataFiles, checks: Path, texts: Mapping[str, str]
) -> None:
    """`checks` is the folder that `write_public_checks` filled."""
    files = data.contents() | {name: text.encode() for name, text in texts.items()}
    files |= {f"{IN_HANDOUT}/{name}": file for name, file in read_files(checks).items()}
    files |= {name: file.read_bytes() for name, file in library_files().items()}
    write_zip(path, files | index_files(assignment, files), level=5)


def write_public_checks(
    out: Path, solved: Solved, staged: AutograderJudge, recorded: dict[int, Recorded]
) -> None:
    write_files(out / judge.CHECKS, check_files(solved.folder, for_handout=True))
    write_files(out, {MANIFEST: staged.manifest.for_handout().to_json()})
    write_files(out, {RECORDED: pickle.dumps(recorded, protocol=4)})


def record(
    solved: Solved,
    staged: AutograderJudge,
    arrays: Mapping[str, Array],
    launcher: Launcher,
    say: Progress,
) -> dict[int, Recorded]:
    """What the solution and the known mistakes give on the handout's inputs, by check's number."""
    public = [(n, check) for n, check in enumerate(staged.assignment.checks) if not check.hidden]
    recorded = {}
    with staged.running(children_for(staged, launcher)):
        for number, check in say.each(public, "checks"):
            recorded[number] = _record(staged, check, arrays)
            if (size := len(pickle.dumps(recorded[number]))) > MAX_RECORDED_BYTES:
                line = check.function.__code__.co_firstlineno
                raise UserError(
                    f"{solved.folder.path / 'checks.py'}, line {line}: {check.name} would add "
                    f"{size / 1e6:.0f} MB to the handout. Try large inputs in a hidden check."
                )
    return recorded


def _record(staged: AutograderJudge, check: Check, arrays: Mapping[str, Array]) -> Recorded:
    takes_solution = "solution" in inspect.signature(check.function).parameters
    if not (takes_solution or staged.knows_mistakes(check)):
        return Recorded()
    student = staged.understudy(check.question)
    solution = Recording(staged.solution(check, student), student, staged.outline.results)
    run = CheckRun(check, student, solution, HandoutJudge.SEED, arrays)
    run.play()  # The proof reports a failure, once the files that the notebook saves are there.
    recorded = Recorded(solution.record)
    again = replace(run, solution=staged.solution(check, student))
    for message, symptoms in staged.known_mistakes(again, None):
        _add_mistake(recorded, message, symptoms)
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
    is_large = isinstance(got, np.ndarray) and got.dtype == float and got.size > 1000
    if is_large and symptom.comparison.tolerance != 0:
        symptom = replace(symptom, got=got.astype(np.float32))
    try:
        return symptom if len(pickle.dumps(symptom)) < _MAX_SYMPTOM_BYTES else None
    except TypeError:  # It holds an object, which could not be compared anyway.
        return None
