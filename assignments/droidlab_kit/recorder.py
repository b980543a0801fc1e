"""Record frames that come at any pace as a video that plays at true speed, in a browser too."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from droidlab_kit.drawing import letterbox
from droidlab_kit.errors import UserError

CODECS = {
    # OpenCV's Linux builds have no H.264 encoder, and complain loudly when asked for one.
    ".mp4": ["vp09", "mp4v"] if sys.platform == "linux" else ["avc1", "vp09", "mp4v"],
    ".webm": ["VP80"],
}
LONGEST_SIDE = 1280
SLOWEST_RATE, FASTEST_RATE = 10, 30


class Recorder:
    """Frames wait on disk as JPEGs until `finish`, so that encoding never slows a detector."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(str(path)).expanduser()
        if self.path.suffix.lower() not in CODECS or self.path.is_dir():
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
            times = np.array(self._times) - self._times[0]
            step = times[-1] / (len(times) - 1) if times[-1] > 0 else 1.0
            rate = int(np.clip(round(1 / step), SLOWEST_RATE, FASTEST_RATE))
            ticks = (np.arange(max(1, round((times[-1] + step) * rate))) + 0.5) / rate
            self._showing = np.searchsorted(times, ticks) - 1
            if not self._encode_with_ffmpeg(draft, rate):
                self._encode_with_opencv(draft, rate)
            shutil.copyfile(draft, self.path)
            return self.path

    def _jpeg(self, number: int) -> Path:
        return Path(self._folder.name, f"{number}.jpg")

    def _jpegs(self) -> Iterator[bytes]:
        return (self._jpeg(number).read_bytes() for number in self._showing)

    def _encode_with_ffmpeg(self, draft: Path, rate: int) -> bool:
        """Colab has this program, which writes the H.264 that every player knows."""
        program = shutil.which("ffmpeg")
        if program is None or draft.suffix != ".mp4":
            return False
        with tempfile.TemporaryFile() as stream:
            stream.writelines(self._jpegs())
            stream.seek(0)
            options = (
                f"-f image2pipe -c:v mjpeg -framerate {rate} -i - -c:v libx264 -preset veryfast "
                "-vf scale=out_range=tv -pix_fmt yuv420p -movflags +faststart"
            )
            command = [program, *options.split(), str(draft)]
            return subprocess.run(command, stdin=stream, capture_output=True).returncode == 0

    def _encode_with_opencv(self, draft: Path, rate: int) -> None:
        for codec in CODECS[draft.suffix]:
            writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*codec), rate, self._size)
            if writer.isOpened():
                break
        else:
            raise UserError(f"This OpenCV cannot write {draft.suffix} videos.")
        for jpeg in self._jpegs():
            writer.write(np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)))
        writer.release()
        if codec == "mp4v":
            print("Browsers cannot play this MP4's codec. Video sites and VLC can.")
