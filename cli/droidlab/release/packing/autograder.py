"""autograder.zip. It is first laid out in a folder, from which the grader can already run."""

import hmac
import json
import pickle
import re
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import droidlab_autograder
from droidlab.files import read_files, write_files, write_zip
from droidlab.release.data.preparing import save_check_arrays
from droidlab.release.lesson.outline import outline, solution_code
from droidlab.release.lesson.solved import Solved
from droidlab.release.libraries.lacking_imports import refuse_lacking_imports
from droidlab.release.libraries.requirements import Libraries
from droidlab.release.packing.check_files import check_files
from droidlab.release.packing.data_files import DataFiles
from droidlab.release.proof.samples import known_mistake
from droidlab_autograder import zip_layout
from droidlab_autograder.judge import CODE, AutograderJudge
from droidlab_autograder.library import library_files
from droidlab_autograder.process import PRELOADED
from droidlab_autograder.work import imported_by, shortened
from droidlab_check import judge
from droidlab_check.manifest import MANIFEST, Manifest, ModelInput, StaffMark
from droidlab_check.samples import Sample
from droidlab_datasets.prepared import PreparedData

CONTAINER = Path(droidlab_autograder.__file__).with_name("container")
"""The files that Gradescope runs."""


def stage(
    out: Path,
    solved: Solved,
    samples: list[Sample],
    prepared: PreparedData,
    libraries: Libraries,
    secret: bytes,
) -> AutograderJudge:
    data = DataFiles.of(solved.folder.path, prepared)
    checks = check_files(solved.folder, for_handout=False)
    refuse_lacking_imports(solved, checks, libraries)
    known = [asdict(known_mistake(solved, sample)) for sample in samples if sample.message]
    manifest = replace(
        _manifest(solved, prepared, libraries, secret),
        data_files=list(data.values),
        data_id=data.digest(),
        preloaded=sorted(_to_preload(solved, checks)),
    )
    write_files(
        out,
        {
            MANIFEST: manifest.to_json(),
            f"{zip_layout.SOLUTION}/{CODE}": json.dumps(
                solution_code(solved) | {"mistakes": known}
            ),
            **{
                f"{zip_layout.SOLUTION}/files/{name}": text for name, text in solved.scripts.items()
            },
            **{f"{judge.CHECKS}/{name}": text for name, text in checks.items()},
            "requirements.txt": libraries.container_requirements,
        },
    )
    write_files(out / zip_layout.HIDDEN_FILES, read_files(solved.folder.path / "hidden_files"))
    staged = AutograderJudge(out)
    save_check_arrays(out / judge.ARRAYS, solved.folder, prepared, staged, public=False)
    _save_test_sets(out, prepared)
    for_grading = shortened(
        {name: partial(bytes, content) for name, content in data.contents().items()},
        solved.assignment.shortened,
    )
    write_zip(out / zip_layout.HANDOUT, {name: read() for name, read in for_grading.items()})
    return staged


def amend_manifest(staged: AutograderJudge, **values: Any) -> AutograderJudge:
    write_files(staged.folder, {MANIFEST: replace(staged.manifest, **values).to_json()})
    return AutograderJudge(staged.folder)


def write_autograder(path: Path, staged: AutograderJudge, skeleton: str) -> None:
    """Only this outer zip is compressed: Gradescope unpacks it once, and not for each student."""
    library = {
        f"{zip_layout.LIBRARY}/{n}": file.read_bytes() for n, file in library_files().items()
    }
    own = read_files(staged.folder) | {zip_layout.SKELETON: skeleton.encode()}
    write_zip(path, read_files(CONTAINER) | own | library, level=1)


def _manifest(
    solved: Solved, prepared: PreparedData, libraries: Libraries, secret: bytes
) -> Manifest:
    assignment, points = solved.assignment, solved.assignment.points
    return Manifest(
        name=assignment.name,
        title=": ".join(filter(None, [solved.folder.course.name, assignment.title])),
        sample=solved.sample,
        points={question.name: points[question.name] for question in assignment.questions},
        changed_points=dict(assignment.changed_points),
        for_staff=[item.name for item in assignment.by_hand if not item.is_plot],
        visibility=assignment.visibility,
        aliases={name: list(others) for name, others in assignment.aliases.items()},
        classes=[list(words) for words in assignment.classes],
        test_count=len(prepared.test_labels),
        ranked_file=assignment.ranked_file,
        bonus=list(assignment.bonus),
        daily_attempts=assignment.daily_attempts,
        model_input=ModelInput(**assignment.model_input) if assignment.model_input else None,
        outline=outline(solved),
        versions=libraries.versions,
        modules=sorted(libraries.imports),
        staff_marks=[
            StaffMark(item.name, item.title, points[item.name], assignment.rubric(item))
            for item in assignment.by_hand
        ],
        input_key=hmac.digest(secret, f"inputs {assignment.name}".encode(), "sha256").hex(),
    )


def _to_preload(solved: Solved, checks: dict[str, str]) -> set[str]:
    """The libraries to load before the clock starts, whatever a student's notebook imports."""
    texts = [*(cell.text for cell in solved.source.cells), *checks.values()]
    # A module of the kit that the lesson imports brings its own libraries.
    asked = {f"{name.replace('.', '/')}.py" for name in imported_by(texts)}
    kit = (file.read_text("utf-8") for name, file in library_files().items() if name in asked)
    always = re.findall(r"(?m)^(?:import|from) .*", "\n".join(kit))
    return imported_by([*texts, *always]) & PRELOADED.keys()


def _save_test_sets(folder: Path, prepared: PreparedData) -> None:
    np.savez(
        folder / zip_layout.ANSWER_KEY,
        labels=prepared.test_labels,
        is_public=prepared.test_is_public,
        groups=prepared.test_groups,
    )
    audit = {n: getattr(prepared, n) for n in ("test_images", "sealed_images", "sealed_labels")}
    (folder / zip_layout.AUDIT_IMAGES).write_bytes(pickle.dumps(audit, protocol=4))
    for name, (images, labels) in prepared.model_tests.items():
        np.save(folder / "data" / f"{name}_images", images)
        np.save(folder / "data" / f"{name}_labels", labels)
