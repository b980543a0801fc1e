import base64
import io
import json
import re
import zipfile

import pytest
from PIL import Image

from droidlab.course import read_course
from droidlab.release.lesson.folder import find_assignments
from droidlab_autograder.answer_key import AnswerKey
from droidlab_check.errors import UserError
from droidlab_check.questions import Assignment, ByHand
from submissions import Results, droidlab


def r2d2_under(tmp_path, text):
    (tmp_path / "course.toml").write_bytes(text.encode())
    return find_assignments(["r2d2_hw4"], read_course(tmp_path / "course.toml"))[0].assignment


def test_settings_reach_the_handout_the_grader_and_the_standings(course):
    release = course / "dist" / "coins"
    with zipfile.ZipFile(release / "handout.zip") as handout:
        cells = json.loads(handout.read("coins.ipynb"))["cells"]
    text = "".join(line for cell in cells for line in cell["source"])
    assert text.startswith(r"**Robots \*101\***")
    assert "There are 10 points, 8 of them" in text
    assert "2 times in any 24 hours" in text
    assert "4 for place 1, 2 for places 2 to 3" in text
    assert 'HANDOUT_URL = "https://example.edu/coins.zip"' in text
    assert AnswerKey.from_zip(release / "autograder.zip").manifest.bonus == [4, 2, 2]


def test_written_answers_and_plots_reach_staff_and_rubrics_reach_no_student(course):
    release = course / "dist" / "coins"
    done = droidlab("grade", release / "autograder.zip", release / "reference", "--json")
    results = Results(json.loads(done.stdout))
    assert (results.score, results.tests["best.p"]["max_score"]) == (10, 8)
    assert results.data["output_format"] == "text"
    assert "<b>Heads</b> are brighter.\n" in results.output
    plot = results.data["tests"][-1]
    assert "score" not in plot and len(plot["output"]) < 90_000
    assert "1 for" not in done.stdout
    png = base64.b64decode(re.search(r'base64,([^"]*)', plot["output"])[1])
    assert Image.open(io.BytesIO(png)).width > 200


@pytest.mark.parametrize(
    ("changed", "note"),
    [
        ({}, ""),
        ({"TABLE": 4}, " (These marks are out of 2. The course gives 4, so multiply them by 2.)"),
    ],
)
def test_other_points_leave_a_rubrics_words_alone(changed, note):
    item = ByHand("TABLE", "A table", 2, "2 for a table with k = 1, 5 and 10 for each model.")
    assignment = Assignment("knn", by_hand=[item], changed_points=changed)
    assert assignment.rubric(item) == item.rubric + note


def test_the_defaults(tmp_path):
    assignment = r2d2_under(tmp_path, "")
    assert (assignment.daily_attempts, assignment.automatic_points) == (10, 55)
    assert list(assignment.bonus[:4]) == [5, 3, 3, 1]


def test_a_table_overrides_the_course_in_a_file_saved_by_notepad(tmp_path):
    text = "\ufeffdaily_attempts = 3\r\nbonus = [2]\r\n\r\n[r2d2_hw4]\r\nbonus = []\r\n"
    text += 'daily_attempts = "unlimited"\r\npoints = { detector.py = 6, FACE_VIDEO_LINK = 0.5 }'
    assignment = r2d2_under(tmp_path, text)
    assert (assignment.daily_attempts, assignment.bonus) == (None, [])
    assert (assignment.automatic_points, assignment.staff_points) == (57, 5.5)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('nmae = "x"', "key nmae.*Did you mean name"),
        ('Data = "x"', "key Data.*Did you mean data"),
        ("[r2d2_hw4]\nbonuss = [1]", r"bonuss in \[r2d2_hw4\].*Did you mean bonus"),
        ("[r2d2_hw3]\nbonus = [1]", "r2d2_hw3.*Did you mean r2d2_hw4"),
        ('assignments = ["r2d2"]', "assignment r2d2"),
        ("[r2d2_hw4.points]\nbset.p = 1", "bset.p.*Did you mean best.p"),
        ("[r2d2_hw4.points]\nbest.p = -1", "points .* should be"),
        ("[r2d2_hw4.points]\nbest.p = nan", "points .* should be"),
        ('[r2d2_hw4]\ndata = "download"', "move data"),
        ("points = { best.p = 3 }", "points.*belongs in an assignment's table"),
        ("daily_attempts = 0", 'from 1, or "unlimited"'),
        ("daily_attempts = true", 'from 1, or "unlimited"'),
        ('visibility = "hidden"', '"after_due_date" or'),
        ("bonus = [1, 5]", "a later place more"),
        ("name = “Robots”", "line 1.*straight quotes"),
        (r'data = "C:\Users\me"', "forward slashes"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, says):
    with pytest.raises(UserError, match=says):
        r2d2_under(tmp_path, text)
