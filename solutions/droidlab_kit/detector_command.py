"""The command line of `python detector.py`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from droidlab_kit.cameras import Camera, PictureFolder, RPiCamera, VideoFile, Webcam
from droidlab_kit.errors import UserError
from droidlab_kit.live import Run


def camera_from(source: str) -> Camera:
    if Path(source).expanduser().is_dir():
        return PictureFolder(source)
    if source.lower() == "webcam" or source.isdecimal():
        return Webcam(int(source) if source.isdecimal() else 0)
    return RPiCamera(source) if "://" in source else VideoFile(source)


def run_from_command_line(faces: Callable[..., Run], masks: Callable[..., Run]) -> None:
    parser = argparse.ArgumentParser(description="Run one of your detectors on a camera.")
    parser.add_argument("detector", choices=["faces", "masks"])
    parser.add_argument(
        "camera", help="tcp://IP_ADDRESS:65433, webcam or its number, a video, or a picture folder"
    )
    parser.add_argument("--k", type=int, default=20, help="for faces; default: 20")
    parser.add_argument("--threshold", type=float, default=50000, help="for faces; default: 50000")
    parser.add_argument("--model", default="cnn.keras", help="for masks; default: cnn.keras")
    parser.add_argument("--record", metavar="FILE", help="save the video as .mp4 or .webm")
    parser.add_argument("--seconds", type=float, help="stop after this long")
    options = parser.parse_args()
    common = {"record": options.record, "seconds": options.seconds}
    try:
        with camera_from(options.camera) as camera:
            if options.detector == "faces":
                print(faces(camera, options.k, options.threshold, **common))
            else:
                print(masks(camera, options.model, **common))
    except UserError as error:
        sys.exit(str(error))
