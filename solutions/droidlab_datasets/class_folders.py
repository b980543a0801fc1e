"""Pictures sorted into one folder per class."""

import hashlib
from dataclasses import dataclass

from droidlab_datasets.images import IMAGE_SUFFIXES
from droidlab_datasets.labels import Labels
from droidlab_datasets.tree import File
from droidlab_kit.errors import UserError


@dataclass(frozen=True)
class LabelledFile:
    key: bytes
    """A hash of the file's bytes, so that its name does not matter."""
    file: File
    label: str


def read_class_folders(files: list[File], labels: Labels) -> list[LabelledFile]:
    """Each picture once, in order of key, labelled by the name of the folder that holds it."""
    found: dict[bytes, LabelledFile] = {}
    for file in files:
        if file.suffix not in IMAGE_SUFFIXES:
            continue
        label = labels.of(file.path.parent.name.removesuffix(".zip"), file.path)
        key = hashlib.sha256(file.read()).digest()
        first = found.setdefault(key, LabelledFile(key, file, label))
        if first.label != label:
            raise UserError(
                f"{first.file.path} and {file.path} are one picture in two classes. Remove one."
            )
    return [found[key] for key in sorted(found)]
