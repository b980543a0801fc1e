"""Recorded frames. These cameras skip nothing, never wait, and end."""

import math
import re
from pathlib import Path

import cv2
import numpy as np

from droidlab_kit.cameras.base import Camera, EndOfFrames
from droidlab_kit.errors import UserError

PICTURE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class VideoFile(Camera):
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()

    def _open(self) -> None:
        if not self.path.is_file():
            raise UserError(f"There is no video file at {self.path.absolute()}.")
        # Python opens the file, since OpenCV cannot take every path that a system allows.
        self._file = self.path.open("rb")
        self._capture = cv2.VideoCapture(self._file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
        if not self._capture.grab():
            self._close()
            raise UserError(f"{self.path} is not a video, or is damaged. An MP4 or WebM will do.")
        self._more, self._time = True, -math.inf

    def _read(self, timeout: float | None) -> tuple[np.ndarray, float]:
        frame = self._capture.retrieve()[1] if self._more else None
        if frame is None:
            raise EndOfFrames(f"{self.path} has no more frames.")
        # Prefer timestamps, since phones vary their frame rate. A raw stream has none.
        stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        step = 1 / max(self._capture.get(cv2.CAP_PROP_FPS), 1)
        self._time = stamp if stamp > self._time else self._time + step
        self._more = self._capture.grab()
        return frame, self._time

    def _close(self) -> None:
        self._capture.release()
        self._file.close()


class PictureFolder(Camera):
    """A folder's pictures by name, 2.png before 10.png, each standing for `seconds_each`."""

    def __init__(self, path: str | Path, seconds_each: float = 1.0) -> None:
        if not seconds_each > 0:
            raise UserError(f"seconds_each must be above 0, not {seconds_each}.")
        self.path, self.seconds_each = Path(path).expanduser(), seconds_each

    def _open(self) -> None:
        if not self.path.is_dir():
            raise UserError(f"There is no folder at {self.path.absolute()}.")
        pictures = [
            file
            for file in self.path.iterdir()
            if file.suffix.lower() in PICTURE_SUFFIXES
            and file.is_file()
            and not file.name.startswith("._")
        ]
        if not pictures:
            kinds = " ".join(sorted(PICTURE_SUFFIXES))
            raise UserError(f"{self.path} holds no pictures ({kinds}). Subfolders are not read.")
        self._pictures = enumerate(sorted(pictures, key=_by_name_and_number))

    def _read(self, timeout: float | None) -> tuple[np.ndarray, float]:
        try:
            number, file = next(self._pictures)
        except StopIteration:
            raise EndOfFrames(f"{self.path} has no more pictures.") from None
        # On Windows, imread cannot open a name with letters outside ASCII.
        content = np.fromfile(file, np.uint8)
        frame = cv2.imdecode(content, cv2.IMREAD_COLOR) if content.size else None
        if frame is None:
            raise UserError(f"{file} is not a picture, or is damaged. Take it out.")
        return frame, number * self.seconds_each

    def _close(self) -> None:
        """No file stays open between frames."""


def _by_name_and_number(file: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name.casefold()), file.name
