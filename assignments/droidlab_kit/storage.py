"""A student's results on disk, mirrored to Google Drive on request so that they outlive a reset."""

import filecmp
import shutil
from pathlib import Path

from droidlab_check import atomic
from droidlab_kit import unpacking

_RESULTS = {".p", ".keras", ".tflite", ".png", ".json", ".py", ".mp4", ".webm"}
# The first cell looks for the zip here. It is in a folder so as not to be taken for a result.
_HANDOUT = "handout/handout.zip"
_RESTORED = ".restored"


class Storage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._mirror: Path | None = None

    def mirror_to(self, mirror: Path, untouched: list[str]) -> list[str]:
        """Bring back what a reset has lost, and save the handout and the results that are here.

        `untouched` files came with the handout. Returns the names brought back.
        """
        mirror.mkdir(parents=True, exist_ok=True)
        self._mirror = mirror
        # Once in a runtime: after that, a missing file is one that the student deleted.
        restored = [] if (self.folder / _RESTORED).exists() else self._restore(mirror, untouched)
        for file in self.folder.glob("[!.]*"):
            if file.suffix in _RESULTS and file.name not in untouched + restored:
                self.keep(file.name)
        handout, kept = unpacking.last_zip(self.folder), mirror / _HANDOUT
        if handout and not (kept.exists() and filecmp.cmp(handout, kept)):
            kept.parent.mkdir(exist_ok=True)
            _copy(handout, kept)
        return restored

    def _restore(self, mirror: Path, untouched: list[str]) -> list[str]:
        # A script that the student filled in replaces the blank one. Old data replaces nothing.
        blank = [name for name in untouched if name.endswith(".py")]
        names = [
            file.name
            for file in sorted(mirror.iterdir())
            if file.is_file() and file.suffix != ".part"
            if file.name in blank or not (self.folder / file.name).exists()
        ]
        for name in names:
            _copy(mirror / name, self.folder / name)
        (self.folder / _RESTORED).touch()
        return names

    def write(self, name: str, content: bytes) -> None:
        atomic.write(self.folder / name, content)
        self.keep(name)

    def keep(self, name: str) -> None:
        if self._mirror and (self.folder / name).exists():
            try:
                _copy(self.folder / name, self._mirror / name)
            except OSError as error:  # A full or lost Drive must not stop the work.
                print(f"Drive did not take {name} ({error.strerror}). Download it before a reset.")


def _copy(source: Path, target: Path) -> None:
    with atomic.replacing(target) as draft:
        shutil.copyfile(source, draft)
