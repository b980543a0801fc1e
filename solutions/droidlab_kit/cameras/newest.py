"""Live cameras. A thread drains the source, so a slow detector never falls behind it."""

import atexit
import threading
import time
from abc import abstractmethod
from collections.abc import Generator
from contextlib import closing

import numpy as np

from droidlab_kit.cameras.base import Camera, CameraTimeout
from droidlab_kit.errors import UserError

FrameStream = Generator[np.ndarray, None, None]
GIVE_UP_SECONDS = 8.0


class NewestFrameCamera(Camera):
    @abstractmethod
    def _connect(self) -> FrameStream:
        """The frames for the thread to read, which end when the source is lost."""

    @abstractmethod
    def _why_lost(self) -> str: ...

    def _hang_up(self) -> None:
        """Wake the thread if it is waiting on the source."""

    def _open(self) -> None:
        self._thread = threading.Thread(target=self._drain, args=[self._connect()], daemon=True)
        self._changed = threading.Condition()
        self._newest: tuple[np.ndarray, float] | None = None
        self._running = True
        self._thread.start()
        # Python crashes if it ends while the thread is inside OpenCV.
        atexit.register(self._close)
        try:
            self._wait(None)
        except BaseException:
            self._close()
            raise

    def _drain(self, frames: FrameStream) -> None:
        try:
            with closing(frames):
                for frame in frames:
                    with self._changed:
                        if not self._running:
                            return
                        self._newest = frame, time.monotonic()
                        self._changed.notify_all()
        finally:
            with self._changed:
                self._running = False
                self._changed.notify_all()

    def _wait(self, timeout: float | None) -> tuple[np.ndarray, float]:
        # A source can hang without ever reporting a failure.
        limit = GIVE_UP_SECONDS if timeout is None else min(timeout, threading.TIMEOUT_MAX)
        with self._changed:
            self._changed.wait_for(lambda: self._newest or not self._running, limit)
            if self._newest:
                return self._newest
            if self._running and timeout is not None:
                raise CameraTimeout(f"The camera sent no new frame within {timeout:g} s.")
            raise UserError(self._why_lost())

    def _read(self, timeout: float | None) -> tuple[np.ndarray, float]:
        with self._changed:
            newest, self._newest = self._wait(timeout), None
        return newest

    def _close(self) -> None:
        atexit.unregister(self._close)
        self._running = False
        self._hang_up()
        self._thread.join(2)
