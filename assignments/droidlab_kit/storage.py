"""A student's results on disk, mirrored to Google Drive on request so that they outlive a reset."""

import shutil
from pathlib import Path

_RESULTS = {".p", ".keras", ".tflite", ".png", ".json", ".py", ".mp4", ".webm"}


class Storage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._mirror: Path | None = None

    def mirror_to(self, mirror: Path, untouched: list[str]) -> list[str]:
        """Bring back what is missing here, and save the results that are here already.

        `untouched` files came with the handout. Returns the names brought back.
        """
        mirror.mkdir(parents=True, exist_ok=True)
        self._mirror = mirror
        restored = [
            file.name
            for file in sorted(mirror.iterdir())
            if file.is_file() and file.suffix != ".part"
            if file.name in untouched or not (self.folder / file.name).exists()
        ]
        for name in restored:
            _copy(mirror / name, self.folder / name)
        for file in self.folder.iterdir():
            if file.suffix in _RESULTS and file.name not in untouched + restored:
                self.keep(file.name)
        return restored

    def write(self, name: str, content: bytes) -> None:
        draft = self.folder / f"{name}.part"
        draft.write_bytes(content)
        draft.replace(self.folder / name)
        self.keep(name)

    def keep(self, name: str) -> None:
        if self._mirror and (self.folder / name).exists():
            _copy(self.folder / name, self._mirror / name)


def _copy(source: Path, target: Path) -> None:
    draft = target.with_name(f"{target.name}.part")
    shutil.copyfile(source, draft)
    draft.replace(target)
