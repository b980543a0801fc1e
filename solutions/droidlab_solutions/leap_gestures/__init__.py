"""Leap gestures: why 100% was not real."""
