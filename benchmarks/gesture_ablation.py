"""The figures in the assignment's README: the marks, and the source's comparisons."""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import accuracy_marks

from droidlab_kit import plots  # Before Keras, so that oneDNN is on.

# isort: split
import keras
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from droidlab_datasets.conditions import Conditions
from droidlab_solutions.gesture_ablation import data, solution


@dataclass(frozen=True)
class Setting:
    optimizer: str = "Adam"
    depth: int = 1
    filters: int = 32
    kernel: int = 5
    pool: int = 2


OPTIMIZERS = {name: Setting(name, 2, 16) for name in ("SGD", "Adagrad", "RMSprop", "Adam")}
WIDTHS = {f"{n} filters": Setting(filters=n) for n in (8, 16, 32, 64, 128)}
# The source does not say how many filters its pool rows have. Its pool 2 is nearest its 64.
POOLS = {f"Pool {n}": Setting(filters=64, pool=n) for n in (2, 4)}
DEPTHS = {"One block": Setting(filters=16), "Two blocks": OPTIMIZERS["Adam"]}
TABLES = {  # Its rows, the epochs, and the source's accuracies.
    "Optimiser, 25 epochs": (OPTIMIZERS, 25, [54.17, 73.89, 77.5, 86.94]),
    "Optimiser, 50 epochs": (OPTIMIZERS, 50, [44.72, 67.78, 82.22, 93.89]),
    "Depth": (DEPTHS, 50, [68.33, 93.89]),
    "Filters": (WIDTHS, 50, [69.17, 73.06, 76.67, 84.72, 91.39]),
    "Kernel": ({f"Kernel {n}": Setting(kernel=n) for n in (3, 5)}, 50, [65.56, 76.67]),
    "Pool": (POOLS, 50, [83.89, 87.5]),
    "Final model": ({"The source's design": Setting(depth=2)}, 50, [95.28]),
}


class Runs:
    """Trains each model once. With a file, a stopped benchmark goes on from where it was."""

    def __init__(self, source: str, file: Path | None) -> None:
        frames = data.read_frames(source)
        self._images = np.array([frame.image[..., None] for frame in frames], np.float32) / 255
        self._labels = np.array([frame.label for frame in frames])
        self._lighting = np.array([frame.lighting for frame in frames])
        self._file = file
        self.done = json.loads(file.read_bytes()) if file and file.exists() else {}

    def sets(self, *numbers: int) -> tuple[np.ndarray, np.ndarray]:
        chosen = np.isin(self._lighting, numbers)
        return self._images[chosen], self._labels[chosen]

    def accuracy(self, model: keras.Model, *numbers: int) -> float:
        images, labels = self.sets(*numbers)
        return 100 * float(np.mean(np.argmax(model(images), axis=1) == labels))

    def once(self, what: object, seed: int, run: Callable[[], dict]) -> dict:
        if (key := f"{what}, seed {seed}") not in self.done:
            keras.utils.clear_session()
            keras.utils.set_random_seed(seed)
            started = time.process_time()
            self.done[key] = run() | {"seconds": time.process_time() - started}
            if self._file:
                self._file.write_text(json.dumps(self.done, indent=1))
        return self.done[key]


def run_setting(runs: Runs, setting: Setting) -> dict:
    model = solution.build_network(setting.depth, setting.filters, setting.kernel, setting.pool)
    optimizer = getattr(keras.optimizers, setting.optimizer)(0.001)
    result = {}
    for epochs in (25, 50):
        losses = solution.train_network(model, optimizer, *runs.sets(*data.TRAINING_SETS), 25)
        result[f"{epochs}"] = runs.accuracy(model, *data.TEST_SETS)
    return result | {"loss": losses[-1]}


def ways(images: np.ndarray, labels: np.ndarray) -> tuple[accuracy_marks.Runs, accuracy_marks.Runs]:
    """The shortcuts, and the honest runs."""

    def base(epochs: int, optimizer: str = "Adam") -> keras.Model:
        model = solution.build_network(2, 16, 5, 2)
        solution.train_network(model, keras.optimizers.get(optimizer), images, labels, epochs)
        return model

    def plainer(
        network: tuple[int, ...], augment: Callable, copies: int, even: bool
    ) -> keras.Model:
        """At Adam's default rate throughout. `even` standardises each image."""
        first = [keras.layers.LayerNormalization((1, 2, 3), center=False, scale=False)] * even
        model = keras.Sequential(
            [keras.Input((32, 32, 1)), *first, solution.build_network(*network)]
        )
        random = np.random.default_rng(np.random.randint(2**31))
        varied = np.concatenate([augment(images, random) for _ in range(copies)])
        solution.train_network(model, keras.optimizers.Adam(), varied, np.tile(labels, copies), 1)
        return model

    def moved_only(images: np.ndarray, random: np.random.Generator) -> np.ndarray:
        pixels = (255 * images[..., 0]).round().astype(np.uint8)
        moves = Conditions(degrees=30, zoom=0.2, shift=(4, 4))
        return moves.apply(pixels, int(random.integers(2**31)))[..., None] / np.float32(255)

    shortcuts = {
        "the base network": partial(base, 25),
        "the base network for 50 epochs": partial(base, 50),
        "the base network with RMSprop": partial(base, 25, "RMSprop"),
    }
    two, three = (2, 16, 5, 2), (3, 16, 3, 2)
    return shortcuts, {
        "the solution": partial(solution.train_final, images, labels),
        "two blocks, standardised, 40 copies": partial(plainer, two, solution.augment, 40, True),
        "three blocks, standardised, 40 copies": partial(
            plainer, three, solution.augment, 40, True
        ),
        "three blocks, standardised, no relighting": partial(plainer, three, moved_only, 40, True),
        "three blocks, not standardised, 60 copies": partial(
            plainer, three, solution.augment, 60, False
        ),
    }


def run_final(runs: Runs) -> dict:
    model = solution.train_final(*runs.sets(*data.TRAINING_SETS))
    by_set = {f"Set {number}": runs.accuracy(model, number) for number in data.TEST_SETS}
    return by_set | {"Both": runs.accuracy(model, *data.TEST_SETS)}


def final(runs: Runs) -> list[float]:
    print("The solution's final model:")
    results = [runs.once("Final", seed, partial(run_final, runs)) for seed in range(5)]
    return [report(key, results, key) for key in ("Set 4", "Set 5", "Both")][-1]


def grid(runs: Runs, seeds: int) -> dict[str, dict[str, list[float]]]:
    tables: dict[str, dict[str, list[float]]] = {}
    for title, (rows, epochs, published) in TABLES.items():
        print(title)
        tables[title] = scores = {}
        for (name, setting), source in zip(rows.items(), published, strict=True):
            run = partial(run_setting, runs, setting)
            results = [runs.once(setting, seed, run) for seed in range(seeds)]
            scores[name] = report(f"{name} (source {source})", results, f"{epochs}")
        # Each row against the one before, and the last against the first.
        ends = [(next(iter(rows)), name)] if len(rows) > 2 else []
        for first, second in [*pairwise(rows), *ends]:
            compare(f"{second} less {first}", scores[second], scores[first], rows is OPTIMIZERS)
    for name in OPTIMIZERS:
        shorter, longer = (tables[f"Optimiser, {n} epochs"][name] for n in (25, 50))
        compare(f"{name}, 50 epochs less 25", longer, shorter, paired=True)
    return tables


def compare(name: str, these: list[float], those: list[float], paired: bool) -> None:
    """Runs of one network pair up, since each seed gives them the same first weights."""
    test = stats.ttest_rel if paired else partial(stats.ttest_ind, equal_var=False)
    low, high = test(these, those).confidence_interval()
    print(f"    {name}: {np.mean(these) - np.mean(those):+.1f} (95%: {low:+.1f} to {high:+.1f})")


def draw(tables: dict[str, dict[str, list[float]]], path: Path) -> None:
    heights = [len(rows) for rows in tables.values()]
    figure, axes = plt.subplots(
        len(tables), figsize=(7.5, 9), sharex=True, height_ratios=heights, layout="constrained"
    )
    for axis, (title, scores) in zip(axes, tables.items(), strict=True):
        plots.seed_spread(scores, "", axis)
        published = TABLES[title][2]
        crosses = axis.plot(published, range(len(published)), "x", color="C3")
        axis.set_title(title, loc="left", fontsize=10)
    axis.set_xlabel("Accuracy on Sets 4 and 5, %")
    names = ["One seed", "Mean ± standard deviation", "The source's one run"]
    marks = [axis.lines[1], axis.patches[0], *crosses]
    figure.legend(marks, names, loc="outside upper center", ncols=3)
    figure.savefig(path, dpi=100)


def report(name: str, results: list[dict], key: str) -> list[float]:
    scores = [result[key] for result in results]
    print(
        f"  {name}: {np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}",
        f"({', '.join(f'{score:.1f}' for score in scores)});",
        f"{np.mean([result['seconds'] for result in results]):.0f} CPU-seconds a run",
        flush=True,
    )
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help='a folder, or "download"')
    parser.add_argument("--only", choices=["marks", "grid"])
    accuracy_marks.add_options(parser, "gesture_ablation")
    parser.add_argument(
        "--seeds", type=int, default=5, choices=range(2, 31), metavar="N", help="for the grid"
    )
    parser.add_argument("--runs", type=Path, help="a JSON file that keeps finished runs")
    parser.add_argument("--plot", type=Path, help="where to draw the grid")
    arguments = parser.parse_args()
    runs = Runs(arguments.data, arguments.runs)
    if arguments.only != "grid":
        training = ways(*runs.sets(*data.TRAINING_SETS))
        accuracy_marks.report(arguments, *training, lambda path: {"final.keras": path.read_bytes()})
    if arguments.only != "marks":
        tables = grid(runs, arguments.seeds)
        tables["Final model"]["Ours"] = final(runs)
        if arguments.plot:
            draw(tables, arguments.plot)


if __name__ == "__main__":
    main()
