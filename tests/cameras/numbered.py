"""Frames that carry their own number, in bars that survive any codec or scaling."""

import cv2
import numpy as np

from droidlab_kit.cameras import VideoFile

BITS = 8


def numbered(number, width=1024, height=768):
    """The lower half is red, to show the order of the channels."""
    frame = np.zeros((height, width, 3), np.uint8)
    frame[height // 2 :, :, 2] = 255
    for bit in range(BITS):
        frame[: height // 2, bit * width // BITS : (bit + 1) * width // BITS] = 255 * (
            number >> bit & 1
        )
    return frame


def number_of(frame):
    height, width = frame.shape[:2]
    centres = [(2 * bit + 1) * width // (2 * BITS) for bit in range(BITS)]
    return sum(int(frame[height // 4, x, 1] > 127) << bit for bit, x in enumerate(centres))


def is_bgr(frame):
    blue, green, red = frame[frame.shape[0] * 3 // 4, frame.shape[1] // 2]
    return frame.dtype == np.uint8 and red > 200 and blue < 60 and green < 60


def write_video(path, count, rate):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), rate, (160, 120))
    for number in range(count):
        writer.write(numbered(number, 160, 120))
    writer.release()
    return path


def timeline(path):
    """Each frame's number and time."""
    with VideoFile(path) as video:
        return [(number_of(frame), video.frame_time) for frame in video]
