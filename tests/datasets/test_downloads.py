"""The real pooch and kagglehub, against a server on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from droidlab_check.errors import UserError
from droidlab_datasets.downloads import KAGGLE, PublicSet, fetch, locate
from droidlab_datasets.tree import open_tree

FILES = {"faces/1.pgm": b"first face", "faces/2.pgm": b"second face"}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(self.server.body, self.server.promised or len(self.server.body))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/GetDataset"):
            version = b'{"currentVersionNumber": 1}'
            self.reply(version, len(version), "application/json")
        else:
            self.do_GET()

    def reply(self, body, length, kind="application/zip"):
        self.server.requests += 1
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, write, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.body = write(tmp_path / "served.zip", FILES).read_bytes()
        server.promised = server.requests = 0
        monkeypatch.setattr("kagglesdk.kaggle_http_client.get_endpoint", lambda _: server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["pooch", "kagglehub"])
def public_set(request, server):
    url = f"{server.url}/faces.zip" if request.param == "pooch" else KAGGLE + "owner/faces"
    return PublicSet("faces", url, "CC0", {".pgm": 2})


def contents(folder):
    with open_tree(folder) as files:
        return [file.read() for file in files]


def test_a_set_is_downloaded_once_with_a_progress_bar(server, public_set, capsys):
    [folder] = locate("download", [public_set])
    assert contents(folder) == list(FILES.values())
    shown = capsys.readouterr()
    assert "CC0" in shown.out and "100%" in shown.err
    server.requests = 0
    assert locate("download", [public_set]) == [folder]
    assert server.requests == 0


@pytest.mark.parametrize("fault", ["dropped", "cut short", "flipped", "web page", "incomplete"])
def test_a_bad_download_leaves_nothing_and_a_retry_works(
    tmp_path, write, server, public_set, fault
):
    whole = server.body
    server.promised = len(whole) if fault == "dropped" else 0
    server.body = {
        "dropped": whole[:100],
        "cut short": whole[:100],
        "flipped": whole.replace(b"second", b"sekond"),
        "web page": b"<html>Sign in to the campus network</html>",
        "incomplete": write(tmp_path / "less.zip", {"faces/1.pgm": b"x"}).read_bytes(),
    }[fault]
    cache = tmp_path / "sets"
    with pytest.raises(UserError, match="Could not download faces") as refusal:
        fetch(public_set, cache)
    assert public_set.url in str(refusal.value)
    assert list(cache.iterdir()) == []
    server.body = whole
    assert contents(fetch(public_set, cache)) == list(FILES.values())
