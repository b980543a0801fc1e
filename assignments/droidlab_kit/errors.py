"""The error that notebooks and `detector.py` show without a traceback."""

from droidlab_check.errors import UserError

__all__ = ["UserError"]
