"""The built-in sample: drawn faces, and drawn street scenes of people with and without masks.

It uses RandomState, whose numbers numpy promises never to change.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import RandomState

from droidlab_datasets.voc import Box, Photo

_CANVAS = 96
_SCENE_ROWS, _SCENE_COLUMNS, _CELL = 3, 4, 80
_LIGHT_SKIN, _DARK_SKIN = np.array([235, 185, 150]), np.array([125, 80, 55])
_HAIR = [(25, 20, 20), (70, 45, 25), (120, 75, 35), (200, 165, 90), (160, 160, 160)]
_CLOTH = [(170, 215, 245), (240, 240, 245), (185, 235, 215), (250, 215, 170)]
"""All cloths are pale, so that a model learns them in seconds. Some are warm and some are cool."""


def portraits(count: int, seed: int) -> np.ndarray:
    """Grey, aligned, tightly cut faces, like LFWcrop's: uint8 (count, 64, 64)."""
    random = RandomState(seed)
    faces = np.empty((count, 64, 64), np.uint8)
    for face in faces:
        head, _ = _head(random, "bare", turn=random.uniform(-3, 3))
        pose = _pose(random, 64, zoom=random.uniform(1.4, 1.55), tilt=5, shift=0.02)
        posed = cv2.warpAffine(head, pose, (64, 64), borderMode=cv2.BORDER_REPLICATE)
        face[:] = _photograph(random, cv2.cvtColor(posed, cv2.COLOR_RGB2GRAY))
    return faces


def scenes(count: int, seed: int, masked: str, bare: str, worn_wrongly: str) -> list[Photo]:
    """RGB scenes with a box round each face, which carries one of the three labels given."""
    random = RandomState(seed)
    labels = {"masked": masked, "bare": bare, "worn wrongly": worn_wrongly}
    photos = []
    for number in range(count):
        image = _backdrop(random)
        boxes = []
        for cell in random.permutation(_SCENE_ROWS * _SCENE_COLUMNS)[: random.randint(2, 7)]:
            kind = random.choice(list(labels), p=[0.57, 0.40, 0.03])
            size = 10 if random.rand() < 0.03 else int(14 * 5 ** random.rand())
            top, left = np.array(divmod(cell, _SCENE_COLUMNS)) * _CELL
            top, left = (int(at + random.randint(_CELL - size)) for at in (top, left))
            _paste_head(random, image[top : top + size, left : left + size], kind)
            boxes.append(Box(left, top, left + size, top + size, labels[kind]))
        image = (image * random.uniform(0.88, 1.0, 3)).astype(np.uint8)  # Tinted light.
        photos.append(Photo(f"{seed}/{number}".encode(), _photograph(random, image), tuple(boxes)))
    return photos


def _backdrop(random: RandomState) -> np.ndarray:
    height, width = _SCENE_ROWS * _CELL, _SCENE_COLUMNS * _CELL
    wash = (random.randint(50, 200, (4, 5, 1)) + random.randint(-30, 30, (4, 5, 3))).astype(
        np.uint8
    )
    image = cv2.resize(wash, (width, height))
    for _ in range(40):
        corner = random.randint(0, (width, height))
        other = corner + random.randint(-60, 60, 2)
        colour = (random.randint(40, 215) + random.randint(-40, 40, 3)).tolist()
        cv2.rectangle(image, corner.tolist(), other.tolist(), colour, int(random.choice([-1, 2])))
    return image


def _paste_head(random: RandomState, window: np.ndarray, kind: str) -> None:
    head, outline = _head(random, kind, turn=random.uniform(-10, 10))
    pose = _pose(random, _CANVAS, zoom=random.uniform(1.15, 1.3), tilt=8, shift=0.03)
    layers = cv2.warpAffine(np.dstack([head, outline]), pose, (_CANVAS, _CANVAS))
    layers = cv2.resize(layers, window.shape[:2], interpolation=cv2.INTER_AREA)
    window[:] = np.minimum(layers[..., :3] + window * (1 - layers[..., 3:] / 255), 255)


def _pose(random: RandomState, side: int, zoom: float, tilt: float, shift: float) -> np.ndarray:
    centre = np.array([_CANVAS / 2, _CANVAS / 2 + 4])
    pose = cv2.getRotationMatrix2D(
        tuple(centre), random.uniform(-tilt, tilt), zoom * side / _CANVAS
    )
    move = side * (0.5 + random.uniform(-shift, shift, 2)) - centre
    return np.column_stack([pose[:, :2], pose[:, 2] + move])


def _head(random: RandomState, kind: str, turn: float) -> tuple[np.ndarray, np.ndarray]:
    """A head on black, and its outline. `turn` moves the features sideways, in pixels."""
    canvas = np.zeros((_CANVAS, _CANVAS, 4), np.uint8)
    vary = random.uniform

    def oval(x: float, y: float, a: float, b: float, rgb: Sequence[float] | np.ndarray) -> None:
        colour = [*map(float, rgb), 255]
        cv2.ellipse(canvas, ((48 + x, y), (2 * a, 2 * b), 0), colour, -1, cv2.LINE_AA)

    skin = _DARK_SKIN + (_LIGHT_SKIN - _DARK_SKIN) * vary(0, 1) + vary(-8, 8, 3)
    hair = _HAIR[random.randint(len(_HAIR))] + vary(-15, 15, 3)
    width, eye_y, eye_gap, eye_size = vary(29, 35), vary(39, 43), vary(12, 16), vary(2.5, 4.5)
    oval(0, 104, 46, 20, _cloth(random))
    oval(0, 40, width + vary(2, 7), vary(34, 40), hair)
    oval(0, 52, width, vary(35, 40), skin)
    oval(vary(-12, 12), 16, vary(20, 30), vary(7, 14), hair)
    if random.rand() < 0.3:
        oval(vary(-4, 4), 14, width + 3, vary(12, 18), _cloth(random))  # A hat.
    if random.rand() < 0.15:
        oval(turn / 2, 76, width * 0.7, 14, (hair + skin) / 2)
    brow, gaze, glasses = vary(6, 10), vary(-2, 2), random.rand() < 0.2
    for x in turn - eye_gap, turn + eye_gap:
        if glasses:
            oval(x, eye_y, 11, 8, (40, 40, 45))
        oval(x, eye_y, 9, 6, skin * 0.75)
        oval(x, eye_y, 6, eye_size, (235, 235, 230))
        oval(x + gaze, eye_y, 3.2, eye_size, (40, 30, 25))
        oval(x, eye_y - brow, 8, vary(1, 2.2), hair * 0.6)
    nose_y, mouth_y, mouth_width = vary(56, 61), vary(69, 74), vary(8, 15)
    oval(turn * 1.2, nose_y, vary(5, 8), 3, skin * 0.65)
    oval(turn * 1.2, nose_y - 6, 4, 7, skin * 1.05)
    oval(turn, mouth_y, mouth_width, vary(3, 6), skin * (0.75, 0.4, 0.42))
    oval(turn, mouth_y - 1, mouth_width * 0.75, vary(0.5, 2), [random.choice([40, 235])] * 3)
    if kind != "bare":
        cloth = _cloth(random)
        middle, half_height = (vary(67, 71), vary(17, 21)) if kind == "masked" else (84, 9)
        oval(turn / 2, middle, width - vary(1, 5), half_height, cloth)
        for fold in -0.35, 0, 0.35:
            oval(turn / 2, middle + fold * half_height, width * 0.6, 0.4, cloth * 0.85)
    return canvas[..., :3].copy(), canvas[..., 3]


def _cloth(random: RandomState) -> np.ndarray:
    return _CLOTH[random.randint(len(_CLOTH))] + random.uniform(-10, 10, 3)


def _photograph(random: RandomState, image: np.ndarray) -> np.ndarray:
    """Add a camera's faults: blur, uneven light and noise."""
    height, width = image.shape[:2]
    light = cv2.resize(random.uniform(0.65, 1.15, (2, 3)), (width, height))
    blurred = np.atleast_3d(cv2.GaussianBlur(image, (0, 0), random.uniform(0.4, 1.0)))
    lit = blurred * light[..., None] + random.randint(-5, 6, (height, width, 1))
    return lit.clip(0, 255).astype(np.uint8).reshape(image.shape)
