"""Students get each function with the part between the two marks left out."""

import numpy as np


def standardize(table: np.ndarray) -> np.ndarray:
    """Give each column of an (n, d) table mean 0 and standard deviation 1. Divide by n."""
    ### BEGIN SOLUTION
    return (table - table.mean(axis=0)) / table.std(axis=0)
    ### END SOLUTION


def mean_squared_error(truth: np.ndarray, guesses: np.ndarray) -> float:
    """The mean of the squared differences between two arrays of shape (n,)."""
    ### BEGIN SOLUTION
    return float(np.mean((truth - guesses) ** 2))
    ### END SOLUTION
