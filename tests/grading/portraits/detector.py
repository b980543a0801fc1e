"""`lab.pack` writes the notebook's functions between the two "your code" lines."""

import numpy as np

# ---- your code: start ----


def preprocess(target, average_face):
    """The picture as one row, less the mean face."""
    ### BEGIN SOLUTION
    return np.ravel(target) - average_face
    ### END SOLUTION


def dist2face_space(a, b):
    """The Euclidean distance."""
    ### BEGIN SOLUTION
    return float(np.sqrt(np.sum((a - b) ** 2)))
    ### END SOLUTION


def preprocess_mask(image):
    """The picture with a channel, and with its values in [-1, 1]."""
    ### BEGIN SOLUTION
    return np.atleast_3d(image) / 127.5 - 1
    ### END SOLUTION


# ---- your code: end ----


def strangeness(target, average_face):
    return dist2face_space(preprocess(target, average_face), 0)
