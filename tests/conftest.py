import os
import shutil
import signal
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from droidlab_autograder.process import ONE_THREAD
from submissions import Graded, release_in, released, worker_for

LONG_GROUPS = {"course", "pinned_env", "r2d2_hw4", "release"}

if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.update(ONE_THREAD)

# A background job starts with SIGINT ignored. The lab's time limits need it, as a kernel has it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds `data/` and `data-extra/`, the real sets."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real data is not here")
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session):
    """Away from the checkout, which may be a course with fingerprints and settings of its own."""
    elsewhere = tempfile.TemporaryDirectory(prefix="droidlab-test-")
    session.config.add_cleanup(elsewhere.cleanup)
    session.config.add_cleanup(partial(os.chdir, Path.cwd()))
    os.chdir(elsewhere.name)


def path(text):
    return Path(text).absolute()


def pytest_addoption(parser):
    parser.addoption("--release", type=path, help="reuse this OUT/r2d2_hw4 instead of building one")
    parser.addoption("--pinned-env", type=path, help="reuse this environment from setup.sh")
    parser.addoption("--notebooks", type=int, help="how many to generate for tests/run_all")
    parser.addoption("--releases", type=path, help="the OUT of all five, for tests/run_all")


def group_of(item):
    """A group's tests go to one worker, which builds the fixtures that they share once."""
    if "pinned_env" in item.fixturenames:
        return "pinned_env"
    if item.path.stem == "test_releases":  # Each of these takes minutes, and they share nothing.
        return item.name.replace("]", "")
    folder = item.path.parent.name
    return folder if folder in LONG_GROUPS else f"{folder}.{item.path.stem}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"pinned_env", "r2d2_release"} & {*item.fixturenames}:
            item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    # The long groups go first, and the short ones then even out the two workers.
    items.sort(key=lambda i: (i.path.stem != "test_releases", group_of(i) not in LONG_GROUPS))


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, build)` gives a folder that `build(folder)` has filled, for all the workers."""
    home = tmp_path_factory.getbasetemp()
    home = (home.parent if "PYTEST_XDIST_WORKER" in os.environ else home) / "once"

    def built(name, build):
        folder, done = home / name, home / f"{name}.done"
        with FileLock(home / f"{name}.lock"):
            if not folder.exists():
                folder.mkdir()
                build(folder)
                done.touch()
        assert done.exists(), f"{name} could not be built: see the first test that needed it."
        return folder

    home.mkdir(exist_ok=True)
    return built


@pytest.fixture(scope="session")
def release_of(once):
    """Gives the release of an assignment's folder, made by the real command. Leave it unchanged."""
    return lambda folder: once(folder.name, partial(released, folder)) / "dist" / folder.name


@pytest.fixture(scope="session")
def release(release_of):
    """A small assignment that trains nothing, with every kind of file that a grader marks."""
    return release_of(Path(__file__).parent / "grading" / "portraits")


@pytest.fixture(scope="session")
def r2d2_release(request, once):
    """Robot Exercise 4, on the sample. It trains for minutes, so its tests are slow ones."""
    given = request.config.getoption("--release")
    return given or once("r2d2_hw4", partial(release_in, name="r2d2_hw4")) / "dist" / "r2d2_hw4"


@pytest.fixture(scope="session")
def public_tmp():
    """A scratch folder that other users can enter, as pytest's own cannot be."""
    with tempfile.TemporaryDirectory(prefix="droidlab-test-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def pinned_env(request, public_tmp):
    """Python 3.13 with Colab's libraries, built by the zip's own setup.sh."""
    if given := request.config.getoption("--pinned-env"):
        return given
    source, environment = public_tmp / "image" / "source", public_tmp / "env"
    shutil.unpack_archive(request.getfixturevalue("r2d2_release") / "autograder.zip", source)
    settings = os.environ | {"DROIDLAB_ENV": str(environment)}
    subprocess.run(["bash", source / "setup.sh"], env=settings, check=True)
    return environment


@pytest.fixture(scope="session")
def worker(release):
    with worker_for(release) as started:
        yield started


@pytest.fixture
def grade(worker, tmp_path):
    return Graded(worker, "portraits", tmp_path)
