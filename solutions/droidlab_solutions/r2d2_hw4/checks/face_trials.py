"""Trials for Part 1's functions: a small set of faces, then all 2,000."""

from collections.abc import Callable, Iterator

import numpy as np

from droidlab_autograder.release_data import Draw
from droidlab_kit.judging.eigenvectors import Eigenvectors
from droidlab_kit.judging.trials import Call, Trial
from droidlab_kit.judging.values import Values

from .face_space import VARIABLES, FaceSpace, before, flatten

TOLERANCE = 1e-4
WRAPPED = (
    "uint8 arithmetic wrapped around: it cannot go below 0 or past 255. Convert to float first."
)


def _small_then_full(
    offered: tuple[str, ...],
) -> Callable[[Callable[[FaceSpace], list[Call]]], Callable[[Draw], Iterator[Trial]]]:
    def decorate(calls: Callable[[FaceSpace], list[Call]]) -> Callable[[Draw], Iterator[Trial]]:
        def trials(draw: Draw) -> Iterator[Trial]:
            for full_size in (False, True):
                space = FaceSpace(draw, full_size)
                yield Trial(calls(space), space.variables(offered), space.blind_spot)

        return trials

    return decorate


@_small_then_full(before("face_vectors"))
def flatten_faces(space: FaceSpace) -> list[Call]:
    faces = space.faces
    mistakes = {
        "Each face was read column by column. Read it row by row.": lambda: flatten(faces.mT),
        "Each face should be one row; your rows mix pixels of different faces.": (
            lambda: faces.reshape(4096, -1).T
        ),
    }
    hints: dict[tuple[int, ...], str] = {
        (faces.size,): "All the faces were run together: keep one row for each."
    }
    return [Call((faces,), Values(flatten(faces), TOLERANCE, mistakes=mistakes, shape_hints=hints))]


@_small_then_full(before("average_face"))
def cal_avgface(space: FaceSpace) -> list[Call]:
    vectors = space.face_vectors
    mistakes = {
        WRAPPED: lambda: vectors.sum(axis=0, dtype=np.uint8) / len(vectors),
        "You averaged each face's pixels. Average across the faces: check the axis.": (
            lambda: vectors.mean(axis=1)
        ),
        "You averaged everything into one number. Give an axis.": lambda: vectors.mean(),
        "This is the sum of the faces. Divide by how many there are.": (
            lambda: vectors.sum(axis=0, dtype=float)
        ),
        "This is the median face, not the mean.": lambda: np.median(vectors, axis=0),
        "You divided by the number of pixels, not the number of faces.": (
            lambda: vectors.sum(axis=0, dtype=float) / 4096
        ),
        "The first face is left out of the sum. Check your loop's range.": (
            lambda: vectors[1:].sum(axis=0, dtype=float) / len(vectors)
        ),
        "The last face is left out of the sum. Check your loop's range.": (
            lambda: vectors[:-1].sum(axis=0, dtype=float) / len(vectors)
        ),
    }
    return [Call((vectors,), Values(space.average_face, TOLERANCE, mistakes=mistakes))]


@_small_then_full(before("C"))
def cal_covariance(space: FaceSpace) -> list[Call]:
    A = space.A
    mistakes = {
        "np.cov subtracts each row's own mean and rescales. Use the handout's plain product.": (
            lambda: np.cov(A)
        ),
        "You used the faces themselves. Use A, which has the mean face subtracted.": (
            lambda: (vectors := flatten(space.faces).astype(float)) @ vectors.T
        ),
        "These are correlations. Use the handout's plain product.": lambda: np.corrcoef(A),
    }
    hints = {
        (4096, 4096): "That compares pixels with pixels. C compares faces: check the order.",
        A.shape: "`*` multiplies element by element; you need a matrix product.",
    }
    return [Call((A,), Values(space.C, TOLERANCE, mistakes=mistakes, shape_hints=hints))]


@_small_then_full(before("eigenvectors"))
def cal_eigenvectors(space: FaceSpace) -> list[Call]:
    values, vectors = space.spectrum
    return [Call((space.C,), Eigenvectors(space.C, values, np.sort(np.abs(vectors[:, 0]))))]


@_small_then_full(before("eigenfaces"))
def cal_eigenfaces(space: FaceSpace) -> list[Call]:
    right = space.eigenfaces
    vectors = space.eigenvectors
    lengths = np.linalg.norm(right, axis=1, keepdims=True)
    expect = Values(
        right,
        TOLERANCE,
        mistakes={
            "You used the rows of `eigenvectors`. Each eigenvector is a column.": (
                lambda: vectors @ space.A
            ),
            "You used the faces themselves. Use A, which has the mean face subtracted.": (
                lambda: vectors.T @ flatten(space.faces)
            ),
            "You rescaled each eigenface to length 1. Leave them as the formula gives them.": (
                lambda: np.where(lengths > 1e-4 * lengths.max(), right / lengths, np.nan)
            ),
            "You rescaled each pixel's column to length 1. Do not rescale at all.": (
                lambda: right / np.linalg.norm(right, axis=0)
            ),
            "You reshaped where you should transpose, which scrambles the pixels.": (
                lambda: right.T.reshape(right.shape)
            ),
        },
    )
    return [Call((vectors,), expect)]


@_small_then_full(VARIABLES)
def proj2face_space(space: FaceSpace) -> list[Call]:
    # Code written for all 2,000 eigenfaces need not work on a few.
    counts = (20, None) if space.blind_spot else (None,)
    return [
        _projection(space.A[index] - space.A[-1 - index], space.eigenfaces[:count], space)
        for index, count in enumerate(counts)
    ]


def _projection(target: np.ndarray, eigenfaces: np.ndarray, space: FaceSpace) -> Call:
    weights = eigenfaces @ target

    def rebuilt(weights: np.ndarray) -> np.ndarray:
        return weights / np.abs(weights).sum() @ eigenfaces[: len(weights)]

    mistakes = {
        "The weights were not normalised. Divide them by their L1 norm.": weights @ eigenfaces,
        "You divided by the L2 norm. The L1 norm is the sum of absolute values.": (
            weights / np.linalg.norm(weights) @ eigenfaces
        ),
        "You divided by the plain sum of the weights. The L1 norm sums their absolute values.": (
            weights / weights.sum() @ eigenfaces
        ),
        "You divided by the largest weight. The L1 norm is the sum of absolute values.": (
            weights / np.abs(weights).max() @ eigenfaces
        ),
        "Only the last eigenface is in the result. Does your loop add them up?": (
            weights[-1] / np.abs(weights).sum() * eigenfaces[-1]
        ),
        "The weights lost their signs. Only the norm takes absolute values.": rebuilt(abs(weights)),
        "These are the weights. Go on to add up the eigenfaces with them.": (
            weights / np.abs(weights).sum()
        ),
        "You subtracted the mean face, but the target has it subtracted already.": (
            rebuilt(eigenfaces @ (target - space.average_face))
        ),
        "You added the mean face back. Leave it out.": rebuilt(weights) + space.average_face,
        "You used only the first 20 eigenfaces. Use all that you are given.": rebuilt(weights[:20]),
    }
    return Call((target, eigenfaces), Values(rebuilt(weights), TOLERANCE, mistakes=mistakes))


def dist2face_space(draw: Draw) -> Iterator[Trial]:
    space = FaceSpace(draw, full_size=False)
    calls = [_distance(space.A[index], space.A[-1 - index] * 0.7) for index in range(3)]
    yield Trial(calls, space.variables(VARIABLES))


def _distance(target: np.ndarray, projection: np.ndarray) -> Call:
    gap = target - projection
    mistakes = {
        "This is the squared distance. Take its square root.": gap @ gap,
        "This is the L1 distance, the sum of absolute differences. Use the Euclidean.": (
            np.abs(gap).sum()
        ),
        "You averaged the squared differences. Add them up instead.": np.sqrt(np.mean(gap**2)),
        "This is the mean squared error. Add the squares, then take the root.": np.mean(gap**2),
        "You added up the differences before squaring them.": abs(gap.sum()),
        "You added the vectors. Subtract one from the other.": np.linalg.norm(target + projection),
        "This is the difference between the two lengths, not the length of the difference.": (
            abs(np.linalg.norm(target) - np.linalg.norm(projection))
        ),
        "There is one value for each pixel. Add up the squares into one number.": np.abs(gap),
    }
    known = {message: np.asarray(result) for message, result in mistakes.items()}
    expect = Values(np.asarray(np.linalg.norm(gap)), TOLERANCE / 10, mistakes=known)
    return Call((target, projection), expect)
