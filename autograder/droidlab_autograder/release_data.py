"""An unpacked autograder.zip, as the judge reads it."""

import hmac
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.archive import MANIFEST


class ReleaseData:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = json.loads((folder / MANIFEST).read_bytes())

    @cached_property
    def key(self) -> AnswerKey:
        return AnswerKey.from_folder(self.folder)

    def array(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self.folder / "data" / f"{name}.npy", mmap_mode="r"))

    def random(self, subject: str) -> np.random.Generator:
        """The same numbers for the same `subject`, which nobody can foresee without the secret."""
        key = bytes.fromhex(self.manifest["input_key"])
        return np.random.default_rng(list(hmac.digest(key, subject.encode(), "sha256")))


@dataclass(frozen=True)
class Draw:
    """What a check builds its trials from."""

    data: ReleaseData
    random: np.random.Generator
    dtypes: dict[str, np.dtype] = field(default_factory=dict)
    """The types that the student's earlier right answers return, and so pass on in the notebook."""
    for_handout: bool = False
    """The trial is stored in the handout, so it should be small."""
