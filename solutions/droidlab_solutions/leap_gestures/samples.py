"""Right and wrong answers, which every release grades."""

import io
import zipfile
from collections import Counter, deque

import cv2
import h5py
import numpy as np

from droidlab_check import right, wrong


def first_rows(keys):
    first = {}
    return [first.setdefault(key, row) for row, key in enumerate(keys)]


@right
def find_originals(frames):
    """np.unique over rows."""
    rows = [hash(row.tobytes()) for row in frames.reshape(-1, 120 * 320)]
    _, first, kind = np.unique(rows, return_index=True, return_inverse=True)
    return first[kind]


@right
def find_originals(frames):
    """All pairs, as a list."""
    return [next(i for i, other in enumerate(frames) if (other == frame).all()) for frame in frames]


@wrong("A frame and its mirror image were taken as identical. Compare the pixels, not their sum.")
def find_originals(frames):
    return first_rows(frame.sum() for frame in frames)


@wrong("Frames that differ in one pixel were taken as identical.")
def find_originals(frames):
    return first_rows(frame[::2, ::2].tobytes() for frame in frames)


@wrong("No copies were found. Compare the pixels, not the objects.")
def find_originals(frames):
    return first_rows(map(id, list(frames)))


@wrong("Distinct frames are numbered 0, 1, 2 and so on. Give the first copy's row.")
def find_originals(frames):
    numbers = {}
    return [numbers.setdefault(frame.tobytes(), len(numbers)) for frame in frames]


@wrong("These are the rows of the last copies; give the first.")
def find_originals(frames):
    rows = {frame.tobytes(): row for row, frame in enumerate(frames)}
    return [rows[frame.tobytes()] for frame in frames]


@wrong("A third copy points to the second. Every copy points to the first.")
def find_originals(frames):
    latest, originals = {}, []
    for row, frame in enumerate(frames):
        originals.append(latest.get(frame.tobytes(), row))
        latest[frame.tobytes()] = row
    return originals


def sides(held):
    return np.flatnonzero(~held), np.flatnonzero(held)


@right
def split_at_random(originals):
    """scikit-learn."""
    from sklearn.model_selection import GroupShuffleSplit

    return next(GroupShuffleSplit(test_size=0.1).split(originals, groups=originals))


@right
def split_at_random(originals):
    """A coin for each original, and masks."""
    held = (np.random.rand(len(originals)) < 0.1)[originals]
    return ~held, held


@right
def split_at_random(originals):
    """A fifth, balanced by the notebook's labels, as np.where gives it."""
    from sklearn.model_selection import train_test_split

    distinct = np.unique(originals)
    _, held = train_test_split(distinct, test_size=0.2, stratify=labels[distinct])
    chosen = np.isin(originals, held)
    return np.where(~chosen), np.where(chosen)


@wrong(says="identical frames")
def split_at_random(originals):
    """Ignores copies."""
    order = np.random.permutation(len(originals))
    return order[len(order) // 8 :], order[: len(order) // 8]


@wrong(says="at random")
def split_at_random(originals):
    """The last tenth."""
    return sides(originals >= 0.9 * len(originals))


@wrong(says="neither side")
def split_at_random(originals):
    """Drops the copies."""
    order = np.random.permutation(np.unique(originals))
    return order[len(order) // 10 :], order[: len(order) // 10]


@wrong(says="changed its argument `originals`")
def split_at_random(originals):
    before = originals.copy()
    np.random.shuffle(originals)
    return sides(np.isin(before, originals[: len(originals) // 10]))


@right
def build_cnn():
    """Functional, padded, with sizes from the notebook."""
    from keras.layers import Conv2D, Dense, Flatten, MaxPool2D

    inputs = keras.Input(X.shape[1:])
    x = MaxPool2D()(Conv2D(16, 5, 4, "same", activation="relu")(inputs))
    x = MaxPool2D()(Conv2D(32, 3, padding="same", activation="relu")(x))
    return keras.Model(inputs, Dense(len(CLASSES), "softmax")(Dense(64, "relu")(Flatten()(x))))


@wrong(says="Layer 1 has stride 1")
def build_cnn():
    from keras.layers import Conv2D, Dense, Flatten, MaxPool2D

    first = [Conv2D(16, 5, activation="relu"), MaxPool2D()]
    second = [Conv2D(32, 3, activation="relu"), MaxPool2D()]
    return keras.Sequential([*first, *second, Flatten(), Dense(64, "relu"), Dense(10, "softmax")])


def relabelled(subjects, originals):
    groups = subjects.copy()
    for row, first in enumerate(originals):
        groups[groups == groups[row]] = groups[first]
    return groups


@right
def split_by_subject(subjects, originals):
    """Relabels, then scikit-learn."""
    from sklearn.model_selection import GroupShuffleSplit

    groups = relabelled(subjects, originals)
    return next(GroupShuffleSplit(test_size=0.25).split(groups, groups=groups))


@right
def split_by_subject(subjects, originals):
    """Grows a set of subjects, as lists."""
    import random

    people = sorted(set(subjects))
    held = set(random.sample(people, len(people) // 4))
    for _ in people:
        for a, b in zip(subjects, subjects[originals], strict=True):
            if a in held or b in held:
                held |= {a, b}
    rows = range(len(subjects))
    return [r for r in rows if subjects[r] not in held], [r for r in rows if subjects[r] in held]


@right
def split_by_subject(subjects, originals):
    """Holds out only subjects who share nothing."""
    across = subjects != subjects[originals]
    free = np.setdiff1d(subjects, np.r_[subjects[across], subjects[originals][across]])
    return sides(np.isin(subjects, free[-2:]))


@right
def split_by_subject(subjects, originals):
    """Keeps every gesture in training."""
    linked, held = DisjointSet(subjects), np.zeros(len(frames), bool)
    for a, b in zip(subjects, subjects[originals], strict=True):
        linked.merge(a, b)
    for group in linked.subsets():
        more = held | np.isin(subjects, list(group))
        if held.mean() < 0.25 and set(labels[~more]) == set(labels):
            held = more
    return sides(held)


@wrong(says="move as one group")
def split_by_subject(subjects, originals):
    """Ignores copies."""
    return sides(subjects % 4 == 0)


@wrong(says="with everyone else")
def split_by_subject(subjects, originals):
    """Follows one link of a chain only."""
    here, there = subjects % 4 == 0, subjects[originals] % 4 == 0
    return sides(np.isin(subjects, np.r_[subjects[here | there], subjects[originals][here]]))


@wrong(says="has frames on both sides")
def split_by_subject(subjects, originals):
    """Moves copies away from their subject."""
    return sides(subjects[originals] % 4 == 0)


@wrong(says="sides swapped")
def split_by_subject(subjects, originals):
    groups = relabelled(subjects, originals)
    return sides(np.isin(groups, np.unique(groups)[:3]))[::-1]


def turned(image, angle, middle=(160, 60)):
    return cv2.warpAffine(image, cv2.getRotationMatrix2D(middle, angle, 1), (320, 120))[..., None]


def moved(images, random, axis=1, middle=(160, 60), share=0.5):
    flipped = [np.flip(image, axis) if random.random() < share else image for image in images]
    return np.array([turned(image, random.uniform(-20, 20), middle) for image in flipped])


def noisy(images, random):
    return np.clip(images + 0.03 * random.standard_normal(np.shape(images), np.float32), 0, 1)


@right
def augment(images, seed):
    """Pillow, turning before flipping."""
    from PIL import Image

    np.random.seed(seed)
    out = []
    for image in images:
        image = np.array(Image.fromarray(image[:, :, 0]).rotate(np.random.uniform(-20, 20)))
        if np.random.rand() > 0.5:
            image = np.fliplr(image)
        out.append(np.clip(image + np.random.normal(0, 0.03, image.shape), 0, 1))
    return np.array(out)[..., None]


@wrong(says="draw of its own")
def augment(images, seed):
    random = np.random.default_rng(seed)
    angle = random.uniform(-20, 20)
    return noisy([turned(image, angle) for image in images], random)


@wrong(says="flipped left to right")
def augment(images, seed):
    random = np.random.default_rng(seed)
    return noisy(moved(images, random, axis=0), random)


@wrong(says="Too many images are flipped")
def augment(images, seed):
    random = np.random.default_rng(seed)
    return noisy(moved(images, random, share=0.8), random)


@wrong(says="it should be 0.03")
def augment(images, seed):
    random = np.random.default_rng(seed)
    return np.clip(moved(images, random) + random.normal(0, 0.017, images.shape), 0, 1)


@wrong(says="(x, y)")
def augment(images, seed):
    random = np.random.default_rng(seed)
    return noisy(moved(images, random, middle=(60, 160)), random)


@wrong(says="whole range")
def augment(images, seed):
    random = np.random.default_rng(seed)
    flipped = [image[:, :: random.choice([1, -1])] for image in images]
    return noisy([turned(image, random.choice([-20.0, 20.0])) for image in flipped], random)


@wrong(says="same noise")
def augment(images, seed):
    random = np.random.default_rng(seed)
    return np.clip(moved(images, random) + random.normal(0, 0.03, images.shape[1:]), 0, 1)


@wrong(says="Draw a value for each pixel")
def augment(images, seed):
    """One noise value for each image."""
    random = np.random.default_rng(seed)
    return np.clip(moved(images, random) + random.normal(0, 0.03, (len(images), 1, 1, 1)), 0, 1)


@wrong(says="Clip them")
def augment(images, seed):
    random = np.random.default_rng(seed)
    return moved(images, random) + random.normal(0, 0.03, images.shape)


@wrong(says="Different seeds gave the same result")
def augment(images, seed):
    random = np.random.default_rng(0)
    return noisy(moved(images, random), random)


@wrong(says="same seed gave two different results")
def augment(images, seed):
    return noisy(moved(images, np.random.default_rng(seed)), np.random.default_rng())


@wrong(says="Return the `history` dict")
def train(model, images, labels, validation):
    model.compile("rmsprop", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model.fit(images, labels, 64, EPOCHS, validation_data=validation)


@wrong(says="very same augmented images")
def train_augmented(model, images, labels):
    model.compile("rmsprop", "sparse_categorical_crossentropy")
    model.fit(augment(images, 0), labels, 64, EPOCHS)


@wrong(says="gives shape (2, 3), not (2, 10)")
def train_best(images, labels):
    return keras.Sequential([keras.layers.GlobalMaxPooling2D(), keras.layers.Dense(3)])


def always_palm():
    with zipfile.ZipFile("best.keras") as saved:
        members = {name: saved.read(name) for name in saved.namelist()}
    with h5py.File(weights := io.BytesIO(members["model.weights.h5"]), "r+") as file:
        for array in file["layers/dense/vars"].values():
            array[...] = 0
    with zipfile.ZipFile("best.keras", "w") as changed:
        for name, content in (members | {"model.weights.h5": weights.getvalue()}).items():
            changed.writestr(name, content)


wrong(says="Every prediction is 'palm'", question="best.keras", edit=always_palm)


def band(frame, rows=None):
    rows = rows or frame.shape[1] * 3 // 8
    return frame[(len(frame) - rows) // 2 :][:rows]


def small_grey(frame, size=(320, 120)):
    return cv2.resize(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), size)[..., None] / 255


@right
def prepare_frame(frame):
    """Resizes first, then cuts; the mean of the colours."""
    height = round(320 * frame.shape[0] / frame.shape[1])
    small = cv2.resize(frame, (320, height)).mean(axis=2, keepdims=True)
    return small[height // 2 - 60 : height // 2 + 60] / 255


@wrong("The whole frame was squashed. Cut out the middle band first.")
def prepare_frame(frame):
    return small_grey(frame)


@wrong("The band comes from the top of the frame, not its middle.")
def prepare_frame(frame):
    return small_grey(frame[: frame.shape[1] * 3 // 8])


@wrong("The band starts at the middle of the frame. Start it half of its height further up.")
def prepare_frame(frame):
    return small_grey(frame[len(frame) // 2 :][: frame.shape[1] * 3 // 8])


@wrong("The band comes from the bottom of the frame, not its middle.")
def prepare_frame(frame):
    return small_grey(frame[-(frame.shape[1] * 3 // 8) :])


@wrong("The band is 3/8 of the frame's height. It should be 3/8 of its width.")
def prepare_frame(frame):
    return small_grey(band(frame, len(frame) * 3 // 8))


@wrong("Red and blue are swapped. The camera's frames are BGR.")
def prepare_frame(frame):
    return small_grey(band(frame)[..., ::-1])


@wrong(says="one colour channel alone")
def prepare_frame(frame):
    return small_grey(band(frame)[..., [1, 1, 1]])


@wrong(says="still run from 0 to 255")
def prepare_frame(frame):
    return small_grey(band(frame)) * 255


@wrong(says="(width, height)")
def prepare_frame(frame):
    return small_grey(frame, (120, 320))


@wrong(says="empty picture")
def prepare_frame(frame):
    """The band's height is taken for its bottom."""
    return small_grey(frame[len(frame) // 2 : frame.shape[1] * 3 // 8])


@wrong(says="edges must be whole numbers")
def prepare_frame(frame):
    return small_grey(band(frame, frame.shape[1] * 3 / 8))


@wrong(says="sizes as whole numbers")
def prepare_frame(frame):
    return small_grey(band(frame), (320, 320 * 3 / 8))


def winners_of(predictions, voters=10, needed=6):
    ends = range(1, len(predictions) + 1)
    counts = [np.bincount(predictions[max(0, end - voters) : end]) for end in ends]
    return [count.argmax() if count.max() >= needed else -1 for count in counts]


def through(recent, predictions):
    winners = []
    for prediction in predictions:
        recent.append(prediction)
        leader, votes = Counter(recent).most_common(1)[0]
        winners.append(leader if votes > 5 else NO_WINNER)
    return np.array(winners)


@right
def vote(predictions):
    """A deque and a Counter."""
    return through(deque(maxlen=10), predictions)


KEPT = deque(maxlen=10)


@wrong(says="remembers earlier calls")
def vote(predictions):
    return through(KEPT, predictions)


@wrong("Eleven predictions vote; it should be ten.")
def vote(predictions):
    return winners_of(predictions, voters=11)


@wrong("Nine predictions vote; it should be ten.")
def vote(predictions):
    return winners_of(predictions, voters=9)


@wrong("Every prediction so far votes; only the last ten should.")
def vote(predictions):
    return winners_of(predictions, voters=len(predictions))


@wrong("Each winner comes one frame late. A frame's own prediction votes too.")
def vote(predictions):
    return [-1, *winners_of(predictions)[:-1]]


@wrong("It takes 7 votes to win here; 6 are enough.")
def vote(predictions):
    return winners_of(predictions, needed=7)


@wrong("A class wins with 5 votes, which can be a tie. It takes 6.")
def vote(predictions):
    return winners_of(predictions, needed=5)


@wrong("NO_HAND (10) never wins. It is a class like any other.")
def vote(predictions):
    return [-1 if winner == 10 else winner for winner in winners_of(predictions)]


@wrong(says="no class has 6 votes")
def vote(predictions):
    """The commonest wins."""
    return winners_of(predictions, needed=1)


@wrong(says="first nine frames")
def vote(predictions):
    """A negative start."""
    windows = [predictions[i - 9 : i + 1] for i in range(len(predictions))]
    return [next((p for p in window if window.count(p) >= 6), -1) for window in windows]


@wrong(says="gives None or NaN for some frames")
def vote(predictions):
    """None for no winner."""
    return [None if winner == -1 else winner for winner in winners_of(predictions)]


@wrong(says="gives None or NaN for some frames")
def vote(predictions):
    """None until ten have voted."""
    return [None if n < 9 else winner for n, winner in enumerate(winners_of(predictions))]


@wrong(says="for every frame")
def vote(predictions):
    """Only the last winner."""
    return winners_of(predictions)[-1]


def firings(winners, chosen, ignored=(-1,), last=None):
    fired = []
    for winner in winners:
        fired.append(int(winner == chosen != last))
        last = last if winner in ignored else winner
    return fired


@right
def shutter(winners, chosen):
    """Remembers the last winner, and gives 0 or 1."""
    return firings(winners, chosen)


@wrong("It fires on every frame that the gesture wins. Fire once for each hold.")
def shutter(winners, chosen):
    return [winner == chosen for winner in winners]


@wrong("It fires again after frames with no winner. Only another class's win makes it ready.")
def shutter(winners, chosen):
    return firings(winners, chosen, ignored=())


@wrong("It fires only once. Make it ready again when another class wins.")
def shutter(winners, chosen):
    return firings(winners, chosen, ignored=set(winners) - {chosen})


@wrong("It misses a gesture that wins from the first frame. Start ready.")
def shutter(winners, chosen):
    return firings(winners, chosen, last=chosen)


@wrong("A win for NO_HAND (10) should make it ready, as any other class's does.")
def shutter(winners, chosen):
    return firings(winners, chosen, ignored=(-1, 10))


@wrong("Class 0 is taken for no winner. Only -1 means that.")
def shutter(winners, chosen):
    return firings(winners, chosen, ignored=(-1, 0))


@wrong(says="holds None")
def shutter(winners, chosen):
    return [True if fires else None for fires in firings(winners, chosen)]


@wrong("These are frame numbers. Give True or False for every frame.")
def shutter(winners, chosen):
    return np.flatnonzero(firings(winners, chosen))


def booth(camera, model, chosen, seconds, box, prepare):
    predictions, kept = [], []
    with LiveView(camera, "Photo booth", seconds=seconds) as view:
        for frame in view:
            image = prepare(frame)
            is_dark = (image > 0.3).sum() < 100
            predictions.append(NO_HAND if is_dark else model(image[None]).numpy().argmax())
            winners = vote(predictions)
            if shutter(winners, chosen)[-1]:
                kept.append(frame)
            view.show(image, [Verdict(box, NAMES[winners[-1]], winners[-1] == chosen)])
    return predictions, kept


@right
def photo_booth(camera, model, chosen, seconds):
    """Shows the prepared frame, with a box of floats."""
    return booth(camera, model, chosen, seconds, (0, 0, 320 / 3, 120 / 2), prepare_frame)


@wrong(says="empty picture")
def photo_booth(camera, model, chosen, seconds):
    """Crops to the box, in the box's own order."""
    box = 0, 0, 319, 119
    return booth(camera, model, chosen, seconds, box, lambda f: prepare_frame(f[0:0, 319:119]))


@wrong(says="Predict NO_HAND")
def photo_booth(camera, model, chosen, seconds):
    frames = list(camera)
    predictions = model(np.array([prepare_frame(frame) for frame in frames])).numpy().argmax(axis=1)
    return predictions, frames
