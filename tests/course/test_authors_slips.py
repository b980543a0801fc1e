import shutil
from pathlib import Path

import pytest

from droidlab.course import Course
from droidlab.release.parallel import release_one
from droidlab_datasets.prepared import DataRequest

SLIPS = [
    ("lesson.md", "answer=", "answr=", 'needs a block ```python answer="MODULE.read_weights"'),
    ("lesson.md", 'check("read_weights")', 'check("read_weight")', "Choose from: read_weights"),
    ("lesson.md", 'ready("read_weights")', 'ready("read_weight")', "which it never defines"),
    ("lesson.md", "WHY =", "why =", "Staff mark WHY"),
    ("lesson.md", "lab.pack()", "", "calls lab.pack()"),
    ("lesson.md", "@points(best.p)", "@points(bets.p)", "names bets.p"),
    ("solution.py", "BEGIN SOLUTION", "BEGIN SOLUTON", "put the answer between"),
    ("checks.py", "def trials", "from solution import *\ndef trials", "`from .solution import`"),
    ("checks.py", "yield Trial", "return Trial", "must `yield` each Trial"),
    ("checks.py", '("mint/weights.txt",)', '"mint/weights.txt"', "checks.py, line 13"),
    ("samples.toml", "[[right]]", "[right]", "double brackets"),
    ("samples.toml", '"best.p"', '"bets.p"', "the question bets.p"),
]


@pytest.mark.parametrize(("file", "right", "wrong", "says"), SLIPS)
def test_a_slip_stops_the_release_and_is_named(tmp_path, monkeypatch, file, right, wrong, says):
    monkeypatch.chdir(tmp_path)
    # A name each, since Python keeps the modules that it has imported.
    folder = shutil.copytree(Path(__file__).with_name("coins"), tmp_path / tmp_path.name)
    for name, old, new in (("checks.py", '"coins"', f'"{folder.name}"'), (file, right, wrong)):
        (folder / name).write_text((folder / name).read_text().replace(old, new))
    said = release_one(folder.name, Course(), tmp_path, DataRequest(None, b"x"), Path("dist"), "")
    assert says in said and len(said.splitlines()) <= 2, said
    assert not list(tmp_path.glob("dist/*"))
