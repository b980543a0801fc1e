"""The answers that need Keras. Each function's source goes into the notebook as it stands."""

import cv2
import keras
import numpy as np
import tensorflow as tf

from droidlab_kit.imagenet import dino_backbone

from .scenes import find_hand, make_scene, paste


def make_augmenter() -> keras.Layer:
    """Return a pipeline that gives each image of a batch a random change of its own.

    It takes uint8 images of shape (n, 100, 150, 3), and returns floats of the same shape. It must:

    - rescale the values to run from 0 to 1;
    - flip half of the images from left to right;
    - turn each by up to 20 degrees, either way;
    - shear each sideways by up to 0.2: at most, a row slides 0.2 pixels past the row above it;
    - fill the edges that any step leaves empty by wrapping round from the other side.
    """
    ### BEGIN SOLUTION
    return keras.Sequential(
        [
            keras.layers.Rescaling(1 / 255),
            keras.layers.RandomFlip("horizontal"),
            keras.layers.RandomRotation(20 / 360, fill_mode="wrap"),
            keras.layers.RandomShear(x_factor=0.2, fill_mode="wrap"),
        ]
    )
    ### END SOLUTION


def build_cnn() -> keras.Model:
    """Build this network for inputs of shape (100, 150, 3) in [0, 1], and return it uncompiled.

    1. Four blocks, with 32, 32, 64 and 64 filters. A block is a 3×3 convolution with ReLU, and
       then 2×2 max pooling.
    2. Flatten
    3. Dense: 128 units, ReLU
    4. Dense: 3 units, softmax

    Without padding it has 295,459 parameters.
    """
    ### BEGIN SOLUTION
    model = keras.Sequential([keras.Input((100, 150, 3))])
    for filters in (32, 32, 64, 64):
        model.add(keras.layers.Conv2D(filters, 3, activation="relu"))
        model.add(keras.layers.MaxPooling2D(2))
    model.add(keras.layers.Flatten())
    model.add(keras.layers.Dense(128, activation="relu"))
    model.add(keras.layers.Dense(3, activation="softmax"))
    return model
    ### END SOLUTION


def make_stopper(target: float) -> keras.callbacks.Callback:
    """Return a callback that stops training as soon as validation accuracy reaches `target`.

    `target` is a share, such as 0.98. The callback must stop for no other reason.
    """

    ### BEGIN SOLUTION
    class StopAtTarget(keras.callbacks.Callback):
        def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
            if logs["val_accuracy"] >= target:
                self.model.stop_training = True

    return StopAtTarget()
    ### END SOLUTION


def train_cnn(
    model: keras.Model,
    images: np.ndarray,
    labels: np.ndarray,
    validation: tuple[np.ndarray, np.ndarray],
) -> keras.callbacks.History:
    """Compile `model` with Adam and the metric "accuracy", train it, and return what `fit` does.

    `images` are uint8, and `labels` are 0, 1 or 2. `validation` is another such pair. Train for up
    to 20 epochs, with `make_stopper(0.98)`. Send every training batch through `make_augmenter()`,
    afresh in each epoch. Validation images are only divided by 255.

    One way: `tf.data.Dataset.from_tensor_slices`, then `shuffle`, `batch` and `map`.
    """
    ### BEGIN SOLUTION
    augmenter = make_augmenter()
    batches = tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(len(images)).batch(16)
    model.compile("adam", loss="sparse_categorical_crossentropy", metrics=["accuracy"])
    return model.fit(
        batches.map(lambda x, y: (augmenter(x, training=True), y)),
        epochs=20,
        validation_data=(validation[0] / np.float32(255), validation[1]),
        callbacks=[make_stopper(0.98)],
        verbose=2,
    )
    ### END SOLUTION


def train_robust(images: np.ndarray, labels: np.ndarray, backgrounds: np.ndarray) -> keras.Model:
    """Train a model that knows the gestures on any background and at any angle, and return it.

    `images` are the uint8 hands on green, and `backgrounds` are uint8 pictures of the same size.
    Return one Keras model that maps images in [0, 1], of shape (n, 100, 150, 3), to probabilities
    of shape (n, 3). Use only Keras's own layers, and no `Lambda`. Its file may take 60 MB.

    A good start: make a scene of each hand, work out the features of `dino_backbone(blocks=8)`
    for them once, and train a small head on those. Then join the backbone and the head.
    """
    ### BEGIN SOLUTION
    random = np.random.default_rng(np.random.randint(2**31))  # Follows Keras's seed.
    flat_hands = images[labels == 1]

    def from_the_front(image: np.ndarray) -> np.ndarray:
        """Lays a flat hand's fingers on the palm, where a camera sees folded ones."""
        flat = random.choice(flat_hands)
        hand, fingers = np.array([find_hand(image), find_hand(flat)], np.float32)
        # Erosion leaves the palm of `image` and the fingers of `flat`. Take their leftmost (x, y).
        palm, tips = (
            np.argwhere(cv2.erode(mask, np.ones((width, width))).T > 0.9)[:300]
            for mask, width in ((hand, 25), (fingers, 5))
        )
        if not (len(palm) and len(tips)):
            return image
        tip = tips.mean(axis=0)
        move = cv2.getRotationMatrix2D(tip, random.uniform(160, 200), random.uniform(0.8, 1.1))
        move[:, 2] = move[:, 2] + palm.mean(axis=0) - tip + (random.uniform(0, 20), 0)
        fingers *= np.clip((tip[0] + 42 - np.arange(150)) / 10, 0, 1)
        moved = cv2.warpAffine(np.dstack([flat, fingers]), move, (150, 100))
        shadow = random.uniform(0.4, 0.9) * hand * cv2.GaussianBlur(moved[..., 3], (0, 0), 3)
        return paste(moved[..., :3], hand * moved[..., 3], image * (1 - shadow[..., None]))

    fronts = [x if y == 1 else from_the_front(x) for x, y in zip(images, labels, strict=True)]
    scenes = [make_scene(x, random.choice(backgrounds), random) for x in [*images, *fronts]]
    backbone = dino_backbone(blocks=8)
    features = backbone.predict(np.array(scenes, np.float32) / 255, batch_size=16, verbose=0)

    layers, patches = keras.layers, keras.Input(features.shape[1:])
    scale = layers.Normalization()
    scale.adapt(features[:: len(features) // 200 + 1])
    scaled, heads = layers.SpatialDropout1D(0.3)(scale(patches)), []
    # Small heads with strong weight decay do best on new photos. Averaging four steadies them.
    for _ in range(4):
        interest = layers.Softmax(axis=1)(layers.Dense(2)(scaled))
        pooled = layers.Flatten()(layers.Dot(axes=1)([interest, scaled]))
        heads.append(layers.Dense(3, "softmax")(layers.Dropout(0.3)(pooled)))

    epochs = max(5, 3000 // len(features))  # A small set needs more, to take enough steps.
    trainer = keras.Model(patches, heads)
    rate = keras.optimizers.schedules.CosineDecay(3e-3, epochs * len(features) // 32)
    trainer.compile(keras.optimizers.AdamW(rate, 2.0), ["sparse_categorical_crossentropy"] * 4)
    trainer.fit(features, [np.tile(labels, 2)] * 4, epochs=epochs, verbose=0)
    # A fresh model of the same layers leaves the optimiser out of the file.
    head = keras.Model(patches, layers.Average()(heads))
    return keras.Sequential([keras.Input(images.shape[1:]), backbone, head])
    ### END SOLUTION
