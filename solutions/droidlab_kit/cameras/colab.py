"""The browser's camera, for a notebook that runs on one of Colab's computers."""

import base64
import time
from pathlib import Path

import cv2
import numpy as np

from droidlab_kit.cameras.base import Camera, CameraTimeout, EndOfFrames
from droidlab_kit.errors import UserError

PERMISSION_SECONDS = 60
FRAME_SECONDS = 10
ADVICE = {
    "NotAllowedError": "The browser may not use the camera. Allow it with the icon beside the "
    "address bar, then run the cell again.",
    "NotFoundError": "The browser finds no camera on your computer.",
    "NotReadableError": "The camera is busy. Close other programs and tabs that use it.",
    "Ended": "The browser's camera stopped. Is it unplugged?",
}


class ColabCamera(Camera):
    """Each frame travels from your browser to Colab, so expect only a few a second."""

    def _open(self) -> None:
        try:
            from google.colab import errors, output
        except ImportError:
            raise UserError(
                "ColabCamera works only in Colab. On your own computer, use Webcam()."
            ) from None
        self._eval_js, self._page_error = output.eval_js, errors.Error
        self._script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
        if self._call("open", PERMISSION_SECONDS) is None:
            self._close()
            raise UserError("The browser did not start the camera. Run again and choose Allow.")

    def _call(self, method: str, seconds: float) -> dict[str, str] | None:
        # Every cell's output is a page of its own, so the script goes along with each call.
        # Colab takes a timeout of 0 to mean no limit.
        script = f"{self._script}\ndroidlabCamera.{method}()"
        try:
            reply = self._eval_js(script, timeout_sec=max(seconds, 0.001))
        except self._page_error as failure:
            raise UserError(f"The cell's output page failed ({failure}). Run it again.") from None
        if reply and (error := reply.get("error")):
            raise UserError(ADVICE.get(error, f"The browser's camera failed: {error}."))
        return reply

    def _read(self, timeout: float | None) -> tuple[np.ndarray, float]:
        reply = self._call("grab", FRAME_SECONDS if timeout is None else timeout)
        if reply is None:
            raise CameraTimeout("The browser sent no frame in time. Is Colab's tab still open?")
        if "jpeg" not in reply:
            raise EndOfFrames("The camera was stopped in the browser.")
        content = np.frombuffer(base64.b64decode(reply["jpeg"]), np.uint8)
        return np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR)), time.monotonic()

    def _close(self) -> None:
        self._eval_js("window.droidlabCamera?.close()", ignore_result=True)
