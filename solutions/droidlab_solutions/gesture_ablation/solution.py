"""The solutions, which go into the notebook as they stand, and two helpers for checks.py."""

import csv
from pathlib import Path
from typing import Any

import cv2
import keras
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf


def write_index(root: str, sets: list[int], csv_path: str) -> None:
    """List the pictures of some lighting sets in a CSV file, replacing any file at `csv_path`.

    The pictures are the .jpg files at root/SetN/000k/NNNN/, for each number N in `sets`, such as
    [1, 3]. Files of other kinds lie among them. The first row is the header `file,label`. Then
    comes one row for each picture, in any order: its path, beginning with `root`, and its class,
    k // 3.
    """
    ### BEGIN SOLUTION
    with Path(csv_path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "label"])
        for number in sets:
            for path in sorted(Path(root, f"Set{number}").glob("*/*/*.jpg")):
                writer.writerow([path.as_posix(), int(path.parent.parent.name) // 3])
    ### END SOLUTION


def load_images(csv_path: str) -> tuple[np.ndarray, np.ndarray]:
    """Read the pictures that an index lists, in the order of its rows.

    Returns (images, labels). `images` is float32 of shape (n, 32, 32, 1), with [0, 255] mapped to
    [0, 1]. `labels` has shape (n,), and holds the whole numbers in the index's `label` column.
    """
    ### BEGIN SOLUTION
    with Path(csv_path).open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    images = np.array([cv2.imread(row["file"], cv2.IMREAD_GRAYSCALE) for row in rows], np.float32)
    return images[..., None] / 255, np.array([int(row["label"]) for row in rows])
    ### END SOLUTION


def build_network(depth: int, filters: int, kernel: int, pool: int) -> keras.Model:
    """Build a network of `depth` blocks for inputs of shape (32, 32, 1), and return it uncompiled.

    A block is a convolution of `kernel`×`kernel` with padding "same", a ReLU, and max pooling of
    `pool`×`pool` with stride `pool`. The first block has `filters` filters, and each later block
    twice as many as the one before. Then come Flatten, and a Dense layer of 3 with no activation.

    build_network(2, 16, 5, 2) has 19,395 parameters.
    """
    ### BEGIN SOLUTION
    model = keras.Sequential([keras.Input((32, 32, 1))])
    for block in range(depth):
        model.add(keras.layers.Conv2D(filters * 2**block, kernel, 1, "same", activation="relu"))
        model.add(keras.layers.MaxPooling2D(pool))
    model.add(keras.layers.Flatten())
    model.add(keras.layers.Dense(3))
    return model
    ### END SOLUTION


def train_network(
    model: keras.Model,
    optimizer: keras.Optimizer,
    images: np.ndarray,
    labels: np.ndarray,
    epochs: int,
) -> list[float]:
    """Compile `model`, train it in shuffled batches of 50, and return the loss of each epoch.

    The network gives raw scores and the labels are plain integers, so the loss is
    `keras.losses.SparseCategoricalCrossentropy(from_logits=True)`. Pass `verbose=0` to `fit`.

    On so few images, Keras spends as long starting each epoch as training. If you want the time
    back, give `fit` one endless `tf.data.Dataset` and `steps_per_epoch`, and give `compile` the
    same number as `steps_per_execution`.
    """
    ### BEGIN SOLUTION
    steps = -(-len(images) // 50)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer, loss, steps_per_execution=steps)
    batches = tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(len(images)).batch(50)
    history = model.fit(
        batches.repeat(), steps_per_epoch=steps, epochs=epochs, shuffle=False, verbose=0
    )
    return list(history.history["loss"])
    ### END SOLUTION


def plot_losses(losses: dict[str, list[float]]) -> None:
    """Draw one curve of loss against epoch for each optimiser, with labelled axes and a legend.

    `losses` maps an optimiser's name to its loss in each epoch. Try a logarithmic scale.
    """
    ### BEGIN SOLUTION
    plt.figure(figsize=(6, 3.5), layout="constrained")
    for name, curve in losses.items():
        plt.semilogy(range(1, len(curve) + 1), curve, label=name)
    plt.xlabel("Epoch")
    plt.ylabel("Training loss")
    plt.legend()
    plt.show()
    ### END SOLUTION


def summarise(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the spread of each setting's scores.

    `scores` has shape (settings, seeds). Returns (means, spreads), each of shape (settings,).
    The spread is the sample standard deviation, which divides by one less than the seeds.
    """
    ### BEGIN SOLUTION
    return np.mean(scores, axis=1), np.std(scores, axis=1, ddof=1)
    ### END SOLUTION


def standardise(images: np.ndarray) -> np.ndarray:
    """Give each image, by itself, a mean of 0 and a standard deviation of 1.

    `images` has shape (n, 32, 32, 1), and so has the result. No image is all one grey.
    Dividing by n or by n - 1 is right.
    """
    ### BEGIN SOLUTION
    centred = images - images.mean(axis=(1, 2, 3), keepdims=True)
    return np.asarray(centred / centred.std(axis=(1, 2, 3), keepdims=True))
    ### END SOLUTION


def augment(images: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return a changed copy of each image, such as another lamp and another pose might give.

    `images` is float32 of shape (n, 32, 32, 1) in [0, 1], and so is the result. Draw each image's
    changes from `random`. Ideas: turn, zoom and shift it with `cv2.warpAffine`; raise it to a
    power; multiply it by a ramp that is brighter on one side.
    """
    ### BEGIN SOLUTION
    moved = np.empty_like(images)
    for index, image in enumerate(images):
        matrix = cv2.getRotationMatrix2D(
            (16, 16), random.uniform(-15, 15), random.uniform(0.85, 1.15)
        )
        matrix[:, 2] = matrix[:, 2] + random.uniform(-3, 3, 2)
        moved[index, ..., 0] = cv2.warpAffine(
            image, matrix, (32, 32), borderMode=cv2.BORDER_REPLICATE
        )
    power, down, across = random.uniform(-0.6, 0.6, (3, len(images), 1, 1, 1)).astype(np.float32)
    ramp = np.linspace(-1, 1, 32, dtype=np.float32)
    lamp = np.exp(down * ramp[:, None, None] + across * ramp[:, None])
    return np.asarray(np.clip(moved ** np.exp(power) * lamp, 0, 1))
    ### END SOLUTION


def train_final(images: np.ndarray, labels: np.ndarray) -> keras.Model:
    """Build and train the best model you can, and return it.

    `images` has shape (n, 32, 32, 1), in [0, 1]. The model maps such images to scores of shape
    (n, 3). Your `build_network`, `augment` and `train_network` may all help: a few dozen augmented
    copies of the images, shown once each, make a good training set.
    """
    ### BEGIN SOLUTION
    inputs = keras.Input((32, 32, 1))
    edges = keras.layers.Subtract()([inputs, keras.layers.AveragePooling2D(5, 1, "same")(inputs)])
    even = keras.layers.LayerNormalization((1, 2, 3), 1e-6, center=False, scale=False)(edges)
    model = keras.Model(inputs, build_network(3, 16, 3, 2)(even))

    copies = 80
    random = np.random.default_rng(np.random.randint(2**31))  # Follows Keras's seed.
    varied = np.concatenate([augment(images, random) for _ in range(copies)])
    # A rate that falls to zero lets the last steps settle.
    rate = keras.optimizers.schedules.CosineDecay(0.003, len(varied) // 50)
    train_network(model, keras.optimizers.Adam(rate), varied, np.tile(labels, copies), 1)
    return model
    ### END SOLUTION


def network_layers(depth: int, filters: int, kernel: int, pool: int) -> list[dict[str, Any]]:
    """What `build_network` builds, as the fields of each `Layer`."""
    convolution = {"kind": "Conv2D", "size": kernel, "activation": "relu", "padding": "same"}
    pooling = {"kind": "MaxPooling2D", "size": pool, "stride": pool}
    layers = []
    for block in range(depth):
        layers += [convolution | {"width": filters * 2**block}, pooling]
    return [*layers, {"kind": "Flatten"}, {"kind": "Dense", "width": 3}]


def standardise_as_keras(images: np.ndarray) -> np.ndarray:
    """With the large default epsilon of LayerNormalization, which is right too."""
    centred = images - images.mean(axis=(1, 2, 3), keepdims=True)
    return np.asarray(centred / np.sqrt(centred.var(axis=(1, 2, 3), keepdims=True) + 1e-3))
