import os

import numpy as np

from droidlab_check import wrong


@wrong(says="it should return 2 things: weights, mean")
def read_weights(path):
    return np.loadtxt(path)


@wrong(says="In the mean: The result has the wrong sign")
def read_weights(path):
    return np.loadtxt(path), -np.loadtxt(path).mean()


wrong(question="best.p", says="was not handed in", edit=lambda: os.remove("best.p"))  # noqa: PTH107
