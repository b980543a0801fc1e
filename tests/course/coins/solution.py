import numpy as np


def read_weights(path):
    """Return the file's numbers, and their mean."""
    ### BEGIN SOLUTION
    weights = np.loadtxt(path)
    return weights, weights.mean()
    ### END SOLUTION
