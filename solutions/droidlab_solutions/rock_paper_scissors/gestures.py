"""The classes, and the shape of an image."""

CLASSES = ["rock", "paper", "scissors"]
SHAPE = (100, 150, 3)
