"""How often the standings' 95% intervals hold the true score, by simulation.

Each trial draws two equally good models. Each finds some groups of images harder than others.
"""

import argparse
import sys
from itertools import product
from pathlib import Path

import numpy as np
from figures import report

from droidlab_autograder.answer_key import AnswerKey
from droidlab_leaderboard.standings.intervals import Uncertainty

TRIALS = 2000
SCORES = (0.7, 0.85, 0.95, 0.98)
CORRELATIONS = (0.01, 0.2, 0.5)
"""Between the errors on two images of one group."""


def made_up_test_sets() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Labels and groups."""
    rng = np.random.default_rng(7)
    crowds = (rng.random(150) < 0.03) * rng.integers(10, 30, 150)
    photos = np.repeat(np.arange(150), rng.geometric(0.28, 150) + crowds)
    masked = rng.random(len(photos)) > rng.beta(0.3, 1.6, 150)[photos]
    return {
        "150 photos of uneven size, one rare class": (masked.astype(int), photos),
        "180 separate images, 3 classes": (np.arange(180) % 3, np.arange(180)),
        "144 groups of 25, 24 classes": (np.arange(3600) // 25 % 24, np.arange(3600) // 25),
        "10 recordings of 40, one to a class": (np.arange(400) // 40, np.arange(400) // 40),
    }


def simulate(
    labels: np.ndarray, groups: np.ndarray, score: float, correlation: float
) -> tuple[float, float]:
    """The share of intervals that hold `score`, and of pairs that are wrongly told apart."""
    rng, uncertainty = np.random.default_rng(1), Uncertainty(labels, groups)
    steadiness = 1 / correlation - 1
    held = told_apart = 0
    for _ in range(TRIALS):
        error_rate = rng.beta(steadiness * (1 - score), steadiness * score, (2, groups.max() + 1))
        pair = labels + (rng.random((2, len(labels))) < error_rate[:, groups])
        held += sum(low <= score <= high for low, high in map(uncertainty.interval, pair))
        told_apart += uncertainty.is_clearly_ahead(*pair) + uncertainty.is_clearly_ahead(
            *pair[::-1]
        )
    return held / (2 * TRIALS), told_apart / TRIALS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--autograder", type=Path, help="also use this release's private part")
    test_sets = made_up_test_sets()
    if release := parser.parse_args().autograder:
        key = AnswerKey.from_zip(release)
        test_sets[key.manifest.title] = key.labels[~key.is_public], key.groups[~key.is_public]
    lowest = 1.0
    for name, (labels, groups) in test_sets.items():
        settings = product(SCORES, CORRELATIONS)
        held, apart = np.array([simulate(labels, groups, *setting) for setting in settings]).T
        print(
            f"{name}: the interval holds the score in {held.mean():.1%} ({held.min():.1%} to "
            f"{held.max():.1%}); equal models are told apart in {apart.mean():.1%} "
            f"(at most {apart.max():.1%})"
        )
        lowest = min(lowest, held.mean())
    report("95% intervals: the lowest coverage", f"{lowest:.1%}", "95%")
    return int(lowest < 0.95)


if __name__ == "__main__":
    sys.exit(main())
