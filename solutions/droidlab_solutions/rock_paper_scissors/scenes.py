"""The answers that need no Keras. Each function's source goes into the notebook as it stands."""

import cv2
import numpy as np
from PIL import Image, ImageOps


def load_photo(path: str) -> np.ndarray:
    """Read a photo of any size and kind, and make it look like the training images.

    1. Turn it as its EXIF tag says, so that it stands as any viewer shows it.
    2. Make it RGB. It may be grey or use a palette, and any kind may have transparent parts, which
       become white.
    3. If it is now taller than wide, turn it a quarter anticlockwise: fingers that pointed up
       then point left.
    4. Resize all of it to 100 rows and 150 columns.

    Returns a uint8 array of shape (100, 150, 3).
    """
    ### BEGIN SOLUTION
    with Image.open(path) as file:
        photo = ImageOps.exif_transpose(file).convert("RGBA")
    photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo).convert("RGB")
    if photo.height > photo.width:
        photo = photo.rotate(90, expand=True)
    return np.array(photo.resize((150, 100)))
    ### END SOLUTION


def find_hand(image: np.ndarray) -> np.ndarray:
    """Tell the hand from the green screen, whatever the shade of either.

    `image` is uint8 RGB, of shape (height, width, 3).

    Returns a mask of shape (height, width): 1 on the hand and 0 on the green. Values in between
    are welcome along the outline. Leave `image` unchanged.
    """
    ### BEGIN SOLUTION
    red, green, blue = np.moveaxis(image.astype(np.float32), -1, 0)
    return np.clip(1 - (green - np.maximum(red, blue)) / 20, 0, 1)
    ### END SOLUTION


def paste(image: np.ndarray, mask: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Show `image` where `mask` is 1, `background` where it is 0, and a blend in between.

    Both pictures run from 0 to 255 and have shape (height, width, 3). `mask` is (height, width).

    Returns a new uint8 array of shape (height, width, 3), and leaves its arguments unchanged.
    """
    ### BEGIN SOLUTION
    weight = mask[..., None].astype(np.float32)
    return np.round(weight * image + (1 - weight) * background).astype(np.uint8)
    ### END SOLUTION


def make_scene(
    image: np.ndarray, background: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Put the hand from a green-screen `image` on `background`, as a webcam might see it.

    Both are uint8, of shape (100, 150, 3), and so is the result. Draw your choices from `random`.

    Start with `find_hand` and `paste`. Then turn the hand to any angle, shrink it by up to half,
    and change its colour and the light. `cv2.getRotationMatrix2D` and `cv2.warpAffine` move a
    picture; move its mask the same way.
    """
    ### BEGIN SOLUTION
    height, width = image.shape[:2]
    mask = np.array(find_hand(image), np.float32)
    hand = image.astype(np.float32)
    # The screen tints the hand's outline green, which no other background would.
    hand[..., 1] = np.minimum(hand[..., 1], 0.6 * hand[..., 0] + 0.4 * hand[..., 2] + 5)
    grey = hand.mean(axis=-1, keepdims=True)
    hand = grey + random.uniform(0.3, 1.2) * (hand - grey)
    hand *= random.uniform(0.45, 1.25) * random.uniform(0.92, 1.08, 3)

    move = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), random.uniform(0.5, 1.0))
    move[0] *= random.uniform(0.9, 1.3) * random.choice([-1, 1])
    centre = np.array([width, height]) / 2
    move[:, 2] = centre * random.uniform(0.85, 1.15, 2) - move[:, :2] @ centre
    # Repeating the right edge lengthens the arm, which would otherwise end in mid-air.
    mask[[0, -1]] = mask[:, :8] = 0
    layers = np.dstack([hand.clip(0, 255), mask])
    moved = cv2.warpAffine(layers, move, (width, height), borderMode=cv2.BORDER_REPLICATE)

    scene = paste(moved[..., :3], moved[..., 3], background)
    blurred = cv2.GaussianBlur(scene, (0, 0), random.uniform(0.3, 1.1))
    relit = blurred * random.uniform(0.6, 1.1) + random.uniform(0, 40)
    noise = random.normal(0, random.uniform(0, 5), scene.shape)
    return np.clip(relit + noise, 0, 255).astype(np.uint8)
    ### END SOLUTION
