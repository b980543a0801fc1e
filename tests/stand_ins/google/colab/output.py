"""`eval_js`, answered by a real Chromium whose camera is a fake device.

As in Colab, a script's last value is the result, a promise is awaited, results travel as JSON,
a timeout gives None, and each cell's output is a page of its own. `front_end` is the test's handle
on the person's side, and is not part of Colab.
"""

import atexit
import json
import queue
import shutil
import threading
from concurrent.futures import Future

from google.colab import errors, is_unanswered
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import sync_playwright

# Cameras need a secure page. The browser answers for this one itself, with no request sent.
PAGE = "http://localhost/output"
EVALUATE = """async ([script, wait, seconds]) => {
    const result = Promise.resolve((0, eval)(script));
    if (!wait) return "null";
    const late = new Promise((resolve) => seconds && setTimeout(resolve, seconds * 1000));
    return JSON.stringify((await Promise.race([result, late])) ?? null);
}"""


class FrontEnd:
    """Playwright gets a thread to itself, since it cannot share a kernel's event loop."""

    def __init__(self):
        self._jobs = self._thread = None

    def start(self, *, permission="granted", has_camera=True, video=None):
        """`video` is a .y4m or .mjpeg file for the device to show."""
        self.stop()
        flags = ["--use-fake-ui-for-media-stream" + ("" if permission == "granted" else "=deny")]
        flags.append(f"--use-fake-device-for-media-stream=device-count={int(has_camera)}")
        if video:
            flags.append(f"--use-file-for-fake-video-capture={video}")
        self._jobs, ready = queue.Queue(), Future()
        self._thread = threading.Thread(target=self._serve, args=[flags, ready], daemon=True)
        self._thread.start()
        ready.result()

    def _serve(self, flags, ready):
        try:
            with sync_playwright() as playwright:
                chromium = shutil.which("chromium")
                page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
                page.route("**/*", lambda route: route.fulfill(content_type="text/html", body=""))
                page.goto(PAGE)
                ready.set_result(None)
                for action, outcome in iter(self._jobs.get, None):
                    try:
                        outcome.set_result(action(page))
                    except Exception as error:
                        outcome.set_exception(error)
        except Exception as error:
            ready.set_exception(error)

    def do(self, action):
        """Call `action` with the cell's Playwright page."""
        if self._thread is None or not self._thread.is_alive():
            self.start()
        outcome = Future()
        self._jobs.put((action, outcome))
        return outcome.result()

    def next_cell(self):
        self.do(lambda page: page.goto(PAGE))

    def stop(self):
        if self._thread:
            self._jobs.put(None)
            self._thread.join()
            self._thread = None


front_end = FrontEnd()
atexit.register(front_end.stop)


def eval_js(script, ignore_result=False, timeout_sec=None):
    if is_unanswered(timeout_sec):
        return None
    arguments = [script, not ignore_result, timeout_sec]
    try:
        return json.loads(front_end.do(lambda page: page.evaluate(EVALUATE, arguments)))
    except BrowserError as error:
        if ignore_result:
            return None
        raise errors.Error(error.message) from None
