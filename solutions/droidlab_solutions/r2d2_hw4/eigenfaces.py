"""Part 1's solutions. Each function's source goes into the notebook as it stands."""

import numpy as np

A = np.empty((0, 4096))
"""Stands for the notebook's variable, which `cal_eigenfaces` reads."""


def flatten_faces(faces: np.ndarray) -> np.ndarray:
    """Lay each face out as one row: its top row of pixels, then the next, and so on.

    `faces` is uint8, of shape (2000, 64, 64). Leave the pixel values as they are.
    Returns an array of shape (2000, 4096).
    """
    ### BEGIN SOLUTION
    return faces.reshape(len(faces), -1)
    ### END SOLUTION


def cal_avgface(face_vectors: np.ndarray) -> np.ndarray:
    """Average the faces, pixel by pixel.

    `face_vectors` has shape (2000, 4096) and may be uint8, which cannot count past 255.
    Returns a float array of shape (4096,).
    """
    ### BEGIN SOLUTION
    return face_vectors.mean(axis=0)
    ### END SOLUTION


def cal_covariance(A: np.ndarray) -> np.ndarray:
    """Compute C = A Aᵀ, without dividing by the number of faces.

    `A` has shape (2000, 4096). Returns an array of shape (2000, 2000).
    """
    ### BEGIN SOLUTION
    return A @ A.T
    ### END SOLUTION


def cal_eigenvectors(C: np.ndarray) -> np.ndarray:
    """Find all the eigenvectors of the symmetric matrix `C`, of shape (2000, 2000).

    Returns an array of shape (2000, 2000) whose columns are the eigenvectors, each of length 1,
    from the largest eigenvalue to the smallest. Either sign is right.
    """
    ### BEGIN SOLUTION
    _, vectors = np.linalg.eigh(C)
    return vectors[:, ::-1].copy()
    ### END SOLUTION


def cal_eigenfaces(eigenvectors: np.ndarray) -> np.ndarray:
    """Turn each eigenvector of C into an eigenface, with the notebook's variable `A`.

    `eigenvectors` has shape (2000, 2000), one in each column. Do not rescale the result.
    Returns an array of shape (2000, 4096), with one eigenface in each row.
    """
    ### BEGIN SOLUTION
    return (A.T @ eigenvectors).T
    ### END SOLUTION
