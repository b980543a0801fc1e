"""Making a child enough like Colab that a student's ordinary habits work, or do no harm."""

import builtins
import concurrent.futures
import contextlib
import importlib.machinery
import multiprocessing.context
import multiprocessing.dummy
import os
import re
import shlex
import shutil
import sys
import threading
import types
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

_COLAB_PATH = re.compile(r"""(?<=['" ])/(content|tmp)(?=[/'"])([^'"{%]*)""")
_COLAB_MODULES = ("_message", "auth", "drive", "files", "output", "patches", "userdata")
_CORES = 2


def relocated(text: str, scratch: str) -> str:
    """Colab's working folder, Drive and /tmp all become the scratch folder."""

    def moved(match: re.Match[str]) -> str:
        home = Path(scratch, "tmp" if match[1] == "tmp" else "")
        path = Path(f"{home}{match[2]}")
        if match[1] == "tmp" or re.match("/g?drive/", match[2]):
            # The student's Drive has folders that no cell makes.
            with contextlib.suppress(OSError):
                (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
        return home.as_posix() + match[2]

    return _COLAB_PATH.sub(moved, text)


def imitate(scratch: str, modules: list[str] | None) -> None:
    _fake_colab(scratch)
    _silence_windows()
    _use_threads()
    builtins.open = partial(_open_in_new_folder, builtins.open, scratch)
    os.system = run_command  # type: ignore[assignment]
    # The sandbox lets nothing change a file's mode or times.
    shutil.copymode = shutil.copystat = _nothing  # type: ignore[assignment]
    if modules is not None:
        builtins.__import__ = partial(_import, builtins.__import__, set(modules), scratch)


def _nothing(*_: Any, **__: Any) -> bool:
    return True


class _Quiet(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _nothing


def _fake_colab(scratch: str) -> None:
    try:
        google: Any = importlib.import_module("google")
    except ImportError:
        google = sys.modules["google"] = types.ModuleType("google")
    google.colab = sys.modules["google.colab"] = _Quiet("google.colab")
    for name in _COLAB_MODULES:
        part = sys.modules[f"google.colab.{name}"] = _Quiet(name)
        setattr(google.colab, name, part)

    def mount(path: str, *_: Any, **__: Any) -> None:
        for name in ("MyDrive", "My Drive"):
            Path(scratch, path, name).mkdir(parents=True, exist_ok=True)

    google.colab.drive.mount = mount


def _silence_windows() -> None:
    for module, functions in {
        "cv2": ("imshow", "waitKey", "destroyAllWindows"),
        "keras.utils": ("plot_model",),
        "keras._tf_keras.keras.utils": ("plot_model",),
    }.items():
        if module in sys.modules:
            vars(sys.modules[module]).update(dict.fromkeys(functions, _nothing))


def _use_threads() -> None:
    """A child can start no process and share no memory, so pools and their locks use threads."""
    for name in ("Event", "Lock", "Manager", "Pool", "Process", "Queue", "RLock", "Semaphore"):
        setattr(multiprocessing, name, getattr(multiprocessing.dummy, name))
    context: Any = multiprocessing.context.BaseContext
    context.Lock = staticmethod(threading.Lock)
    context.Pool = staticmethod(multiprocessing.dummy.Pool)
    concurrent.futures.ProcessPoolExecutor = concurrent.futures.ThreadPoolExecutor  # type: ignore[misc, assignment]
    os.cpu_count = lambda: _CORES
    vars(os)["process_cpu_count"] = os.cpu_count
    if loading := sys.modules.get("torch.utils.data"):
        loading.DataLoader.num_workers = property(lambda _: 0, lambda *_: None)


def _open_in_new_folder(
    open_file: Callable[..., Any],
    scratch: str,
    file: Any,
    mode: str = "r",
    *more: Any,
    **options: Any,
) -> Any:
    """Open a file, making its folder if need be. The student may have made it by hand."""
    try:
        return open_file(file, mode, *more, **options)
    except FileNotFoundError:
        folder = Path(os.fsdecode(file)).absolute().parent
        if "r" in mode or not folder.is_relative_to(scratch):
            raise
    folder.mkdir(parents=True, exist_ok=True)
    return open_file(file, mode, *more, **options)


def run_command(command: str) -> int:
    """Imitate a shell command. Only mkdir is carried out, since no program can be started."""
    with contextlib.suppress(ValueError, OSError):
        program, *words = shlex.split(command)
        if program == "mkdir":
            for name in (word for word in words if not word.startswith("-")):
                Path(name).mkdir(parents=True, exist_ok=True)
    return 0


def _import(
    import_module: Callable[..., Any],
    modules: set[str],
    scratch: str,
    name: str,
    globals: dict[str, Any] | None = None,
    locals: dict[str, Any] | None = None,
    fromlist: Any = (),
    level: int = 0,
) -> Any:
    """Student code gets only what the container has, so that grading elsewhere agrees with it."""
    top = name.partition(".")[0]
    is_known = level or top in modules or top.startswith(("droidlab_", "google", "_"))
    if not is_known and globals and _is_students(str(globals.get("__file__", "")), scratch):
        own = [entry for entry in sys.path if _is_students(entry, scratch)]
        if not importlib.machinery.PathFinder.find_spec(top, own):
            raise ModuleNotFoundError(f"No module named {top!r}", name=top)
    return import_module(name, globals, locals, fromlist, level)


def _is_students(path: str, scratch: str) -> bool:
    return path.startswith(scratch) or not Path(path).is_absolute()
