"""Showing an augmentation at work, just as the check runs it."""

from droidlab_check.vision.augmentation import run_pipeline

__all__ = ["run_pipeline"]
