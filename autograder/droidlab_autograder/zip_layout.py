"""The layout of autograder.zip."""

import zipfile
from pathlib import Path

from droidlab_check.errors import UserError
from droidlab_check.manifest import FORMAT, MANIFEST, Manifest

ANSWER_KEY = "data/answer_key.npz"
"""Arrays `labels`, `is_public` and `groups`, with one entry per test image."""
AUDIT_IMAGES = "data/audit.p"
"""A pickle of `test_images`, `sealed_images` and `sealed_labels`."""
LIBRARY = "library"
"""The engine that the release was proved with."""
SOLUTION = "solution"
"""The solved notebook's code, its `.py` files, and the known mistakes."""
HIDDEN_FILES = "solution/hidden_files"
"""What only hidden tests may read."""
HANDOUT = "data/handout.zip"
"""The handout's data, with the lists that `shortened` names thinned out."""
SKELETON = "skeleton.ipynb"


def read_manifest(autograder_zip: Path) -> Manifest:
    try:
        with zipfile.ZipFile(autograder_zip) as archive:
            manifest = Manifest.from_json(archive.read(MANIFEST))
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
        raise UserError(
            f"{autograder_zip} is not an autograder.zip written by `droidlab release` ({error})."
        ) from error
    if manifest.format > FORMAT:
        raise UserError(f"{autograder_zip} comes from a newer droidlab. Upgrade droidlab.")
    if manifest.format < 2:
        raise UserError(
            f"{autograder_zip} is older than any release of droidlab. Release it again."
        )
    return manifest
