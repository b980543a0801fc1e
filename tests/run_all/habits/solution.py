import numpy as np


def scale(values):
    """Multiply by 3."""
    ### BEGIN SOLUTION
    return np.asarray(values) * 3
    ### END SOLUTION


def shift(values):
    """Add 3."""
    ### BEGIN SOLUTION
    import supplied

    return np.asarray(values) + supplied.THREE
    ### END SOLUTION


def total(values):
    """Multiply by 3, add up, and divide by 3."""
    ### BEGIN SOLUTION
    return scale(values).sum() / 3
    ### END SOLUTION
