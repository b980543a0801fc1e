"""The layout of autograder.zip."""

import json
import zipfile
from pathlib import Path
from typing import Any

from droidlab_check.errors import UserError

FORMAT = 3
MANIFEST = "release.json"
ANSWER_KEY = "data/answer_key.npz"
"""Arrays `labels`, `is_public` and `groups`, with one entry per test image."""
AUDIT_IMAGES = "data/audit.p"
"""A pickle of `test_images`, `sealed_images` and `sealed_labels`."""
LIBRARY = "library"
"""The engine that the release was proved with."""
SOLUTION = "solution"
"""The solved notebook's code, its `.py` files, and the known mistakes."""
HANDOUT = "data/handout.zip"
SKELETON = "skeleton.ipynb"


def read_manifest(autograder_zip: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(autograder_zip) as archive:
            manifest: dict[str, Any] = json.loads(archive.read(MANIFEST))
    except (OSError, zipfile.BadZipFile, KeyError, ValueError) as error:
        raise UserError(
            f"{autograder_zip} is not an autograder.zip written by `droidlab release` ({error})."
        ) from error
    if manifest["format"] > FORMAT:
        raise UserError(f"{autograder_zip} comes from a newer droidlab. Upgrade droidlab.")
    if manifest["format"] < 2:
        raise UserError(
            f"{autograder_zip} is older than any release of droidlab. Release it again."
        )
    return manifest
