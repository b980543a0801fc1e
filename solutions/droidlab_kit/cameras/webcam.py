"""The camera of the computer that Python runs on."""

import cv2

from droidlab_kit.cameras.newest import FrameStream, NewestFrameCamera
from droidlab_kit.errors import UserError
from droidlab_kit.startup import in_colab


class Webcam(NewestFrameCamera):
    """`number` picks among several: 0 is usually the built-in one."""

    def __init__(self, number: int = 0) -> None:
        self.number = number

    def _connect(self) -> FrameStream:
        capture = cv2.VideoCapture(self.number)
        if capture.isOpened():
            return _frames(capture)
        if in_colab():
            raise UserError("Colab's computer has no webcam. ColabCamera() uses your browser's.")
        raise UserError(
            f"Webcam {self.number} did not open. Close other programs that use it, allow camera "
            "access in the system's privacy settings, or try another number."
        )

    def _why_lost(self) -> str:
        return f"Webcam {self.number} gives no frames. Is it unplugged, or in use elsewhere?"


def _frames(capture: cv2.VideoCapture) -> FrameStream:
    try:
        while (frame := capture.read()[1]) is not None:
            yield frame
    finally:
        capture.release()
