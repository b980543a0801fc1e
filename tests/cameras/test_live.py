import base64

import cv2
import nbformat
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbclient import NotebookClient

from cameras.numbered import is_bgr, number_of, numbered, timeline, write_video
from droidlab_check.errors import UserError
from droidlab_kit.cameras import VideoFile
from droidlab_kit.drawing import YES, draw, letterbox
from droidlab_kit.live import LiveView, Verdict
from droidlab_kit.recorder import Recorder
from droidlab_kit.screens import Window

DURATION_IN_BROWSER = """async (source) => {
    const video = Object.assign(document.createElement("video"), { src: source, muted: true });
    await video.play();
    return video.duration;
}"""


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "clip.mp4", count=20, rate=20)


def test_recordings_keep_true_speed_and_play_in_a_browser(tmp_path, monkeypatch, browser):
    browser.start()
    times = [0, 0.01, 0.02, 0.5, 0.6, 1.5]
    for name, with_programs in [("a.mp4", True), ("b.MP4", False), ("c.webm", False)]:
        if not with_programs:
            monkeypatch.setenv("PATH", "")
        recorder = Recorder(tmp_path / name)
        for number, seconds in enumerate(times):
            recorder.add(numbered(number, 161 + number * 4, 121 + number * 3), 1000 + seconds)
        path = recorder.finish()
        assert [number for number, _ in timeline(path)] == [2] * 5 + [3] + [4] * 9 + [5] * 3
        assert is_bgr(VideoFile(path).get_frame())
        source = (
            f"data:video/{path.suffix[1:]};base64,{base64.b64encode(path.read_bytes()).decode()}"
        )
        duration = browser.do(lambda page, s=source: page.evaluate(DURATION_IN_BROWSER, s))
        assert duration == pytest.approx(1.8, abs=0.11)


def test_seconds_are_the_cameras_own(clip, tmp_path):
    record = tmp_path / "out.webm"
    with LiveView(VideoFile(clip), "", record=record, seconds=0.5, show="none") as view:
        for frame in view:
            view.show(frame, [Verdict((70, 118, 80, 119), "hand", True)])
    np.testing.assert_allclose(timeline(view.run.video), [(n, n / 20) for n in range(10)])
    assert "10 frames" in repr(view.run) and "10 hand" in repr(view.run)


@pytest.mark.parametrize("trouble", [KeyboardInterrupt, UserError])
def test_the_video_is_saved_however_the_run_ends(trouble, clip, tmp_path):
    escaped = False
    try:
        with LiveView(VideoFile(clip), "", record=tmp_path / "out.webm", show="none") as view:
            for frame in view:
                if number_of(frame) == 3:
                    raise trouble
                view.show(frame, [])
    except UserError:
        escaped = True
    assert escaped == (trouble is UserError)
    assert len(timeline(tmp_path / "out.webm")) == 3


def test_a_run_with_no_frames_keeps_the_earlier_video(clip, tmp_path):
    before = clip.read_bytes()
    view = LiveView(VideoFile(tmp_path / "absent.mp4"), "", record=clip, show="none")
    with pytest.raises(UserError), view:
        list(view)
    assert clip.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"record": "video.gif"}, r"\.mp4 or \.webm"),
        ({"record": True}, r"\.mp4 or \.webm"),
        ({"record": "absent/video.mp4"}, "is missing"),
        ({"record": "clip.mp4"}, "being read"),
        ({"seconds": 0}, "above 0"),
        ({"seconds": "5"}, "above 0"),
        ({"show": "tv"}, "show must be"),
        ({"show": "window"}, "No window can open"),
        ({"camera": "tcp://droid:65433"}, "is not a camera"),
    ],
)
def test_bad_options_are_refused_before_any_frame(options, words, clip, monkeypatch):
    monkeypatch.chdir(clip.parent)
    with pytest.raises(UserError, match=words):
        LiveView(**{"camera": VideoFile(clip), "title": "", "show": "none"} | options)


def test_frames_go_on_before_the_window_first_opens():
    assert Window("Not shown yet").wait(0)


def test_a_notebook_keeps_one_picture_which_ends_on_the_last_frame(clip):
    source = f"""
from droidlab_kit.cameras import VideoFile
from droidlab_kit.live import LiveView
with LiveView(VideoFile({str(clip)!r}), "") as view:
    for frame in view:
        view.show(frame, [])
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    outputs = NotebookClient(notebook).execute().cells[0].outputs
    (jpeg,) = [output.data["image/jpeg"] for output in outputs if "data" in output]
    frame = cv2.imdecode(np.frombuffer(base64.b64decode(jpeg), np.uint8), cv2.IMREAD_COLOR)
    assert number_of(frame) == 19 and is_bgr(frame)


sides = st.integers(1, 300)


@given(sides, sides, sides, sides)
def test_letterbox_fills_the_width_or_the_height(width, height, across, down):
    boxed = letterbox(np.full((height, width, 3), 255, np.uint8), across, down)
    assert boxed.shape == (down, across, 3)
    assert boxed.any(axis=(0, 2)).all() or boxed.any(axis=(1, 2)).all()


@given(st.integers(0, 280), st.integers(0, 180))
def test_a_label_stays_in_the_frame_and_the_original_stays_clean(left, top):
    frame = np.zeros((200, 300, 3), np.uint8)
    marked = draw(frame, [Verdict((left, top, left + 20, top + 20), "mask", True, "99%")])
    centred = draw(frame, [Verdict((100, 100, 120, 120), "mask", True, "99%")])
    assert not frame.any() and (marked == YES).all(axis=2).any()
    assert (marked[..., 2] > 0).sum() == (centred[..., 2] > 0).sum()


GREY = np.full((120, 320, 3), 102, np.uint8)
BOX = 20, 30, 200, 100


@pytest.mark.parametrize(
    ("frame", "box"),
    [
        (GREY, (20.0, 29.6, 200.4, 100)),
        (GREY, np.float32(BOX)),
        (GREY[..., 0], BOX),
        (GREY.astype(float), BOX),
        (GREY[..., :1] / np.float32(255), BOX),
        (cv2.cvtColor(GREY, cv2.COLOR_BGR2BGRA), BOX),
    ],
)
def test_floats_and_grey_frames_are_drawn_alike(frame, box):
    marked = draw(frame, [Verdict(box, "hand", True)])
    assert marked.dtype == np.uint8
    assert np.array_equal(marked, draw(GREY, [Verdict(BOX, "hand", True)]))


@pytest.mark.parametrize(
    ("frame", "box", "words"),
    [
        (GREY[50:20], BOX, r"empty: its shape is \(0, 320, 3\)"),
        (GREY[None], BOX, "one grey or BGR picture"),
        (None, BOX, "not None"),
        (GREY, None, "four numbers"),
        (GREY, BOX[:3], "four numbers"),
        (GREY, (BOX[:2], BOX[2:]), "four numbers"),
        (GREY, (0, 0, np.nan, 9), "four numbers"),
        (GREY, (0, 0, np.inf, 9), "four numbers"),
    ],
)
def test_what_cannot_be_shown_is_named(frame, box, words, clip):
    with pytest.raises(UserError, match=words), LiveView(VideoFile(clip), "", show="none") as view:
        for _ in view:
            view.show(frame, [Verdict(box, "hand", True)])
