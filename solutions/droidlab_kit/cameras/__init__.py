"""Five sources of BGR uint8 frames, all used the same way.

with RPiCamera("tcp://192.168.1.20:65433") as camera:
    frame = camera.get_frame()
    for frame in camera:
        ...
"""

from droidlab_kit.cameras.base import Camera, CameraTimeout, EndOfFrames
from droidlab_kit.cameras.colab import ColabCamera
from droidlab_kit.cameras.files import PictureFolder, VideoFile
from droidlab_kit.cameras.robot import RPiCamera
from droidlab_kit.cameras.webcam import Webcam

__all__ = [
    "Camera",
    "CameraTimeout",
    "ColabCamera",
    "EndOfFrames",
    "PictureFolder",
    "RPiCamera",
    "VideoFile",
    "Webcam",
]
