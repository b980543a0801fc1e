"""Writing generated files into a folder that an instructor also works in."""

import hashlib
import json
from pathlib import Path

from droidlab_check import atomic
from droidlab_check.errors import UserError

RECORD = ".droidlab-files.json"
_FORMAT = 1


def written_before(out: Path) -> dict[str, str]:
    """Each file's digest as it was generated, which tells our files from the instructor's."""
    if not (out / RECORD).exists():
        return {}
    try:
        record = json.loads((out / RECORD).read_bytes())
        if record["format"] > _FORMAT:
            raise UserError(f"{out} was written by a newer droidlab. Upgrade droidlab.")
        return dict(record["files"])
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{out / RECORD} is damaged. Restore it, or delete it.") from error


def update(out: Path, files: dict[str, bytes], folders: list[str]) -> None:
    """Write `files`, and remove our earlier files from `folders`. Edited files are never lost."""
    # Each of these maps names to digests: as last generated, as generated now, and on the disk.
    before = written_before(out)
    after = {name: old for name, old in before.items() if not name.startswith(tuple(folders))}
    after |= {name: _digest(content) for name, content in files.items()}
    present = {n: _digest((out / n).read_bytes()) for n in before | after if (out / n).is_file()}
    edited = {n for n, now in present.items() if now not in (before.get(n), after.get(n))}
    if clashes := [name for name in files if name in edited and after[name] != before.get(name)]:
        raise UserError(
            f"Nothing was written, since it would replace your own {', '.join(clashes)} in {out}. "
            "Move that aside, run this again, and carry your changes over."
        )
    for name in present.keys() - after.keys() - edited:
        if (out / name).resolve().is_relative_to(out.resolve()):
            (out / name).unlink()
    for name, content in files.items():
        if name in edited:
            print(f"Kept your changes to {name}.")
        elif present.get(name) != after[name]:
            replace_file(out / name, content)
    record = json.dumps({"format": _FORMAT, "files": after}, indent=1, sort_keys=True)
    replace_file(out / RECORD, record.encode() + b"\n")


def replace_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write(path, content)


def _digest(content: bytes) -> str:
    # Git on Windows changes line ends, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
