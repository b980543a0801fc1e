"""What a course commits of its secret and data, so that no later release breaks students' work.

Each value is keyed by the secret, so the files give away neither it nor a label.
"""

import hashlib
import hmac
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_check import atomic
from droidlab_check.errors import UserError
from droidlab_datasets.prepared import EDITION, PreparedData

FOLDER = Path("fingerprints")


@dataclass(frozen=True)
class Fingerprint:
    secret: str
    data: dict[str, str] = field(default_factory=dict)
    """A hash of the test split and of each file handed out. Empty until real data is used."""
    reference_scores: dict[str, float] = field(default_factory=dict)
    baseline_scores: dict[str, float] = field(default_factory=dict)
    """Both are kept so that training again cannot move a cut-off in the middle of term."""
    edition: int = 1
    format: int = 2

    @classmethod
    def of(cls, secret: bytes, prepared: PreparedData | None = None) -> "Fingerprint":
        parts: dict[str, list[Any]] = {}
        if prepared:
            tests = [prepared.test_labels, prepared.test_is_public, prepared.test_images]
            parts["the test split"] = tests
            if prepared.model_tests:
                parts["the images that models are marked on"] = [prepared.model_tests]
            for name, value in sorted(prepared.handout_files.items()):
                parts.setdefault(name.partition("/")[0], []).append([name, value])
        return cls(_keyed(secret, "secret"), {n: _keyed(secret, v) for n, v in parts.items()})


def path_of(name: str) -> Path:
    return FOLDER / f"{name}.json"


def recorded(name: str) -> Fingerprint | None:
    if not path_of(name).exists():
        return None
    try:
        return Fingerprint(**json.loads(path_of(name).read_bytes()))
    except (ValueError, TypeError):
        raise UserError(f"{path_of(name)} is damaged. Restore it from git.") from None


def edition_of(name: str) -> int:
    earlier = recorded(name)
    return earlier.edition if earlier and earlier.data else EDITION


def record(name: str, fingerprint: Fingerprint) -> bool:
    """Write the fingerprint, and return whether the file changed."""
    if fingerprint == recorded(name):
        return False
    FOLDER.mkdir(exist_ok=True)
    atomic.write(path_of(name), json.dumps(asdict(fingerprint), indent=2) + "\n")
    return True


def refuse_other_secret(secret: bytes | None, path: Path) -> None:
    for file in FOLDER.glob("*.json"):
        earlier = recorded(file.stem)
        if earlier and (secret is None or earlier.secret != Fingerprint.of(secret).secret):
            raise UserError(
                f"This course was released with another secret than {path}"
                f"{'' if secret else ', which is missing'}; a new one would void students' work.\n"
                f"Copy that file from whoever released first. For a new term, delete {FOLDER}/."
            )


def refuse_other_data(name: str, earlier: Fingerprint, now: Fingerprint) -> None:
    if changed := [part for part, value in earlier.data.items() if now.data.get(part) != value]:
        raise UserError(
            f"The data differs from {name}'s last release ({', '.join(changed)}), which would void "
            f"students' work.\nUse the same data and options as then. To start afresh, delete "
            f"{path_of(name)} and hand out the new handout."
        )


def _keyed(secret: bytes, value: Any) -> str:
    digest = hmac.new(secret, b"fingerprint", hashlib.sha256)
    for piece in _pieces(value):
        digest.update(len(piece).to_bytes(8) + piece)
    return digest.hexdigest()[:16]


def _pieces(value: Any) -> Iterator[bytes]:
    """The value as bytes. A pickle would change with the libraries and with how it was built."""
    if isinstance(value, dict):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, bytes):
        yield value
    else:
        array = np.asarray(value)
        yield str(array.shape).encode()
        yield repr(value).encode() if array.dtype.hasobject else array.tobytes()
