"""The notebooks' pictures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import MaxNLocator
from sklearn import metrics

_CELL = 1.45


def gallery(
    images: Iterable[Any], titles: Sequence[str] = (), title: str = "", columns: int = 8
) -> None:
    """A grid of pictures. Square ones may be flattened; colour ones may run from -1 to 1."""
    pictures = [_drawable(image) for image in images]
    columns = min(columns, len(pictures))
    rows = -(-len(pictures) // columns)
    # Lengths are in inches. All pictures share one set of axes, which is far quicker to draw.
    side = _CELL - 0.1
    caption = 0.06 + 0.15 * max((str(text).count("\n") + 1 for text in titles), default=0)
    tall = side * min(1, max(picture.shape[0] / picture.shape[1] for picture in pictures))
    top, step = 0.35 if title else 0, caption + tall + 0.06
    width, height = _CELL * columns, top + rows * step
    axis = plt.figure(figsize=(width, height)).add_axes((0, 0, 1, 1))
    for index, picture in enumerate(pictures):
        x, y = (index % columns + 0.5) * _CELL, top + index // columns * step + caption
        down, across = np.multiply(picture.shape[:2], side / max(picture.shape[:2]))
        axis.imshow(picture, cmap="gray", extent=(x - across / 2, x + across / 2, y + down, y))
        if titles:
            axis.text(x, y - 0.03, titles[index], ha="center", va="bottom", fontsize=9)
    axis.text(width / 2, 0.05, title, ha="center", va="top", fontsize=12)
    axis.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], frame_on=False)
    plt.show()


def variance_explained(eigenfaces: np.ndarray, marked: int = 20) -> None:
    """The share of the variance that the first eigenfaces hold, from their squared lengths."""
    variances = np.linalg.norm(eigenfaces, axis=1) ** 2
    shares = np.cumsum(variances) / variances.sum()
    _, axis = plt.subplots(figsize=(6, 3.2), layout="constrained")
    axis.semilogx(np.arange(1, len(shares) + 1), shares)
    axis.plot(marked, shares[marked - 1], "o")
    label = f"{marked} eigenfaces: {shares[marked - 1]:.0%}"
    axis.annotate(label, (marked, shares[marked - 1]), (8, -12), textcoords="offset points")
    axis.set(xlabel="Eigenfaces kept", ylabel="Share of the variance", ylim=(0, 1.02))
    axis.grid(alpha=0.3)
    plt.show()


def roc_curves(scores: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """For each name, the scores of faces and of other things. Low scores mean faces."""
    _, axis = plt.subplots(figsize=(6, 4.6), layout="constrained")
    for name, (faces, others) in scores.items():
        truth = np.r_[np.ones(len(faces)), np.zeros(len(others))]
        false_rate, true_rate, _ = metrics.roc_curve(truth, -np.r_[faces, others])
        area = metrics.auc(false_rate, true_rate)
        axis.plot(false_rate, true_rate, label=f"{name} (AUC {area:.3f})")
    axis.plot([0, 1], [0, 1], ":", color="grey", label="Guessing")
    axis.set(xlabel="Share of non-faces accepted", ylabel="Share of faces accepted")
    axis.legend(loc="lower right")
    plt.show()


def score_histograms(faces: np.ndarray, others: np.ndarray, threshold: float) -> None:
    _, axis = plt.subplots(figsize=(6, 3.2), layout="constrained")
    bins = np.histogram_bin_edges(np.r_[faces, others], 60).tolist()
    axis.hist(faces, bins, alpha=0.6, label="Faces")
    axis.hist(others, bins, alpha=0.6, label="Non-faces")
    axis.axvline(threshold, color="black", label=f"THRESHOLD = {threshold:.0f}")
    axis.set(xlabel="Score", ylabel="Pictures")
    axis.legend()
    plt.show()


def learning_curves(history: Mapping[str, Sequence[float]]) -> None:
    names = [name for name in history if not name.startswith("val_") and name != "learning_rate"]
    size = 4.5 * len(names), 3
    _, axes = plt.subplots(1, len(names), figsize=size, squeeze=False, layout="constrained")
    for axis, name in zip(axes.flat, names, strict=True):
        for label, key in (("Training", name), ("Validation", f"val_{name}")):
            if key in history:
                axis.plot(range(1, len(history[key]) + 1), history[key], "o-", label=label)
        axis.set(xlabel="Epoch", ylabel=name.capitalize())
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
        axis.legend()
    plt.show()


def confusion(labels: Any, predictions: Any, classes: Sequence[str], title: str) -> None:
    side = 2.8 + 0.22 * len(classes)
    _, axis = plt.subplots(figsize=(side + 0.9, side), layout="constrained")
    metrics.ConfusionMatrixDisplay.from_predictions(
        labels,
        predictions,
        labels=range(len(classes)),
        display_labels=classes,
        ax=axis,
        cmap="Blues",
        colorbar=False,
        values_format="d",
        include_values=len(classes) <= 12,
        xticks_rotation="vertical" if sum(map(len, classes)) > 40 else "horizontal",
    )
    # balanced_accuracy_score would warn when the labels lack a class.
    balanced = metrics.recall_score(labels, predictions, labels=np.unique(labels), average="macro")
    plain = metrics.accuracy_score(labels, predictions)
    axis.set_title(f"{title}\naccuracy {plain:.3f}, balanced {balanced:.3f}", fontsize=10)
    plt.show()


def worst_mistakes(
    images: np.ndarray, labels: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]
) -> None:
    wrong = np.flatnonzero(probabilities.argmax(axis=1) != labels)
    worst = wrong[np.argsort(probabilities[wrong, labels[wrong]])][:8]
    if not len(worst):
        print("No mistakes on these images.")
        return
    titles = [
        f"is {classes[label]}\nsaid {classes[row.argmax()]}, {row.max():.0%}"
        for label, row in zip(labels[worst], probabilities[worst], strict=True)
    ]
    gallery(images[worst], titles, "The most confident mistakes")


def seed_spread(scores: Mapping[str, Sequence[float]], label: str, axis: Any = None) -> None:
    """A row for each setting: a dot for each seed's score, on a bar of their mean ± deviation."""
    size = 7, 0.9 + 0.34 * len(scores)
    drawn_on = axis or plt.subplots(figsize=size, layout="constrained")[1]
    for row, values in enumerate(scores.values()):
        spread = np.std(values, ddof=1) if len(values) > 1 else 0
        drawn_on.barh(row, 2 * spread, 0.55, np.mean(values) - spread, color="C0", alpha=0.2)
        drawn_on.plot(np.mean(values), row, "|", color="C0", markersize=14)
        drawn_on.plot(values, [row] * len(values), "o", color="C0", markersize=4)
    drawn_on.use_sticky_edges = False
    drawn_on.set_yticks(range(len(scores)), list(scores))
    drawn_on.set(xlabel=label, ylim=(len(scores) - 0.5, -0.5))
    drawn_on.grid(axis="x", alpha=0.3)
    if axis is None:
        plt.show()


def _drawable(image: Any) -> np.ndarray:
    picture = np.real(np.asarray(image)).squeeze()
    if picture.ndim == 1:
        picture = picture.reshape(round(len(picture) ** 0.5), -1)
    if picture.ndim == 3 and picture.dtype.kind == "f":
        return np.clip((picture + 1) / 2 if picture.min() < 0 else picture, 0, 1)
    return picture
