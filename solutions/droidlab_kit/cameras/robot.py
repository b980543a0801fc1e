"""The robot's camera: raw H.264 or MJPEG on a TCP port, with no handshake or framing."""

import io
import os
import re
import select
import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import cv2

from droidlab_kit.cameras.newest import FrameStream, NewestFrameCamera
from droidlab_kit.errors import UserError
from droidlab_kit.startup import in_colab

PORT = 65433
SILENT_SECONDS = 4.0
CATCH_UP_SECONDS = 0.5
OPTIONS_VARIABLE = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
# Without these options, FFmpeg studies the first two seconds of a stream before it gives a frame.
OPTIONS = "probesize;32|analyzeduration;0|format_whitelist;h264,mjpeg,jpeg_pipe,mpjpeg"
# A decoder can begin only at an H.264 sequence header or at the start of a JPEG.
START = re.compile(rb"\x00?\x00\x00\x01[\x27\x47\x67]|\xff\xd8\xff[\xc0-\xfe]")
_options_lock = threading.Lock()


class RPiCamera(NewestFrameCamera):
    """`address` is "tcp://HOST:PORT". The "tcp://" and the usual port may be left out."""

    def __init__(self, address: str) -> None:
        self._host, self._port = _host_and_port(address)
        self._name = f"{self._host}, port {self._port}"

    def _connect(self) -> FrameStream:
        try:
            connection = socket.create_connection((self._host, self._port), SILENT_SECONDS)
        except (OSError, UnicodeError) as error:
            raise UserError(f"No camera at {self._name}: {_advice(error)}") from None
        self._stream, self._decoded = _Stream(connection), False
        return self._frames(self._stream)

    def _frames(self, stream: "_Stream") -> FrameStream:
        with stream:
            if not stream.skip_to_start():
                return
            capture = _open_capture(stream)
            stream.caught_up, patience = False, time.monotonic() + CATCH_UP_SECONDS
            try:
                while (frame := capture.read()[1]) is not None:
                    self._decoded = True
                    # Skip the stale frames that were buffered while the stream opened.
                    if stream.caught_up or time.monotonic() > patience:
                        yield frame
            finally:
                capture.release()

    def _why_lost(self) -> str:
        if self._decoded:
            what = "went silent" if self._stream.silent else "dropped its stream"
            return (
                f"The camera at {self._name} {what}. Check the robot's power and Wi-Fi, start "
                "its camera server again, and reconnect."
            )
        if self._stream.received:
            return f"What {self._name} sends is not H.264 or MJPEG video. Is that the right port?"
        return (
            f"{self._name} answered but sent no video. Check the port, and that nobody else is "
            "connected to the camera."
        )

    def _hang_up(self) -> None:
        self._stream.hang_up()


class _Stream(io.BufferedIOBase):
    """The socket, as a file for OpenCV.

    OpenCV could connect by itself, but would not say why it failed. Nor can we try the address
    first: the robot's server ends with its first connection.
    """

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.received = self.silent = self.caught_up = self._ended = False
        self._unread = b""

    def skip_to_start(self) -> bool:
        """Drop bytes until a frame starts. Returns False if none does, as when this is no video."""
        seen, deadline = b"", time.monotonic() + SILENT_SECONDS
        while time.monotonic() < deadline and (more := self._receive()):
            seen = seen[-4:] + more
            if start := START.search(seen):
                self._unread = seen[start.start() :]
                return True
        return False

    def read(self, size: int | None = -1) -> bytes:
        waiting = self._unread or self._receive()
        size = len(waiting) if size is None or size < 0 else size
        self._unread = waiting[size:]
        return waiting[:size]

    def _receive(self) -> bytes:
        data = b""
        # FFmpeg calls this from C, so it must not raise.
        try:
            if not self._ended:
                self.caught_up |= not select.select([self._connection], [], [], 0)[0]
                data = self._connection.recv(1 << 16)
        except (OSError, ValueError) as error:
            self.silent = isinstance(error, TimeoutError)
        if data:
            self.received = True
        else:
            self._ended = self.caught_up = True
        return data

    def seek(self, offset: int, whence: int = 0) -> int:
        return -1

    def hang_up(self) -> None:
        self._ended = True
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._connection.close()


def _open_capture(stream: _Stream) -> cv2.VideoCapture:
    # OpenCV takes FFmpeg's options only from the environment.
    with _options_lock:
        before = os.environ.get(OPTIONS_VARIABLE)
        os.environ[OPTIONS_VARIABLE] = OPTIONS
        try:
            # Each decoding thread past the first would hold back one more frame.
            return cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])  # type: ignore[call-overload]
        finally:
            del os.environ[OPTIONS_VARIABLE]
            if before is not None:
                os.environ[OPTIONS_VARIABLE] = before


def _host_and_port(address: str) -> tuple[str, int]:
    text = str(address).strip()
    with suppress(ValueError):
        parts = urlsplit(text if "://" in text else f"tcp://{text}")
        if parts.scheme == "tcp" and parts.hostname and parts.hostname != "ip_address":
            return parts.hostname, parts.port or PORT
    raise UserError(
        f"{address!r} is not a camera's address. Write your robot's IP address in this form: "
        f"'tcp://192.168.1.20:{PORT}'."
    )


def _advice(error: Exception) -> str:
    if isinstance(error, ConnectionRefusedError):
        advice = "the connection was refused. Start the robot's camera server, and check the port."
    elif isinstance(error, socket.gaierror | UnicodeError):
        advice = "that name is unknown. Check its spelling, or use the robot's IP address."
    else:
        advice = "nothing answers. Check the address, and that you are on the robot's network."
    if in_colab():
        advice += (
            " Colab runs in Google's network and cannot reach yours: run detector.py on your own "
            "computer, or use ColabCamera()."
        )
    return advice
