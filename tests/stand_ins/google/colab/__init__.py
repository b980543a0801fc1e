"""A stand-in for google.colab, after the public source of googlecolab/colabtools."""

import os


def is_unanswered(timeout_sec):
    """STAND_IN_VS_CODE stands for Colab's VS Code extension, which answers no request."""
    if "STAND_IN_VS_CODE" not in os.environ:
        return False
    assert timeout_sec, "This call would wait for ever."
    return True
