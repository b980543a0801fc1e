"""Do Robot Exercise 4's accuracy marks and leaderboard measure what the lesson teaches?

For each secret, it trains the solution's three models, which set the cut-offs with the baselines.
It then trains a student's, by the taught recipe with another seed and plainer settings. The public
and private parts are alike, so each is used in turn for both the marks and the order.
"""

import argparse
import functools
from collections import defaultdict
from pathlib import Path

import droidlab_kit  # noqa: F401  (sets TensorFlow up)

# isort: split
import keras
import numpy as np
from figures import report
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.model_selection import StratifiedGroupKFold

from droidlab.release.lesson.folder import find_assignment
from droidlab_autograder.accuracy import Scale
from droidlab_autograder.answer_key import balanced_accuracy
from droidlab_check.questions import Accuracy
from droidlab_datasets.class_folders import read_class_folders
from droidlab_datasets.images import read_image
from droidlab_datasets.prepared import DataRequest
from droidlab_datasets.tree import open_tree
from droidlab_kit.imagenet import imagenet_backbone
from droidlab_kit.robot_views import robot_views
from droidlab_solutions.r2d2_hw4 import baselines, data, masks

QUESTIONS = [q for q in find_assignment("r2d2_hw4").assignment.questions if isinstance(q, Accuracy)]
Predicted = list[np.ndarray]


def solution(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> Predicted:
    keras.utils.set_random_seed(masks.SEED)
    views = robot_views(X, np.random.default_rng(masks.SEED))
    linear = masks.train_perceptron(masks.flatten(views), y).predict(masks.flatten(test))
    masks.train_cnn(cnn := masks.build_cnn(), X, y, (X[:2], y[:2]))
    networks = cnn, masks.train_best(X, y)
    return [linear, *(model.predict(test, verbose=0).argmax(axis=1) for model in networks)]


def student(X: np.ndarray, y: np.ndarray, test: np.ndarray, seed: int) -> Predicted:
    """Three passes; a constant rate and 10,000 views; one view, and a 2×2 grid of features."""
    keras.utils.set_random_seed(seed)
    rng = np.random.default_rng(seed)
    views = robot_views(X, rng)
    linear, passes = Perceptron(class_weight={0: 3.0, 1: 0.6}, random_state=seed), []
    for rows in np.array_split(np.concatenate([rng.permutation(len(y)) for _ in range(3)]), 30):
        linear.partial_fit(masks.flatten(views[rows]), y[rows], classes=[0, 1])
        passes.append(np.append(linear.coef_, linear.intercept_))
    *weights, bias = np.mean(passes, axis=0)

    cnn, chances = masks.build_cnn(), 1 / np.bincount(y)[y] / 2
    cnn.compile("adam", "sparse_categorical_crossentropy")
    for rows in rng.choice(len(y), (625, 16), p=chances):
        cnn.train_on_batch(robot_views(X[rows], rng), y[rows])

    pooling = keras.layers.AveragePooling2D(4), keras.layers.Flatten()
    backbone = keras.Sequential([imagenet_backbone(stage=3), *pooling])
    head = LogisticRegression(class_weight="balanced", max_iter=1000)
    head.fit(backbone.predict(views, verbose=0), y)
    return [
        (masks.flatten(test) @ np.float32(weights) + bias > 0).astype(int),
        cnn.predict(test, verbose=0).argmax(axis=1),
        head.predict(backbone.predict(test, verbose=0)),
    ]


def other_source(path: Path | None) -> tuple[list[np.ndarray], np.ndarray]:
    if path is None:
        return [], np.empty(0, int)
    with open_tree(path) as files:
        found = [i for i in read_class_folders(files, data.LABELS) if i.label in data.CLASSES]
        return [read_image(i.file) for i in found], np.array([i.label == "good" for i in found])


def one_secret(source: str | None, secret: int, other: Path | None, seen: dict[str, list]) -> None:
    prepared = data.prepare(DataRequest(source, b"benchmark %d" % secret))
    train: list = prepared.handout_files["train_data.p"]
    labels = np.array([item["label"] == "good" for item in train], int)
    groups = np.array([item["group"] for item in train])
    folds = StratifiedGroupKFold(7).split(labels, labels, groups)
    rows = max(folds, key=lambda fold: len(set(groups[fold[1]])))[0]
    X, y = np.array([masks.preprocess(train[i]["image"]) for i in rows]), labels[rows]
    elsewhere, truth_elsewhere = other_source(other)
    images = np.array([masks.preprocess(image) for image in prepared.test_images + elsewhere])
    truth, count = prepared.test_labels, len(prepared.test_labels)
    ours, theirs = solution(X, y, images), student(X, y, images[:count], seed=secret + 1)
    red = baselines.redness(X, y, images[:count])
    for part in (prepared.test_is_public, ~prepared.test_is_public):
        scores = [balanced_accuracy(truth[part], p[:count][part]) for p in (*ours, *theirs, red)]
        solved, honest, redness = scores[:3], scores[3:6], scores[6]
        shortcuts = redness, redness, max(redness, solved[0])
        scales = list(map(Scale.of, QUESTIONS, [0.5] * 3, solved, shortcuts))
        seen["scores"].append(scores)
        seen["cut-offs"].append([scale.full for scale in scales])
        seen["in order"].append(solved[0] < solved[1] < solved[2])
        seen["full"].append(all(map(lambda s, got: s.share(got) == 1, scales, honest)))
        seen["linear as best"].append(scales[2].share(honest[0]))
        print(
            f"secret {secret}: {np.round(scores, 3)}, cut-offs {seen['cut-offs'][-1]}", flush=True
        )
    if elsewhere:
        seen["elsewhere"].append([balanced_accuracy(truth_elsewhere, p[count:]) for p in ours])
        print(f"  on the other source: {np.round(seen['elsewhere'][-1], 3)}", flush=True)
    errors = [(p[:count] != truth)[prepared.test_is_public] for p in (*ours, *theirs)]
    pairs = ((a, b) for n, a in enumerate(errors) for b in errors[:n])
    seen["shared errors"].append(max(np.sum(a & b) / np.sum(a | b) for a, b in pairs))
    print(f"  the most alike two models share {seen['shared errors'][-1]:.0%} of their errors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the real data's folder (default: the sample)")
    parser.add_argument("--other", type=Path, help="crops from another source, in class folders")
    parser.add_argument("--secrets", type=int, nargs="+", default=range(10))
    options = parser.parse_args()
    data.read_photos = functools.cache(data.read_photos)
    seen: dict[str, list] = defaultdict(list)
    for secret in options.secrets:
        one_secret(options.data, secret, options.other, seen)
    total, best = len(seen["full"]), np.array(seen["scores"])[:, 2]
    report("Mask models: honest runs with full marks", f"{sum(seen['full'])} of {total}", "95%")
    report("Mask models: in order", f"{sum(seen['in order'])} of {total}", "95%")
    report("Mask models: the best", f"{best.min():.3f} to {best.max():.3f}", "0.90 to 0.97")
    report("Mask models: a perceptron as the best", f"{max(seen['linear as best']):.0%}", "≤ 50%")
    if seen["elsewhere"]:
        _, cnn, best = np.mean(seen["elsewhere"], axis=0)
        report("Mask models: on another source", f"{cnn:.3f}; {best:.3f}", "0.90; 0.97")


if __name__ == "__main__":
    main()
