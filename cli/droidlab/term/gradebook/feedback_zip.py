"""feedback.zip, from which Canvas or Moodle hands each student their page."""

import io
import json
import zipfile

from droidlab.term.folder import Folder, page_of
from droidlab.term.records import Cohort
from droidlab_check import atomic


def write_feedback_zip(folder: Folder, cohort: Cohort) -> bool:
    """False for a class that came from neither."""
    returned = [submission for submission in cohort.submissions if submission.return_as]
    if not returned:
        return False
    with (
        atomic.replacing(folder.feedback_zip, private=True) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for submission in returned:
            page = (folder.path / page_of(submission.id)).read_bytes()
            archive.writestr(*_file_for(submission.return_as, page))
    return True


def _file_for(name: str, page: bytes) -> tuple[str, bytes]:
    """Canvas shows it under the name of the student's own file, so it must be of that type."""
    if name.lower().endswith(".ipynb"):
        from nbformat import v4  # Slow to import.

        output = v4.new_output("display_data", {"text/html": page.decode()})
        cell = v4.new_code_cell("# Your feedback", outputs=[output])
        return name, json.dumps(v4.new_notebook(cells=[cell])).encode()
    if name.lower().endswith(".zip"):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as inner:
            inner.writestr("feedback.html", page)
        return name, content.getvalue()
    return f"{name.removesuffix('.html')}.html", page
