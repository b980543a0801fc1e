"""The classes, and the shape of a frame."""

CLASSES = ["palm", "L", "fist", "fist moved", "thumb", "index", "OK", "palm moved", "C", "down"]
SHAPE = (120, 320, 1)
