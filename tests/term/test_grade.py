"""What `droidlab grade` prints."""

import sys

import pytest

from droidlab.commands import grade
from droidlab.main import main


def test_a_plot_comes_below_the_line_that_points_to_it():
    results = {
        "tests": [{"name": "loss.png", "output": "<p><img src='x'></p>"}],
        "output": "- Loss (4): see its entry below",
        "extra_data": {"flags": [], "grader_faults": {}},
        "leaderboard": [],
        "score": 0,
    }
    assert "entry below\nloss.png: Handed in.\n" in grade._as_text(results)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_told_to_wait(tmp_path, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    main(["grade", str(tmp_path / "none.zip"), str(tmp_path)])
    assert capsys.readouterr().err.startswith("Grading") == is_terminal
