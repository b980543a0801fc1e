"""Builds the pinned environment, Python 3.13 and requirements.txt, in the folder given.

Runs on whatever Python the machine has, and leaves that Python untouched.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

TOOLS = ["py-rattler==0.30.0", "uv==0.14.0"]
# PyPI's builds of these need gigabytes of CUDA. conda-forge has builds for the CPU.
FROM_CONDA = {"torch": "pytorch =={} cpu_generic*", "torchvision": "torchvision =={} cpu*"}
# Importing these proves the install, and builds Matplotlib's font list once and for all.
IMPORTS = {
    "ipython": "IPython",
    "keras": "keras",
    "matplotlib": "matplotlib.pyplot",
    "opencv-python-headless": "cv2",
    "pyseccomp": "pyseccomp",
    "torch": "torch",
}
# Not compiled, but for the few modules that those imports load.
SELDOM_IMPORTED = "/site-packages/(.*/)?(tests|f2py|fontTools|lexers|setuptools|wcwidth)/"
INSTALL_CONDA = """
import asyncio, os, sys, rattler

async def install(environment, *specs):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    # The Python libraries that these need are in requirements.txt, and come from PyPI.
    asked = [spec.split()[0] for spec in specs]
    records = [
        record
        for record in records
        if record.name.normalized in asked or "python" not in [d.split()[0] for d in record.depends]
    ]
    await rattler.install(records, environment, show_progress=False)

asyncio.run(install(*sys.argv[1:]))
os._exit(0)  # rattler's threads can crash Python's ordinary shutdown.
"""


def install(environment: Path) -> None:
    python = environment / "bin" / "python"
    lines = Path(__file__).with_name("requirements.txt").read_text().split()
    pins = dict(line.split("==") for line in lines)
    conda = [spec.format(pins[name]) for name, spec in FROM_CONDA.items() if name in pins]
    pypi = [f"{name}=={version}" for name, version in pins.items() if name not in FROM_CONDA]
    with tempfile.TemporaryDirectory() as scratch:
        tools = Path(scratch, "tools")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps"]
        run([*pip, "--target", tools, *TOOLS])
        run(
            [sys.executable, "-c", INSTALL_CONDA, environment, "python 3.13.*", *conda],
            PYTHONPATH=str(tools),
            RATTLER_CACHE_DIR=f"{scratch}/rattler",
        )
        # The list is complete. With --no-deps, no library can ask for CUDA.
        uv = [tools / "bin" / "uv", "pip", "install", "--quiet", "--no-deps"]
        run([*uv, "--python", python, *pypi], UV_CACHE_DIR=f"{scratch}/uv")
        # Each grading starts from the image, so what is not compiled now is compiled every time.
        # As with pip, a file that does not compile is no error: some libraries ship templates.
        compileall = [str(python), "-m", "compileall", "-qq", "-j0", "-x", SELDOM_IMPORTED]
        compiling = subprocess.Popen([*compileall, f"{environment}/lib/python3.13"])
    compiling.wait()
    run([python, "-c", "import " + ", ".join(IMPORTS[name] for name in IMPORTS if name in pins)])
    (environment / "ready").touch()


def run(command: Sequence[Any], **settings: str) -> None:
    subprocess.run(command, check=True, env=os.environ | settings)


if __name__ == "__main__":
    install(Path(sys.argv[1]).absolute())
