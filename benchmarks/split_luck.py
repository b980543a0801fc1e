"""How far the course secret and the seed move the reference models' balanced accuracy.

Features are worked out once, so that each secret costs only a linear fit.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupShuffleSplit

from droidlab_datasets.prepared import DataRequest
from droidlab_solutions.r2d2_hw4 import data, masks


class Crops:
    def __init__(self, source: str | None) -> None:
        self.source = source
        self.photos, _ = data.read_photos(source)
        crops = data.crops_of(self.photos)
        self.index = {crop.key: i for i, crop in enumerate(crops)}
        self.images = np.stack([masks.preprocess(crop.image) for crop in crops])
        self.labels = np.array([data.CLASSES.index(crop.label) for crop in crops])
        self.groups = np.array([crop.group.hex() for crop in crops])
        self.sizes = np.log([crop.image.shape[:2] for crop in crops])

    def split(self, secret: int) -> tuple[np.ndarray, np.ndarray]:
        """The training crops, less 15% of their groups for validation, and the public ones."""
        parts = data.assign_parts(self.photos, DataRequest(self.source, b"%d" % secret))
        train, public = (
            np.array([self.index[crop.key] for crop in data.crops_of(parts[part])])
            for part in ("train", "public")
        )
        holdout = GroupShuffleSplit(1, test_size=0.15, random_state=secret)
        return train[next(holdout.split(train, groups=self.groups[train]))[0]], public

    def score(self, which: np.ndarray, predictions: np.ndarray) -> float:
        return balanced_accuracy_score(self.labels[which], predictions)


def report(name: str, scores: list[float] | np.ndarray) -> None:
    least, low, high = np.percentile(scores, [0, 5, 95])
    print(
        f"{name}: mean {np.mean(scores):.3f}, sd {np.std(scores):.3f}, least {least:.3f}, "
        f"5% {low:.3f}, 95% {high:.3f} ({np.size(scores)} runs)",
        flush=True,
    )


def best(crops: Crops, secrets: int, cache: Path | None) -> None:
    train, public = crops.split(0)
    model = masks.train_best(crops.images[train], crops.labels[train])
    if cache and cache.exists():
        features = np.load(cache)
    else:
        views = crops.images, crops.images[:, :, ::-1]
        features = np.stack([model.layers[0].predict(view, verbose=0) for view in views])
        if cache:
            np.save(cache, features)

    def chances(train: np.ndarray, public: np.ndarray) -> np.ndarray:
        rows = np.vstack(features[:, train])
        mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-3
        head = LogisticRegression(C=0.0005, class_weight="balanced")
        head.fit((rows - mean) / spread, np.tile(crops.labels[train], 2))
        return head.predict_proba((features[0, public] - mean) / spread)

    real = model.predict(crops.images[public], verbose=0)
    if np.abs(chances(train, public) - real).max() > 0.02:
        raise SystemExit("This shortcut no longer matches train_best, or the cache is stale.")
    splits = map(crops.split, range(secrets))
    report("ImageNet model", [crops.score(p, chances(t, p).argmax(axis=1)) for t, p in splits])


def perceptrons(crops: Crops, secrets: int, seeds: int) -> None:
    # A perceptron sees only dot products. These rows have the same ones, and are far shorter.
    flat = masks.flatten(crops.images)
    products = (flat @ flat.T).astype(float)
    rows = np.linalg.cholesky(products + np.eye(len(flat))).astype(np.float32)
    trainers = {
        "Reference perceptron": masks.train_perceptron,
        "Perceptron()": lambda x, y: Perceptron(random_state=masks.SEED).fit(x, y),
        "Perceptron(class_weight='balanced')": lambda x, y: Perceptron(
            class_weight="balanced", random_state=masks.SEED
        ).fit(x, y),
    }
    splits = [crops.split(secret) for secret in range(secrets)]
    scores = np.empty((len(trainers), secrets, seeds))
    for which, (name, trainer) in enumerate(trainers.items()):
        for secret, seed in np.ndindex(secrets, seeds):
            masks.SEED = seed
            train, public = splits[secret]
            model = trainer(rows[train], crops.labels[train])
            scores[which, secret, seed] = crops.score(public, model.predict(rows[public]))
        report(name, scores[which])
        report("  below the reference at seed 0 by", scores[0, :, :1] - scores[which, :, 1:])
    by_size = LogisticRegression(class_weight="balanced")
    report(
        "Crop size alone",
        [
            crops.score(p, by_size.fit(crops.sizes[t], crops.labels[t]).predict(crops.sizes[p]))
            for t, p in splits
        ],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the real data's folder (default: the sample)")
    parser.add_argument("--only", choices=["best", "perceptron"])
    parser.add_argument("--secrets", type=int, default=200, help="for the ImageNet model")
    parser.add_argument("--cache", type=Path, help="a .npy file to keep its features in")
    arguments = parser.parse_args()
    all_crops = Crops(arguments.data)
    if arguments.only != "best":
        perceptrons(all_crops, secrets=15, seeds=8)
    if arguments.only != "perceptron":
        best(all_crops, arguments.secrets, arguments.cache)
