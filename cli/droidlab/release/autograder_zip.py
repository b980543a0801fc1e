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
from droidlab.release.content import Content
from droidlab.release.handout import package_files
from droidlab_autograder import archive
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.saved_files import PredictionsCheck
from droidlab_datasets.prepared import PreparedData
from droidlab_kit.errors import UserError
from droidlab_kit.predictions import read_predictions

MIN_LEAD_OVER_CHANCE = 0.1
_EXECUTABLE = ("setup.sh", "run_autograder")


def stage_data(
    folder: Path, content: Content, prepared: PreparedData, secret: bytes, sample: bool
) -> ReleaseData:
    assignment = content.assignment
    (folder / "data").mkdir(parents=True)
    manifest = {
        "format": archive.FORMAT,
        "name": assignment.name,
        "title": assignment.title,
        "sample": sample,
        "classes": assignment.classes,
        "ranked_file": assignment.ranked_file,
        "points": {check.name: check.points for check in assignment.checks},
        "for_staff": [item.variable for item in assignment.for_staff],
        "model_input": vars(assignment.model_input),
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
    if grader_arrays := getattr(content.module("release"), "grader_arrays", None):
        for name, array in grader_arrays(prepared, data.random("release")).items():
            np.save(folder / "data" / name, array)
    return data


def record_reference_scores(data: ReleaseData, content: Content, reference: Path) -> ReleaseData:
    key, scores = data.key, {}
    for check in content.assignment.checks:
        if isinstance(check, PredictionsCheck):
            saved = (reference / check.name).read_bytes()
            score = key.public_score(read_predictions(saved, len(key.labels), key.classes))
            if score < key.chance + MIN_LEAD_OVER_CHANCE:
                raise UserError(
                    f"The reference {check.name} scores {score:.3f}, too near chance to set a "
                    "cut-off from. Check that the data is labelled rightly."
                )
            scores[check.name] = score
    _write_manifest(data.folder, data.manifest | {"reference_scores": scores})
    return ReleaseData(data.folder)


def write_autograder(path: Path, content: Content, staged: Path) -> None:
    engine = Path(droidlab_autograder.__path__[0])
    members = {name[2:]: member for name, member in package_files(engine / "container", ".")}
    members |= {name[2:]: member for name, member in package_files(staged, ".")}
    for folder, package in (
        (engine, engine.name),
        (Path(droidlab_kit.__path__[0]), droidlab_kit.__name__),
        (content.folder / "checks", archive.CHECKS_PACKAGE),
    ):
        members |= package_files(folder, f"{archive.LIBRARY}/{package}")
    with zipfile.ZipFile(path, "w") as written:
        for name, member in members.items():
            if "/container/" not in name and name != "requirements.in":
                info = zipfile.ZipInfo(name)
                info.external_attr = (0o100755 if name in _EXECUTABLE else 0o100644) << 16
                # Not compressed: inflating the arrays would take longer than grading does.
                written.writestr(info, member)


def _write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    (folder / archive.MANIFEST).write_text(json.dumps(manifest, indent=2))
