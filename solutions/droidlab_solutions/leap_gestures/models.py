"""The solutions that use Keras. Each function's source goes into the notebook as it stands."""

import cv2
import numpy as np

from droidlab_kit.cameras import Camera
from droidlab_kit.live import LiveView, Verdict

# isort: split
import keras  # After the kit, which sets TensorFlow's options.

from .frames import NO_WINNER, augment, prepare_frame, shutter, vote
from .gestures import CLASSES

EPOCHS = 10
NO_HAND = len(CLASSES)
NAMES = dict(enumerate(CLASSES)) | {NO_HAND: "no hand", NO_WINNER: "undecided"}


def build_cnn() -> keras.Model:
    """The network in the table above, for images of shape (120, 320, 1). Leave it uncompiled."""
    ### BEGIN SOLUTION
    return keras.Sequential(
        [
            keras.Input((120, 320, 1)),
            keras.layers.Conv2D(16, 5, strides=4, activation="relu"),
            keras.layers.MaxPooling2D(2),
            keras.layers.Conv2D(32, 3, activation="relu"),
            keras.layers.MaxPooling2D(2),
            keras.layers.Flatten(),
            keras.layers.Dense(64, activation="relu"),
            keras.layers.Dense(10, activation="softmax"),
        ]
    )
    ### END SOLUTION


def train(
    model: keras.Model, images: np.ndarray, labels: np.ndarray, validation: tuple | None
) -> dict[str, list[float]]:
    """Compile the model and fit it: RMSprop, batches of 64, EPOCHS epochs, tracking "accuracy".

    `images` has shape (n, 120, 320, 1). `labels` holds class numbers, not one-hot rows.
    `validation` goes to `fit` as its `validation_data`.

    Returns the `history` dict of what `fit` returns.
    """
    ### BEGIN SOLUTION
    model.compile("rmsprop", "sparse_categorical_crossentropy", metrics=["accuracy"])
    run = model.fit(images, labels, 64, EPOCHS, verbose=0, validation_data=validation)
    return dict(run.history)
    ### END SOLUTION


def train_augmented(model: keras.Model, images: np.ndarray, labels: np.ndarray) -> None:
    """Train as `train` does, for as many steps, but pass every batch through `augment` first.

    Shuffle in each epoch, and give each batch a new seed, such as `np.random.randint(2**31)`: the
    model should never see the same picture twice. `model.train_on_batch` takes one step.
    """
    ### BEGIN SOLUTION
    model.compile("rmsprop", "sparse_categorical_crossentropy")
    for _ in range(EPOCHS):
        order = np.random.permutation(len(images))
        for rows in np.split(order, range(64, len(order), 64)):
            model.train_on_batch(augment(images[rows], np.random.randint(2**31)), labels[rows])
    ### END SOLUTION


def train_best(images: np.ndarray, labels: np.ndarray) -> keras.Model:
    """Build and train a network of your own design, and return it.

    It takes images of shape (120, 320, 1) in [0, 1], and gives 10 scores for each. Use only Keras's
    own layers, and no Lambda, so that the grader can load it. Shrinking the image in the first
    layer, as `AveragePooling2D(3)` does, makes training many times quicker.
    """
    ### BEGIN SOLUTION
    layers = keras.layers
    model = keras.Sequential([keras.Input((120, 320, 1)), layers.AveragePooling2D(3)])
    for filters, stride in ((16, 2), (32, 2), (64, 2), (64, 1)):
        model.add(layers.Conv2D(filters, 3, stride, "same", use_bias=False))
        model.add(layers.BatchNormalization(momentum=0.9))
        model.add(layers.ReLU())
    model.add(layers.GlobalMaxPooling2D())
    model.add(layers.Dense(10, activation="softmax"))

    def moved(image: np.ndarray) -> np.ndarray:
        zoom = cv2.getRotationMatrix2D((159.5, 59.5), 0, np.random.uniform(0.7, 1.25))
        zoom[:, 2] = zoom[:, 2] + np.random.uniform(-1, 1, 2) * (30, 10)
        return cv2.warpAffine(image, zoom, (320, 120))[..., None]

    order = np.concatenate([np.random.permutation(len(images)) for _ in range(3 * EPOCHS)])
    steps = order[: len(order) // 32 * 32].reshape(-1, 32)
    rate = keras.optimizers.schedules.CosineDecay(3e-3, len(steps))
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
    for rows in steps:
        batch = np.array([moved(image) for image in images[rows]])
        model.train_on_batch(augment(batch, np.random.randint(2**31)), labels[rows])
    return model
    ### END SOLUTION


def photo_booth(
    camera: Camera, model: keras.Model, chosen: int, seconds: float
) -> tuple[list[int], list[np.ndarray]]:
    """Watch the camera, and take one snapshot each time that the gesture `chosen` is held.

        with LiveView(camera, "Photo booth", seconds=seconds) as view:
            for frame in view:
                ...
                view.show(frame, [Verdict(box, NAMES[winner], winner == chosen)])

    `box` is (left, top, right, bottom), in pixels. Use the whole frame: (0, 0, width - 1,
    height - 1), where `height, width = frame.shape[:2]`. It is only drawn, so do not crop to it.

    For each frame, add a prediction to a list: NO_HAND if fewer than 100 pixels of the prepared
    frame are above 0.3, and otherwise the model's class (`model.predict_on_batch` is far quicker
    than `predict`). The last of `vote`'s winners is the winner now, and the last of `shutter`'s
    answers says whether to keep this frame, just as the camera gave it.

    Returns (the predictions, the frames kept).
    """
    ### BEGIN SOLUTION
    predictions: list[int] = []
    winners, snapshots = [], []
    with LiveView(camera, "Photo booth", seconds=seconds) as view:
        for frame in view:
            image = prepare_frame(frame)
            if np.count_nonzero(image > 0.3) < 100:
                predictions.append(NO_HAND)
            else:
                predictions.append(int(model.predict_on_batch(image[None]).argmax()))
            winners.append(winner := vote(predictions[-10:])[-1])
            if shutter(winners, chosen)[-1]:
                snapshots.append(frame)
            box = 0, 0, frame.shape[1] - 1, len(frame) - 1
            taken = f"({len(snapshots)} taken)"
            view.show(frame, [Verdict(box, NAMES[winner], winner == chosen, taken)])
    return predictions, snapshots
    ### END SOLUTION
