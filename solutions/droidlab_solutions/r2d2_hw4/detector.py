"""The droid's two detectors: faces by eigenfaces, and masks by your network.

The notebook's last cell writes your functions between the two "your code" lines. You may also
edit them here. Everything else is supplied, and is yours to read.
"""

import cv2
import numpy as np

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
    ### BEGIN SOLUTION
    grey = cv2.cvtColor(target, cv2.COLOR_BGR2GRAY) if target.ndim == 3 else target
    small = cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA)
    return small.astype(np.float64).ravel() - average_face
    ### END SOLUTION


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
    ### BEGIN SOLUTION
    weights = eigenfaces @ target_vector
    return (weights / np.abs(weights).sum()) @ eigenfaces
    ### END SOLUTION


def dist2face_space(target_vector: np.ndarray, face_space_vector: np.ndarray) -> float:
    """Measure how far a picture lies from its face-space vector.

    Args:
        target_vector: shape (4096,).
        face_space_vector: shape (4096,).

    Returns:
        The Euclidean distance between the two, as one number.
    """
    ### BEGIN SOLUTION
    return float(np.linalg.norm(target_vector - face_space_vector))
    ### END SOLUTION


def preprocess_mask(image: np.ndarray) -> np.ndarray:
    """Turn a face crop into the input of the mask networks.

    Make a grey crop RGB, resize it to 128×128, and map the range [0, 255] to [-1, 1].

    Args:
        image: uint8 crop of any size, RGB (height, width, 3) or grey (height, width).

    Returns:
        A float32 array of shape (128, 128, 3).
    """
    ### BEGIN SOLUTION
    rgb = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image
    return cv2.resize(rgb, (128, 128)).astype(np.float32) / 127.5 - 1
    ### END SOLUTION


# ---- your code: end ----


def pca_face_detection(camera, k, THRESHOLD, *, record=None, seconds=None):
    raise NotImplementedError


def mask_detection(camera, model="cnn.keras", *, record=None, seconds=None):
    raise NotImplementedError
