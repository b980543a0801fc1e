"""The open notebook lives in the browser, not on the runtime's disk: here, at STAND_IN_NOTEBOOK."""

import json
import os
from pathlib import Path

from google.colab import is_unanswered


def blocking_request(request_type, request="", timeout_sec=5, parent=None):
    if is_unanswered(timeout_sec) or request_type != "get_ipynb":
        return None
    return {"ipynb": json.loads(Path(os.environ["STAND_IN_NOTEBOOK"]).read_bytes())}
