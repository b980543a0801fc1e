import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice

import pytest

from cameras.numbered import is_bgr, number_of, numbered, write_video
from droidlab.main import main
from droidlab_check.errors import UserError
from droidlab_kit.cameras import CameraTimeout, RPiCamera, robot
from droidlab_solutions.robot_camera import encode, endless_frames

both_codecs = pytest.mark.parametrize("codec", ["h264", "mjpeg"])


@cache
def packets(codec):
    return list(encode(map(numbered, range(64)), codec))


@contextmanager
def server(*steps):
    """Like the robot, it takes one connection only. It sends bytes, and waits for events."""
    listener = socket.create_server(("127.0.0.1", 0))
    over = threading.Event()

    def serve():
        with listener, suppress(OSError), listener.accept()[0] as connection:
            listener.close()
            for step in steps:
                if isinstance(step, bytes):
                    connection.sendall(step)
                    over.wait(0.02)
                else:
                    (over if step == "hold" else step).wait(20)

    threading.Thread(target=serve, daemon=True).start()
    yield f"tcp://127.0.0.1:{listener.getsockname()[1]}"
    over.set()


def last_of(camera):
    with suppress(CameraTimeout):
        while True:
            frame = camera.get_frame(timeout=0.5)
    return frame


@both_codecs
def test_a_slow_reader_gets_the_newest_frame(codec):
    with server(*packets(codec)[:20], "hold") as address, RPiCamera(address) as camera:
        time.sleep(1.5)
        frame = camera.get_frame()
        # A frame is known to be whole only once the next one begins.
        assert number_of(frame) == 18
        assert frame.shape == (768, 1024, 3) and is_bgr(frame)


@both_codecs
def test_a_timeout_repeats_no_frame_and_leaves_the_camera_usable(codec):
    resume = threading.Event()
    steps = *packets(codec)[:8], resume, *packets(codec)[8:12], "hold"
    with server(*steps) as address, RPiCamera(address) as camera:
        assert number_of(last_of(camera)) == 6
        with pytest.raises(TimeoutError):
            camera.get_frame(timeout=0)
        resume.set()
        assert number_of(last_of(camera)) == 10


def test_frames_that_pile_up_while_ffmpeg_studies_the_stream_are_skipped(monkeypatch):
    monkeypatch.setattr(robot, "OPTIONS", "")
    monkeypatch.setattr(robot, "CATCH_UP_SECONDS", 60)
    with server(*packets("h264"), "hold") as address, RPiCamera(address) as camera:
        assert number_of(camera.get_frame()) >= 40


@both_codecs
def test_a_stream_joined_in_mid_frame(codec):
    steps = packets(codec)[26][9:], *packets(codec)[27:40], "hold"
    with server(*steps) as address, RPiCamera(address) as camera:
        assert number_of(last_of(camera)) == 38


@both_codecs
@pytest.mark.parametrize(("ending", "words"), [((), "dropped its"), (("hold",), "went silent")])
def test_a_lost_stream_is_an_error_and_not_an_end(codec, ending, words, monkeypatch):
    monkeypatch.setattr(robot, "SILENT_SECONDS", 0.7)
    with server(*packets(codec)[:8], *ending) as address, RPiCamera(address) as camera:
        with pytest.raises(UserError, match=words):
            list(camera)
        with pytest.raises(UserError, match=words):
            camera.get_frame(timeout=1)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([], "sent no video"),
        (["hold"], "sent no video"),
        ([b"SSH-2.0-OpenSSH_9.2\r\n", "hold"], "not H.264 or MJPEG"),
        ([b"chatter " * 1000] * 500, "not H.264 or MJPEG"),
        ([b"\xff\xd8\xff\xe0 and then no picture"], "not H.264 or MJPEG"),
    ],
)
def test_a_port_with_no_video(steps, words, monkeypatch):
    monkeypatch.setattr(robot, "SILENT_SECONDS", 0.3)
    with server(*steps) as address, pytest.raises(UserError, match=words):
        RPiCamera(address).get_frame()
    assert robot.OPTIONS_VARIABLE not in os.environ


def test_a_port_where_nothing_listens():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match=r"refused\. Start the robot's camera server"):
            RPiCamera(f" 127.0.0.1:{unused.getsockname()[1]} ").get_frame()


@pytest.mark.parametrize(
    ("failure", "words"), [(socket.gaierror, "name is unknown"), (TimeoutError, "nothing answers")]
)
def test_an_address_that_leads_nowhere_from_colab(failure, words, monkeypatch):
    def connect(address, timeout):
        assert address == ("droid", 65433) and timeout <= 5
        raise failure

    monkeypatch.setattr(socket, "create_connection", connect)
    monkeypatch.setitem(sys.modules, "google.colab", object())
    with pytest.raises(UserError, match=f"{words}.*Colab runs in Google's network"):
        RPiCamera("TCP://droid").get_frame()


@pytest.mark.parametrize(
    "address", ["tcp://IP_ADDRESS:65433", "", "http://droid", "droid:port", "droid:99999", "[::1"]
)
def test_text_that_is_no_address(address):
    with pytest.raises(UserError, match="is not a camera's address"):
        RPiCamera(address)


def test_closing_ends_the_thread_even_on_a_silent_stream():
    with server(*packets("h264")[:8], "hold") as address:
        with RPiCamera(address) as camera:
            last_of(camera)
        assert not camera._thread.is_alive()
        with pytest.raises(UserError, match="closed"):
            camera.get_frame()


def test_python_ends_cleanly_with_the_camera_left_open():
    script = "import sys, droidlab_kit.cameras as c; c.RPiCamera(sys.argv[1]).get_frame()"
    with server(*packets("h264"), "hold") as address:
        done = subprocess.run([sys.executable, "-c", script, address], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@both_codecs
def test_the_command_serves_one_client_after_another(codec, tmp_path):
    video = write_video(tmp_path / "clip.mp4", count=10, rate=30)
    script = "import sys; from droidlab.main import main; sys.exit(main())"
    command = [sys.executable, "-c", script, "camera", video, "--port", "0", "--codec", codec]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            address = process.stdout.readline().decode().split("'")[1]
            assert address.startswith("tcp://127.0.0.1:")
            for _ in range(2):
                with RPiCamera(address) as camera:
                    frames = list(islice(camera, 14))
                assert all(frame.shape == (768, 1024, 3) and is_bgr(frame) for frame in frames)
                assert len(set(map(number_of, frames))) > 2
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (10, [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]),
        (30, [0, 1, 2, 3]),
        (15, [0, 0, 1, 1, 2, 2, 3, 3]),
    ],
)
def test_any_video_is_served_at_true_speed_and_loops(rate, expected, tmp_path):
    frames = endless_frames(write_video(tmp_path / "clip.mp4", count=4, rate=rate))
    assert [number_of(frame) for frame in islice(frames, 2 * len(expected))] == 2 * expected


def test_a_fast_video_loses_frames_and_not_speed(tmp_path):
    frames = endless_frames(write_video(tmp_path / "clip.mp4", count=120, rate=60))
    assert number_of(next(islice(frames, 30, None))) in (60, 61)


def test_the_command_explains_a_bad_video_or_port(tmp_path, capsys):
    video = str(write_video(tmp_path / "clip.mp4", count=2, rate=30))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, words in [
            ([str(tmp_path / "absent.mp4"), "--port", "0"], "no video file"),
            ([video, "--port", str(taken.getsockname()[1])], "Choose another --port"),
            ([video, "--port", "70000"], "Choose another --port"),
        ]:
            assert main(["camera", *arguments]) == 1
            assert words in capsys.readouterr().err
