"""The hidden labels, and the one scorer behind marks, boards and standings."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from droidlab_autograder.archive import ANSWER_KEY, read_manifest
from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.manifest import MANIFEST, Manifest


def balanced_accuracy(labels: Array, predictions: Array) -> float:
    """The mean of each class's recall. A constant answer scores 1 / the number of classes."""
    return float(np.mean([np.mean(predictions[labels == k] == k) for k in np.unique(labels)]))


@dataclass(frozen=True)
class AnswerKey:
    title: str
    sample: bool
    """True when the release was made from generated data."""
    classes: list[list[str]]
    """For each class number, the words that name it; the handout's own word comes first."""
    ranked_file: str
    reference_scores: dict[str, float]
    """Public score of each reference model, by the name of its predictions file."""
    labels: Array
    is_public: Array
    groups: Array
    bonus: Sequence[float] = ()
    """Points for each place."""

    @classmethod
    def from_zip(cls, autograder_zip: Path) -> "AnswerKey":
        manifest = read_manifest(autograder_zip)
        if not manifest.ranked_file:
            raise UserError(f"{manifest.name} has no leaderboard.")
        try:
            with zipfile.ZipFile(autograder_zip) as archive:
                return cls._parse(manifest, archive.read(ANSWER_KEY))
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError, TypeError) as error:
            raise UserError(f"{autograder_zip} is damaged ({error}). Release it again.") from None

    @classmethod
    def from_folder(cls, source: Path) -> "AnswerKey":
        manifest = Manifest.from_json((source / MANIFEST).read_bytes())
        return cls._parse(manifest, (source / ANSWER_KEY).read_bytes())

    @classmethod
    def _parse(cls, manifest: Manifest, arrays: bytes) -> "AnswerKey":
        described = ("title", "sample", "classes", "ranked_file", "reference_scores", "bonus")
        return cls(
            **{name: getattr(manifest, name) for name in described}, **np.load(io.BytesIO(arrays))
        )

    @property
    def chance(self) -> float:
        return 1 / len(np.unique(self.labels[self.is_public]))

    def public_score(self, predictions: Array) -> float:
        return balanced_accuracy(self.labels[self.is_public], predictions[self.is_public])

    def private_score(self, predictions: Array) -> float:
        return balanced_accuracy(self.labels[~self.is_public], predictions[~self.is_public])
