"""Replacing a file in one step, so that a crash or a full disk leaves the old one whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yields an empty draft, which becomes `path` if the block ends without an error.

    Only its owner can read a `private` file.
    """
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        draft.touch(0o600 if private else 0o666)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: bytes | str, private: bool = False) -> None:
    with replacing(path, private) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
