"""Passing finished releases on: to an nbgrader course, or to a repository for students."""

import droidlab.release  # noqa: F401  (makes importing nbformat quick)
