"""droidlab, really installed outside the checkout."""

import os
import subprocess
import sys

from uv import find_uv_bin


def uv(*arguments):
    done = subprocess.run([find_uv_bin(), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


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
