"""The layout of autograder.zip."""

import json
import zipfile
from pathlib import Path
from typing import Any

from droidlab_check.errors import UserError

FORMAT = 2
MANIFEST = "release.json"
ANSWER_KEY = "data/answer_key.npz"
"""Arrays `labels`, `is_public` and `groups`, with one entry per test image."""
AUDIT_IMAGES = "data/audit.p"
"""A pickle of `test_images`, `sealed_images` and `sealed_labels`."""
LIBRARY = "library"
"""The engine that the release was proved with, and its checks as the package `CHECKS_PACKAGE`."""
CHECKS_PACKAGE = "droidlab_checks"

_ADDED_IN_FORMAT_2: dict[str, Any] = {
    "bonus": [5, 3, 3, 1, 1, 1, 1, 1, 1, 1],
    "daily_attempts": None,
    "aliases": {},
}
"""What every format-1 release promised its students."""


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
    return _ADDED_IN_FORMAT_2 | manifest
