import pytest

from cameras.numbered import is_bgr, number_of, numbered
from droidlab_check.errors import UserError
from droidlab_kit.cameras import CameraTimeout, ColabCamera, EndOfFrames, colab
from droidlab_solutions.robot_camera import encode


def watch_track(browser):
    script = "window.track = document.querySelector('video').srcObject.getTracks()[0]"
    browser.do(lambda page: page.evaluate(script))


def test_frames_come_from_the_browser_and_the_camera_is_released(browser, tmp_path):
    frames = (numbered(number, 640, 480) for number in range(1, 60))
    (tmp_path / "device.mjpeg").write_bytes(b"".join(encode(frames, "mjpeg")))
    browser.start(video=tmp_path / "device.mjpeg")
    with ColabCamera() as camera:
        first = camera.get_frame()
        assert first.shape == (480, 640, 3) and is_bgr(first) and number_of(first) > 0
        assert any(number_of(camera.get_frame()) != number_of(first) for _ in range(100))
        browser.next_cell()
        assert is_bgr(camera.get_frame())
        watch_track(browser)
    assert browser.do(lambda page: page.evaluate("track.readyState")) == "ended"
    assert browser.do(lambda page: page.locator("video").count()) == 0


def test_the_button_and_q_end_the_frames_and_unplugging_is_an_error(browser):
    for stop in (lambda page: page.click("button"), lambda page: page.keyboard.press("q")):
        with ColabCamera() as camera:
            camera.get_frame()
            browser.do(stop)
            with pytest.raises(EndOfFrames):
                camera.get_frame()
    with ColabCamera() as camera:
        watch_track(browser)
        browser.do(lambda page: page.evaluate("track.stop()"))
        with pytest.raises(UserError, match="unplugged"):
            list(camera)


@pytest.mark.parametrize(
    ("setup", "words"),
    [({"permission": "denied"}, "may not use the camera"), ({"has_camera": False}, "no camera")],
)
def test_a_camera_that_will_not_start(browser, setup, words):
    browser.start(**setup)
    with pytest.raises(UserError, match=words):
        ColabCamera().get_frame()


def test_a_browser_that_never_answers(browser, monkeypatch):
    hang = "void (navigator.mediaDevices.getUserMedia = () => new Promise(() => {}))"
    with ColabCamera() as camera:
        browser.next_cell()
        browser.do(lambda page: page.evaluate(hang))
        with pytest.raises(CameraTimeout):
            camera.get_frame(timeout=0)
    monkeypatch.setattr(colab, "PERMISSION_SECONDS", 0.2)
    with pytest.raises(UserError, match="choose Allow"):
        ColabCamera().get_frame()


def test_a_page_that_answers_with_an_error(browser):
    with ColabCamera() as camera:
        browser.do(lambda page: page.evaluate("delete droidlabCamera.grab"))
        with pytest.raises(UserError, match="output page failed"):
            camera.get_frame()


def test_outside_colab():
    with pytest.raises(UserError, match="only in Colab"):
        ColabCamera().get_frame()
