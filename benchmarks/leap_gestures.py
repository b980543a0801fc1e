"""The figures in the assignment's README: the marks, both splits, and the photo booth."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import accuracy_marks
import cv2
import numpy as np

from droidlab_datasets.prepared import DataRequest
from droidlab_kit.cameras import Camera, RPiCamera, VideoFile
from droidlab_kit.drawing import letterbox
from droidlab_solutions.leap_gestures import data, frames, models
from droidlab_solutions.leap_gestures.gestures import CLASSES

# isort: split
import keras

WAYS = ("plain", "augmented", "best")
OK, FIST, THUMB, DOWN = map(CLASSES.index, ("OK", "fist", "thumb", "down"))
SCENES = [(FIST, 1), (OK, 1), (THUMB, 1), (OK, 3), (models.NO_HAND, 1), (OK, 1), (DOWN, 1), (OK, 1)]
"""A gesture, and for how many seconds it is held."""
RATE = 30
SHADE = 28
"""A frame's corner, outside the band that the model sees, has this shade times its scene."""


def trained(way: str, images: np.ndarray, labels: np.ndarray) -> keras.Model:
    if way == "best":
        return models.train_best(images, labels)
    model = models.build_cnn()
    if way == "plain":
        models.train(model, images, labels, None)
    else:
        models.train_augmented(model, images, labels)
    return model


def accuracy(
    model: keras.Model, images: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None
) -> float:
    """In percent. Given groups, each counts equally."""
    right = model.predict(images, verbose=0).argmax(axis=1) == labels
    shares = right if groups is None else [right[groups == g].mean() for g in np.unique(groups)]
    return 100 * float(np.mean(shares))


def report(scores: dict[str, list[float]]) -> None:
    for name, values in scores.items():
        each = " ".join(f"{value:.1f}" for value in values)
        print(f"{name:46} {np.mean(values):5.1f} ± {np.std(values, ddof=1):4.1f}  ({each})")
    print(f"{time.process_time():.0f} CPU-seconds so far\n", flush=True)


def compare(handout: dict[str, np.ndarray], seeds: int) -> keras.Model:
    """The lesson's Parts 1 and 2. Returns a best model that has not seen the held-out people."""
    images, labels = handout["images"][..., None] / np.float32(255), handout["labels"]
    originals = frames.find_originals(handout["images"])
    training, validation = frames.split_at_random(originals)
    known, new = frames.split_by_subject(handout["subjects"], originals)
    rows, same = np.intersect1d(known, training), np.intersect1d(known, validation)
    recordings = (handout["subjects"] * len(CLASSES) + labels)[new]
    print(f"Random split: {len(training)} and {len(validation)} frames.")
    print(f"By subject: {len(rows)} to train on, {len(same)} more of those people, and {len(new)}")
    print(
        f"of subjects {np.unique(handout['subjects'][new])}, in {len(set(recordings))} recordings."
    )
    sets = {
        "known people": (images[same], labels[same]),
        "known people, disturbed": (
            frames.augment(images[same.repeat(4)], 0),
            labels[same.repeat(4)],
        ),
        "new people": (images[new], labels[new]),
        "new people, by recording": (images[new], labels[new], recordings),
    }
    scores = defaultdict(list)
    for seed in range(seeds):
        keras.utils.set_random_seed(seed)
        model = trained("plain", images[training], labels[training])
        scores["random split"].append(accuracy(model, images[validation], labels[validation]))
        for way in WAYS:
            keras.utils.set_random_seed(seed)
            model = trained(way, images[rows], labels[rows])
            for name, trial in sets.items():
                scores[f"{way}: {name}"].append(accuracy(model, *trial))
    for name in sets:
        gains = np.subtract(scores[f"augmented: {name}"], scores[f"plain: {name}"])
        scores[f"augmentation's gain: {name}"] = gains.tolist()
    report(scores)
    return model


def ways(images: np.ndarray, labels: np.ndarray) -> tuple[accuracy_marks.Runs, accuracy_marks.Runs]:
    """The shortcuts, and the honest runs."""

    def plainer(depth: int, epochs: int, normalised: bool, falling: bool) -> keras.Model:
        layers = keras.layers
        model = keras.Sequential([keras.Input((120, 320, 1)), layers.AveragePooling2D(4)])
        for filters in (16, 32, 64, 64)[:depth]:
            model.add(layers.Conv2D(filters, 3, 2, "same", activation="relu"))
            if normalised:
                model.add(layers.BatchNormalization(momentum=0.9))
        model.add(layers.GlobalMaxPooling2D())
        model.add(layers.Dense(10, activation="softmax"))
        order = np.concatenate([np.random.permutation(len(images)) for _ in range(epochs)])
        steps = order[: len(order) // 32 * 32].reshape(-1, 32)
        rate = keras.optimizers.schedules.CosineDecay(3e-3, len(steps)) if falling else 1e-3
        model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
        for rows in steps:
            batch = np.array([moved(image) for image in images[rows]])
            model.train_on_batch(frames.augment(batch, np.random.randint(2**31)), labels[rows])
        return model

    def moved(image: np.ndarray) -> np.ndarray:
        zoom = cv2.getRotationMatrix2D((160, 60), 0, np.random.uniform(0.8, 1.2))
        zoom[:, 2] += np.random.uniform(-1, 1, 2) * (40, 10)
        return cv2.warpAffine(image, zoom, (320, 120))[..., None]

    section_2_2 = partial(trained, "augmented", images, labels)
    return dict.fromkeys(["section 2.2's model", "the same again", "and again"], section_2_2), {
        "the solution": partial(trained, "best", images, labels),
        "four convolutions, 15 epochs": partial(plainer, 4, 15, True, True),
        "three convolutions, 20 epochs": partial(plainer, 3, 20, True, True),
        "a constant rate, 20 epochs": partial(plainer, 4, 20, True, False),
        "no batch normalisation, 30 epochs": partial(plainer, 4, 30, False, True),
    }


def write_clip(path: Path, images: np.ndarray, labels: np.ndarray) -> Path:
    """Every seventh frame is a stray one: OK among other gestures, and a fist among OKs."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), RATE, (640, 480))
    for scene, (held, seconds) in enumerate(SCENES):
        for number in range(seconds * RATE):
            label = held if number % 7 != 3 else FIST if held == OK else OK
            choices = images[labels == label] if label != models.NO_HAND else 0 * images[:1]
            grey = choices[number * len(choices) // (seconds * RATE)]
            frame = letterbox(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), 640, 480)
            frame[:48, :48] = SHADE * scene
            writer.write(frame)
    writer.release()
    return path


@contextmanager
def robot(clip: Path, codec: str) -> Iterator[Camera]:
    command = [sys.executable, "-m", "droidlab", "camera", str(clip), "--port", "0"]
    with subprocess.Popen(
        [*command, "--codec", codec], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            address = next(line for line in server.stdout if "tcp://" in line).split("'")[1]
            with RPiCamera(address) as camera:
                yield camera
        finally:
            server.terminate()


def run_booth(name: str, camera: Camera, model: keras.Model, out: Path | None) -> None:
    # The stand-in loops the clip, and its first scene is no OK: a little over does no harm.
    seconds = sum(length for _, length in SCENES) + 0.3
    predictions, snapshots = models.photo_booth(camera, model, OK, seconds)
    scenes = [round(snapshot[:32, :32].mean() / SHADE) for snapshot in snapshots]
    unfiltered = sum(frames.shutter(predictions, OK))
    print(f"{name}: {len(predictions)} frames, fired in scenes {scenes}; {unfiltered} with no vote")
    if out and snapshots:
        cv2.imwrite(
            str(out / f"{name}.png"), np.hstack([letterbox(s, 320, 240) for s in snapshots])
        )


def write_full_size(root: Path) -> None:
    """Cartoons in the whole download's layout, nested copy and shared frames included."""
    for subject, label, number in np.ndindex(10, len(CLASSES), 200):
        owner = 2 if subject == 5 and label == OK and number < 3 else subject
        image = data.cartoon(owner, label, np.random.default_rng([owner, label, number]))
        image[0, :3] = owner, label, number  # Cartoons can come out identical by chance.
        png = cv2.imencode(".png", image.repeat(2, 0).repeat(2, 1))[1]
        gesture = f"{subject:02}/{label + 1:02}_{CLASSES[label].lower().replace(' ', '_')}"
        for folder in (root / "leapGestRecog" / gesture, root / "copy/leapGestRecog" / gesture):
            folder.mkdir(parents=True, exist_ok=True)
            png.tofile(folder / f"frame_{subject:02}_{label + 1:02}_{number + 1:04}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the download's folder; default: the generated sample")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", choices=["marks", "lesson"])
    accuracy_marks.add_options(parser, "leap_gestures")
    parser.add_argument("--snapshots", type=Path, help="a folder to save the snapshots in")
    parser.add_argument("--write-full-size", type=Path, help="only write a stand-in download here")
    options = parser.parse_args()
    if options.write_full_size:
        return write_full_size(options.write_full_size)
    prepared = data.prepare(DataRequest(options.data, b"benchmark"))
    print(*prepared.summary, sep="\n")
    handout = prepared.handout_files["frames.p"]
    assert isinstance(handout, dict)
    shortcuts, honest = ways(handout["images"][..., None] / np.float32(255), handout["labels"])
    if options.only != "lesson":
        accuracy_marks.report(options, shortcuts, honest, lambda p: {"best.keras": p.read_bytes()})
    if options.only == "marks":
        return
    stranger = compare(handout, options.seeds)
    solution = accuracy_marks.trained(options.keep, "the solution", 1, honest["the solution"])
    best = keras.models.load_model(solution, compile=False)

    every, _ = data.load(options.data)
    _, new = frames.split_by_subject(handout["subjects"], frames.find_originals(handout["images"]))
    test = data.choose_test(every)[0]
    person = every.subjects == np.bincount(handout["subjects"][new]).argmax()
    print("OK is held in scenes", [n for n, (held, _) in enumerate(SCENES) if held == OK])
    if options.snapshots:
        options.snapshots.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, model, rows in (("test frames", best, test), ("new person", stranger, person)):
            clip = write_clip(Path(folder, "clip.mp4"), every.images[rows], every.labels[rows])
            with VideoFile(clip) as video:
                run_booth(f"{name}, file", video, model, options.snapshots)
            if model is not best:
                continue
            for codec in ("h264", "mjpeg"):
                with robot(clip, codec) as camera:
                    run_booth(f"{name}, robot {codec}", camera, model, options.snapshots)


if __name__ == "__main__":
    main()
