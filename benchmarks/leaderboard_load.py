"""The deadline rush, on loopback: 1,000 entrants upload within a minute while others watch.

Run once on an empty database and once on 100,000 stored uploads. Requests leave on a schedule and
are timed from when they were due, so a stalled server cannot hide by slowing its clients.
"""

import argparse
import http.client
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from figures import report

from droidlab_autograder.answer_key import AnswerKey
from droidlab_leaderboard.server import students
from droidlab_leaderboard.server.contest import Contest
from droidlab_leaderboard.server.database import Database
from leaderboard.builders import best_p, enrol, served, write_release

ENTRANTS = 1000
TARGET_MS = 200


def fill(database: Database, key: AnswerKey, tokens: list[str], uploads_each: int) -> None:
    """Earlier days' uploads, through the server's own code but without waiting for the disk."""
    database._writer.execute("PRAGMA synchronous = OFF")
    contest, start = Contest(database, key), time.time() - 86400 * (uploads_each / 4 + 2)
    everyone = [students.authenticate(database, token) for token in tokens]
    for n in range(uploads_each * ENTRANTS):
        student = everyone[n % ENTRANTS]
        assert student
        data = best_p(key, 0.3 - 0.2 * n / (uploads_each * ENTRANTS), ENTRANTS + n)
        contest.upload(student, data, start + n * 86400 / 4 / ENTRANTS)


def call(url: str, path: str, headers: dict, body: bytes | None = None) -> http.client.HTTPResponse:
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)) as server:
        server.request("POST" if body else "GET", path, body, headers)
        response = server.getresponse()
        response.read()
        return response


def rush(url: str, key: AnswerKey, tokens: list[str], seconds: float) -> bool:
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    signed_in = call(url, "/sign-in", form, f"token={tokens[0]}".encode())
    cookie = signed_in.headers["set-cookie"].partition("=")[0]
    rng = np.random.default_rng(0)
    plan = []
    for n, token in enumerate(tokens):
        due = rng.uniform(0, seconds)
        bearer = {"Authorization": f"Bearer {token}"}
        plan.append((due, "upload", "/api/uploads", bearer, best_p(key, 0.08, n)))
        plan.append((due + 0.5, "board page", "/", {"Cookie": f"{cookie}={token}"}, None))
        if n % 10 == 0:
            plan.append((rng.uniform(0, seconds), "all rows", "/?all", {}, None))
            plan.append((rng.uniform(0, seconds), "board JSON", "/api/board", {}, None))
    times: dict[str, list[float]] = {kind: [] for _, kind, *_ in plan}
    start = time.perf_counter()

    def send(due: float, kind: str, path: str, headers: dict, body: bytes | None) -> bool:
        status = call(url, path, headers, body).status
        times[kind].append(1000 * (time.perf_counter() - start - due))
        return status == (201 if body else 200)

    with ThreadPoolExecutor(200) as pool:
        sent = []
        for step in sorted(plan, key=lambda step: step[0]):
            time.sleep(max(0, start + step[0] - time.perf_counter()))
            sent.append(pool.submit(send, *step))
    failed = sum(not request.result() for request in sent)
    print(f"  {len(sent):,} requests in {time.perf_counter() - start:.1f} s, {failed} failed")
    for kind, values in times.items():
        median, p95, worst = np.percentile(values, [50, 95, 100])
        print(f"  {kind:11} median {median:5.1f} ms   p95 {p95:5.1f} ms   worst {worst:5.0f} ms")
    slowest = max(np.percentile(values, 95) for values in times.values())
    report("The board under load: slowest p95", f"{slowest:.0f} ms", f"{TARGET_MS} ms")
    return not failed and slowest < TARGET_MS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=55)
    parser.add_argument("--stored", type=int, nargs="+", default=[0, 100_000])
    options = parser.parse_args()
    met = []
    for stored in options.stored:
        with tempfile.TemporaryDirectory() as folder:
            release, path = Path(folder, "autograder.zip"), Path(folder, "board.db")
            key = write_release(release)
            with closing(Database(path, key, create=True)) as database:
                tokens = enrol(database, ENTRANTS)
                fill(database, key, tokens, stored // ENTRANTS)
            print(f"{stored:,} stored uploads ({path.stat().st_size / 1e6:.0f} MB)")
            with served(release, path) as (_, url):
                met.append(rush(url, key, tokens, options.seconds))
    print(f"Target (no failure, p95 under {TARGET_MS} ms): {'met' if all(met) else 'MISSED'}")
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
