"""Builds the pinned environment, Colab's Python and libraries, in the folder given.

Runs on whatever Python the machine has, and leaves that Python untouched.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

TOOLS = ["py-rattler==0.30.0", "uv==0.14.0"]
INSTALL_PYTHON = """
import asyncio, sys, rattler

async def install():
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["python=3.13"], virtual_packages=machine)
    await rattler.install(records, sys.argv[1], show_progress=False)

asyncio.run(install())
"""


def install(environment: Path) -> None:
    python = environment / "bin" / "python"
    requirements = Path(__file__).with_name("requirements.txt")
    with tempfile.TemporaryDirectory() as scratch:
        tools = Path(scratch, "tools")
        venv.create(tools, with_pip=True)
        caches = {"RATTLER_CACHE_DIR": f"{scratch}/rattler", "UV_CACHE_DIR": f"{scratch}/uv"}
        for command in (
            [tools / "bin" / "pip", "install", "--quiet", *TOOLS],
            [tools / "bin" / "python", "-c", INSTALL_PYTHON, environment],
            [
                *(tools / "bin" / "uv", "pip", "install", "--quiet", "--compile-bytecode"),
                *("--python", python, "--requirements", requirements),
            ],
            # Proves the install, and builds Matplotlib's font list once and for all.
            [python, "-c", "import cv2, keras, matplotlib.pyplot, pyseccomp"],
        ):
            subprocess.run([str(word) for word in command], check=True, env=os.environ | caches)
    (environment / "ready").touch()


if __name__ == "__main__":
    install(Path(sys.argv[1]).absolute())
