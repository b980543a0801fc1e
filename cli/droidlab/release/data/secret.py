"""The course secret: made once, kept out of git, and behind every split and test input."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from droidlab.release.data.fingerprint import refuse_other_secret
from droidlab_check import atomic
from droidlab_check.errors import UserError

_BYTES = 32


def course_secret(path: Path) -> bytes:
    """The file holds 64 hexadecimal digits."""
    if not path.exists():
        refuse_other_secret(None, path)
        if not path.parent.exists():
            path.parent.mkdir(parents=True, mode=0o700)
            (path.parent / ".gitignore").write_bytes(b"*\n")
        # A link appears whole or not at all, and never over another release's secret.
        with (
            contextlib.suppress(FileExistsError),
            tempfile.TemporaryDirectory(dir=path.parent) as scratch,
        ):
            draft = Path(scratch, "secret")
            atomic.write(draft, f"{secrets.token_hex(_BYTES)}\n", private=True)
            os.link(draft, path)
            print(f"Made a course secret in {path}. Back it up: later releases need the same one.")
    with contextlib.suppress(ValueError):
        if len(secret := bytes.fromhex(path.read_text("utf-8-sig"))) == _BYTES:
            refuse_other_secret(secret, path)
            return secret
    raise UserError(
        f"{path} is not a course secret, which is 64 hexadecimal digits. Restore it from your "
        "backup: a new secret would change the test set under your students' predictions."
    )
