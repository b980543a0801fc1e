"""The solutions. Each function's source goes into the notebook as it stands."""

import keras
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import tensorflow as tf


def extract_data(train_path: str, test_path: str) -> tuple[np.ndarray, ...]:
    """Read both CSV files, and set the LAST 4,000 rows of the training file aside to validate.

    Each file has a header line, then a row for each picture: its label, and its 784 pixels
    (0 to 255) row by row. Keep the rows in order. The files can be of any length, and the check's
    are shorter than the real ones: 4,000 may be in your code, but 27,455 and 7,172 may not.

    Returns six arrays: x_train, y_train, x_validation, y_validation, x_test, y_test.
    Each x is float32 in [0, 1], of shape (n, 28, 28, 1). Each y is one-hot, of shape (n, 25).
    """
    ### BEGIN SOLUTION
    train, test = pd.read_csv(train_path).to_numpy(), pd.read_csv(test_path).to_numpy()
    arrays = []
    for rows in (train[:-4000], train[-4000:], test):
        arrays.append(rows[:, 1:].reshape(-1, 28, 28, 1).astype(np.float32, order="C") / 255)
        arrays.append(np.eye(25, dtype=np.float32)[rows[:, 0]])
    return tuple(arrays)
    ### END SOLUTION


def neural_network() -> keras.Model:
    """Build this network for inputs of shape (28, 28, 1), and return it uncompiled.

    1. Convolution: 28 filters of 3×3, padding "same", ReLU
    2. Batch normalisation (after the ReLU)
    3. Max pooling: 2×2, stride 2
    4. Convolution: 64 filters of 3×3, padding "same", ReLU
    5. Batch normalisation (after the ReLU)
    6. Max pooling: 2×2, stride 2
    7. Dropout: rate 0.4
    8. Flatten
    9. Dense: 512 units, ReLU
    10. Dropout: rate 0.4
    11. Dense: 25 units, softmax

    It has 1,635,809 parameters, of which 1,635,625 are trainable.
    """
    ### BEGIN SOLUTION
    # At the default momentum of 0.99, the stored averages lag far behind a short training.
    return keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            keras.layers.Conv2D(28, 3, padding="same", activation="relu"),
            keras.layers.BatchNormalization(momentum=0.9),
            keras.layers.MaxPooling2D(2),
            keras.layers.Conv2D(64, 3, padding="same", activation="relu"),
            keras.layers.BatchNormalization(momentum=0.9),
            keras.layers.MaxPooling2D(2),
            keras.layers.Dropout(0.4),
            keras.layers.Flatten(),
            keras.layers.Dense(512, activation="relu"),
            keras.layers.Dropout(0.4),
            keras.layers.Dense(25, activation="softmax"),
        ]
    )
    ### END SOLUTION


def train(
    model: keras.Model,
    images: np.ndarray,
    labels: np.ndarray,
    validation: tuple[np.ndarray, np.ndarray],
    epochs: int,
    augment: keras.Model | None = None,
) -> keras.callbacks.History:
    """Compile `model` with the metric "accuracy", train it, and return what `fit` returns.

    `labels` are one-hot, so the loss is "categorical_crossentropy". `validation` is another
    (images, labels) pair, to watch but not to learn from. Adam and batches of 64 work well, and
    a learning rate that falls to zero (`CosineDecay`) lets the last epochs settle.

    If `augment` is given, train on `augment(batch, training=True)`, drawn afresh for each batch.
    `tf.data.Dataset` can shuffle, batch and `map`. Keep `augment` out of `model` itself.
    """
    ### BEGIN SOLUTION
    batches = tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(len(images)).batch(64)
    if augment is not None:
        batches = batches.map(lambda x, y: (augment(x, training=True), y))
    rate = keras.optimizers.schedules.CosineDecay(1e-3, epochs * len(batches))
    model.compile(keras.optimizers.Adam(rate), "categorical_crossentropy", metrics=["accuracy"])
    return model.fit(batches, epochs=epochs, validation_data=validation, verbose=2)
    ### END SOLUTION


def augmentation() -> keras.Model:
    """Return a `keras.Sequential` of random layers that makes a hand look like another hand.

    Look at RandomRotation, RandomZoom and RandomTranslation. Mind their units, which are whole
    turns and shares of the side, and what `fill_mode` puts in the corners. Layers that change
    the light need `value_range=(0, 1)`.
    """
    ### BEGIN SOLUTION
    return keras.Sequential(
        [
            keras.layers.RandomRotation(10 / 360, fill_mode="nearest"),
            keras.layers.RandomZoom(0.1, fill_mode="nearest"),
            keras.layers.RandomTranslation(0.1, 0.1, fill_mode="nearest"),
        ]
    )
    ### END SOLUTION


def to_int8(model: keras.Model, examples: np.ndarray) -> bytes:
    """Convert `model` to a LiteRT model that is int8 throughout, and return the file's bytes.

    `examples` are a few hundred float32 training images, of shape (n, 28, 28, 1).

    Start from `tf.lite.TFLiteConverter.from_keras_model`, and set its `optimizations`,
    `representative_dataset`, `target_spec.supported_ops`, `inference_input_type` and
    `inference_output_type`. The representative dataset is a function that yields lists, each
    holding one batch of shape (1, 28, 28, 1).
    """
    ### BEGIN SOLUTION
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([image[None]] for image in examples)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())
    ### END SOLUTION


def likeness(images: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How alike each of `images` is to each of `others`, whatever their brightness and contrast.

    The shapes are (n, 28, 28, 1) and (m, 28, 28, 1), and no picture is all one grey.
    Returns the correlations, from -1 to 1, with shape (n, m). The notebook asks for millions of
    them, so a loop over pairs would be too slow: one matrix product does it.
    """
    ### BEGIN SOLUTION
    units = []
    for pictures in (images, others):
        rows = pictures.reshape(len(pictures), -1)
        rows = rows - rows.mean(axis=1, keepdims=True)
        units.append(rows / np.linalg.norm(rows, axis=1, keepdims=True))
    return units[0] @ units[1].T
    ### END SOLUTION


def quantise(values: np.ndarray, scale: float, zero_point: int) -> np.ndarray:
    """Turn floats into their nearest levels. Returns an int8 array of the same shape.

    A half may round either way. Leave `values` unchanged: the notebook goes on using them.
    """
    ### BEGIN SOLUTION
    return np.clip(np.round(values / scale) + zero_point, -128, 127).astype(np.int8)
    ### END SOLUTION


def dequantise(levels: np.ndarray, scale: float, zero_point: int) -> np.ndarray:
    """Turn int8 levels into the floats that they stand for, in an array of the same shape."""
    ### BEGIN SOLUTION
    return (levels.astype(np.float32) - zero_point) * scale
    ### END SOLUTION


def plot_comparison(results: pd.DataFrame) -> None:
    """Draw the models' size, speed and accuracy side by side, with labelled axes.

    `results` has a row for each model, and a column for each measure, with its unit in its name.
    """
    ### BEGIN SOLUTION
    _, axes = plt.subplots(1, 3, figsize=(10, 2.2), sharey=True, layout="constrained")
    for axis, measure in zip(axes, results.columns, strict=True):
        axis.bar_label(axis.barh(results.index, results[measure]), fmt="%.4g", padding=3)
        axis.set(xlabel=measure, xlim=(0, 1.2 * results[measure].max()))
    axes[0].invert_yaxis()
    plt.show()
    ### END SOLUTION
