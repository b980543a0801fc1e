"""Putting a handout's files in the working folder, over an older one's but never the student's.

The first cell runs this file by its path, before there is a kit to import, so it uses the standard
library alone. Students keep that cell: `unpack` and `refresh` must keep their arguments.
"""

import contextlib
import hashlib
import importlib.util
import json
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

_THIS_FILE = "droidlab_kit/unpacking.py"
_KIT = ("droidlab_autograder/", "droidlab_check/", "droidlab_kit/", "lab_checks/")
_RECORD = Path(".handouts.json")


def index_files(assignment: str, members: Mapping[str, bytes]) -> dict[str, bytes]:
    """The two files that complete a handout: its checksums, and the list of what to unpack."""
    sums = {name: _sum(data) for name, data in members.items() if name != f"{assignment}.ipynb"}
    return {
        f"{assignment}.sums": json.dumps(sums, indent=0).encode(),
        f"{assignment}.files": "\n".join([*sums, f"{assignment}.sums"]).encode(),
    }


def unpack(archive: Path, top: Path, listing: str) -> bool:
    """Move in the files of `archive`, which lie in `top`. Returns whether any was new."""
    sums_file = Path(listing).with_suffix(".sums").name
    new = json.loads((top / sums_file).read_bytes())
    handed_out = _handed_out()
    changed = False
    for name in set(_listed(Path(listing))) - {*new, sums_file}:
        if Path(name).is_file() and not _is_students(name, handed_out):
            Path(name).unlink()
    for name, checksum in new.items():
        path = Path(name)
        if path.exists() and _sum(path.read_bytes()) == checksum:
            continue
        if not path.exists() or not _is_students(name, handed_out):
            path.parent.mkdir(parents=True, exist_ok=True)
            (top / name).replace(path)
            Path(importlib.util.cache_from_source(name)).unlink(missing_ok=True)
            changed = True
        elif (name, checksum) not in handed_out:
            print(f"Your {name} is kept. For the handout's, rename yours and run this cell again.")
    # Last, so that an interrupted run is done again.
    (top / _RECORD).write_text(json.dumps({"from": str(archive), "seen": [*_zips_here()]}))
    for name in (sums_file, listing, _RECORD.name):
        (top / name).replace(name)
    if changed:
        _forget_kit()
    return changed


def update(listing: str) -> bool:
    """Unpack a handout that has arrived since the last. Returns whether anything changed.

    `listing` is `NAME.files`, or a pattern for it.
    """
    seen = _record().get("seen", [])
    arrived = [archive for stamp, archive in _zips_here().items() if stamp not in seen]
    for archive in sorted(arrived, key=lambda file: file.stat().st_mtime, reverse=True):
        if not zipfile.is_zipfile(archive):
            print(f"{archive} is not used: it is cut short or still arriving, or is a web page.")
        elif member := _listing_in(archive, listing):
            with tempfile.TemporaryDirectory(dir=".") as scratch:
                with zipfile.ZipFile(archive) as handout:
                    handout.extractall(scratch)
                changed = unpack(archive, Path(scratch, member.parent), member.name)
            if changed:
                print(f"The kit, the checks and the data are now those of {archive}.")
            return changed
    return False


def refresh(listing: str) -> None:
    """Make the next import of the kit give the newest, however its files got here."""
    update(listing)
    _forget_kit()


def last_zip(folder: Path) -> Path | None:
    """The zip that the files in `folder` came from, if it is still there."""
    name = _record(folder).get("from")
    return folder / name if name and (folder / name).exists() else None


def _listing_in(archive: Path, listing: str) -> PurePosixPath | None:
    """None for another assignment's handout, and for one from before handouts could be updated."""
    with zipfile.ZipFile(archive) as opened:
        members = [PurePosixPath(name) for name in opened.namelist()]
    ours = (member for member in members if member.match(listing) and Path(member.name).exists())
    return next((member for member in ours if member.parent / _THIS_FILE in members), None)


def _handed_out() -> set[tuple[str, str]]:
    """The names and checksums of what the handouts here came with."""
    files = set()
    for listing in Path().glob("*.files"):
        sums = listing.with_suffix(".sums")
        if sums.name in _listed(listing) and sums.exists():
            files |= set(json.loads(sums.read_bytes()).items())
        else:  # Before there were checksums, a script was the only file that students edited.
            data = (Path(name) for name in _listed(listing) if not name.endswith(".py"))
            files |= {(file.as_posix(), _sum(file.read_bytes())) for file in data if file.exists()}
    return files


def _is_students(name: str, handed_out: set[tuple[str, str]]) -> bool:
    return not name.startswith(_KIT) and (name, _sum(Path(name).read_bytes())) not in handed_out


def _listed(listing: Path) -> list[str]:
    return listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []


def _sum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _zips_here() -> dict[str, Path]:
    zips = Path().glob("*[hH]andout*.zip")
    return {f"{file.stat().st_size} {file.stat().st_mtime_ns}": file for file in zips}


def _record(folder: Path = Path()) -> dict[str, Any]:
    with contextlib.suppress(FileNotFoundError, ValueError):
        return dict(json.loads((folder / _RECORD).read_bytes()))
    return {}


def _forget_kit() -> None:
    """Unload the modules that came from this folder's kit."""
    packages = tuple(str(Path(package).absolute()) for package in _KIT)
    for name in [name for name in sys.modules if name.startswith("droidlab_")]:
        file = getattr(sys.modules[name], "__file__", None)
        if file and str(Path(file).absolute()).startswith(packages):
            del sys.modules[name]
    importlib.invalidate_caches()
