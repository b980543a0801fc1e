"""What every camera has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np

from droidlab_kit.errors import UserError


class EndOfFrames(UserError, EOFError):
    """The video or folder is finished, or the person pressed Stop. A `for` loop just ends."""


class CameraTimeout(UserError, TimeoutError):
    """No new frame came within `get_frame`'s timeout. The camera is still usable."""


class Camera(ABC):
    """Opens on entering a `with` block, or else at the first frame."""

    frame_time = 0.0
    """When the last frame given out was taken, in seconds. Only differences mean anything."""
    _opened = False
    _closed = False

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _read(self, timeout: float | None) -> tuple[np.ndarray, float]:
        """A frame and its time."""

    @abstractmethod
    def _close(self) -> None: ...

    def get_frame(self, timeout: float | None = None) -> np.ndarray:
        """A frame not given out before, as BGR uint8 of shape (height, width, 3).

        A live camera gives its newest, waiting up to `timeout` seconds for one. A video or a
        folder gives its next.
        """
        if self._closed:
            raise UserError("This camera is closed. Use it inside its `with` block.")
        self.__enter__()
        frame, self.frame_time = self._read(timeout)
        return frame

    def close(self) -> None:
        opened, self._opened, self._closed = self._opened, False, True
        if opened:
            self._close()

    def __enter__(self) -> Self:
        if not self._opened:
            self._open()
            self._opened, self._closed = True, False
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[np.ndarray]:
        try:
            while True:
                yield self.get_frame()
        except EndOfFrames:
            return
