import numpy as np


def assign(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each of the (n, d) points, the row number of the nearest of the (k, d) centres."""
    ### BEGIN SOLUTION
    return np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    ### END SOLUTION


def move(points: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each centre's new place: the mean of its points. A centre with no points stays put."""
    ### BEGIN SOLUTION
    groups = [points[labels == k] for k in range(len(centres))]
    return np.array([g.mean(axis=0) if len(g) else c for g, c in zip(groups, centres, strict=True)])
    ### END SOLUTION
