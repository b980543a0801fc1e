"""Part 2's solutions. Each function's source goes into the notebook as it stands."""

import cv2
import keras
import numpy as np
from sklearn.linear_model import LogisticRegression, Perceptron

from droidlab_kit.imagenet import imagenet_backbone
from droidlab_kit.robot_views import from_farther_away, robot_views

SEED = 0


def preprocess(image: np.ndarray) -> np.ndarray:
    """Turn one face crop into what every model here expects.

    `image` is uint8 and of any size: RGB (height, width, 3) or grey (height, width).
    Give a grey image three equal channels, resize to 128×128, and map [0, 255] to [-1, 1].

    Returns a float32 array of shape (128, 128, 3).
    """
    ### BEGIN SOLUTION
    if image.ndim == 2:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    return cv2.resize(image, (128, 128)).astype(np.float32) / 127.5 - 1
    ### END SOLUTION


def flatten(images: np.ndarray) -> np.ndarray:
    """Lay each image out as one row, since a perceptron knows nothing of height and width.

    `images` has shape (n, 128, 128, 3). Returns an array of shape (n, 49152).
    """
    ### BEGIN SOLUTION
    return np.reshape(images, (len(images), -1))
    ### END SOLUTION


def train_perceptron(rows: np.ndarray, labels: np.ndarray) -> Perceptron:
    """Fit scikit-learn's Perceptron, and return it.

    `rows` has shape (n, 49152). `labels` has shape (n,): 1 for masked, 0 for not.

    Most faces are masked, yet both classes count equally in your mark: give `class_weight`
    a dict such as {0: 3.0, 1: 0.6}.
    A perceptron's weights jump at every mistake, so its score depends on where it happened to
    stop. The average of its weights after each of many `partial_fit` calls is much steadier.
    """
    ### BEGIN SOLUTION
    model = Perceptron(class_weight=dict(enumerate(len(labels) / (2 * np.bincount(labels)))))
    rng, weights, biases = np.random.default_rng(SEED), [], []
    for _ in range(5):
        for batch in np.array_split(rng.permutation(len(rows)), 10):
            model.partial_fit(rows[batch], labels[batch], classes=[0, 1])
            weights.append(model.coef_.copy())
            biases.append(model.intercept_.copy())
    model.coef_, model.intercept_ = np.mean(weights, axis=0), np.mean(biases, axis=0)
    return model
    ### END SOLUTION


def build_cnn() -> keras.Model:
    """Build this network for inputs of shape (128, 128, 3), and return it uncompiled.

    1. Convolution: 32 filters of 7×7, ReLU
    2. Max pooling: 7×7, stride 4
    3. Convolution: 16 filters of 5×5, ReLU
    4. Max pooling: 7×7, stride 4
    5. Flatten
    6. Dense: 64 units, ReLU
    7. Dense: 2 units, softmax

    Without padding it has 43,346 parameters.
    """
    ### BEGIN SOLUTION
    return keras.Sequential(
        [
            keras.Input((128, 128, 3)),
            keras.layers.Conv2D(32, 7, activation="relu"),
            keras.layers.MaxPooling2D(7, strides=4),
            keras.layers.Conv2D(16, 5, activation="relu"),
            keras.layers.MaxPooling2D(7, strides=4),
            keras.layers.Flatten(),
            keras.layers.Dense(64, activation="relu"),
            keras.layers.Dense(2, activation="softmax"),
        ]
    )
    ### END SOLUTION


def train_cnn(
    model: keras.Model,
    images: np.ndarray,
    labels: np.ndarray,
    validation: tuple[np.ndarray, np.ndarray],
) -> keras.callbacks.History:
    """Compile `model` with the metric "accuracy", train it, and return what `fit` returns.

    `images` has shape (n, 128, 128, 3). `labels` has shape (n,): 1 for masked, 0 for not.
    `validation` is another (images, labels) pair, to watch but not to learn from.
    The labels are plain integers, so the loss is "sparse_categorical_crossentropy". Train on new
    `robot_views` in every batch, with both classes equally likely. With the optimiser "adam",
    about 12,000 views are enough.
    """
    ### BEGIN SOLUTION
    # Most crops are blurry and a live camera's faces are not, so sharp ones come up more often.
    bends = [np.abs(np.diff(image[::2, ::2, 1], 2, axis=0)).mean() for image in images]
    sharpness = np.sqrt(np.array(bends, float) + 1e-6)
    rng, chances = (
        np.random.default_rng(SEED),
        sharpness / np.bincount(labels, sharpness)[labels] / 2,
    )

    def batches() -> object:
        while True:
            rows = rng.choice(len(labels), 16, p=chances)
            yield robot_views(from_farther_away(images[rows], rng), rng), labels[rows]

    epochs, steps = 10, max(1, len(images) // 16)
    # A rate that falls to zero lets the last epochs settle.
    rate = keras.optimizers.schedules.CosineDecay(1e-3, epochs * steps)
    model.compile(
        keras.optimizers.Adam(rate), loss="sparse_categorical_crossentropy", metrics=["accuracy"]
    )
    return model.fit(
        batches(), epochs=epochs, steps_per_epoch=steps, validation_data=validation, verbose=2
    )
    ### END SOLUTION


def train_best(images: np.ndarray, labels: np.ndarray) -> keras.Model:
    """Train the best model you can on top of ImageNet weights, and return it.

    `images` has shape (n, 128, 128, 3). `labels` has shape (n,): 1 for masked, 0 for not.
    Return one Keras model that maps such images to class probabilities of shape (n, 2).

    A good start: leave `imagenet_backbone(stage=3)` frozen, work out its features once for a few
    `robot_views` of each image, and fit a small classifier to them. Then try other stages and
    other pooling. Use only Keras's own layers, and no `Lambda`, so that the saved model loads in
    `detector.py`.
    """
    ### BEGIN SOLUTION
    # A 4×4 grid keeps where things are: a mask is cloth on the lower half of a face.
    features = keras.Sequential(
        [imagenet_backbone(stage=3), keras.layers.AveragePooling2D(2), keras.layers.Flatten()]
    )
    batches = [images[start : start + 32] for start in range(0, len(images), 32)]
    rng = np.random.default_rng(SEED)
    rows = np.vstack(
        [features.predict_on_batch(batch) for batch in batches]
        + [features.predict_on_batch(robot_views(batch, rng)) for batch in 2 * batches]
    )
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    classifier = LogisticRegression(C=0.0005, class_weight="balanced")
    classifier.fit((rows - mean) / spread, np.tile(labels, 3))

    # Logistic regression is a two-way softmax whose first score is always zero.
    head = keras.layers.Dense(2, activation="softmax")
    scale = keras.layers.Normalization(mean=mean.tolist(), variance=(spread**2).tolist())
    model = keras.Sequential([keras.Input((128, 128, 3)), features, scale, head])
    head.set_weights([np.outer(classifier.coef_, [0, 1]), classifier.intercept_ * [0, 1]])
    return model
    ### END SOLUTION
