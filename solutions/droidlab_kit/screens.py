"""Where live frames go: a window, the notebook's output, or nowhere."""

import os
import re
import sys
import time
from contextlib import suppress

import cv2
import numpy as np

from droidlab_kit.drawing import shrink
from droidlab_kit.errors import UserError

QUIT_KEYS = set(b"qQ\x1b")


class Screen:
    """Shows nothing."""

    how_to_stop = "Ctrl+C stops."

    def show(self, frame: np.ndarray) -> None:
        pass

    def wait(self, seconds: float) -> bool:
        """Wait that long, and return whether the viewer wants to continue."""
        return True

    def close(self) -> None:
        pass


class Window(Screen):
    how_to_stop = "Press q in the window to stop."

    def __init__(self, title: str) -> None:
        self._title, self._shown = title, False

    def show(self, frame: np.ndarray) -> None:
        cv2.imshow(self._title, shrink(frame, 1280))
        self._shown = True

    def wait(self, seconds: float) -> bool:
        if not self._shown:  # OpenCV would report a window that is not yet open as closed.
            return True
        key = cv2.waitKey(max(1, round(seconds * 1000)))
        # Asking about a window that was closed gives 0 in some builds and an error in others.
        with suppress(cv2.error):
            is_open = cv2.getWindowProperty(self._title, cv2.WND_PROP_VISIBLE) != 0
            return is_open and key not in QUIT_KEYS
        return False

    def close(self) -> None:
        if self._shown:
            with suppress(cv2.error):
                cv2.destroyWindow(self._title)
            cv2.waitKey(1)  # macOS closes the window only while it handles events.


class CellOutput(Screen):
    """One picture in the cell's output, replaced at a rate that the connection can carry."""

    how_to_stop = "Interrupt the cell to stop."
    LONGEST_SIDE = 720
    SECONDS_APART = 0.1

    def __init__(self) -> None:
        from IPython.display import DisplayHandle

        self._handle = DisplayHandle()
        self._send = self._handle.display
        self._unsent: np.ndarray | None = None
        self._due = 0.0

    def show(self, frame: np.ndarray) -> None:
        self._unsent = frame
        if time.monotonic() >= self._due:
            self._flush()

    def wait(self, seconds: float) -> bool:
        time.sleep(max(0, seconds))
        return True

    def close(self) -> None:
        self._flush()

    def _flush(self) -> None:
        from IPython.display import Image

        if (frame := self._unsent) is not None:
            small = shrink(frame, self.LONGEST_SIDE)
            jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
            self._send(Image(jpeg.tobytes()))
            self._send, self._unsent = self._handle.update, None
            self._due = time.monotonic() + self.SECONDS_APART


def choose_screen(show: str, title: str) -> Screen:
    if show not in ("auto", "window", "notebook", "none"):
        raise UserError(f"show must be 'auto', 'window', 'notebook' or 'none', not {show!r}.")
    if show == "none":
        return Screen()
    if show == "notebook" or (show == "auto" and _in_notebook()):
        return CellOutput()
    obstacle = _why_no_window()
    if obstacle is None:
        return Window(title)
    if show == "window":
        raise UserError(f"No window can open: {obstacle}.")
    print(f"No window can open: {obstacle}. You can still record a video and watch that.")
    return Screen()


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _why_no_window() -> str | None:
    # This is checked beforehand, since Qt ends the whole process when there is no display.
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        return "this computer has no display"
    if re.search(r"GUI:\s+NONE", cv2.getBuildInformation()):
        return "this is opencv-python-headless, and windows need opencv-python"
    return None
