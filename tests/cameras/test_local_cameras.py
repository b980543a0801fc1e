import subprocess
import sys

import cv2
import numpy as np
import pytest
from imageio_ffmpeg import get_ffmpeg_exe
from PIL import Image

from cameras.numbered import is_bgr, number_of, numbered, timeline, write_video
from droidlab_check.errors import UserError
from droidlab_kit.cameras import EndOfFrames, PictureFolder, VideoFile, Webcam
from droidlab_solutions.robot_camera import encode


def test_a_video_gives_every_frame_with_its_time_and_then_ends(tmp_path):
    path = write_video(tmp_path / "clip.mp4", count=5, rate=10).rename(tmp_path / "Zoë 100%.MP4")
    np.testing.assert_allclose(timeline(path), [(n, n / 10) for n in range(5)])
    with VideoFile(path) as camera:
        assert all(map(is_bgr, camera))
        with pytest.raises(EndOfFrames):
            camera.get_frame()
    with camera:
        assert number_of(camera.get_frame(timeout=1)) == 0


def test_a_phones_upright_video_comes_upright(tmp_path):
    stored, upright = write_video(tmp_path / "a.mp4", count=2, rate=10), tmp_path / "b.mp4"
    command = [get_ffmpeg_exe(), "-display_rotation", "90", "-i", stored, "-c", "copy", upright]
    subprocess.run(command, check=True)
    with VideoFile(upright) as video:
        assert video.get_frame().shape == (160, 120, 3)


def test_time_runs_on_in_a_raw_stream_with_no_stamps(tmp_path):
    (tmp_path / "robot.h264").write_bytes(b"".join(encode(map(numbered, range(4)), "h264")))
    numbers, times = np.transpose(timeline(tmp_path / "robot.h264"))
    assert list(numbers) == [0, 1, 2, 3]
    assert np.diff(times) == pytest.approx([0.035] * 3, abs=0.006)


def test_a_video_opens_under_a_name_that_is_not_unicode(tmp_path):
    path = tmp_path / "caf\udce9.h264"
    path.write_bytes(b"".join(encode(map(numbered, range(2)), "h264")))
    assert [number for number, _ in timeline(path)] == [0, 1]


def test_a_folder_gives_its_pictures_in_counting_order_whatever_their_form(tmp_path):
    pictures = [Image.fromarray(numbered(n, 160, 120)[..., ::-1]) for n in range(4)]
    pictures[0].save(tmp_path / "é1.JPG")
    pictures[1].convert("RGBA").save(tmp_path / "É2.png")
    pictures[2].convert("L").save(tmp_path / "é9.pgm")
    sideways = Image.Exif()
    sideways[0x112] = 6
    pictures[3].rotate(90, expand=True).save(tmp_path / "é10.jpeg", exif=sideways)
    (tmp_path / "._é1.JPG").write_text("left by macOS")
    (tmp_path / "desktop.ini").write_text("left by Windows")
    (tmp_path / "more.png").mkdir()
    frames = list(PictureFolder(tmp_path))
    assert list(map(number_of, frames)) == [0, 1, 2, 3]
    assert {frame.shape for frame in frames} == {(120, 160, 3)} and is_bgr(frames[0])


@pytest.mark.parametrize(
    ("camera", "name", "words"),
    [
        (VideoFile, "absent.mp4", "no video file"),
        (VideoFile, "page.mp4", "not a video"),
        (PictureFolder, "absent", "no folder"),
        (PictureFolder, ".", "holds no pictures"),
        (PictureFolder, "broken", r"empty\.png is not a picture"),
    ],
)
def test_files_that_will_not_do(camera, name, words, tmp_path):
    (tmp_path / "page.mp4").write_text("<html>Sign in</html>")
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/empty.png").touch()
    with pytest.raises(UserError, match=words):
        list(camera(tmp_path / name))


def test_a_webcam_gives_its_newest_frame_and_says_when_it_is_lost(tmp_path, monkeypatch):
    device = cv2.VideoCapture(str(write_video(tmp_path / "clip.mp4", count=9, rate=30)))
    monkeypatch.setattr(cv2, "VideoCapture", {1: device}.get)
    with Webcam(1) as camera:
        camera._thread.join()
        assert number_of(camera.get_frame()) == 8
        with pytest.raises(UserError, match="unplugged"):
            camera.get_frame()
    assert not device.isOpened()


def test_a_missing_webcam(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", {0: cv2.VideoCapture()}.get)
    monkeypatch.delitem(sys.modules, "google.colab", raising=False)
    with pytest.raises(UserError, match="privacy settings"):
        Webcam().get_frame()
    monkeypatch.setitem(sys.modules, "google.colab", object())
    with pytest.raises(UserError, match="ColabCamera"):
        Webcam().get_frame()
