"""Right and wrong answers, which every release grades."""

import csv
import os
import statistics
from pathlib import Path

import cv2
import numpy as np

from droidlab_check import right, wrong

EACH_IMAGE = {"axis": (1, 2, 3), "keepdims": True}


def pictures_in(root, sets, pattern="*.jpg"):
    """Each with its gesture, k."""
    paths = [path for n in sets for path in Path(root, f"Set{n}").glob(f"*/*/{pattern}")]
    return [(path, int(path.parts[-3])) for path in paths]


def index_of(root, sets, pattern="*.jpg"):
    return [(path, k // 3) for path, k in pictures_in(root, sets, pattern)]


def save(csv_path, rows, header="file,label\n", mode="w"):
    with Path(csv_path).open(mode) as file:
        file.write(header + "".join(f"{path},{label}\n" for path, label in rows))


def rows_of(csv_path):
    return list(csv.reader(Path(csv_path).read_text().splitlines()))[1:]


def grey(path):
    return cv2.imread(path, cv2.IMREAD_GRAYSCALE)[..., None]


def arrays_of(rows, read=lambda path: grey(path) / 255, label=int):
    return np.array([read(path) for path, _ in rows]), np.array([label(text) for _, text in rows])


def network(widths, kernel, pools, padding="same", last=None):
    from keras import Sequential, layers

    blocks = []
    for width, pool in zip(widths, pools, strict=False):
        blocks += [layers.Conv2D(width, kernel, 1, padding, activation="relu")]
        blocks += [layers.MaxPool2D(pool)]
    return Sequential([*blocks, layers.Flatten(), layers.Dense(3, last)])


def doubled(filters, depth):
    return [filters * 2**block for block in range(depth)]


@right
def write_index(root, sets, csv_path):
    """With pandas."""
    import pandas as pd

    pd.DataFrame(index_of(root, sets), columns=["file", "label"]).to_csv(csv_path, index=False)


@right
def write_index(root, sets, csv_path):
    """With os.walk, absolute paths and every cell quoted."""
    with Path(csv_path).open("w") as file:
        out = csv.DictWriter(file, ["file", "label"], quoting=csv.QUOTE_ALL)
        out.writeheader()
        for n in reversed(sets):
            for folder, _, names in os.walk(Path(root, f"Set{n}").absolute()):
                for name in (name for name in names if name.lower().endswith(".jpg")):
                    label = int(folder.split("/")[-2]) // 3
                    out.writerow({"file": f"{folder}/{name}", "label": label})
    return csv_path


@right
def write_index(root, sets, csv_path):
    """With a space after the comma."""
    save(csv_path, [(path, f" {label}") for path, label in index_of(root, sets)], "file, label\n")


@wrong("The labels are the folders' numbers, k. The class is k // 3.")
def write_index(root, sets, csv_path):
    save(csv_path, pictures_in(root, sets))


@wrong("The labels are k % 3, which is the motion. The shape is k // 3.")
def write_index(root, sets, csv_path):
    save(csv_path, [(path, k % 3) for path, k in pictures_in(root, sets)])


@wrong("The labels are fractions. Divide with //, not /.")
def write_index(root, sets, csv_path):
    save(csv_path, [(path, k / 3) for path, k in pictures_in(root, sets)])


@wrong(says="gets the label 0, but its class is 3 // 3, which is 1")
def write_index(root, sets, csv_path):
    """Labels by the clip's folder."""
    save(csv_path, [(path, int(path.parent.name) // 3) for path, _ in pictures_in(root, sets)])


@wrong("It lists desktop.ini too. Keep only the .jpg files.")
def write_index(root, sets, csv_path):
    save(csv_path, index_of(root, sets, "*"))


@wrong("It lists every lighting set. Keep only those in `sets`.")
def write_index(root, sets, csv_path):
    save(csv_path, index_of(root, [1, 2, 3]))


@wrong("Each path should begin with `root`, so that the picture can be opened.")
def write_index(root, sets, csv_path):
    save(csv_path, [(path.relative_to(root), label) for path, label in index_of(root, sets)])


@wrong("Those are bare file names, which many pictures share. Write the whole path.")
def write_index(root, sets, csv_path):
    save(csv_path, [(path.name, label) for path, label in index_of(root, sets)])


@wrong(says="A clip may have several frames")
def write_index(root, sets, csv_path):
    save(csv_path, {path.parent: (path, label) for path, label in index_of(root, sets)}.values())


@wrong(says="is listed 2 times")
def write_index(root, sets, csv_path):
    save(csv_path, index_of(root, sets) * 2)


@wrong(says="It wrote no file at listed.csv")
def write_index(root, sets, csv_path):
    save("train.csv", index_of(root, sets))


@wrong(says="it should be `file,label`")
def write_index(root, sets, csv_path):
    save(csv_path, index_of(root, sets), header="")


@wrong(says="header is there more than once")
def write_index(root, sets, csv_path):
    save(csv_path, index_of(root, sets), mode="a")


@wrong(says="index=False")
def write_index(root, sets, csv_path):
    import pandas as pd

    pd.DataFrame(index_of(root, sets), columns=["file", "label"]).to_csv(csv_path)


@right
def load_images(csv_path):
    """With pandas and Pillow."""
    import pandas as pd
    from PIL import Image

    table = pd.read_csv(csv_path)
    images = np.stack([np.asarray(Image.open(path).convert("L")) for path in table.file])
    return images.reshape(-1, 32, 32, 1).astype("float32") / 255, table["label"]


@right
def load_images(csv_path):
    """With Matplotlib, in float64."""
    return arrays_of(rows_of(csv_path), lambda path: plt.imread(path).reshape(32, 32, 1) / 255.0)


@right
def load_images(csv_path):
    """With TensorFlow's decoder."""
    return arrays_of(
        rows_of(csv_path), lambda path: tf.io.decode_jpeg(tf.io.read_file(path), 1).numpy() / 255
    )


@wrong("The values still run from 0 to 255; they should run from 0 to 1.")
def load_images(csv_path):
    return arrays_of(rows_of(csv_path), grey)


@wrong("The values run from -1 to 1; they should run from 0 to 1.")
def load_images(csv_path):
    return arrays_of(rows_of(csv_path), lambda path: grey(path) / 127.5 - 1)


@wrong("The values are all next to 0. Divide by 255 once, with / and not //.")
def load_images(csv_path):
    return arrays_of(rows_of(csv_path), lambda path: grey(path) / 255 / 255)


@wrong(says="divided by 256")
def load_images(csv_path):
    return arrays_of(rows_of(csv_path), lambda path: grey(path) / 256)


@wrong("Each picture was stretched to its own range. Divide them all by 255.")
def load_images(csv_path):
    images, labels = arrays_of(rows_of(csv_path))
    return (images - images.min(**EACH_IMAGE)) / np.ptp(images, **EACH_IMAGE), labels


@wrong("They are sorted by name. Keep the index's order.")
def load_images(csv_path):
    return arrays_of(sorted(rows_of(csv_path)))


@wrong(says="as grey")
def load_images(csv_path):
    return arrays_of(rows_of(csv_path), lambda path: cv2.imread(path) / 255)


@wrong(says="Add an axis")
def load_images(csv_path):
    return arrays_of(rows_of(csv_path), lambda path: grey(path)[..., 0] / 255)


@wrong(says="One row is lost")
def load_images(csv_path):
    return arrays_of(rows_of(csv_path)[1:])


@wrong("It also returns the pictures of earlier calls. Start with empty lists each time.")
def load_images(csv_path, rows=[]):  # noqa: B006
    rows += rows_of(csv_path)
    return arrays_of(rows)


@wrong("The index holds the classes already: do not divide again.")
def load_images(csv_path):
    return arrays_of(rows_of(csv_path), label=lambda text: int(text) // 3)


@wrong("These are the folders' numbers, k. Take the labels from the index's `label` column.")
def load_images(csv_path):
    return arrays_of([(path, path.split("/")[-3]) for path, _ in rows_of(csv_path)])


@wrong(says="not numbers")
def load_images(csv_path):
    return arrays_of(rows_of(csv_path), label=str)


@wrong(says="not one-hot rows")
def load_images(csv_path):
    return arrays_of(rows_of(csv_path), label=lambda text: np.eye(3)[int(text)])


@right
def build_network(depth=2, filters=16, kernel=5, pool=2):
    """Functional, with ReLU after the pooling and the classes counted in the notebook."""
    from tensorflow.keras import Model, layers

    x = inputs = layers.Input(shape=(32, 32, 1))
    for _ in range(depth):
        x = layers.Conv2D(filters, (kernel, kernel), padding="SAME")(x)
        x = layers.ReLU()(layers.MaxPooling2D((pool, pool), padding="same")(x))
        filters *= 2
    return Model(inputs, layers.Dense(len(CLASSES))(layers.Flatten()(x)))


@wrong(says="Layer 5 has")
def build_network(depth, filters, kernel, pool):
    """Filters added, not doubled."""
    return network([filters * (block + 1) for block in range(depth)], kernel, [pool] * depth)


@wrong(says="Layer 2 has a window of size 2")
def build_network(depth, filters, kernel, pool):
    return network(doubled(filters, depth), kernel, [2] * depth)


@wrong(says="Layer 4 has a window of size 2")
def build_network(depth, filters, kernel, pool):
    """Only the first block heeds `pool`."""
    return network(doubled(filters, depth), kernel, [pool, 2, 2])


@wrong(says="padding valid")
def build_network(depth, filters, kernel, pool):
    return network(doubled(filters, depth), kernel, [pool] * depth, padding="valid")


@wrong(says="activation softmax")
def build_network(depth, filters, kernel, pool):
    return network(doubled(filters, depth), kernel, [pool] * depth, last="softmax")


@right
def summarise(scores):
    """With the statistics module."""
    return [statistics.mean(row) for row in scores], [statistics.stdev(row) for row in scores]


@right
def summarise(scores):
    """Counts the notebook's SEEDS."""
    means = scores.sum(axis=1) / len(SEEDS)
    return means, np.sqrt(((scores - means[:, None]) ** 2).sum(axis=1) / (len(SEEDS) - 1))


@right
def summarise(scores):
    """The two results stacked in one array."""
    return np.array([scores.mean(axis=1), scores.std(axis=1, ddof=1)])


@wrong("You divided by the number of seeds. Divide by one less: `ddof=1`.")
def summarise(scores):
    return scores.mean(axis=1), scores.std(axis=1)


@wrong("That is the variance. Take its square root.")
def summarise(scores):
    return scores.mean(axis=1), scores.var(axis=1, ddof=1)


@wrong("That is the standard error. Do not divide by √seeds.")
def summarise(scores):
    return scores.mean(axis=1), scores.std(axis=1, ddof=1) / scores.shape[1] ** 0.5


@wrong("That is the median. Take the mean.")
def summarise(scores):
    return np.median(scores, axis=1), scores.std(axis=1, ddof=1)


@wrong("The means and the spreads have changed places. Return the means first.")
def summarise(scores):
    return scores.std(axis=1, ddof=1), scores.mean(axis=1)


@wrong("That is the range. The spread is the sample standard deviation.")
def summarise(scores):
    return scores.mean(axis=1), np.ptp(scores, axis=1)


@wrong("You measured from the mean of all the scores. Use each row's own mean.")
def summarise(scores):
    squares = (scores - scores.mean()) ** 2
    return scores.mean(axis=1), np.sqrt(squares.sum(axis=1) / (scores.shape[1] - 1))


@wrong(says="axis=1")
def summarise(scores):
    return scores.mean(axis=0), scores.std(axis=0, ddof=1)


@right
def standardise(images):
    """A loop, with a small number added."""
    return np.array([(x - x.mean()) / (x.std(ddof=1) + 1e-6) for x in images])


@right
def standardise(images):
    """In place, with LayerNormalization's epsilon. The lesson gives it only copies."""
    images -= images.mean(axis=(1, 2), keepdims=True)
    images /= np.sqrt(images.var(axis=(1, 2), keepdims=True) + 1e-3)
    return images


@wrong("You used one mean and deviation for all the images. Each needs its own.")
def standardise(x):
    return (x - x.mean()) / x.std()


@wrong("You standardised each pixel across the images. Take each image by itself.")
def standardise(x):
    return (x - x.mean(axis=0)) / x.std(axis=0).clip(1e-6)


@wrong("You standardised each column. Take both axes of an image together.")
def standardise(x):
    return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True).clip(1e-6)


@wrong("You divided by the variance. Divide by its square root.")
def standardise(x):
    return (x - x.mean(**EACH_IMAGE)) / x.var(**EACH_IMAGE)


@wrong("You divided by one deviation for all the images. Each needs its own.")
def standardise(x):
    return (x - x.mean(**EACH_IMAGE)) / x.std()


@wrong("Only the mean was divided by the deviation. Put the subtraction in brackets.")
def standardise(x):
    return x - x.mean(**EACH_IMAGE) / x.std(**EACH_IMAGE)


@wrong("You stretched each image to [0, 1]. Subtract its mean, and divide by its deviation.")
def standardise(x):
    return (x - x.min(**EACH_IMAGE)) / np.ptp(x, **EACH_IMAGE)


@wrong("You standardised each row. Take both axes of an image together.")
def standardise(x):
    return (x - x.mean(axis=2, keepdims=True)) / x.std(axis=2, keepdims=True).clip(1e-6)


@wrong("The mean is gone, but you did not divide by the deviation.")
def standardise(x):
    return x - x.mean(**EACH_IMAGE)


@wrong(says="from_logits=True")
def train_network(model, optimizer, images, labels, epochs):
    model.compile(optimizer, "sparse_categorical_crossentropy")
    return model.fit(images, labels, 50, epochs).history["loss"]


@wrong(says="Add a legend")
def plot_losses(losses):
    for name, curve in losses.items():
        plt.plot(curve, label=name)


@wrong(says="same seed gave two different results")
def augment(images, random):
    return images ** np.random.uniform(0.5, 2, (len(images), 1, 1, 1))


@wrong(says="has a Lambda")
def train_final(images, labels):
    return keras.Sequential([keras.layers.Lambda(lambda x: x - 0.5), build_network(1, 4, 3, 2)])


def always_say_flat():
    from keras import Input, Sequential, layers

    last = layers.Dense(3, kernel_initializer="zeros")
    Sequential([Input((32, 32, 1)), layers.Flatten(), last]).save("final.keras")


def centre_in_a_lambda():
    from keras import Input, Sequential, layers

    centre = layers.Lambda(lambda x: x - 0.5)
    Sequential([Input((32, 32, 1)), centre, layers.Flatten(), layers.Dense(3)]).save("final.keras")


wrong(question="final.keras", edit=always_say_flat, says="Every prediction is 'flat'")
wrong(question="final.keras", edit=centre_in_a_lambda, says="Lambda")
