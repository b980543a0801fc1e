"""Comparisons for Keras networks and image pipelines, which several assignments share."""
