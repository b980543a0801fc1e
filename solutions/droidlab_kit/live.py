"""Run a detector on a camera: show its verdicts as they come, and record them.

with LiveView(camera, "Hands", record="hands.mp4", seconds=20) as view:
    for frame in view:
        view.show(frame, [Verdict(box, "rock", True, "97%")])
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Self

import numpy as np

from droidlab_kit.cameras import Camera, PictureFolder, VideoFile
from droidlab_kit.drawing import Verdict, draw
from droidlab_kit.errors import UserError
from droidlab_kit.recorder import Recorder
from droidlab_kit.screens import choose_screen

__all__ = ["LiveView", "Run", "Verdict"]


@dataclass(repr=False)
class Run:
    """What a detector saw."""

    verdicts: list[list[Verdict]] = field(default_factory=list)
    """One list for each frame."""
    seconds: float = 0.0
    """Real time from the first frame's arrival to the last one's verdicts."""
    video: Path | None = None

    @property
    def rate(self) -> float:
        return len(self.verdicts) / self.seconds if self.seconds else 0.0

    def __repr__(self) -> str:
        labels = Counter(verdict.label for frame in self.verdicts for verdict in frame)
        counts = ", ".join(f"{count} {label}" for label, count in labels.most_common())
        return (
            f"{len(self.verdicts)} frames, {self.rate:.1f} a second. Verdicts: {counts or 'none'}."
            + (f" Video: {self.video}" if self.video else "")
        )


class LiveView:
    """Gives the camera's frames until they end, `seconds` pass, or the viewer stops it.

    `record` names an .mp4 or .webm file, which is written however the run ends. `show` is
    "window", "notebook", "none", or "auto" for whichever suits.
    """

    def __init__(
        self,
        camera: Camera,
        title: str,
        *,
        record: str | Path | None = None,
        seconds: float | None = None,
        show: str = "auto",
    ) -> None:
        if not isinstance(camera, Camera):
            raise UserError(
                f"{camera!r} is not a camera. Pass one from droidlab_kit.cameras, such as "
                "Webcam(), VideoFile('clip.mp4') or RPiCamera('tcp://192.168.1.20:65433')."
            )
        if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
            raise UserError(f"seconds must be a number above 0, or None, not {seconds!r}.")
        self._camera, self._seconds = camera, seconds
        self._screen = choose_screen(show, title)
        self._recorder = None if record is None else Recorder(record)
        source = camera.path.resolve() if isinstance(camera, VideoFile) else None
        if self._recorder and self._recorder.path.resolve() == source:
            raise UserError(f"{record} is the video being read. Record under another name.")
        self._quiet = show == "none"
        self.run = Run()

    def __enter__(self) -> Self:
        if not self._quiet:
            print(self._screen.how_to_stop)
        return self

    def __iter__(self) -> Iterator[np.ndarray]:
        recorded = isinstance(self._camera, VideoFile | PictureFolder)
        for number, frame in enumerate(self._camera):
            if number == 0:
                first, self._started = self._camera.frame_time, time.perf_counter()
            self._position = self._camera.frame_time - first
            if self._seconds is not None and self._position >= self._seconds:
                return
            # A file is read faster than real time, so pace its frames for display.
            early = self._position - (time.perf_counter() - self._started) if recorded else 0
            if number and not self._screen.wait(early):
                return
            yield frame

    def show(self, frame: np.ndarray, verdicts: list[Verdict]) -> None:
        """Draw on a copy of the frame, so that no box ever gets into a crop."""
        marked = draw(frame, verdicts)
        if self._recorder:
            self._recorder.add(marked, self._position)
        self._screen.show(marked)
        self.run.verdicts.append(verdicts)
        self.run.seconds = time.perf_counter() - self._started

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        try:
            self._screen.close()
        finally:
            if self._recorder:
                if self.run.verdicts and not self._quiet:
                    print(f"Saving {self._recorder.path}. Let it finish.")
                self.run.video = self._recorder.finish()
        # Interrupting is the usual way to stop in a notebook.
        return kind is KeyboardInterrupt
