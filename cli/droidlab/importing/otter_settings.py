"""What an otter assignment's configuration says of its files, its seed and its scores."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from droidlab.importing.draft import Draft

Settings = dict[str, Any]

_NO_COUNTERPART = {
    "grade_from_log": "Answers are graded from the notebook",
    "plugins": "They are not run",
    "score_threshold": "Marks are the sum of the points, with no pass mark",
}


def parsed(number: int, text: str, draft: Draft) -> Settings:
    try:
        return dict(yaml.safe_load(text) or {})
    except (yaml.YAMLError, TypeError, ValueError):
        raise draft.error(number, "these settings are not `key: value` lines of YAML") from None


def read_config(number: int, text: str, draft: Draft) -> Settings:
    config = parsed(number, text, draft)
    if shared := config.get("config_file"):
        config = parsed(number, _text_of(shared, number, draft), draft) | config
    return config


def section(config: Settings, name: str) -> Settings:
    return config[name] if isinstance(config.get(name), dict) else {}


def apply(config: Settings, number: int, draft: Draft) -> None:
    """Carry the settings over to a draft that has all its cells."""
    generate = section(config, "generate")
    _add_files(config, number, draft)
    _seed(config, draft)
    _scale(generate.get("points_possible"), draft)
    listed = config.get("requirements")
    if not listed and (draft.path.parent / "requirements.txt").exists():
        listed = "requirements.txt"
    lines = _text_of(listed, number, draft).splitlines() if isinstance(listed, str) else listed
    draft.requirements = list(map(str, lines or ()))
    if not generate.get("show_all_public") or any(test.hidden for test in draft.tests):
        visibility = "after_published" if generate.get("show_hidden") else "hidden"
        draft.settings |= {"visibility": visibility, "shows_public_results": True}
    for key, advice in _NO_COUNTERPART.items():
        if (generate | config).get(key) not in (None, False, [], {}):
            draft.undecided.append((number, f"the setting `{key}` is not carried over. {advice}"))


def _text_of(name: object, number: int, draft: Draft) -> str:
    if not (file := draft.path.parent / str(name)).is_file():
        raise draft.error(number, f"its settings name {name}, which is missing")
    return file.read_text("utf-8-sig")


def _add_files(config: Settings, number: int, draft: Draft) -> None:
    def listed(key: str) -> Iterator[Path]:
        for name in map(Path, map(str, config.get(key) or ())):
            if not name.anchor and ".." not in name.parts and (draft.path.parent / name).exists():
                yield draft.path.parent / name
            else:
                draft.notes.append(f"{name} is not in the notebook's folder, so it is left out.")

    draft.files = dict(draft.files_in([*listed("files"), *listed("student_files")]))
    hidden = draft.files_in(listed("autograder_files"))
    draft.hidden_files = {name: file for name, file in hidden if name not in draft.files}


def _seed(config: Settings, draft: Draft) -> None:
    generate, seed = section(config, "generate"), section(config, "seed")
    if (value := seed.get("autograder_value", generate.get("seed"))) is not None:
        draft.settings["seed"] = value
    if variable := seed.get("variable") or generate.get("seed_variable"):
        draft.settings["seed_variable"] = variable
    if seed.get("variable"):
        setting = re.compile(rf"(?m)^([ \t]*{re.escape(str(variable))})\s*=(?!=).*")
        for part in draft.code:
            part.source = setting.sub(rf"\1 = {seed.get('student_value')}", part.source)


def _scale(total: float | None, draft: Draft) -> None:
    """Make each question's points whole hundredths, and their sum `total` if there is one."""
    given = sum(test.points or 0 for test in draft.tests)
    factor = total / given if total and given else 1
    exact = rounded = 0.0
    for question in dict.fromkeys(test.question for test in draft.tests):
        tests = [test for test in draft.tests if test.question == question and test.points]
        own = sum(test.points or 0 for test in tests)
        exact += own * factor
        points, rounded = round(exact, 2) - rounded, round(exact, 2)
        for test in tests:
            test.points = (test.points or 0) * points / own
    if factor != 1:
        draft.notes.append(f"The questions' points are scaled to add up to {total:g}.")
