"""The real command, reached from the notebook's one line, from Chromium and through Caddy."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from droidlab_check.errors import UserError
from droidlab_kit.upload import upload
from leaderboard.builders import best_p, enrol, guesses, person, served


def test_one_command_then_one_line_and_a_kill(tmp_path, release, key, capsys):
    roster, file, path = tmp_path / "roster.csv", tmp_path / "best.p", tmp_path / "board.db"
    roster.write_text("Name,Email\nAnn,ann@example.edu\n")
    with served(release, path, "--roster", roster, "--daily-limit", "1") as (process, url):
        assert url.startswith("http://127.0.0.1:")
        token = (tmp_path / "board-tokens-1.csv").read_text("utf-8").split(",")[-1]
        with pytest.raises(UserError, match="Run the cell that saves it"):
            upload(url, token, file)
        file.write_bytes(best_p(key, 0.1))
        for arguments, message in [
            ((url, "droid_0"), "not known here"),
            ((url, "YOUR TOKEN"), "Paste the token"),
            ((token, url), "address first"),
        ]:
            with pytest.raises(UserError, match=message):
                upload(*arguments, file)
        upload(f"{url}/?done=uploaded", token, file)
        process.kill()
        process.wait()
        assert f"score {key.public_score(guesses(key, 0.1)):.4f}" in capsys.readouterr().out
        with pytest.raises(UserError, match="No answer"):
            upload(url, token, file)
    with served(release, path, "--roster", roster) as (_, url):
        upload(url, token, file)
        assert "Upload 1 (the same predictions as before)" in capsys.readouterr().out
        file.write_bytes(best_p(key, 0.2))
        with pytest.raises(UserError, match="daily limit of 1"):
            upload(url, token, file)
    assert sorted(f.name for f in tmp_path.glob("board*")) == ["board-tokens-1.csv", "board.db"]


def test_the_limit_is_exact_for_a_team_uploading_at_once(release, key, database):
    tokens = enrol(database, {person(n): "Red" for n in range(10)})
    with served(release, database.path) as (_, url), ThreadPoolExecutor(30) as pool:

        def send(n):
            headers = {"Authorization": f"Bearer {tokens[n % 10]}"}
            return requests.post(f"{url}/api/uploads", best_p(key, 0.1, n), headers=headers)

        statuses = sorted(answer.status_code for answer in pool.map(send, range(30)))
    assert statuses == [201] * 5 + [429] * 25


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_student_on_a_phone_with_a_keyboard(release, key, database):
    (token,) = enrol(database, 1)
    with served(release, database.path) as (_, url), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 320, "height": 640})
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))

        def tab_to(target):
            expect(target).to_be_visible()
            for _ in range(15):
                page.keyboard.press("Tab")
                if target.evaluate("element => element === document.activeElement"):
                    return
            pytest.fail(f"Tab does not reach {target}")

        def press(target, typed=""):
            tab_to(target)
            page.keyboard.type(typed)
            with page.expect_navigation():
                page.keyboard.press("Enter")

        def send(content):
            file = {"name": "best.p", "mimeType": "application/octet-stream", "buffer": content}
            page.get_by_label("Your best.p").set_input_files(file)
            press(page.get_by_role("button", name="Upload", exact=True))

        page.goto(url)
        press(page.get_by_label("Token"), token)
        press(page.get_by_label("Pseudonym"), "W" * 30)
        send(b"0\n1\n")
        expect(page.get_by_role("alert")).to_contain_text("not a pickle")
        send(bytes(11_000_000))
        expect(page.get_by_role("alert")).to_contain_text("over the limit")
        send(best_p(key, 0.05))
        send(best_p(key, 0.2))
        press(page.get_by_role("button", name="Choose upload 1"))
        row = page.get_by_role("table", name="Public board").locator("[aria-current]")
        expect(row).to_contain_text("W" * 30)
        expect(row).to_contain_text(f"{key.public_score(guesses(key, 0.05)):.4f}")
        expect(page.get_by_text("3 of 5 left today")).to_be_visible()
        expect(page.locator(".chart .reference")).to_have_count(3)
        expect(page.locator(".chart .mine")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert all(address.startswith(url) for address in fetched)
        browser.close()


CADDYFILE = """{{
    admin off
    skip_install_trust
    auto_https disable_redirects
}}
https://127.0.0.1:{port} {{
    bind 127.0.0.1
    tls internal
    reverse_proxy {server}
}}
"""


@contextmanager
def behind_caddy(server, home):
    """Gives the proxy's address, and the certificate of the authority that Caddy made for it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    home.mkdir()
    (home / "Caddyfile").write_text(CADDYFILE.format(port=port, server=server))
    settings = {"PATH": os.environ["PATH"], "HOME": str(home), "XDG_DATA_HOME": str(home)}
    command = ["caddy", "run"]
    with subprocess.Popen(command, cwd=home, env=settings, stderr=subprocess.PIPE) as caddy:
        try:
            awaited = {b"serving initial configuration", b"releasing lock"}
            while awaited:
                line = next(caddy.stderr)
                awaited = {words for words in awaited if words not in line}
            yield f"https://127.0.0.1:{port}", home / "caddy/pki/authorities/local/root.crt"
        finally:
            caddy.terminate()


@pytest.mark.skipif(not shutil.which("caddy"), reason="Caddy is not installed")
def test_behind_a_tls_proxy(release, key, database, tmp_path, monkeypatch, capsys):
    (token,) = enrol(database, 1)
    (tmp_path / "best.p").write_bytes(best_p(key, 0.1))
    with (
        served(release, database.path) as (server, direct),
        behind_caddy(direct, tmp_path / "caddy") as (url, authority),
        requests.Session() as browser,
    ):
        with pytest.raises(UserError, match="SSLError"):
            upload(url, token, tmp_path / "best.p")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority))
        upload(url, token, tmp_path / "best.p")
        assert "Upload 1: public score" in capsys.readouterr().out

        page = browser.post(f"{url}/sign-in", {"token": token}, headers={"Origin": url})
        assert page.url == f"{url}/"
        assert f'upload("{url}"' in page.text
        assert [cookie.secure for cookie in browser.cookies] == [True]
        elsewhere = {"Origin": "https://other.example"}
        assert browser.post(f"{url}/choose", {"upload": 1}, headers=elsewhere).status_code == 403
        padded = best_p(key, 0.2).ljust(10_000_000, b"\0")
        assert "as upload 2" in browser.post(f"{url}/upload", files={"file": ("b", padded)}).text
        too_large = browser.post(f"{url}/upload", files={"file": ("b", padded + b"\0")})
        assert too_large.status_code == 413

        server.terminate()
        server.wait()
        with pytest.raises(UserError, match="HTTP 502"):
            upload(url, token, tmp_path / "best.p")
