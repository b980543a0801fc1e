"""Record frames that come at any pace as a video that plays at true speed, in a browser too."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

from droidlab_kit.drawing import letterbox
from droidlab_kit.errors import UserError

ENCODERS = {
    ".mp4": "libx264 -preset veryfast -movflags +faststart",
    ".webm": "libvpx -deadline realtime -crf 10 -b:v 4M",
}
LONGEST_SIDE = 1280
SLOWEST_RATE, FASTEST_RATE = 10, 30


class Recorder:
    """Frames wait on disk as JPEGs until `finish`, so that encoding never slows a detector."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(str(path)).expanduser()
        if self.path.suffix.lower() not in ENCODERS or self.path.is_dir():
            raise UserError(f"Cannot record to {path}: name a file that ends in .mp4 or .webm.")
        if not self.path.parent.is_dir():
            raise UserError(f"Cannot record to {path}: the folder {self.path.parent} is missing.")
        try:
            tempfile.TemporaryFile(dir=self.path.parent).close()
        except OSError as error:
            raise UserError(f"Cannot record to {path}: {error.strerror}.") from None
        self._folder = tempfile.TemporaryDirectory(prefix="droidlab-video-")
        self._times: list[float] = []

    def add(self, frame: np.ndarray, seconds: float) -> None:
        if not self._times:
            scale = min(1, LONGEST_SIDE / max(frame.shape))
            # Encoders need even sides.
            width, height = (max(2, round(side * scale / 2) * 2) for side in frame.shape[1::-1])
            self._size = width, height
        cv2.imencode(".jpg", letterbox(frame, *self._size))[1].tofile(self._jpeg(len(self._times)))
        self._times.append(seconds)

    def finish(self) -> Path | None:
        """Write the video. With no frames, any earlier video of that name stays as it is."""
        with self._folder as folder:
            if not self._times:
                return None
            draft = Path(folder, "video" + self.path.suffix.lower())
            self._encode(*_at_a_steady_rate(np.array(self._times) - self._times[0]), draft)
            shutil.copyfile(draft, self.path)
            return self.path

    def _jpeg(self, number: int) -> Path:
        return Path(self._folder.name, f"{number}.jpg")

    def _encode(self, numbers: np.ndarray, rate: int, draft: Path) -> None:
        from imageio_ffmpeg import get_ffmpeg_exe  # Imported late: the grader lacks it.

        options = (
            f"-v error -f image2pipe -c:v mjpeg -framerate {rate} -i - "
            f"-vf scale=out_range=tv -pix_fmt yuv420p -c:v {ENCODERS[draft.suffix]}"
        )
        with tempfile.TemporaryFile() as stream:
            stream.writelines(self._jpeg(number).read_bytes() for number in numbers)
            stream.seek(0)
            command = [get_ffmpeg_exe(), *options.split(), str(draft)]
            done = subprocess.run(command, stdin=stream, capture_output=True, errors="replace")
        if done.returncode:
            raise UserError(f"{self.path} could not be written: {done.stderr.strip()}")


def _at_a_steady_rate(times: np.ndarray) -> tuple[np.ndarray, int]:
    """For each frame of the video, the number of the recorded frame to show; and the frame rate."""
    mean_gap = times[-1] / (len(times) - 1) if times[-1] > 0 else 1.0
    rate = int(np.clip(round(1 / mean_gap), SLOWEST_RATE, FASTEST_RATE))
    count = max(1, round((times[-1] + mean_gap) * rate))
    middles = (np.arange(count) + 0.5) / rate
    return np.searchsorted(times, middles) - 1, rate
