"""Right and wrong answers, which every release grades."""

import os
import shutil

import numpy as np

from droidlab_check import right, wrong


def read(path):
    return np.loadtxt(path, np.uint8, delimiter=",", skiprows=1)


def pictures(rows):
    return rows[:, 1:].reshape(-1, 28, 28, 1) / np.float32(255)


def one_hot(rows):
    return np.eye(25)[rows[:, 0]]


def last_held(rows):
    return rows[:-4000], rows[-4000:]


def extracted(paths, cut=last_held, images=pictures, labels=one_hot):
    parts = *cut(read(paths[0])), read(paths[1])
    return [array for rows in parts for array in (images(rows), labels(rows))]


def network(rate=0.4, relu_first=True, momentum=0.9):
    from keras import Sequential, layers

    blocks = []
    for filters in (28, 64):
        pair = [layers.ReLU(), layers.BatchNormalization(momentum=momentum)][
            :: 1 if relu_first else -1
        ]
        blocks += [layers.Conv2D(filters, 3, padding="same"), *pair, layers.MaxPool2D()]
    hidden = [layers.Dropout(rate), layers.Flatten(), layers.Dense(512, "relu")]
    return Sequential([*blocks, *hidden, layers.Dropout(rate), layers.Dense(25, "softmax")])


def centred(images):
    rows = images.reshape(-1, 784)
    return rows - rows.mean(axis=1, keepdims=True)


def cosines(a, b):
    a, b = a.reshape(-1, 784), b.reshape(-1, 784)
    return a @ b.T / np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))


def int8(levels):
    return levels.clip(-128, 127).astype(np.int8)


@right
def extract_data(train_path, test_path):
    """Scikit-learn's split, which needs all 4,000 rows to be there."""
    from sklearn.model_selection import train_test_split

    def read(path):
        rows = pd.read_csv(path).to_numpy()
        return rows[:, 1:].reshape(-1, 28, 28, 1).astype("f") / 255, np.eye(25)[rows[:, 0]]

    x, x_held, y, y_held = train_test_split(*read(train_path), test_size=4000, shuffle=False)
    return x, y, x_held, y_held, *read(test_path)


@right
def extract_data(train_path, test_path):
    """The label count and the brightest value are read from the data."""

    def arrays(path):
        table = read(path)
        x, y = table[:, 1:].astype("float32"), table[:, 0]
        return (x / x.max()).reshape(len(x), 28, 28, 1), y[:, None] == np.arange(y.max() + 1)

    x, y = arrays(train_path)
    n = len(x) - 4000
    return [x[:n], y[:n], x[n:], y[n:], *arrays(test_path)]


@wrong(says="Count them from the end")
def extract_data(*paths):
    """The real file's length."""
    return extracted(paths, lambda rows: (rows[:23455], rows[23455:]))


@wrong(says="Do not shuffle")
def extract_data(*paths):
    return extracted(paths, lambda rows: last_held(np.random.permutation(rows)))


@wrong("The first 4,000 rows were set aside; it should be the last.")
def extract_data(*paths):
    return extracted(paths, lambda rows: (rows[4000:], rows[:4000]))


@wrong(says="The 4,000 rows are for validation")
def extract_data(*paths):
    return extracted(paths, lambda rows: last_held(rows)[::-1])


@wrong(says="header skipped twice")
def extract_data(*paths):
    return extracted(paths, lambda rows: last_held(rows[1:]))


@wrong("The values still run to 255. Divide by 255.")
def extract_data(*paths):
    return extracted(paths, images=lambda rows: pictures(rows) * 255)


@wrong("The brightest pixel is 255, so divide by that and not 256.")
def extract_data(*paths):
    return extracted(paths, images=lambda rows: pictures(rows) * 255 / 256)


@wrong("The pictures lie on their sides. Pixels come row by row.")
def extract_data(*paths):
    return extracted(paths, images=lambda rows: pictures(rows).swapaxes(1, 2))


@wrong("The label was read as a pixel. It is the first column.")
def extract_data(*paths):
    return extracted(paths, images=lambda rows: pictures(np.roll(rows, 1, axis=1)))


@wrong(says="is float64")
def extract_data(*paths):
    return extracted(paths, images=lambda rows: pictures(rows).astype(float))


@wrong(says="a last axis")
def extract_data(*paths):
    return extracted(paths, images=lambda rows: pictures(rows)[..., 0])


@wrong(says="it keeps its column")
def extract_data(*paths):
    """A column for each label that occurs."""
    return extracted(paths, labels=lambda rows: rows[:, :1] == np.unique(rows[:, 0]))


@right
def neural_network():
    """Functional, with activation layers and dropout after Flatten."""
    from tensorflow.keras import Model, layers

    x = inputs = layers.Input(x_train.shape[1:])
    for filters in (28, 64):
        x = layers.Activation("relu")(layers.Conv2D(filters, (3, 3), padding="same")(x))
        x = layers.MaxPool2D((2, 2))(layers.BatchNormalization(epsilon=1e-5)(x))
    x = layers.Dense(512, "relu")(layers.Dropout(0.4)(layers.Flatten()(x)))
    return Model(inputs, layers.Dense(y_train.shape[1], "softmax")(layers.Dropout(0.4)(x)))


@wrong(says="Layer 1's relu comes after the batch normalisation")
def neural_network():
    return network(relu_first=False)


@wrong(says="Keep `momentum` below 1")
def neural_network():
    return network(momentum=1.0)


@wrong(says="Layer 7 has rate 0.6")
def neural_network():
    """The share kept in place of the share dropped."""
    return network(rate=0.6)


@right
def likeness(a, b):
    """With corrcoef."""
    return np.corrcoef(a.reshape(-1, 784), b.reshape(-1, 784))[: len(a), len(a) :]


@right
def likeness(a, b):
    """Standard scores over 783, in place. The lesson gives it only copies."""
    for x in (a, b):
        x -= x.mean(axis=(1, 2, 3), keepdims=True)
        x /= x.std(axis=(1, 2, 3), keepdims=True, ddof=1) + 1e-8
    return np.einsum("nijk,mijk->nm", a, b) / 784


@right
def likeness(a, b):
    """Lists, pair by pair."""
    return [[np.corrcoef(x.ravel(), y.ravel())[0, 1] for y in b] for x in a]


@right
def likeness(images, others):
    """With TensorFlow's standardisation."""
    a, b = (tf.reshape(tf.image.per_image_standardization(x), (-1, 784)) for x in (images, others))
    return tf.matmul(a, b, transpose_b=True) / 784


@wrong("Brightness still counts. Subtract each picture's own mean first.")
def likeness(a, b):
    return cosines(a, b)


@wrong("Contrast still counts. Divide each centred picture by its length.")
def likeness(a, b):
    return centred(a) @ centred(b).T


@wrong("You subtracted the mean picture. Subtract each picture's own mean.")
def likeness(a, b):
    return cosines(a - a.mean(axis=0), b - b.mean(axis=0))


@wrong("You took each picture's length before subtracting its mean. Take it afterwards.")
def likeness(a, b):
    lengths = [np.linalg.norm(x.reshape(-1, 784), axis=1) for x in (a, b)]
    return centred(a) @ centred(b).T / np.outer(*lengths)


@wrong("You subtracted one mean from all the pictures. Subtract each picture's own.")
def likeness(a, b):
    return cosines(a - a.mean(), b - b.mean())


@wrong("You scaled each pixel across the pictures. Divide each picture by its own length.")
def likeness(a, b):
    a, b = (rows / np.linalg.norm(rows, axis=0) for rows in map(centred, (a, b)))
    return a @ b.T


@wrong("You divided by standard deviations, so divide by 784 as well.")
def likeness(a, b):
    return 784 * cosines(centred(a), centred(b))


@wrong(says="cut out the part you need")
def likeness(a, b):
    return np.corrcoef(a.reshape(-1, 784), b.reshape(-1, 784))


@right
def quantise(x, s, z):
    """Adds a half and floors."""
    return np.int8(np.minimum(127, np.maximum(-128, np.floor(x / s + z + 0.5))))


@right
def quantise(x, s, z):
    """Clips the floats first."""
    return np.rint(x.clip((-128 - z) * s, (127 - z) * s) / s + z).astype("int8")


@wrong("Round to the nearest level: `astype` alone cuts towards zero.")
def quantise(x, s, z):
    return int8(x / s + z)


@wrong("Round to the nearest level: `int` cuts towards zero.")
def quantise(x, s, z):
    return int8((x / s).astype(int) + z)


@wrong("Round to the nearest level, not down.")
def quantise(x, s, z):
    return int8(np.floor(x / s) + z)


@wrong("Adding 0.5 and cutting off rounds negative values the wrong way. Use `np.round`.")
def quantise(x, s, z):
    return int8((x / s + 0.5).astype(int) + z)


@wrong("You clipped before adding the zero point. Clip last.")
def quantise(x, s, z):
    return (np.round(x / s).clip(-128, 127) + z).astype(np.int8)


@wrong("The zero point was not added.")
def quantise(x, s, z):
    return int8(np.round(x / s))


@wrong("The zero point was subtracted. Add it.")
def quantise(x, s, z):
    return int8(np.round(x / s) - z)


@wrong("You multiplied by the scale. Divide by it.")
def quantise(x, s, z):
    return int8(np.round(x * s) + z)


@wrong("Clip to -128 and 127 before `astype`, or large values wrap round.")
def quantise(x, s, z):
    return int8(np.round(x / s + z).astype(np.int8))


@wrong("You clipped at -127. The lowest level is -128.")
def quantise(x, s, z):
    return int8(np.round(x / s + z).clip(-127))


@wrong("The largest values come out as -128. The highest level is 127: int8 wraps 128 round.")
def quantise(x, s, z):
    return np.round(x / s + z).clip(-128, 128).astype(np.int8)


@wrong(says="but they are float32")
def quantise(x, s, z):
    return np.round(x / s + z).clip(-128, 127)


@wrong(says="It changed its argument `values`")
def quantise(x, s, z):
    x /= s
    return int8(np.round(x) + z)


@right
def dequantise(q, s, z):
    """Multiplied out."""
    return q * s - z * s


@right
def dequantise(q, s, z):
    """In wider integers."""
    return s * (q.astype(int) - z)


@wrong("The subtraction wrapped round in int8. Convert to floats first.")
def dequantise(q, s, z):
    return s * (q - z)


@wrong("The zero point was added after multiplying. Subtract it first.")
def dequantise(q, s, z):
    return s * q + z


@wrong("The zero point was not subtracted.")
def dequantise(q, s, z):
    return s * q


@wrong("The zero point was added. Subtract it.")
def dequantise(q, s, z):
    return s * (q.astype(float) + z)


@wrong("Subtract the zero point before you multiply.")
def dequantise(q, s, z):
    return s * q - z


@wrong("You divided by the scale. Multiply by it.")
def dequantise(q, s, z):
    return (q.astype(float) - z) / s


@wrong(says="with no augmentation")
def train(model, images, labels, validation, epochs, augment=None):
    model.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    return model.fit(images, labels, 64, epochs, validation_data=validation)


@wrong(says="whole turns")
def augmentation():
    return keras.Sequential([keras.layers.RandomRotation(0.5)])


@wrong(says="Set `inference_input_type`")
def to_int8(model, examples):
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    return converter.convert()


@wrong(says="does not show the values of Time")
def plot_comparison(results):
    results.iloc[:, 0].plot.bar(ylabel=results.columns[0])


wrong(
    question="signs.keras",
    about="A download cut short.",
    edit=lambda: os.truncate("signs.keras", 100_000),
    says="could not be loaded",
)
wrong(
    question="signs_int8.tflite",
    about="The Keras file, renamed.",
    edit=lambda: shutil.copyfile("signs.keras", "signs_int8.tflite"),
    says="over the limit of 2 MB",
)
