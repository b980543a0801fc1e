"""What a course's nbgrader_config.py says of its notebooks and files."""

import ast
import contextlib
import fnmatch
import io
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config
from traitlets.config.loader import LazyConfigValue

from droidlab_check.errors import UserError

FILE = "nbgrader_config.py"
_IGNORED = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]
_BEARS_ON_SECRETS = ("_delimeter", ".ignore", ".include")


class Settings:
    def __init__(self, notebook: Path) -> None:
        folder = notebook.absolute().parent
        own = next((up for up in [folder, *folder.parents[:3]] if (up / FILE).exists()), None)
        self.root = own or folder.parent.parent
        self._config = Config()
        for place in [*map(Path, reversed(jupyter_config_path())), self.root]:
            if (place / FILE).exists():
                self._run(place / FILE)
        source = Path(self.get("CourseDirectory", "source_directory", "source")).name
        self.is_assignment_folder = folder.parent.name == source
        """Whether nbgrader would hand out the notebook's whole folder."""

    def get(self, section: str, name: str, default: Any) -> Any:
        value = self._config[section].get(name, default)
        return value.get_value(default) if isinstance(value, LazyConfigValue) else value

    def marks(self, section: str, kind: str, words: str) -> tuple[list[str], list[str]]:
        """The texts that open a region, and those that close it. The usual ones always count."""
        begin, end = (
            [usual, self.get(section, f"{side}_{kind}_delimeter", usual)]
            for side, usual in (("begin", f"BEGIN {words}"), ("end", f"END {words}"))
        )
        return begin, end

    @property
    def code_stub(self) -> str:
        """It is empty unless the course has its own."""
        stub = self.get("ClearSolutions", "code_stub", "")
        return str(stub.get("python", "") if isinstance(stub, dict) else stub)

    @property
    def seconds(self) -> float | None:
        seconds = self.get("Execute", "timeout", self.get("ExecutePreprocessor", "timeout", 30))
        return seconds if seconds and seconds > 0 else None

    def withholds(self, name: str, file: Path) -> bool:
        ignored = self.get("CourseDirectory", "ignore", self.get("NbGrader", "ignore", _IGNORED))
        included = self.get("CourseDirectory", "include", ["*"])
        kilobytes = self.get("CourseDirectory", "max_file_size", 100_000)
        return (
            any(fnmatch.filter(name.split("/"), pattern) for pattern in ignored)
            or not any(fnmatch.fnmatch(file.name, pattern) for pattern in included or ["*"])
            or 0 < 1000 * kilobytes < file.stat().st_size
        )

    def _run(self, file: Path) -> None:
        """A line that fails is passed over, since many need nbgrader or the course's server."""
        names = {"c": self._config, "get_config": lambda: self._config, "__file__": str(file)}
        try:
            statements = ast.parse(file.read_bytes()).body
        except SyntaxError as error:
            raise UserError(f"{file}, line {error.lineno}: SyntaxError: {error.msg}.") from None
        for statement in statements:
            try:
                with contextlib.chdir(file.parent), contextlib.redirect_stdout(io.StringIO()):
                    exec(compile(ast.Module([statement], []), file, "exec"), names)
            except Exception as error:
                if any(word in ast.unparse(statement) for word in _BEARS_ON_SECRETS):
                    raise UserError(
                        f"{file}, line {statement.lineno}, says what students must not get, and "
                        f"it raised {type(error).__name__}: {error}"
                    ) from None
