"""How well and how fast the two detectors work, on the real data.

    python benchmarks/detectors.py --data FOLDER [--keep FOLDER] [PART...]

The parts are faces, masks and speed. The first run trains the specified CNN, for about two
minutes; `--keep` saves that for later runs.
"""

import argparse
import multiprocessing
import os
import pickle
import socket
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from droidlab_datasets.prepared import DataRequest
from droidlab_kit.cameras import Camera, EndOfFrames, RPiCamera, VideoFile
from droidlab_kit.drawing import Box, letterbox
from droidlab_kit.face_score import FaceScore, balanced_accuracy, best_threshold
from droidlab_kit.live import Run, Verdict
from droidlab_solutions.r2d2_hw4 import data, detector
from droidlab_solutions.robot_camera import HEIGHT, RATE, WIDTH, encode

SECRET = b"detector benchmark"
LABELS = {"good": "mask", "bad": "no mask"}


class Frames(Camera):
    def __init__(self, frames: Iterable[np.ndarray]) -> None:
        self._frames = enumerate(frames)

    def _open(self) -> None:
        pass

    def _read(self, timeout: float | None) -> tuple[np.ndarray, float]:
        for number, frame in self._frames:
            return frame, number / RATE
        raise EndOfFrames

    def _close(self) -> None:
        pass


def do_the_assignment(request: DataRequest) -> None:
    """Leave a student's files in the working directory."""
    from droidlab_solutions.r2d2_hw4 import masks

    files: dict = data.prepare(request).handout_files
    vectors = files["faces.p"].reshape(-1, 4096).astype(float)
    centred = vectors - vectors.mean(axis=0)
    eigenfaces = np.linalg.eigh(centred @ centred.T)[1][:, ::-1].T @ centred
    Path("average_face.p").write_bytes(pickle.dumps(vectors.mean(axis=0)))
    Path("eigenfaces.p").write_bytes(pickle.dumps(eigenfaces.astype(np.float32)))
    Path("face_trials.p").write_bytes(pickle.dumps(files["face_trials.p"]))
    images = np.array([masks.preprocess(item["image"]) for item in files["train_data.p"]])
    labels = np.array([item["label"] == "good" for item in files["train_data.p"]], int)
    masks.keras.utils.set_random_seed(0)
    model = masks.build_cnn()
    masks.train_cnn(model, images, labels, (images[:16], labels[:16]))
    model.save("cnn.keras")


def load(name: str) -> np.ndarray:
    return pickle.loads(Path(name).read_bytes())


def in_the_box(picture: np.ndarray) -> np.ndarray:
    frame = np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
    frame[184:584, 312:712] = np.atleast_3d(cv2.resize(picture, (400, 400)))
    return frame


def share_accepted(pictures: Iterable[np.ndarray]) -> float:
    run = detector.pca_face_detection(Frames(map(in_the_box, pictures)), 20, 50000, show="none")
    return float(np.mean([verdict.positive for (verdict,) in run.verdicts]))


def report_faces(photos: list[data.MaskPhoto]) -> None:
    average, eigenfaces, trials = map(load, ["average_face.p", "eigenfaces.p", "face_trials.p"])
    faces, others = trials["faces"], trials["non_faces"]
    is_other = np.arange(len(faces) + len(others)) >= len(faces)
    targets = [detector.preprocess(picture, average) for picture in [*faces, *others]]
    functions = detector.preprocess, detector.proj2face_space, detector.dist2face_space
    print(f"\n{len(faces)} faces of other people against {len(others)} non-faces")
    print("   k  handout AUC    AUC  accuracy at 50000  best threshold  its accuracy")
    for k in (1, 5, 10, 20, 50, 200):
        rows = eigenfaces[:k].astype(float)
        handout = [detector.dist2face_space(t, detector.proj2face_space(t, rows)) for t in targets]
        score = FaceScore(k, average, eigenfaces, *functions)
        scores = score.of_all(faces), score.of_all(others)
        threshold, accuracy = best_threshold(*scores)
        print(
            f"{k:4} {roc_auc_score(is_other, handout):12.3f} "
            f"{roc_auc_score(is_other, np.concatenate(scores)):6.3f} "
            f"{balanced_accuracy(*scores, 50000):18.3f} {threshold:15.0f} {accuracy:13.3f}"
        )
    hits, alarms = share_accepted(faces), share_accepted(others)
    print(
        f"pca_face_detection(camera, 20, 50000) accepts {hits:.1%} of the faces and {alarms:.1%} "
        f"of the rest: balanced accuracy {(hits + 1 - alarms) / 2:.3f}"
    )
    candid = [
        face.crop(photo.image)[..., ::-1]
        for photo in photos
        for face in photo.boxes
        if face.label == "bad" and face.short_side >= 32
    ]
    print(f"It accepts {share_accepted(candid):.0%} of {len(candid)} candid faces, in any pose")


def overlap(a: Box, b: Box) -> float:
    across, down = (max(0, min(a[i + 2], b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    return across * down / (areas - across * down)


def as_frame(photo: data.MaskPhoto, robot: bool) -> tuple[np.ndarray, list[Box]]:
    """The photo, as it is or as the robot would send it, and where its faces then are."""
    frame = cv2.cvtColor(photo.image, cv2.COLOR_RGB2BGR)
    boxes = np.array([(f.left, f.top, f.right, f.bottom) for f in photo.boxes]).reshape(-1, 4)
    if robot:
        size = np.array(frame.shape[1::-1])
        scale = min((WIDTH, HEIGHT) / size)
        boxes = boxes * scale + np.tile(((WIDTH, HEIGHT) - size * scale) / 2, 2)
        frame = letterbox(frame, WIDTH, HEIGHT)
    return frame, boxes.tolist()


def unscaled_on_black(photo: data.MaskPhoto) -> tuple[np.ndarray, list[Box]]:
    """The hardest case: a face of 32 px is still only 32 px of a 1024×768 frame."""
    picture, boxes = as_frame(photo, robot=False)
    frame = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    frame[: len(picture), : picture.shape[1]] = picture[:HEIGHT, :WIDTH]
    return frame, boxes


def tally(photo: data.MaskPhoto, boxes: list[Box], verdicts: list[Verdict]) -> Counter:
    counts: Counter = Counter()
    left = list(verdicts)
    for face, box in zip(photo.boxes, boxes, strict=True):
        match = max(left, key=lambda verdict: overlap(verdict.box, box), default=None)
        if match and overlap(match.box, box) >= 0.5:
            left.remove(match)
        else:
            match = None
        if face.label in LABELS and face.short_side >= 32:
            counts[face.label, "all"] += 1
            counts[face.label, "found"] += match is not None
            counts[face.label, "right"] += match is not None and match.label == LABELS[face.label]
    counts["unmatched"] = sum(all(overlap(v.box, box) < 0.1 for box in boxes) for v in left)
    return counts


def report_masks(photos: list[data.MaskPhoto], model: str) -> None:
    print(f"\n{len(photos)} held-out photos; faces of 32 px or more; boxes must overlap by half")
    ways: dict[str, Callable] = {
        "as they are": partial(as_frame, robot=False),
        "filling 1024×768": partial(as_frame, robot=True),
        "unscaled in 1024×768": unscaled_on_black,
    }
    for name, way in ways.items():
        run = detector.mask_detection(Frames(way(p)[0] for p in photos), model, show="none")
        counts: Counter = Counter()
        for photo, verdicts in zip(photos, run.verdicts, strict=True):
            counts.update(tally(photo, way(photo)[1], verdicts))
        print(f"{name}: {counts['unmatched']} verdicts where no face is marked")
        for label, words in LABELS.items():
            total = counts[label, "all"]
            print(
                f"  {words:8}{total:4} faces, {counts[label, 'found'] / total:.1%} found, "
                f"{counts[label, 'right'] / total:.1%} found and rightly labelled"
            )
    empty = [
        cv2.resize(patch, (WIDTH, HEIGHT)) for patch in load("face_trials.p")["non_faces"][:300]
    ]
    frames = (cv2.cvtColor(scene, cv2.COLOR_GRAY2BGR) for scene in empty)
    run = detector.mask_detection(Frames(frames), model, show="none")
    print(f"{sum(map(bool, run.verdicts))} of {len(empty)} scenes with no face get a verdict")


def serve(listener: socket.socket, packets: list[bytes], rate: int) -> None:
    connection, started = listener.accept()[0], time.monotonic()
    with suppress(ConnectionError):
        for number, packet in enumerate(cycle(packets), 1):
            connection.sendall(packet)
            time.sleep(max(0, started + number / rate - time.monotonic()))


@contextmanager
def robot(packets: list[bytes], rate: int = RATE) -> Iterator[Camera]:
    """The stream is encoded beforehand, since a robot does that work itself."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.get_context("spawn").Process(
            target=serve, args=[listener, packets, rate], daemon=True
        )
        server.start()
        time.sleep(4)
        with RPiCamera(f"tcp://127.0.0.1:{listener.getsockname()[1]}") as camera:
            yield camera
        server.join()


def rate_of(camera: Camera, seconds: float) -> float:
    started, count = time.perf_counter(), 0
    for _ in camera:
        count += 1
        if time.perf_counter() - started > seconds:
            break
    return count / (time.perf_counter() - started)


def report_speed(photos: list[data.MaskPhoto], model: str) -> None:
    stills = [as_frame(photo, robot=True)[0] for photo in photos[:30]]
    frames = [np.roll(still, 2 * step, axis=1) for still in stills for step in range(5)]
    detectors: dict[str, Callable[..., Run]] = {
        "faces": partial(detector.pca_face_detection, k=20, THRESHOLD=50000, show="none"),
        "masks": partial(detector.mask_detection, model=model, show="none"),
    }
    load_average = os.getloadavg()[0]
    print(f"\nFrames a second at 1024×768; {os.cpu_count()} cores, load {load_average:.1f}")
    for codec in ("h264", "mjpeg"):
        packets = list(encode(frames, codec))
        Path(f"clip.{codec}").write_bytes(b"".join(packets))
        with robot(packets, rate=10_000) as camera:
            print(f"{codec}: decoding alone, sent as fast as it is read, {rate_of(camera, 2):.0f}")
        for name, detect in detectors.items():
            with VideoFile(f"clip.{codec}") as camera:
                flat_out = detect(camera)
            with robot(packets) as camera:
                live = detect(camera, seconds=5)
            with robot(packets) as camera:
                recording = detect(camera, seconds=5, record="video.mp4")
            print(
                f"  {name}: {flat_out.rate:.1f} from a file, {live.rate:.1f} from a robot that "
                f"sends {RATE}, {recording.rate:.1f} while recording; "
                f"{np.mean([len(frame) for frame in live.verdicts]):.1f} verdicts a frame"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["faces", "masks", "speed"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--secret", type=str.encode, default=SECRET, help="picks the split")
    options = parser.parse_args()
    request = DataRequest(str(options.data.absolute()), options.secret)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)) / options.secret.hex()
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)
        if not Path("cnn.keras").exists():
            do_the_assignment(request)
        parts = data.split_photos(request)
        photos = parts["public"] + parts["private"] + parts["sealed"]
        if "faces" in options.parts:
            report_faces(photos)
        if "masks" in options.parts:
            report_masks(photos, "cnn.keras")
        if "speed" in options.parts:
            report_speed(photos, "cnn.keras")


if __name__ == "__main__":
    main()
