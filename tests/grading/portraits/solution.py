import numpy as np

from .detector import dist2face_space


def flatten_faces(faces):
    """One row for each face."""
    ### BEGIN SOLUTION
    return faces.reshape(len(faces), -1)
    ### END SOLUTION


def cal_avgface(vectors):
    """The mean of the rows."""
    ### BEGIN SOLUTION
    return vectors.mean(axis=0)
    ### END SOLUTION


def oddest(vectors):
    """The number of the row that is farthest from the mean face."""
    ### BEGIN SOLUTION
    average = cal_avgface(vectors)
    return int(np.argmax([dist2face_space(row, average) for row in vectors]))
    ### END SOLUTION
