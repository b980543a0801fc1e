"""Right and wrong answers, which every release grades."""

import io
import operator
import os
import zipfile

import cv2
import h5py
import numpy as np
from PIL import Image, ImageOps

from droidlab_check import right, wrong

ALL_OR_NOTHING = "The mask was taken as all or nothing. Blend where it lies between 0 and 1"


def older_generator(shear):
    from tensorflow.keras.preprocessing.image import ImageDataGenerator

    return ImageDataGenerator(
        rescale=1 / 255,
        rotation_range=20,
        horizontal_flip=True,
        shear_range=shear,
        fill_mode="wrap",
    )


def ending_with(last, white=255):
    layers = keras.layers
    turn = layers.RandomRotation(20 / 360, fill_mode="wrap")
    return keras.Sequential(
        [layers.Rescaling(1 / white), layers.RandomFlip("horizontal"), turn, last]
    )


@right
def make_augmenter():
    """ImageDataGenerator, with its shear in degrees."""
    return older_generator(shear=11.3)


@right
def make_augmenter():
    """A plain function, with OpenCV."""

    def one(image):
        move = cv2.getRotationMatrix2D((75, 50), np.random.uniform(-20, 20), 1)
        s = np.random.uniform(-0.2, 0.2)
        move = move @ np.array([[1, s, -50 * s], [0, 1, 0], [0, 0, 1]])
        image = cv2.warpAffine(image, move, (150, 100), borderMode=cv2.BORDER_WRAP)
        return image[:, ::-1] if np.random.rand() < 0.5 else image

    return lambda images: np.array([one(image) for image in images]) / 255


@right
def make_augmenter():
    """Flipped last, which takes the most memory."""
    shear = keras.layers.RandomShear(0.2, fill_mode="wrap")
    turn = keras.layers.RandomRotation(20 / 360, fill_mode="wrap")
    flip = keras.layers.RandomFlip("horizontal")
    return keras.Sequential([keras.layers.Rescaling(1 / 255), shear, turn, flip])


@wrong(says="counts shear in degrees")
def make_augmenter():
    return older_generator(shear=0.2)


@wrong(says="mirror image")
def make_augmenter():
    """The shear keeps its default edges."""
    return ending_with(keras.layers.RandomShear(0.2))


@wrong(says="the same `seed`")
def make_augmenter():
    flip = keras.layers.RandomFlip("horizontal", seed=0)
    turn = keras.layers.RandomRotation(20 / 360, fill_mode="wrap", seed=0)
    shear = keras.layers.RandomShear(0.2, fill_mode="wrap", seed=1)
    return keras.Sequential([keras.layers.Rescaling(1 / 255), flip, turn, shear])


@wrong(says="divided by 256")
def make_augmenter():
    return ending_with(keras.layers.RandomShear(0.2, fill_mode="wrap"), white=256)


@wrong(says="up and down")
def make_augmenter():
    return ending_with(keras.layers.RandomShear(y_factor=0.2, fill_mode="wrap"))


@right
def build_cnn():
    """Functional, padded, and sized from the data."""
    from keras import layers

    x = inputs = keras.Input(X_train.shape[1:])
    for n in [32, 32, 64, 64]:
        x = layers.MaxPool2D()(layers.ReLU()(layers.Conv2D(n, (3, 3), padding="same")(x)))
    x = layers.Dense(128, activation="relu")(layers.Flatten()(x))
    return keras.Model(inputs, layers.Dense(len(CLASSES), activation="softmax")(x))


@wrong(says="Layer 3 has 64 filter")
def build_cnn():
    from keras.layers import Conv2D, Dense, Flatten, MaxPool2D

    blocks = [x for n in (32, 64, 64, 64) for x in (Conv2D(n, 3, activation="relu"), MaxPool2D())]
    head = [Flatten(), Dense(128, "relu"), Dense(3, "softmax")]
    return keras.Sequential([keras.Input((100, 150, 3)), *blocks, *head])


def stop_above(metric, goal, reaches=operator.ge):
    class Stop(tf.keras.callbacks.Callback):
        def __init__(self, goal):
            self.goal = goal

        def on_epoch_end(self, epoch, logs=None):
            if reaches(logs.get(metric), self.goal):
                print("Reached it!")
                self.model.stop_training = True

    return Stop(goal)


@right
def make_stopper(target):
    """A class of its own, which prints."""
    return stop_above("val_accuracy", target)


@wrong(says="the target itself")
def make_stopper(target):
    return stop_above("val_accuracy", target, operator.gt)


@wrong(says="It watches accuracy")
def make_stopper(target):
    return stop_above("accuracy", target)


@wrong(says="Training went on")
def make_stopper(target):
    """Ignores its argument."""
    return stop_above("val_accuracy", 0.98)


@wrong(says="waits for progress to end")
def make_stopper(target):
    return keras.callbacks.EarlyStopping(monitor="val_accuracy", baseline=target)


@wrong(says="validation images reach the model with values from 102")
def train_cnn(model, images, labels, validation):
    augmenter = make_augmenter()
    batches = tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(2000).batch(32)
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    batches = batches.map(lambda x, y: (augmenter(x, training=True), y))
    return model.fit(batches, epochs=20, validation_data=validation, callbacks=[make_stopper(0.98)])


def cut_short():
    os.truncate("cnn.keras", 100_000)


wrong(says="could not be loaded", question="cnn.keras", edit=cut_short)


def viewed(path):
    return ImageOps.exif_transpose(Image.open(path))


def laid_on(colour, photo):
    backing, photo = Image.new("RGB", photo.size, colour), photo.convert("RGBA")
    backing.paste(photo, mask=photo.split()[3])
    return backing


def finished(photo, turn=np.rot90):
    image = np.array(photo.convert("RGB"))
    return cv2.resize(turn(image) if photo.height > photo.width else image, (150, 100))


@right
def load_photo(path):
    """Pasted on white, then NumPy and OpenCV."""
    image = np.array(laid_on("white", viewed(path)))
    if image.shape[0] > image.shape[1]:
        image = np.rot90(image)
    return cv2.resize(image, (150, 100), interpolation=cv2.INTER_NEAREST)


@wrong("Red and blue are swapped: OpenCV reads BGR.")
def load_photo(path):
    return finished(laid_on("white", viewed(path)))[..., ::-1]


@wrong("The photo was cropped to fit. Resize all of it.")
def load_photo(path):
    photo = laid_on("white", viewed(path))
    return finished(ImageOps.fit(photo, (100, 150) if photo.height > photo.width else (150, 100)))


@wrong(says="run from 0 to 1")
def load_photo(path):
    return finished(laid_on("white", viewed(path))) / 255


@wrong(says="(width, height)")
def load_photo(path):
    return np.array(Image.open(path).convert("RGB").resize((100, 150)))


@wrong("The photo's EXIF orientation was ignored. See `PIL.ImageOps.exif_transpose`.")
def load_photo(path):
    return finished(laid_on("white", Image.open(path)))


@wrong("An upright photo was squashed. Turn it a quarter first.")
def load_photo(path):
    return finished(laid_on("white", viewed(path)), turn=np.copy)


@wrong("An upright photo was turned clockwise; turn it anticlockwise.")
def load_photo(path):
    return finished(laid_on("white", viewed(path)), turn=lambda image: np.rot90(image, -1))


@wrong("An upright photo was mirrored. Swapping its axes is not a turn.")
def load_photo(path):
    return finished(laid_on("white", viewed(path)), turn=lambda image: image.swapaxes(0, 1))


@wrong("An upright photo was mirrored as it was turned.")
def load_photo(path):
    return finished(laid_on("white", viewed(path)), turn=lambda image: np.rot90(image)[:, ::-1])


@wrong("An upright photo lost its ends as it was turned. Give `rotate` `expand=True`.")
def load_photo(path):
    photo = laid_on("white", viewed(path))
    return np.array((photo.rotate(90) if photo.height > photo.width else photo).resize((150, 100)))


@wrong("The photo's size was read before its EXIF tag was applied. Turn it by the tag first.")
def load_photo(path):
    photo, stored = laid_on("white", viewed(path)), Image.open(path)
    turned = photo.rotate(90, expand=True) if stored.height > stored.width else photo
    return np.array(turned.resize((150, 100)))


@wrong("A photo was turned that is not taller than wide. Turn only those that are.")
def load_photo(path):
    return cv2.resize(np.rot90(laid_on("white", viewed(path))), (150, 100))


@wrong(says="is not taller than wide")
def load_photo(path):
    photo = laid_on("white", viewed(path))
    return finished(photo.rotate(90) if photo.height == photo.width else photo)


@wrong("np.resize repeats or cuts values; it does not rescale a picture. Use Pillow's `resize`.")
def load_photo(path):
    return np.resize(laid_on("white", viewed(path)), (100, 150, 3))


@wrong("The transparency was dropped. Lay the photo on white first.")
def load_photo(path):
    return finished(viewed(path))


@wrong("Transparent parts came out black; they should be white.")
def load_photo(path):
    return finished(laid_on("black", viewed(path)))


@wrong("Grey and palette photos can be transparent too. Convert every photo to RGBA first.")
def load_photo(path):
    photo = viewed(path)
    return finished(laid_on("white", photo) if photo.mode == "RGBA" else photo)


@wrong('A palette photo (mode "P") can be transparent too. Convert every photo to RGBA first.')
def load_photo(path):
    photo = viewed(path)
    return finished(laid_on("white", photo) if "A" in photo.mode else photo)


def green_hues(image):
    return cv2.inRange(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), (35, 50, 50), (85, 255, 255))


@right
def find_hand(image):
    """A range of hues."""
    return green_hues(image) == 0


@right
def find_hand(image):
    """A ratio, tidied and blurred."""
    r, g, b = image.transpose(2, 0, 1)
    mask = np.float32(~((g > 1.2 * r) & (g > 1.2 * b)))
    return cv2.GaussianBlur(cv2.erode(mask, np.ones((3, 3))), (5, 5), 0)


@wrong("The mask is inside out: 1 is for the hand.")
def find_hand(image):
    return image.argmax(axis=2) == 1


@wrong(says="Subtract in floats")
def find_hand(image):
    return image[..., 1] - image[..., 0] < 20


@wrong(says="runs to 255")
def find_hand(image):
    return ~green_hues(image)


@wrong(says="also inside out")
def find_hand(image):
    return green_hues(image)


@wrong(says="screen was taken for hand")
def find_hand(image):
    return image[..., 1] < 150


@wrong(says="changed its argument `image`")
def find_hand(image):
    image[green_hues(image) > 0] = 0
    return image.any(axis=2)


def blend(image, mask, background):
    return (mask[..., None] * image + (1.0 - mask[..., None]) * background).astype(np.uint8)


@right
def paste(image, mask, background):
    """A channel at a time, cut to whole numbers."""
    result = background.copy()
    for c in range(3):
        result[:, :, c] = mask * image[:, :, c] + (1 - mask) * background[:, :, c]
    return result


@wrong("The image and the background have changed places.")
def paste(image, mask, background):
    return blend(background, mask, image)


@wrong(f"{ALL_OR_NOTHING}.")
def paste(image, mask, background):
    return blend(image, mask > 0.5, background)


@wrong(f"{ALL_OR_NOTHING}: 0.1 is not 1.")
def paste(image, mask, background):
    return blend(image, mask > 0, background)


@wrong(f"{ALL_OR_NOTHING}: 0.9 is not 0.")
def paste(image, mask, background):
    return blend(image, mask == 1, background)


@wrong("The background shows through the hand. Weight it by 1 - mask.")
def paste(image, mask, background):
    return (mask[..., None] * image).astype(np.uint8) + background


@wrong("The difference of the two pictures wrapped round in uint8. Convert to floats first.")
def paste(image, mask, background):
    return (background + mask[..., None] * (image - background)).astype(np.uint8)


@wrong(says="Where the mask is 0, the result should be `background` alone")
def paste(image, mask, background):
    return image.copy()


@wrong(says="Where the mask is 1, the result should be `image` alone")
def paste(image, mask, background):
    return background.copy()


@wrong(says="changed its argument `background`")
def paste(image, mask, background):
    background[:] = blend(image, mask, background)
    return background


@wrong(says="whatever the background")
def make_scene(image, background, random):
    return (image * random.uniform(0.5, 1)).astype(np.uint8)


@wrong(says="End it with a softmax")
def train_robust(images, labels, backgrounds):
    head = [keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(3)]
    model = keras.Sequential([dino_backbone(blocks=8), *head])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(images / 255, labels)
    return model


def blinded_cnn():
    with zipfile.ZipFile("cnn.keras") as old, zipfile.ZipFile("robust.keras", "w") as new:
        weights = io.BytesIO(old.read("model.weights.h5"))
        with h5py.File(weights, "r+") as file:
            file["layers/conv2d/vars/0"][...] = 0
        new.writestr("model.weights.h5", weights.getvalue())
        new.writestr("config.json", old.read("config.json"))


wrong(says="A constant answer", question="robust.keras", edit=blinded_cnn)
