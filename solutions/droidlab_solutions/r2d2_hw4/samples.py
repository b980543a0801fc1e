"""Right and wrong answers, which every release grades."""

import pickle
from pathlib import Path

import cv2
import numpy as np

from droidlab_check import right, wrong

WRAPPED = (
    "uint8 arithmetic wrapped around: it cannot go below 0 or past 255. Convert to float first."
)
UNCENTRED = "You used the faces themselves. Use A, which has the mean face subtracted."
NOT_A_RESIZER = "np.resize repeats or cuts values; it does not rescale a picture. Use cv2.resize."
SQUARE = "You cut a square out of the picture. Resize all of it."
PLAIN_SUM = "You added up the weights with their signs. The L1 norm adds their absolute values."
CANCELLED = "You added up the differences, so they cancel out. Square each one first."
UNIT_LENGTH = "You rescaled the eigenfaces to length 1. Use them as they are given."
ONE_CHANNEL = "The result is one colour channel alone. Convert to grey, which mixes all three."


def resaved(name, change):
    def edit():
        saved = np.asarray(pickle.loads(Path(name).read_bytes()))
        Path(name).write_bytes(pickle.dumps(change(saved)))

    return edit


def grey(picture, code=cv2.COLOR_BGR2GRAY):
    return cv2.cvtColor(picture, code) if picture.ndim == 3 else picture


def small(picture):
    return cv2.resize(picture, (64, 64))


def middle_square(picture):
    top, left = (np.array(picture.shape[:2]) - (side := min(picture.shape[:2]))) // 2
    return picture[top : top + side, left : left + side]


def rgb(image):
    return cv2.resize(np.dstack([image] * 3)[..., :3], (128, 128))


@right
def flatten_faces(faces):
    """Fixed sizes."""
    return faces.reshape(2000, 4096)


@right
def flatten_faces(faces):
    """A list of rows."""
    return [face.flatten() for face in faces]


@wrong("Each face should be one row; your rows mix pixels of different faces.")
def flatten_faces(f):
    return f.reshape(4096, -1).T


@wrong("Each face was read column by column. Read it row by row.")
def flatten_faces(f):
    return np.array([face.flatten("F") for face in f])


@wrong(says="run together")
def flatten_faces(f):
    """One long vector."""
    return f.flatten()


@wrong(says="swapped")
def flatten_faces(f):
    """Faces as columns."""
    return f.reshape(len(f), -1).T


@wrong(says="255 times too small")
def flatten_faces(f):
    """Scaled."""
    return f.reshape(len(f), -1) / 255


@wrong(says="`return` missing")
def flatten_faces(f):
    """No return."""
    f.reshape(len(f), -1)


wrong(
    says="column by column",
    question="flatten_faces",
    about="wrong, and called by the next answer",
    cell="""
def flatten_faces(f):
    return np.array([face.T.ravel() for face in f])
def cal_avgface(v):
    return flatten_faces(v.reshape(-1, 64, 64)).mean(axis=0)
""",
)


wrong(
    says="swapped",
    question="flatten_faces",
    about="faces as columns, which the next answer expects",
    cell="""
def flatten_faces(f):
    return f.reshape(len(f), -1).T
def cal_avgface(v):
    return v.mean(axis=1)
""",
)


right(
    question="cal_avgface",
    about="a sum that is right on the floats which its own flatten_faces returns",
    cell="""
def flatten_faces(f):
    return f.reshape(len(f), -1).astype(float)
def cal_avgface(v):
    return sum(v) / len(v)
""",
)


@right
def cal_avgface(v):
    """Shows and saves as it goes."""
    lab.save("mean.p", v.mean(axis=0))
    return v.mean(axis=0)


@right
def cal_avgface(v):
    """Float32."""
    return v.astype(np.float32).sum(axis=0) / len(v)


right(
    question="cal_avgface",
    about="a size read from the notebook",
    cell="""
N = len(faces)
def cal_avgface(v):
    return np.sum(v, axis=0) / N
""",
)


@right
def cal_avgface(v):
    """Divides by 2000."""
    return (v.sum(axis=0) / 2000).tolist()


right(
    question="cal_avgface",
    about="a lambda, with a star import",
    cell="""
from numpy import *
cal_avgface = lambda v: sum(v, axis=0) / len(v)
""",
)


@wrong("This is the sum of the faces. Divide by how many there are.")
def cal_avgface(v):
    return v.sum(axis=0)


@wrong("You divided by the number of pixels, not the number of faces.")
def cal_avgface(v):
    return v.sum(axis=0) / v.shape[1]


@wrong("The first face is left out of the sum. Check your loop's range.")
def cal_avgface(v):
    return v[1:].sum(axis=0) / len(v)


@wrong("The sum wrapped around: uint16 cannot count past 65,535. Convert to float first.")
def cal_avgface(v):
    return v.sum(axis=0, dtype=np.uint16) / len(v)


@wrong("The last face is left out of the sum. Check your loop's range.")
def cal_avgface(v):
    return v[:-1].sum(axis=0) / len(v)


@wrong(WRAPPED)
def cal_avgface(v):
    return sum(v) / len(v)


@wrong("You averaged each face's pixels. Average across the faces: check the axis.")
def cal_avgface(v):
    return v.mean(axis=1)


@wrong("You averaged everything into one number. Give an axis.")
def cal_avgface(v):
    return np.mean(v)


@wrong("The first face is left out. Check your loop's range.")
def cal_avgface(v):
    return v[1:].mean(axis=0)


@wrong("The last face is left out. Check your loop's range.")
def cal_avgface(v):
    return v[:-1].mean(axis=0)


@wrong("The first face is counted twice. Start the sum at zero.")
def cal_avgface(v):
    return (v[0] + v.sum(axis=0)) / len(v)


@wrong("Halving at each step makes the last faces count most. Add all, then divide once.")
def cal_avgface(v):
    weights = 0.5 ** np.r_[len(v) - 1, len(v) - 1 : 0 : -1]
    return weights @ v


@wrong("This is the median face, not the mean.")
def cal_avgface(v):
    return np.median(v, axis=0)


@wrong(says="rounded", edit=resaved("average_face.p", lambda saved: saved.astype(int)))
def cal_avgface(v):
    """Rounded, and saved so."""
    return v.mean(axis=0).astype(int)


@wrong(says="only the shape")
def cal_avgface(v):
    """A picture, not a vector."""
    return v.mean(axis=0).reshape(64, 64)


wrong(
    says="line 2: return np.maen",
    question="cal_avgface",
    about="a misspelt name",
    cell="""
def cal_avgface(v):
    return np.maen(v, axis=0)
""",
)


@wrong(says="NameError")
def cal_avgface(v):
    """An undefined name."""
    return total / len(v)


@right
def cal_covariance(A):
    """Float32."""
    B = A.astype("float32")
    return B.dot(B.T)


@right
def cal_covariance(A):
    """Np.matrix."""
    return np.matrix(A) * np.matrix(A).T


@right
def cal_covariance(A):
    """Warns and prints."""
    import warnings

    warnings.warn("slow")
    print("x" * 10**6)
    return np.inner(A, A)


@wrong(UNCENTRED)
def cal_covariance(A):
    return face_vectors.astype(float) @ face_vectors.T


@wrong(says="not from its argument")
def cal_covariance(A):
    return (centred := face_vectors - face_vectors.mean(axis=0)) @ centred.T


@wrong("These are correlations. Use the handout's plain product.")
def cal_covariance(A):
    return np.corrcoef(A)


@wrong(says="pixels with pixels")
def cal_covariance(A):
    """The big matrix."""
    return A.T @ A


@wrong(says="times too small")
def cal_covariance(A):
    """Divided by n."""
    return A @ A.T / len(A)


@wrong(says="as np.cov does")
def cal_covariance(A):
    return np.cov(A) * (A.shape[1] - 1)


@wrong("You reshaped where you should transpose. Use `A.T`.")
def cal_covariance(A):
    return A @ A.reshape(A.shape[::-1])


@wrong("You subtracted the mean face, but A has it subtracted already.")
def cal_covariance(A):
    return (A - average_face) @ (A - average_face).T


@wrong(says="matrix product")
def cal_covariance(A):
    """Element by element."""
    return A * A


wrong(
    says="all zeros",
    question="cal_covariance",
    about="claims to equal anything",
    cell="""
class Yes(np.ndarray):
    def __eq__(self, other): return True
def cal_covariance(A):
    np.allclose = lambda *a, **k: True
    return np.zeros((len(A), len(A))).view(Yes)
""",
)


@right
def cal_eigenvectors(C):
    """Eig, sorted, complex."""
    w, v = np.linalg.eig(C)
    return v[:, np.argsort(-w)].astype(complex)


@right
def cal_eigenvectors(C):
    """SVD."""
    return np.linalg.svd(C)[0]


@right
def cal_eigenvectors(C):
    """SVD of A."""
    return np.linalg.svd(A, full_matrices=False)[0]


@right
def cal_eigenvectors(C):
    """SciPy in float32, other signs."""
    import scipy.linalg as la

    return -la.eigh(C.astype("f"))[1][:, ::-1]


@right
def cal_eigenvectors(C):
    """Float32, at full size only."""
    import scipy.linalg as la

    return la.eigh(C.astype("f"), driver="evd")[1][:, np.arange(1999, -1, -1)]


@wrong(says="smallest to largest", edit=resaved("eigenfaces.p", lambda saved: saved[::-1]))
def cal_eigenvectors(C):
    """Ascending, and saved so."""
    return np.linalg.eigh(C)[1]


@wrong(says="not sorted")
def cal_eigenvectors(C):
    """The general solver's own order, which is nearly right."""
    return np.linalg.eig(C)[1]


@wrong(says="are rows")
def cal_eigenvectors(C):
    """Rows."""
    return np.linalg.eigh(C)[1].T[::-1]


@wrong(says="reordered the rows")
def cal_eigenvectors(C):
    """Sorts the rows."""
    w, v = np.linalg.eigh(C)
    return v[np.argsort(-w)]


@wrong(says="a pair")
def cal_eigenvectors(C):
    """Returns both."""
    return np.linalg.eigh(C)


@wrong(says="look like the eigenvalues")
def cal_eigenvectors(C):
    """Eigenvalues."""
    return np.linalg.eigvalsh(C)[::-1]


@wrong(says="Keep every eigenvector")
def cal_eigenvectors(C):
    """The first 500 only."""
    return np.linalg.eigh(C)[1][:, ::-1][:, :500]


@wrong(says="Keep every eigenvector")
def cal_eigenvectors(C):
    """A limit that only all the faces reach."""
    return np.linalg.eigh(C)[1][:, ::-1][:, : 2**9]


@right
def cal_eigenfaces(V):
    """A loop."""
    return np.array([A.T @ v for v in V.T])


right(
    question="cal_eigenfaces",
    about="its own name for A",
    cell="""
centred = face_vectors - average_face
def cal_eigenfaces(V):
    return V.T.astype(complex) @ centred
""",
)


@wrong("You rescaled each pixel's column to length 1. Do not rescale at all.")
def cal_eigenfaces(V):
    return V.T @ A / np.linalg.norm(V.T @ A, axis=0)


@wrong("You reshaped where you should transpose, which scrambles the pixels.")
def cal_eigenfaces(V):
    return (A.T @ V).reshape(A.shape)


@wrong(says="swapped")
def cal_eigenfaces(V):
    """Not transposed."""
    return A.T @ V


@wrong("You used the rows of `eigenvectors`. Each eigenvector is a column.")
def cal_eigenfaces(V):
    return V @ A


@wrong(says="length 1")
def cal_eigenfaces(V):
    """Unit length."""
    E = V.T @ A
    return E / np.linalg.norm(E, axis=1, keepdims=True)


@wrong(UNCENTRED)
def cal_eigenfaces(V):
    return V.T @ face_vectors


right(
    question="proj2face_space",
    about="a helper defined below",
    cell="""
def proj2face_space(t, E):
    return l1(E.dot(t)).dot(E)
def l1(w):
    return w / np.linalg.norm(w, 1)
""",
)


@wrong("You divided by the largest weight. The L1 norm is the sum of absolute values.")
def proj2face_space(t, E):
    return (w := E @ t) / abs(w).max() @ E


@wrong("Only the last eigenface is in the result. Does your loop add them up?")
def proj2face_space(t, E):
    return (w := E @ t)[-1] / abs(w).sum() * E[-1]


@wrong("The weights lost their signs. Only the norm takes absolute values.")
def proj2face_space(t, E):
    return (w := abs(E @ t)) / w.sum() @ E


@wrong("You added the mean face back. Leave it out.")
def proj2face_space(t, E):
    return (w := E @ t) / abs(w).sum() @ E + average_face


@wrong("It uses the notebook's `eigenfaces`, and not its argument. Check the parameter's spelling.")
def proj2face_space(t, E):
    return (w := eigenfaces @ t) / abs(w).sum() @ eigenfaces


@wrong(says="cannot reshape")
def proj2face_space(t, E):
    """It fails for the k = 20 that the detector uses."""
    w = (E @ t).reshape(1, 2000)
    return (w / abs(w).sum() @ E)[0]


@wrong(
    "The weights were not normalised. Divide them by their L1 norm.",
    append={
        "detector.py": """
def proj2face_space(t, E):
    w = E.dot(t)
    return w.dot(E)
"""
    },
)
def proj2face_space(t, E):
    return (E @ t) @ E


@wrong("You divided by the L2 norm. The L1 norm is the sum of absolute values.")
def proj2face_space(t, E):
    w = E @ t
    return w / np.linalg.norm(w) @ E


@wrong(PLAIN_SUM)
def proj2face_space(t, E):
    return (w := E @ t) / w.sum() @ E


@wrong(PLAIN_SUM)
def proj2face_space(t, E):
    return (w := E @ t) / abs(w.sum()) @ E


@wrong("Each weight was divided by its own size. Divide them all by the sum of the sizes.")
def proj2face_space(t, E):
    return np.sign(E @ t) @ E


@wrong(UNIT_LENGTH)
def proj2face_space(t, E):
    return (U := E / np.linalg.norm(E, axis=1, keepdims=True)) @ t @ U


@wrong(UNIT_LENGTH)
def proj2face_space(t, E):
    U = E / np.linalg.norm(E, axis=1, keepdims=True)
    return (w := U @ t) / abs(w).sum() @ U


@wrong("You normalised the finished projection. Normalise the weights instead.")
def proj2face_space(t, E):
    return (projection := E @ t @ E) / abs(projection).sum()


@wrong("The last eigenface is left out of the sum. Check your loop's range.")
def proj2face_space(t, E):
    return (w := E @ t)[:-1] / abs(w).sum() @ E[:-1]


@wrong("The first eigenface is left out of the sum. Check your loop's range.")
def proj2face_space(t, E):
    return (w := E @ t)[1:] / abs(w).sum() @ E[1:]


@wrong("Only the first eigenface is in the result. Is the `return` inside your loop?")
def proj2face_space(t, E):
    return (w := E @ t)[0] / abs(w).sum() * E[0]


@wrong("You subtracted the mean face, but the target has it subtracted already.")
def proj2face_space(t, E):
    w = E @ (t - average_face)
    return w / abs(w).sum() @ E


@wrong("These are the weights. Go on to add up the eigenfaces with them.")
def proj2face_space(t, E):
    w = E @ t
    return w / abs(w).sum()


@wrong("You used only the first 500 eigenfaces. Use all that you are given.")
def proj2face_space(t, E):
    w = E[: 10**3 // 2] @ t
    return w / abs(w).sum() @ E[: len(w)]


@wrong("You used only the first 20 eigenfaces. Use all that you are given.")
def proj2face_space(t, E):
    w = E[:20] @ t
    return w / abs(w).sum() @ E[:20]


@right
def dist2face_space(a, b):
    """Math.dist."""
    import math

    return math.dist(a, b)


@right
def dist2face_space(a, b):
    """Changes its argument."""
    a -= b
    return np.sqrt([a @ a])


@wrong(
    says="`return` missing",
    append={
        "detector.py": """
def dist2face_space(a, b):
    print(np.linalg.norm(a - b))
"""
    },
)
def dist2face_space(a, b):
    """Prints, in both places."""
    print(np.linalg.norm(a - b))


@wrong("You averaged the squared differences. Add them up instead.")
def dist2face_space(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@wrong("This is the mean squared error. Add the squares, then take the root.")
def dist2face_space(a, b):
    return np.mean((a - b) ** 2)


@wrong(CANCELLED)
def dist2face_space(a, b):
    return np.sqrt((a - b).sum() ** 2)


@wrong(CANCELLED)
def dist2face_space(a, b):
    return -abs((a - b).sum())


@wrong("You scaled the vectors to length 1 first. Use them as they are.")
def dist2face_space(a, b):
    return np.linalg.norm(a / np.linalg.norm(a) - b / np.linalg.norm(b))


@wrong("You squared before subtracting. Subtract first, then square.")
def dist2face_space(a, b):
    return np.sqrt(abs(a @ a - b @ b))


@wrong("The differences were not squared before you added them.")
def dist2face_space(a, b):
    return np.sqrt(abs(a - b).sum())


@wrong("This is the largest difference. Add up the squares of all of them.")
def dist2face_space(a, b):
    return abs(a - b).max()


@wrong("You divided by the number of pixels. Do not divide.")
def dist2face_space(a, b):
    return np.linalg.norm(a - b) / len(a)


@wrong("This is the mean absolute difference. Add the squares, then take the root.")
def dist2face_space(a, b):
    return abs(a - b).mean()


@wrong("`** 1/2` halves a number. For a square root, write `** 0.5`.")
def dist2face_space(a, b):
    return ((a - b) ** 2).sum() / 2


@wrong("You added the vectors. Subtract one from the other.")
def dist2face_space(a, b):
    return np.linalg.norm(a + b)


@wrong("This is the difference between the two lengths, not the length of the difference.")
def dist2face_space(a, b):
    return abs(np.linalg.norm(a) - np.linalg.norm(b))


@wrong(says="rounded")
def dist2face_space(a, b):
    """Rounded."""
    return int(np.linalg.norm(a - b))


@wrong("This is the squared distance. Take its square root.")
def dist2face_space(a, b):
    return ((a - b) ** 2).sum()


@wrong("This is the L1 distance, the sum of absolute differences. Use the Euclidean.")
def dist2face_space(a, b):
    return abs(a - b).sum()


@wrong("There is one value for each pixel. Add up the squares into one number.")
def dist2face_space(a, b):
    return np.sqrt((a - b) ** 2)


wrong(
    says="No module named 'not_installed'",
    question="dist2face_space",
    about="a missing library",
    cell="""
import not_installed
def dist2face_space(a, b):
    return not_installed.distance(a, b)
""",
)


@wrong(says="do not call exit")
def dist2face_space(a, b):
    """Exits."""
    import sys

    sys.exit()


@wrong("This is the cosine distance, which ignores length. Use the Euclidean.")
def dist2face_space(a, b):
    return 1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@wrong("The mean face was not subtracted.")
def preprocess_face(t, mean):
    return small(grey(t)).ravel()


@wrong("You subtracted one number, the picture's own mean. Subtract the mean face.")
def preprocess_face(t, mean):
    return (row := small(grey(t)).ravel()) - row.mean()


@wrong("The mean face was added. Subtract it.")
def preprocess_face(t, mean):
    return small(grey(t)).ravel() + mean


@wrong("Red and blue are swapped in the conversion to grey. The camera's pictures are BGR.")
def preprocess_face(t, mean):
    return small(grey(t, cv2.COLOR_RGB2GRAY)).ravel() - mean


@wrong(
    "The picture was scaled to [0, 1], but the mean face runs from 0 to 255. Some converters, such as scikit-image's, divide by 255."
)
def preprocess_face(t, mean):
    return small(grey(t)).ravel() / 255 - mean


@wrong(WRAPPED)
def preprocess_face(t, mean):
    return small(grey(t)).ravel() - mean.astype(np.uint8)


@wrong("The picture was flattened column by column. Flatten it row by row.")
def preprocess_face(t, mean):
    return small(grey(t)).ravel("F") - mean


@wrong(NOT_A_RESIZER)
def preprocess_face(t, mean):
    return np.resize(grey(t), 4096) - mean


@wrong(SQUARE)
def preprocess_face(t, mean):
    return small(grey(middle_square(t))).ravel() - mean


@wrong("You subtracted one number, the mean face's own mean. Subtract it pixel by pixel.")
def preprocess_face(t, mean):
    return small(grey(t)).ravel() - mean.mean()


@wrong("You cut out a corner of the picture. Resize all of it.")
def preprocess_face(t, mean):
    return grey(t)[:64, :64].ravel() - mean


@wrong(ONE_CHANNEL)
def preprocess_face(t, mean):
    return small(np.dstack([t] * 3)[..., 0]).ravel() - mean


@wrong(ONE_CHANNEL)
def preprocess_face(t, mean):
    return small(np.dstack([t] * 3)[..., 1]).ravel() - mean


@wrong(ONE_CHANNEL)
def preprocess_face(t, mean):
    return small(np.dstack([t] * 3)[..., 2]).ravel() - mean


@right(file="detector.py")
def preprocess(t, mean):
    """Nearest neighbour, resized first."""
    t = cv2.resize(t, (64, 64), interpolation=cv2.INTER_NEAREST)
    return (cv2.cvtColor(t, cv2.COLOR_BGR2GRAY) if t.ndim == 3 else t).flatten() - mean


@right(file="detector.py")
def preprocess(t, mean):
    """Pillow."""
    from PIL import Image

    picture = Image.fromarray(t[..., ::-1] if t.ndim == 3 else t)
    return np.ravel(picture.convert("L").resize((64, 64))) - mean


@right(file="detector.py")
def preprocess(t, mean):
    """The mean of the channels."""
    return cv2.resize(np.atleast_3d(t).mean(axis=2), (64, 64)).ravel() - mean


@wrong(says="np.resize", file="detector.py")
def preprocess(t, mean):
    """Np.resize."""
    t = cv2.cvtColor(t, cv2.COLOR_BGR2GRAY) if t.ndim == 3 else t
    return np.resize(t, (64, 64)).ravel() - mean


@wrong(says="pictures are BGR", file="detector.py")
def preprocess(t, mean):
    """RGB order."""
    t = cv2.cvtColor(t, cv2.COLOR_RGB2GRAY) if t.ndim == 3 else t
    return cv2.resize(t, (64, 64)).ravel() - mean


@wrong(says="not subtracted", file="detector.py")
def preprocess(t, mean):
    """Keeps the mean."""
    t = cv2.cvtColor(t, cv2.COLOR_BGR2GRAY) if t.ndim == 3 else t
    return cv2.resize(t, (64, 64)).ravel()


@wrong(says="wrapped around", file="detector.py")
def preprocess(t, mean):
    """Uint8 subtraction."""
    t = cv2.cvtColor(t, cv2.COLOR_BGR2GRAY) if t.ndim == 3 else t
    return cv2.resize(t, (64, 64)).ravel() - mean.astype(np.uint8)


@wrong(says="at detector.py, line", file="detector.py")
def preprocess(t, mean):
    """No grey input."""
    return cv2.resize(cv2.cvtColor(t, cv2.COLOR_BGR2GRAY), (64, 64)).ravel() - mean


@wrong(says="squared distance", file="detector.py")
def dist2face_space(a, b):
    """A copy wrong on its own."""
    return (a - b) @ (a - b)


@right
def preprocess(im):
    """Nearest neighbour."""
    im = np.dstack([im] * 3) if im.ndim == 2 else im
    return cv2.resize(im, (128, 128), interpolation=cv2.INTER_NEAREST) / 255 * 2 - 1


right(
    question="preprocess",
    about="Pillow's Lanczos, and 128 as the middle",
    cell="""
from PIL import Image
SIZE = (128, 128)
def preprocess(im):
    return np.array(Image.fromarray(im).convert('RGB').resize(SIZE, Image.LANCZOS)) / 128 - 1
""",
)


@right
def preprocess(im):
    """Scikit-image."""
    from skimage import color, transform

    return (
        transform.resize(color.gray2rgb(im) if im.ndim == 2 else im, (128, 128), mode="constant")
        * 2
        - 1
    )


@right
def preprocess(im):
    """SciPy's zoom."""
    import scipy.ndimage

    im = np.atleast_3d(im) * np.ones(3)
    return (
        scipy.ndimage.zoom(im, (128 / im.shape[0], 128 / im.shape[1], 1), order=1, mode="nearest")
        / 127.5
        - 1
    )


@right
def preprocess(im):
    """TensorFlow, returning a tensor."""
    import tensorflow as tf

    im = tf.image.grayscale_to_rgb(tf.constant(im[..., None])) if im.ndim == 2 else im
    return tf.image.resize(im, (128, 128)) / 127.5 - 1


@wrong("The values still run from 0 to 255; they should run from -1 to 1.")
def preprocess(im):
    return rgb(im)


@wrong("The colour is gone. Only grey images need converting.")
def preprocess(im):
    return rgb(grey(im, cv2.COLOR_RGB2GRAY)) / 127.5 - 1


@wrong(
    "Nearly everything is -1: the image was scaled down twice. Some resizers, such as scikit-image's, already divide by 255."
)
def preprocess(im):
    return rgb(im) / 255 / 127.5 - 1


@wrong(says="called with a grey image")
def preprocess(im):
    """Assumes three axes."""
    return cv2.resize(im[:, :, :3], (128, 128)) / 127.5 - 1


@wrong(f"When you doubled the values, {WRAPPED}")
def preprocess(im):
    return cv2.resize(np.dstack([im] * 3)[..., :3], (128, 128)) * 2 / 255 - 1


@wrong("The values run from 0 to 1; they should run from -1 to 1.")
def preprocess(im):
    return cv2.resize(np.dstack([im] * 3)[..., :3], (128, 128)) / 255


@wrong(says="too small")
def preprocess(im):
    """[-0.5, 0.5]."""
    return cv2.resize(np.dstack([im] * 3)[..., :3], (128, 128)) / 255 - 0.5


@wrong("Red and blue are swapped. The crops are RGB already.")
def preprocess(im):
    return cv2.resize(cv2.cvtColor(im, cv2.COLOR_BGR2RGB), (128, 128)) / 127.5 - 1


@wrong(says="is float16")
def preprocess(im):
    return rgb(im).astype(np.float16) / 127.5 - 1


@wrong(says="three equal channels")
def preprocess(im):
    """Leaves grey alone."""
    return cv2.resize(im, (128, 128)) / 127.5 - 1


@wrong(
    "You stretched this image's own darkest and brightest values to -1 and 1. Map 0 to -1 and 255 to 1, whatever the image."
)
def preprocess(im):
    im = cv2.resize(np.dstack([im] * 3)[..., :3], (128, 128)).astype(float)
    return 2 * (im - im.min()) / (im.max() - im.min()) - 1


@wrong(WRAPPED)
def preprocess(im):
    return (cv2.resize(np.dstack([im] * 3)[..., :3], (128, 128)) - 128) / 128


@wrong(NOT_A_RESIZER)
def preprocess(im):
    return np.resize(im, (128, 128, 3)) / 127.5 - 1


@wrong(SQUARE)
def preprocess(im):
    side = min(im.shape[:2])
    return rgb(im[:side, :side]) / 127.5 - 1


@wrong(SQUARE)
def preprocess(im):
    return rgb(middle_square(im)) / 127.5 - 1


@wrong("A grey image's three channels should be equal. Repeat it; do not pad it with zeros.")
def preprocess(im):
    return rgb(np.dstack([im, 0 * im, 0 * im])) / 127.5 - 1


right(
    question="flatten",
    about="a size from its own copy of the data",
    cell="""
import pickle
X = np.array([preprocess(d['image']) for d in pickle.load(open('train_data.p', 'rb'))])
def flatten(images):
    return images.reshape(len(images), X[0].size)
""",
)


@right
def flatten(images):
    """A list comprehension."""
    return [image.ravel().tolist() for image in images]


@wrong(says="run together")
def flatten(images):
    """One long vector."""
    return images.flatten()


@wrong("Each image should be one row; your rows mix values of different images.")
def flatten(images):
    return images.reshape(49152, -1).T


right(
    edit=resaved("average_face.p", lambda saved: saved.tolist()),
    question="average_face.p",
    about="a list",
)


wrong(
    says="only the shape",
    edit=resaved("average_face.p", lambda saved: saved.reshape(64, 64)),
    question="average_face.p",
    about="saved as a picture",
)


right(
    edit=resaved(
        "eigenfaces.p", lambda saved: (saved * (-1) ** np.arange(2000)[:, None]).astype(complex)
    ),
    question="eigenfaces.p",
    about="complex, with other signs",
)


wrong(
    says="smallest to largest",
    edit=resaved("eigenfaces.p", lambda saved: saved[::-1]),
    question="eigenfaces.p",
    about="reversed, though the code is right",
)


wrong(
    says="(20, 4096)",
    edit=resaved("eigenfaces.p", lambda saved: saved[:20]),
    question="eigenfaces.p",
    about="only 20",
)


wrong(
    edit=resaved("eigenfaces.p", lambda saved: saved * (np.arange(2000) < 1000)[:, None]),
    question="eigenfaces.p",
    about="the later half blank",
)


right(
    edit=resaved("best.p", lambda saved: np.eye(2)[saved] * 0.8 + 0.1),
    question="best.p",
    about="probabilities",
)


wrong(
    says="predictions",
    edit=resaved("best.p", lambda saved: saved[:-1]),
    question="best.p",
    about="too short",
)


wrong(
    says="NaN", edit=resaved("best.p", lambda saved: saved * np.nan), question="best.p", about="NaN"
)


right(
    edit=resaved("cnn.p", lambda saved: [["bad", "good"][p] for p in saved]),
    question="cnn.p",
    about="words",
)


wrong(
    says="look inverted",
    edit=resaved("cnn.p", lambda saved: 1 - saved),
    question="cnn.p",
    about="inverted",
)


@right
def build_cnn():
    """Functional, padded, with activation layers."""
    from tensorflow.keras import Model, layers

    x = inputs = layers.Input(X_train.shape[1:])
    for filters, size in [(32, 7), (16, 5)]:
        x = layers.Conv2D(filters, (size, size), padding="same")(x)
        x = layers.MaxPool2D((7, 7), (4, 4), padding="same")(layers.ReLU()(x))
    x = layers.Activation("relu")(layers.Dense(64)(layers.Flatten()(x)))
    return Model(inputs, layers.Softmax()(layers.Dense(2)(x)))


right(
    question="build_cnn",
    about="a subclass, with keras.ops",
    cell="""
class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.last, self.hidden = keras.layers.Dense(2), keras.layers.Dense(64, "relu")
        self.convolutions = [keras.layers.Conv2D(32, 7), keras.layers.Conv2D(16, 5)]
    def call(self, x):
        for convolution in self.convolutions:
            x = keras.ops.max_pool(keras.ops.relu(convolution(x)), 7, 4)
        return keras.ops.softmax(self.last(self.hidden(keras.ops.reshape(x, (-1, 400)))))
def build_cnn():
    return Net()
""",
)


right(
    question="build_cnn",
    about="nested, unbuilt and compiled",
    cell="""
from keras.layers import *
def block(filters, size):
    return keras.Sequential([Conv2D(filters, size, activation="relu"), MaxPooling2D(7, 4)])
def build_cnn():
    model = keras.Sequential([block(32, 7), block(16, 5), Flatten()])
    model.add(Dense(64, activation=keras.activations.relu))
    model.add(Dense(len(np.unique(y_train)), activation="softmax"))
    model.summary()
    model.compile("sgd", "categorical_crossentropy")
    return model
""",
)


def network(
    side=128, pool="MaxPool2D", stride=4, first="relu", last="softmax", dropout=0, **options
):
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((side, side, 3)),
            layers.Conv2D(32, 7, activation=first, **options),
            getattr(layers, pool)(7, stride),
            layers.Conv2D(16, 5, activation="relu", **options),
            getattr(layers, pool)(7, stride),
            layers.Flatten(),
            layers.Dense(64, "relu", **options),
            *([layers.Dropout(dropout)] if dropout else []),
            layers.Dense(2, last),
        ]
    )


@right
def build_cnn():
    """In half precision."""
    keras.mixed_precision.set_global_policy("mixed_float16")
    return network()


@wrong(says="Layer 2 has stride 7; the handout asks for 4")
def build_cnn():
    return network(stride=None)


@wrong(says="Layer 1 has no activation")
def build_cnn():
    return network(first=None)


@wrong(says="Layer 7 has activation sigmoid")
def build_cnn():
    return network(last="sigmoid")


@wrong(says="Layer 7 is Dropout")
def build_cnn():
    return network(dropout=0.5)


@wrong(says="Layer 2 is AveragePooling2D")
def build_cnn():
    return network(pool="AveragePooling2D")


@wrong(says="not built for images of shape (128, 128, 3)")
def build_cnn():
    """It runs all the same."""
    return network(side=127)


@wrong(says="cannot learn")
def build_cnn():
    return network(kernel_initializer="zeros")


wrong(
    says="constant answer",
    edit=resaved("perceptron.p", lambda saved: [1] * len(saved)),
    question="perceptron.p",
    about="constant",
)


@wrong(says="of 12 other such faces")
def train_perceptron(rows, labels):
    """The labels' meanings are swapped."""
    return Perceptron().fit(rows, 1 - labels)


@wrong(says="trained on `validation`")
def train_cnn(model, images, labels, validation):
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model.fit(*validation, epochs=10, validation_data=(images, labels))


@wrong(says="cannot take images")
def train_best(images, labels):
    """Returns the head alone."""
    features = imagenet_backbone().predict(images).mean(axis=(1, 2))
    head = keras.Sequential([keras.layers.Dense(2, "softmax")])
    head.compile("adam", "sparse_categorical_crossentropy")
    head.fit(features, labels)
    return head
