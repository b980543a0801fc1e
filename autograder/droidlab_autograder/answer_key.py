"""The hidden labels, and the one scorer behind marks, boards and standings."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from droidlab_autograder.zip_layout import ANSWER_KEY, read_manifest
from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.manifest import MANIFEST, Manifest


def balanced_accuracy(labels: Array, predictions: Array) -> float:
    """The mean of each class's recall. A constant answer scores 1 / the number of classes."""
    return float(np.mean([np.mean(predictions[labels == k] == k) for k in np.unique(labels)]))


@dataclass(frozen=True)
class AnswerKey:
    manifest: Manifest
    labels: Array
    is_public: Array
    groups: Array
    """A number for each image. Images that share one, such as faces in a photo, are related."""

    @classmethod
    def from_zip(cls, autograder_zip: Path) -> "AnswerKey":
        manifest = read_manifest(autograder_zip)
        if not manifest.ranked_file:
            raise UserError(f"{manifest.name} has no leaderboard.")
        try:
            with zipfile.ZipFile(autograder_zip) as archive:
                return cls(manifest, **np.load(io.BytesIO(archive.read(ANSWER_KEY))))
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError, TypeError) as error:
            raise UserError(f"{autograder_zip} is damaged ({error}). Release it again.") from None

    @classmethod
    def from_folder(cls, source: Path) -> "AnswerKey":
        manifest = Manifest.from_json((source / MANIFEST).read_bytes())
        with np.load(source / ANSWER_KEY) as arrays:
            return cls(manifest, **arrays)

    @property
    def ranked_file(self) -> str:
        """The file that the leaderboard ranks. `from_zip` refuses a release that has none."""
        assert self.manifest.ranked_file
        return self.manifest.ranked_file

    @property
    def aliases(self) -> Sequence[str]:
        """The other names under which the grader accepts the ranked file."""
        return self.manifest.aliases.get(self.ranked_file, ())

    @property
    def chance(self) -> float:
        return 1 / len(np.unique(self.labels[self.is_public]))

    def public_score(self, predictions: Array) -> float:
        return balanced_accuracy(self.labels[self.is_public], predictions[self.is_public])

    def private_score(self, predictions: Array) -> float:
        return balanced_accuracy(self.labels[~self.is_public], predictions[~self.is_public])
