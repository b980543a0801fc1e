"""Is an acknowledged upload ever lost, or the daily limit ever passed? On loopback."""

import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import requests

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from droidlab_autograder.answer_key import AnswerKey
from droidlab_leaderboard.server.database import Database, pack
from leaderboard.builders import best_p, enrol, guesses, person, served, write_release

KILLS = 20
CLIENTS = 8


def send(url: str, key: AnswerKey, token: str, seed: int) -> int:
    headers = {"Authorization": f"Bearer {token}"}
    data = best_p(key, 0.2, seed)
    return requests.post(f"{url}/api/uploads", data, headers=headers, timeout=30).status_code


def kills(release: Path, key: AnswerKey) -> bool:
    path = release.with_name("kills.db")
    with closing(Database(path, key, create=True)) as database:
        tokens = enrol(database, 1000)
    seeds, acknowledged = iter(range(100_000)), []

    def keep_uploading(url: str) -> None:
        for seed in seeds:
            try:
                if send(url, key, tokens[seed % len(tokens)], seed) == 201:
                    acknowledged.append(seed)
            except requests.RequestException:
                return

    for pause in np.random.default_rng(0).uniform(0.5, 1.5, KILLS):
        with (
            served(release, path, "--daily-limit", "100") as (process, url),
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            clients = [pool.submit(keep_uploading, url) for _ in range(CLIENTS)]
            time.sleep(pause)
            process.kill()
        for client in clients:
            client.result()
    with closing(Database(path, key)) as database, database.reading() as sql:
        stored = {tuple(row) for row in sql.execute("SELECT student, predictions FROM uploads")}
        (health,) = sql.execute("PRAGMA integrity_check").fetchone()
    lost = sum(
        (s % len(tokens) + 1, pack(guesses(key, 0.2, s))) not in stored for s in acknowledged
    )
    print(f"{KILLS} kills (SIGKILL) under {CLIENTS} clients: {len(acknowledged):,} acknowledged,")
    print(f"  {lost} lost, {len(stored):,} stored, integrity check {health}")
    return bool(acknowledged) and not lost and health == "ok"


def simultaneous(release: Path, key: AnswerKey) -> bool:
    """Teammates, and two servers on one file, so that only the database can keep the count."""
    path = release.with_name("limit.db")
    with closing(Database(path, key, create=True)) as database:
        tokens = enrol(database, {person(n): f"team {n // 4}" for n in range(200)})
    accepted: Counter[int] = Counter()
    with (
        served(release, path) as (_, first),
        served(release, path) as (_, second),
        ThreadPoolExecutor(40) as pool,
    ):
        for team in range(50):
            statuses = Counter(
                pool.map(
                    lambda n, team=team: send(  # type: ignore[misc]
                        (first, second)[n // 4 % 2], key, tokens[4 * team + n % 4], n
                    ),
                    range(40),
                )
            )
            accepted[statuses[201] if statuses[201] + statuses[429] == 40 else -1] += 1
    print("50 teams each send 40 files at once to two servers, with a limit of 5:")
    print("  " + ", ".join(f"{teams} teams had {n} accepted" for n, teams in accepted.items()))
    return set(accepted) == {5}


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        release = Path(folder, "autograder.zip")
        key = write_release(release)
        return not all([kills(release, key), simultaneous(release, key)])


if __name__ == "__main__":
    sys.exit(main())
