"""The droid's two detectors: faces by eigenfaces, and masks by your network.

The notebook's last cell writes your functions between the two "your code" lines. You may also
edit them here. Everything else is supplied, and is yours to read. Run a detector like this:

    python detector.py faces tcp://IP_ADDRESS:65433 --k 20 --threshold 50000 --record faces.mp4
    python detector.py masks webcam --model cnn.keras --record masks.mp4
"""

from numbers import Real
from pathlib import Path

import cv2
import numpy as np

from droidlab_kit.cameras import Camera
from droidlab_kit.errors import UserError
from droidlab_kit.face_finder import FaceFinder
from droidlab_kit.face_score import FaceScore
from droidlab_kit.live import LiveView, Run, Verdict
from droidlab_kit.saved_work import MaskModel, load_saved_array

# ---- your code: start ----


def preprocess(target: np.ndarray, average_face: np.ndarray) -> np.ndarray:
    """Turn a picture into a vector that can be compared with the eigenfaces.

    Make the picture grey if it is in colour, resize it to 64×64, flatten it, and subtract the
    mean face. Mind the type: uint8 cannot hold the negative values that the subtraction gives.

    Args:
        target: uint8 picture of any size, BGR (height, width, 3) or grey (height, width).
        average_face: the mean face, shape (4096,).

    Returns:
        A float array of shape (4096,).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def proj2face_space(target_vector: np.ndarray, eigenfaces: np.ndarray) -> np.ndarray:
    """Rebuild a picture as a weighted sum of eigenfaces.

    Each eigenface's weight is its dot product with the target. Divide the weights by their L1
    norm (the sum of their absolute values), then add up the eigenfaces with those weights.

    Args:
        target_vector: shape (4096,), with the mean face already subtracted.
        eigenfaces: shape (k, 4096), one eigenface in each row. Use all the rows you are given.

    Returns:
        The face-space vector, shape (4096,).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def dist2face_space(target_vector: np.ndarray, face_space_vector: np.ndarray) -> float:
    """Measure how far a picture lies from its face-space vector.

    Args:
        target_vector: shape (4096,).
        face_space_vector: shape (4096,).

    Returns:
        The Euclidean distance between the two, as one number.
    """
    # YOUR CODE HERE
    raise NotImplementedError()


def preprocess_mask(image: np.ndarray) -> np.ndarray:
    """Turn a face crop into the input of the mask networks.

    Make a grey crop RGB, resize it to 128×128, and map the range [0, 255] to [-1, 1].

    Args:
        image: uint8 crop of any size, RGB (height, width, 3) or grey (height, width).

    Returns:
        A float32 array of shape (128, 128, 3).
    """
    # YOUR CODE HERE
    raise NotImplementedError()


# ---- your code: end ----


def pca_face_detection(
    camera: Camera,
    k: int,
    THRESHOLD: float,
    *,
    record: str | Path | None = None,
    seconds: float | None = None,
    show: str = "auto",
) -> Run:
    """Say, frame by frame, whether there is a face in the central 400×400 box.

    Face the camera in even light, close enough that brows to chin fill over half of the box.

    Args:
        camera: an RPiCamera, Webcam, ColabCamera, VideoFile or PictureFolder.
        k: how many eigenfaces span the face space.
        THRESHOLD: a score up to this counts as a face. 50000 suits k = 20.
        record: the .mp4 or .webm file to save the video in.
        seconds: stop after this long. Otherwise press q, or interrupt the cell.
        show: "window", "notebook", "none", or "auto" for whichever suits.
    """
    if not isinstance(THRESHOLD, Real):
        raise UserError(f"THRESHOLD must be a number, such as 50000, not {THRESHOLD!r}.")
    average_face = load_saved_array("average_face.p", beside=__file__)
    eigenfaces = load_saved_array("eigenfaces.p", beside=__file__)
    score = FaceScore(k, average_face, eigenfaces, preprocess, proj2face_space, dist2face_space)
    with LiveView(camera, "Faces", record=record, seconds=seconds, show=show) as view:
        for frame in view:
            height, width = frame.shape[:2]
            side = 400 if height >= 400 and width >= 400 else min(height, width)
            left, top = (width - side) // 2, (height - side) // 2
            distance = score.search(frame[top : top + side, left : left + side])
            is_face = distance <= THRESHOLD
            label = "face" if is_face else "no face"
            detail = f"{distance:.0f} {'<=' if is_face else '>'} {THRESHOLD:.0f}"
            view.show(
                frame, [Verdict((left, top, left + side, top + side), label, is_face, detail)]
            )
    return view.run


def mask_detection(
    camera: Camera,
    model: str | Path = "cnn.keras",
    *,
    record: str | Path | None = None,
    seconds: float | None = None,
    show: str = "auto",
) -> Run:
    """Find every face in each frame, and let your model say whether it wears a mask.

    Args:
        camera: an RPiCamera, Webcam, ColabCamera, VideoFile or PictureFolder.
        model: the file that the notebook saved, "cnn.keras" or "best.keras".
        record: the .mp4 or .webm file to save the video in.
        seconds: stop after this long. Otherwise press q, or interrupt the cell.
        show: "window", "notebook", "none", or "auto" for whichever suits.
    """
    find_faces = FaceFinder()
    chance_of_mask = MaskModel(model, preprocess_mask, beside=__file__)
    with LiveView(camera, "Masks", record=record, seconds=seconds, show=show) as view:
        for frame in view:
            boxes = find_faces(frame)
            # Cameras give BGR, and your model learnt from RGB.
            rgb = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
            crops = [rgb[top:bottom, left:right] for left, top, right, bottom in boxes]
            verdicts = [
                Verdict(box, "mask", True, f"{chance:.0%}")
                if chance > 0.5
                else Verdict(box, "no mask", False, f"{1 - chance:.0%}")
                for box, chance in zip(boxes, chance_of_mask(crops), strict=True)
            ]
            view.show(frame, verdicts)
    return view.run


if __name__ == "__main__":
    from droidlab_kit.detector_command import run_from_command_line

    run_from_command_line(pca_face_detection, mask_detection)
