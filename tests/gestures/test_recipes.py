"""Run all must remake a saved file after an answer that an earlier cell used has been mended."""

import re

import pytest

from droidlab.release.lesson.folder import find_assignments
from droidlab.release.lesson.solved import BEGIN, Solved
from droidlab_check.notebook.outline import Outline
from droidlab_kit.lab.session import Session

LOADING = ["write_index", "load_images"]
SPLITTING = ["find_originals", "split_at_random", "split_by_subject"]
MADE_EARLIER_BY = {
    ("gesture_ablation", "comparisons.p"): LOADING,
    ("gesture_ablation", "standardised.p"): LOADING,
    ("gesture_ablation", "validation.p"): LOADING,
    ("gesture_ablation", "final.keras"): LOADING,
    ("leap_gestures", "random_split.p"): ["find_originals", "split_at_random"],
    ("leap_gestures", "subject_split.p"): ["find_originals"],
    ("leap_gestures", "augmented.keras"): SPLITTING,
    ("leap_gestures", "rehearsal.p"): SPLITTING,
    ("sign_language", "plain.keras"): ["extract_data"],
    ("sign_language", "tried.p"): ["extract_data"],
    ("sign_language", "signs.keras"): ["extract_data"],
    ("sign_language", "signs_int8.tflite"): ["extract_data"],
    ("sign_language", "measures.p"): ["extract_data"],
}


def cells_and_recipe(name, file):
    """The code cells as far as the one that saves the file, and the names in its recipe."""
    cells = Solved(*find_assignments([name])).notebook().cells
    texts = [cell.source for cell in cells if cell.cell_type == "code"]
    last = next(n for n, text in enumerate(texts) if f'is_trained("{file}"' in text)
    recipe = re.search(rf'(?:recipe = |is_trained\("{file}")(.*)', texts[last])[1]
    return texts[: last + 1], re.findall(r'"(\w+)"', recipe)


def digest(folder, history, recipe, **variables):
    return Session({"In": history, **variables}, folder, Outline(), []).code_digest(recipe)


@pytest.mark.parametrize(("name", "file"), MADE_EARLIER_BY)
def test_a_file_made_from_stale_variables_is_not_reused(name, file, tmp_path):
    cells, recipe = cells_and_recipe(name, file)
    for answer in MADE_EARLIER_BY[name, file]:
        first = next(text for text in cells if text.startswith(f"def {answer}("))
        mended = first.replace(BEGIN, "pass")
        cell_alone = [*cells, mended, cells[-1]]
        run_all = cell_alone + [mended if text == first else text for text in cells]
        stale = {digest(tmp_path, history, recipe) for history in (cells, cell_alone)}
        assert digest(tmp_path, run_all, recipe) not in stale, answer


@pytest.mark.parametrize("content", find_assignments([]), ids=lambda content: content.name)
def test_a_second_run_all_trains_nothing(content, tmp_path):
    whole = [cell.source for cell in Solved(content).notebook().cells if cell.cell_type == "code"]
    files = re.findall(r'is_trained\("([\w.]+)"', "\n".join(whole))
    assert files
    for cells, recipe in (cells_and_recipe(content.name, file) for file in files):
        assert digest(tmp_path, whole + cells, recipe) == digest(tmp_path, cells, recipe), recipe


@pytest.mark.parametrize("checksum", ["checksum", "int8_checksum"])
def test_a_new_model_file_is_measured_afresh(checksum, tmp_path):
    cells, recipe = cells_and_recipe("sign_language", "measures.p")
    assert len({digest(tmp_path, cells, recipe, **{checksum: n}) for n in (1, 2)}) == 2
