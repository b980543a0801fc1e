"""The solutions that need no Keras. Each function's source goes into the notebook as it stands."""

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

NO_WINNER = -1


def find_originals(frames: np.ndarray) -> np.ndarray:
    """For each frame, the row number of the first frame that has exactly the same pixels.

    `frames` is uint8, of shape (n, 120, 320). Returns n whole numbers: frames A, B, A, C, B give
    [0, 1, 0, 3, 1]. Comparing all pairs is slow, but `frame.tobytes()` can be a dict's key.
    Leave `frames` unchanged.
    """
    ### BEGIN SOLUTION
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(frame.tobytes(), row) for row, frame in enumerate(frames)])
    ### END SOLUTION


def split_at_random(originals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw about a tenth of the frames at random for validation (5% to 20% is accepted).

    `originals` is what `find_originals` gives, as an array; leave it unchanged. A frame and its
    copies go to the same side.

    Returns (training rows, validation rows): row numbers, with each row on exactly one side.
    """
    ### BEGIN SOLUTION
    distinct = np.random.default_rng(0).permutation(np.unique(originals))
    held_out = np.isin(originals, distinct[: len(distinct) // 10])
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)
    ### END SOLUTION


def split_by_subject(subjects: np.ndarray, originals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hold out whole subjects, with about a quarter of the frames (5% to 50% is accepted).

    Both arrays have one number for each frame, and there may be any number of subjects. Each
    subject stays on one side, and so do identical frames. So subjects who share a frame move as
    one group, and if A shares one with B, and B another with C, all three do. Any groups that give
    such a share are right; holding out the smallest first leaves the best-recorded people to train
    on. Leave both arrays unchanged.

    Returns (training rows, validation rows): row numbers, with each row on exactly one side.
    """
    ### BEGIN SOLUTION
    linked = DisjointSet(subjects)
    for subject, other in zip(subjects, subjects[originals], strict=True):
        linked.merge(subject, other)
    groups = [np.isin(subjects, list(group)) for group in linked.subsets()]
    held_out = np.zeros(len(subjects), bool)
    for group in sorted(groups, key=np.count_nonzero):
        if held_out.mean() < 0.25 and (held_out | group).mean() <= 0.5:
            held_out |= group
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)
    ### END SOLUTION


def augment(images: np.ndarray, seed: int) -> np.ndarray:
    """Disturb each image, with random draws of its own.

    1. Flip it left to right, half of the time.
    2. Turn it about its middle by an angle from -20° to 20°. Fill the corners as you like.
    3. Add Gaussian noise with a standard deviation of 0.03, and clip to [0, 1].

    `images` is float32 in [0, 1], of shape (n, 120, 320, 1). Leave it unchanged, and return a new
    array like it. Draw from `np.random.default_rng(seed)`, so that a run can be repeated.
    `cv2.getRotationMatrix2D` and `cv2.warpAffine` turn a picture quickly; they take (x, y) and
    (width, height).
    """
    ### BEGIN SOLUTION
    random = np.random.default_rng(seed)
    result = 0.03 * random.standard_normal(images.shape, np.float32)
    for noise, image in zip(result, images, strict=True):
        turn = cv2.getRotationMatrix2D((159.5, 59.5), random.uniform(-20, 20), 1)
        flipped = cv2.flip(image, 1) if random.random() < 0.5 else image
        noise[..., 0] += cv2.warpAffine(flipped, turn, (320, 120))
    return result.clip(0, 1)
    ### END SOLUTION


def prepare_frame(frame: np.ndarray) -> np.ndarray:
    """Turn a camera's frame into what the models expect, without squashing the hand.

    `frame` is BGR uint8, of shape (height, width, 3), and at least 3/8 as high as it is wide. Keep
    the band across its middle that is 3/8 as high as it is wide. Make that grey, resize it to 120
    rows of 320, and map [0, 255] to [0, 1]. Leave `frame` unchanged.

    Returns a float32 array of shape (120, 320, 1).
    """
    ### BEGIN SOLUTION
    rows = frame.shape[1] * 3 // 8
    top = (len(frame) - rows) // 2
    grey = cv2.cvtColor(frame[top : top + rows], cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, (320, 120), interpolation=cv2.INTER_AREA)
    return small[..., None].astype(np.float32) / 255
    ### END SOLUTION


def vote(predictions: list[int]) -> list[int]:
    """The winner at each frame, given the class predicted for each frame.

    The voters at a frame are the last 10 predictions, its own included. A class wins with 6 votes
    or more, so there are no ties; otherwise the winner is NO_WINNER (-1). The first nine frames
    have fewer voters, and it still takes 6. Leave `predictions` unchanged, and keep nothing from
    one call to the next.

    Returns a list as long as `predictions`: [4, 4, 4, 7, 4, 4, 4] gives six times -1, and then 4.
    """
    ### BEGIN SOLUTION
    winners = []
    for end in range(1, len(predictions) + 1):
        votes = np.bincount(predictions[max(0, end - 10) : end])
        winners.append(int(votes.argmax()) if votes.max() >= 6 else NO_WINNER)
    return winners
    ### END SOLUTION


def shutter(winners: list[int], chosen: int) -> list[bool]:
    """Whether to take a snapshot at each frame: once for each time that `chosen` is held.

    The shutter starts ready, and fires when `chosen` wins. It is ready again only once another
    class has won. NO_WINNER changes nothing, since a shaky hand is still the same hand. Leave
    `winners` unchanged, and keep nothing from one call to the next.

    Returns a list as long as `winners`. With 4 chosen, [-1, 4, 4, -1, 4, 7, 4] gives
    [False, True, False, False, False, False, True].
    """
    ### BEGIN SOLUTION
    fired, ready = [], True
    for winner in winners:
        fired.append(ready and winner == chosen)
        if winner != NO_WINNER:
            ready = winner != chosen
    return fired
    ### END SOLUTION
