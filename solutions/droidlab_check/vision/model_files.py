"""Running a saved model within a check, just as the grader runs the file that is handed in."""

from droidlab_kit.saved_models import lite_interpreter, predict

__all__ = ["lite_interpreter", "predict"]
