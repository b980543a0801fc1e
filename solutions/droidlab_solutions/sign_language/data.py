"""Sign Language MNIST's two CSV files, or cartoon hands that leak in the same way."""

import hashlib
import itertools

import cv2
import numpy as np
from sklearn.cluster import AgglomerativeClustering

from droidlab_datasets.conditions import Conditions
from droidlab_datasets.downloads import KAGGLE, PublicSet, locate, missing
from droidlab_datasets.hands import hand_mask
from droidlab_datasets.pixel_tables import SUFFIXES, PixelTable, read_pixel_table
from droidlab_datasets.prepared import DataRequest, PreparedData
from droidlab_datasets.split import draw, public_half
from droidlab_datasets.tree import open_tree
from droidlab_kit.errors import UserError

SIGN_LANGUAGE_MNIST = PublicSet(
    "sign-language-mnist", KAGGLE + "datamunge/sign-language-mnist", "CC0", {".csv": 2}
)
SHAPE = 28, 28
LABELS = [label for label in range(25) if label != 9]
"""A to Y. J, like Z, is a movement."""
PUBLISHED_ROWS = 27_455, 7_172
VALIDATION_ROWS = 4000
GRADED_PER_LETTER = 25
GROUPS_PER_LETTER = 12
CONDITIONS = {1: Conditions(), 2: Conditions(degrees=20, zoom=0.15, shift=(3, 3))}
"""How the test pictures are changed, by edition. Section 4 of the lesson quotes the figures."""


def prepare(request: DataRequest) -> PreparedData:
    train, test = read_tables(request.source)
    secret, rows = request.secret, range(len(test.labels))
    order = np.array(sorted(rows, key=lambda row: draw(secret, "order", b"%d" % row)))
    images, labels, groups = test.images[order], test.labels[order], look_alike_groups(test)[order]
    # The sample's few seconds of training could not cope with moved pictures.
    conditions = CONDITIONS[request.edition] if request.source else Conditions()
    train_groups = look_alike_groups(train)
    images = conditions.apply(images, draw(secret, "conditions", b""))
    held_out = np.flatnonzero(train_groups[:-VALIDATION_ROWS] % 6 == 3)
    graded = np.concatenate([np.flatnonzero(labels == c)[:GRADED_PER_LETTER] for c in LABELS])
    counts = len(train.labels), len(test.labels)
    summary = ["Read {:,} training rows and {:,} test rows.".format(*counts)]
    if request.source is None:
        summary.insert(0, "This is the generated SAMPLE of cartoon hands, not the course's data.")
    elif counts != PUBLISHED_ROWS:
        summary.append("Warning: the published files have {:,} and {:,}.".format(*PUBLISHED_ROWS))
    return PreparedData(
        handout_files={
            "sign_mnist_train.csv": train.as_csv(),
            "sign_mnist_test.csv": test.as_csv(),
            "groups.p": train_groups,
            "practice.p": {"rows": held_out, "images": conditions.apply(train.images[held_out], 0)},
            "test_images.p": images,
        },
        test_images=list(images),
        test_labels=labels,
        test_is_public=public_half(secret, groups, labels),
        test_groups=groups,
        model_tests={"test": (images[graded, ..., None], labels[graded])},
        summary=summary,
    )


def read_tables(source: str | None) -> tuple[PixelTable, PixelTable]:
    """The training table and the test table, told apart by their lengths."""
    if source is None:
        return _cartoons(photos=12, copies=17, seed=0), _cartoons(photos=4, copies=1, seed=1)
    found: dict[bytes, tuple[str, PixelTable]] = {}
    with open_tree(*locate(source, [SIGN_LANGUAGE_MNIST])) as files:
        for file in files:
            table = read_pixel_table(file, SHAPE) if file.suffix in SUFFIXES else None
            # MNIST and Fashion-MNIST have the same columns, but no label above 9.
            if table and table.labels.max(initial=0) > 9:
                _check_labels(str(file.path), table)
                content = hashlib.sha256(table.labels.tobytes() + table.images.tobytes()).digest()
                found.setdefault(content, (str(file.path), table))
    listed = "".join(f" {path} has {len(t.labels):,} rows." for path, t in found.values())
    if len(found) > 2:
        raise UserError(f"{source} holds more than two tables of signs. Keep only two.{listed}")
    tables = sorted((table for _, table in found.values()), key=lambda table: -len(table.labels))
    if len(tables) < 2 or len(tables[0].labels) <= VALIDATION_ROWS:
        raise missing(
            f"{source} should hold two CSV files of signs, headed label, pixel1, ..., "
            f"pixel784, the longer with over {VALIDATION_ROWS:,} rows.{listed}",
            [SIGN_LANGUAGE_MNIST],
        )
    return tables[0], tables[1]


def look_alike_groups(table: PixelTable) -> np.ndarray:
    """A group number for each row, by clustering. The files do not say which rows share a photo."""
    rows = table.images.reshape(len(table.labels), -1).astype(np.float32)
    rows = (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1e-6)
    groups = table.labels * GROUPS_PER_LETTER
    for label in LABELS:
        own = table.labels == label
        clustering = AgglomerativeClustering(min(GROUPS_PER_LETTER, own.sum() // 2))
        groups[own] += clustering.fit_predict(rows[own])
    return groups


def _check_labels(path: str, table: PixelTable) -> None:
    if odd := sorted(set(table.labels.tolist()) - set(LABELS)):
        raise UserError(f"{path} has the label {odd[0]}, but signs run from 0 to 24, without 9.")
    if rare := [label for label in LABELS if np.sum(table.labels == label) < 4]:
        raise UserError(f"{path} has under 4 rows with the label {rare[0]}. Is it cut short?")


def _cartoons(photos: int, copies: int, seed: int) -> PixelTable:
    """Like the real rows, these are relit copies of a few pictures of each letter, shuffled."""
    random = np.random.default_rng(seed)
    poses = sorted(itertools.product((0, 1), repeat=5), key=sum)[1:]
    images = []
    for fingers, _ in itertools.product(poses[: len(LABELS)], range(photos)):
        hand = cv2.GaussianBlur(hand_mask(fingers, SHAPE, random, spread=0.5), (3, 3), 0.5)
        grounds, contrasts = random.uniform([170, 90], [220, 140], (copies, 2)).T[..., None, None]
        images.append(grounds - contrasts * hand)
    order = random.permutation(len(LABELS) * photos * copies)
    labels = np.repeat(LABELS, photos * copies)
    return PixelTable(np.concatenate(images).astype(np.uint8)[order], labels[order])
