import numpy as np

from droidlab_check import right, wrong


@right
def cal_avgface(vectors):
    return np.sum(vectors, axis=0) / len(vectors)


@wrong("This is the sum of the faces.")
def cal_avgface(vectors):
    return vectors.sum(axis=0)


@wrong("That is the square of the distance.")
def dist2face_space(a, b):
    return np.sum((a - b) ** 2)
