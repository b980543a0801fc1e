"""A stand-in for the robot's camera: a raw video stream to whoever connects, on loopback."""

import socket
import socketserver
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np

from droidlab_kit.cameras import Camera, PictureFolder, VideoFile
from droidlab_kit.drawing import letterbox
from droidlab_kit.errors import UserError

WIDTH, HEIGHT, RATE = 1024, 768, 30


class RobotCamera(socketserver.ThreadingTCPServer):
    """Each client gets the video from its start."""

    daemon_threads = True
    # On Windows this option would let two servers share one port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, video: Path, port: int, codec: str) -> None:
        self.video, self.codec = video, codec
        with _open(video) as camera:
            camera.get_frame()
        try:
            super().__init__(("127.0.0.1", port), _Streamer)
        except (OSError, OverflowError) as error:
            raise UserError(f"Cannot use port {port} ({error}). Choose another --port.") from None
        self.address = f"tcp://127.0.0.1:{self.server_address[1]}"


class _Streamer(socketserver.BaseRequestHandler):
    server: RobotCamera

    def handle(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        due = time.monotonic()
        try:
            with suppress(ConnectionError):
                for packet in encode(endless_frames(self.server.video), self.server.codec):
                    self.request.sendall(packet)
                    # After a stall, frames that are overdue are not sent in a burst.
                    due = max(due + 1 / RATE, time.monotonic() - 0.1)
                    time.sleep(max(0, due - time.monotonic()))
        except UserError as error:
            print(f"droidlab: {error}", file=sys.stderr)


def endless_frames(video: Path) -> Iterator[np.ndarray]:
    """The video at the robot's size and rate, and at its own true speed, over and over."""
    while True:
        with _open(video) as camera:
            frame, sent = camera.get_frame(), 0
            start = end = camera.frame_time
            length = camera.seconds_each if isinstance(camera, PictureFolder) else 1 / RATE
            for following in camera:
                length, end = camera.frame_time - end, camera.frame_time
                due = round((end - start) * RATE)
                if due > sent:
                    yield from [letterbox(frame, WIDTH, HEIGHT)] * (due - sent)
                frame, sent = following, due
            yield from [letterbox(frame, WIDTH, HEIGHT)] * max(1, round(length * RATE))


def encode(frames: Iterable[np.ndarray], codec: str) -> Iterator[bytes]:
    """One piece of the stream for each frame."""
    if codec == "mjpeg":
        for frame in frames:
            yield cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
        return
    encoder = cast(av.VideoCodecContext, av.CodecContext.create("libx264", "w"))
    encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, "yuv420p"
    encoder.framerate, encoder.time_base = Fraction(RATE), Fraction(1, RATE)
    encoder.gop_size, encoder.thread_count = RATE, 1
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency"}
    for number, frame in enumerate(frames):
        planes = np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420), np.uint8)
        picture = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        picture.pts = number
        yield b"".join(map(bytes, encoder.encode(picture)))


def _open(video: Path) -> Camera:
    return PictureFolder(video) if video.is_dir() else VideoFile(video)
