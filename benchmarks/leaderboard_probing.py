"""What 1,000 probing uploads gain."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from figures import report

from droidlab_autograder.answer_key import AnswerKey, balanced_accuracy
from leaderboard.builders import guesses, write_release

PROBES = 1000
STUDENTS = 30
Board = Callable[[np.ndarray], float]


def one_at_a_time(start: np.ndarray, board: Board, rng: np.random.Generator) -> np.ndarray:
    """Flip one answer per upload, and keep the flip if the score rises."""
    best, best_score = start, board(start)
    for image in rng.permutation(len(start))[: PROBES - 1]:
        trial = best.copy()
        trial[image] ^= 1
        if (score := board(trial)) > best_score:
            best, best_score = trial, score
    return best


def regression(start: np.ndarray, board: Board, rng: np.random.Generator) -> np.ndarray:
    """Flip a random half per upload, then solve for the flips that raise the score."""
    flips = rng.integers(2, size=(PROBES - 1, len(start)))
    base = board(start)
    change = np.array([board(start ^ row) - base for row in flips])
    design = flips.astype(float)
    effect = design.T @ np.linalg.solve(design @ design.T + 1e-3 * np.eye(len(design)), change)
    return start ^ (effect > 0.25 / len(start))


def mean_and_margin(values: np.ndarray) -> str:
    return f"{values.mean():+.4f} ± {1.96 * values.std(ddof=1) / np.sqrt(len(values)):.4f}"


def probing(key: AnswerKey) -> bool:
    boards: dict[str, Board] = {
        "public part (ours)": key.public_score,
        "whole test set (control)": lambda guess: balanced_accuracy(key.labels, guess),
    }
    print(f"Gain from {PROBES:,} uploads, mean of {STUDENTS} students who start near 0.90")
    print(f"{'board scores the':26}{'method':15}{'public':20}private")
    gained = False
    for name, board in boards.items():
        for method in (one_at_a_time, regression):
            gains = np.zeros((2, STUDENTS))
            for seed in range(STUDENTS):
                start = guesses(key, 0.1, seed)
                end = method(start, board, np.random.default_rng([seed, 1]))
                for row, score in zip(gains, (key.public_score, key.private_score), strict=True):
                    row[seed] = score(end) - score(start)
            public, private = map(mean_and_margin, gains)
            print(f"{name:26}{method.__name__:15}{public:20}{private}")
            if "ours" in name:
                report(f"Probing the board {method.__name__}: private gain", private, "≤ 0")
                gained |= gains[1].mean() > 0
    return not gained


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--autograder", type=Path, help="a two-class release (default: made up)")
    release = parser.parse_args().autograder
    with tempfile.TemporaryDirectory() as folder:
        key = AnswerKey.from_zip(release) if release else write_release(Path(folder, "made.zip"))
    return not probing(key)


if __name__ == "__main__":
    sys.exit(main())
