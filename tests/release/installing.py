"""droidlab, really installed outside the checkout."""

import os
import subprocess
import sys

from uv import find_uv_bin

from submissions import zipped


def uv(*arguments):
    done = subprocess.run([find_uv_bin(), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def wheel(name, version, needs=(), module=None, code="", python=">=3"):
    info = f"{name.replace('-', '_')}-{version}"
    metadata = [f"Name: {name}", f"Version: {version}", f"Requires-Python: {python}"]
    metadata += [f"Requires-Dist: {need}" for need in needs]
    files = {
        f"{module or name}/__init__.py": code,
        f"{info}.dist-info/METADATA": "\n".join(["Metadata-Version: 2.1", *metadata]),
        f"{info}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    }
    files[f"{info}.dist-info/RECORD"] = "".join(f"{file},,\n" for file in files)
    return {f"{info}-py3-none-any.whl": zipped(files)}


class Installation:
    def __init__(self, folder):
        uv("venv", "--python", sys.executable, folder)
        self.folder, self.packages = folder, next(folder.glob("lib/*/site-packages"))
        inherited = {n: v for n, v in os.environ.items() if not n.startswith(("PYTHON", "VIRTUAL"))}
        self.settings = inherited | {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}

    def add(self, *requirements):
        uv("pip", "install", "--python", self.folder, *requirements)
        return self

    def run(self, command, cwd, **settings):
        words, settings = ["droidlab", *command.split()], self.settings | settings
        return subprocess.run(words, cwd=cwd, env=settings, capture_output=True, text=True)

    def output(self, command, cwd):
        done = self.run(command, cwd)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
