"""Laying out what autograder.zip holds, in a folder that the grader can run from."""

import hashlib
import hmac
import json
import pickle
import re
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

import droidlab_autograder
from droidlab.release.lesson.folder import package_files
from droidlab.release.lesson.outline import outline, solution_code
from droidlab.release.lesson.solved import Solved
from droidlab.release.libraries.requirements import Libraries
from droidlab.release.packing import check_files as bundling
from droidlab.release.proof.samples import known_mistake
from droidlab_autograder import archive
from droidlab_autograder.library import library_files
from droidlab_autograder.process import PRELOADED
from droidlab_autograder.release import CODE, Release
from droidlab_autograder.work import imported_by
from droidlab_check import judge
from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.manifest import MANIFEST, Manifest, ModelInput, StaffMark
from droidlab_check.notebook.cells import Cell
from droidlab_check.samples import Sample
from droidlab_datasets.prepared import PreparedData
from droidlab_kit.source.reading import Source

_EXECUTABLE = ("setup.sh", "run_autograder")


def stage(
    folder: Path,
    solved: Solved,
    samples: list[Sample],
    prepared: PreparedData,
    libraries: Libraries,
    secret: bytes,
) -> dict[str, bytes]:
    """Returns the data files, which the handout holds too."""
    content = solved.content
    data = {name: _as_file(value) for name, value in prepared.handout_files.items()}
    data |= package_files(content.path / "files", "")
    checks = bundling.check_files(content, for_handout=False)
    _refuse_missing_libraries(solved, checks, libraries)
    data_id = hashlib.sha256(b"".join(data.values())).hexdigest()
    known = [asdict(known_mistake(solved, sample)) for sample in samples if sample.message]
    manifest = replace(
        _manifest(solved, prepared, libraries, secret),
        data_files=list(data),
        data_id=data_id,
        preloaded=sorted(_imports(solved, checks)),
    )
    write_files(
        folder,
        {
            MANIFEST: manifest.to_json(),
            f"{archive.SOLUTION}/{CODE}": json.dumps(solution_code(solved) | {"mistakes": known}),
            **{f"{archive.SOLUTION}/files/{name}": text for name, text in solved.scripts.items()},
            **{f"{judge.CHECKS}/{name}": text for name, text in checks.items()},
            "requirements.txt": libraries.container_requirements,
        },
    )
    _stage_data(folder, prepared)
    write_zip(folder / archive.HANDOUT, data)
    return data


def check_arrays(
    solved: Solved, prepared: PreparedData, release: Release, public: bool
) -> dict[str, Array]:
    """What checks read from `data`: in the autograder, or in the handout if `public`."""
    make = solved.content.data_step("check_data")
    return (
        dict(make(prepared, release.random(f"check data, public {public}"), public)) if make else {}
    )


def stage_arrays(folder: Path, arrays: Mapping[str, Array]) -> None:
    for name, array in arrays.items():
        np.save(folder / judge.ARRAYS / name, array)


def amend_manifest(release: Release, **values: Any) -> Release:
    (release.folder / MANIFEST).write_text(replace(release.manifest, **values).to_json())
    return Release(release.folder)


def write_autograder(path: Path, staged: Path) -> None:
    members = dict(package_files(Path(droidlab_autograder.__path__[0], "container"), ""))
    members |= package_files(staged, "")
    members |= {f"{archive.LIBRARY}/{n}": file.read_bytes() for n, file in library_files().items()}
    write_zip(path, members)


def write_zip(
    path: Path, members: Mapping[str, bytes], compression: int = zipfile.ZIP_STORED
) -> None:
    """By default not compressed: inflating the arrays would take longer than grading does."""
    with zipfile.ZipFile(path, "w") as written:
        for name, member in members.items():
            # With a fixed date, so that the same content is the same file.
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if name in _EXECUTABLE else 0o100644) << 16
            written.writestr(info, member, compression, compresslevel=1)


def write_files(folder: Path, files: Mapping[str, bytes | str]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def _as_file(value: object) -> bytes:
    return value if isinstance(value, bytes) else pickle.dumps(value, protocol=4)


def _manifest(
    solved: Solved, prepared: PreparedData, libraries: Libraries, secret: bytes
) -> Manifest:
    assignment, points = solved.assignment, solved.assignment.points
    return Manifest(
        name=assignment.name,
        title=": ".join(filter(None, [solved.content.course.name, assignment.title])),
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


def _imports(solved: Solved, checks: dict[str, str]) -> set[str]:
    """The libraries to load before the clock starts, whatever a student's notebook imports."""
    texts = [*(cell.text for cell in solved.source.cells), *checks.values()]
    asked = {f"{name.replace('.', '/')}.py" for name in imported_by(texts)}
    kit = (file.read_text("utf-8") for name, file in library_files().items() if name in asked)
    always = re.findall(r"(?m)^(?:import|from) .*", "\n".join(kit))
    return imported_by([*texts, *always]) & PRELOADED.keys()


def _stage_data(folder: Path, prepared: PreparedData) -> None:
    (folder / judge.ARRAYS).mkdir(parents=True)
    np.savez(
        folder / archive.ANSWER_KEY,
        labels=prepared.test_labels,
        is_public=prepared.test_is_public,
        groups=prepared.test_groups,
    )
    audit = {n: getattr(prepared, n) for n in ("test_images", "sealed_images", "sealed_labels")}
    (folder / archive.AUDIT_IMAGES).write_bytes(pickle.dumps(audit, protocol=4))
    for name, (images, labels) in prepared.model_tests.items():
        np.save(folder / "data" / f"{name}_images", images)
        np.save(folder / "data" / f"{name}_labels", labels)


def _refuse_missing_libraries(solved: Solved, checks: dict[str, str], libraries: Libraries) -> None:
    """The checks and the graded answers must be able to run in the zip's own container."""
    source, folder = solved.source, solved.content.path
    asked = {w for check in solved.assignment.checks for w in check.words} & {*solved.answers}
    own = {name.partition("/")[0].removesuffix(".py") for name in [*solved.scripts, *checks]}
    own |= {file.stem for file in (folder / "files").glob("*")}
    places = [
        (solved.place_of(s.text), s, {"droidlab_kit"}) for n in asked for s in source.needs(n)
    ]
    for name, text in checks.items():
        places += [
            (f"{folder / name}, line {s.line}", s, set())
            for s in Source([Cell(name, text)]).statements
        ]
    for place, statement, allowed in places:
        for module in statement.imports - libraries.imports - own - allowed - {"droidlab_check"}:
            advice = (
                "Checks can import only droidlab_check of droidlab's."
                if "droidlab" in module
                else f"Add its library to {folder / 'requirements.txt'}."
            )
            raise UserError(f"{place}: the autograder would lack {module}. {advice}")
