"""autograder.zip: the engine, one assignment's checks, and the hidden data."""

import hmac
import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

import droidlab_autograder
import droidlab_kit
from droidlab.release.content import Content, package_files
from droidlab.release.libraries import libraries_of
from droidlab_autograder import archive
from droidlab_autograder.release_data import ReleaseData
from droidlab_datasets.prepared import PreparedData

_EXECUTABLE = ("setup.sh", "run_autograder")


def stage_data(
    folder: Path, content: Content, prepared: PreparedData, secret: bytes, sample: bool
) -> ReleaseData:
    assignment, points = content.assignment, content.assignment.points
    (folder / "data").mkdir(parents=True)
    manifest = {
        "format": archive.FORMAT,
        "name": assignment.name,
        "title": ": ".join(filter(None, [content.course.name, assignment.title])),
        "sample": sample,
        "classes": assignment.classes,
        "ranked_file": assignment.ranked_file,
        "points": {check.name: points[check.name] for check in assignment.checks},
        "changed_points": dict(assignment.changed_points),
        "bonus": list(assignment.bonus),
        "daily_attempts": assignment.daily_attempts,
        "aliases": dict(assignment.aliases),
        "for_staff": [item.variable for item in assignment.for_staff if not item.is_plot],
        "staff_marks": [
            {"name": i.variable, "title": i.title, "points": points[i.variable], "rubric": i.rubric}
            for i in assignment.for_staff
        ],
        "model_input": assignment.model_input and vars(assignment.model_input),
        "reference_scores": {},
        # Derived, so that the zip does not hold the secret behind the split.
        "input_key": hmac.digest(secret, f"inputs {assignment.name}".encode(), "sha256").hex(),
    }
    _write_manifest(folder, manifest)
    np.savez(
        folder / archive.ANSWER_KEY,
        labels=prepared.test_labels,
        is_public=prepared.test_is_public,
        groups=prepared.test_groups,
    )
    audit = {n: getattr(prepared, n) for n in ("test_images", "sealed_images", "sealed_labels")}
    (folder / archive.AUDIT_IMAGES).write_bytes(pickle.dumps(audit, protocol=4))
    data = ReleaseData(folder)
    grader_arrays = content.hook("release", "grader_arrays")
    arrays = grader_arrays(prepared, data.random("release")) if grader_arrays else {}
    for name, (images, labels) in prepared.model_tests.items():
        arrays |= {f"{name}_images": images, f"{name}_labels": labels}
    for name, array in arrays.items():
        np.save(folder / "data" / name, array)
    return data


def with_reference_scores(data: ReleaseData, scores: dict[str, float]) -> ReleaseData:
    _write_manifest(data.folder, data.manifest | {"reference_scores": scores})
    return ReleaseData(data.folder)


def write_autograder(path: Path, content: Content, staged: Path) -> None:
    engine = Path(droidlab_autograder.__path__[0])
    members = dict(package_files(engine / "container", "")) | dict(package_files(staged, ""))
    for folder in (engine, engine.with_name("droidlab_check"), Path(droidlab_kit.__path__[0])):
        members |= package_files(folder, f"{archive.LIBRARY}/{folder.name}")
    members |= _checks(content.folder, f"{archive.LIBRARY}/{archive.CHECKS_PACKAGE}")
    members["requirements.txt"] = libraries_of(content.folder).container_requirements.encode()
    with zipfile.ZipFile(path, "w") as written:
        for name, member in members.items():
            if "/container/" not in name:
                info = zipfile.ZipInfo(name)
                info.external_attr = (0o100755 if name in _EXECUTABLE else 0o100644) << 16
                # Not compressed: inflating the arrays would take longer than grading does.
                written.writestr(info, member)


def _checks(folder: Path, under: str) -> dict[str, bytes]:
    """A `checks/` package goes alone; a `checks.py` takes along the modules beside it."""
    if (folder / "checks").is_dir():
        return dict(package_files(folder / "checks", under))
    modules = {f"{under}/{file.name}": file.read_bytes() for file in sorted(folder.glob("*.py"))}
    return modules | {f"{under}/__init__.py": b"from .checks import ASSIGNMENT\n"}


def _write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    (folder / archive.MANIFEST).write_text(json.dumps(manifest, indent=2))
