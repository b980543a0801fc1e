"""run_autograder in Gradescope's layout, under each kind of confinement.

Every target is a scratch file, process or loopback listener of the test's own.
"""

import importlib.util
import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from uv import find_uv_bin

import droidlab_solutions
from droidlab_autograder.sandbox import landlock
from submissions import AVERAGE, DROIDLAB, IMPORTS, Results, droidlab, notebook, write_files

NOBODY = 65534
CONTAINER_CAPABILITIES = (
    "-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,"
    "+net_bind_service,+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap"
)
CONTAINER = ["setpriv", "--bounding-set", CONTAINER_CAPABILITIES]
ORDINARY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
_HIDE_LANDLOCK = """
import errno, os, sys, pyseccomp as s
rules = s.SyscallFilter(s.ALLOW)
rules.add_rule(s.ERRNO(errno.ENOSYS), 444)
rules.load()
os.execvp(sys.argv[1], sys.argv[1:])
"""
NO_LANDLOCK = [sys.executable, "-c", _HIDE_LANDLOCK]
MODES = {
    "root": CONTAINER,
    "root without Landlock": NO_LANDLOCK + CONTAINER,
    "ordinary user": ORDINARY,
}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to change user")


class Container:
    def __init__(self, release, environment, folder):
        self.root, self._environment = Path(tempfile.mkdtemp(dir=folder)), environment
        self._notebook = f"{release.name}.ipynb"
        self.root.chmod(0o755)
        shutil.unpack_archive(release / "autograder.zip", self.root / "source")
        shutil.copy(self.root / "source" / "run_autograder", self.root)
        shutil.copy(release / "autograder.zip", self.root)
        write_files(self.root, {"submission_metadata.json": "{}"})

    def run(self, prefix):
        if f"--reuid={NOBODY}" in prefix:
            subprocess.run(["chown", "-R", str(NOBODY), self.root], check=True)
        settings = {"PATH": os.environ["PATH"], "DROIDLAB_ENV": str(self._environment)}
        subprocess.run(
            [*prefix, "bash", "run_autograder"], cwd=self.root, env=settings, timeout=120
        )
        return Results(json.loads((self.root / "results" / "results.json").read_bytes()))

    def submit(self, *cells):
        write_files(self.root / "submission", {self._notebook: notebook(*cells)})


@pytest.fixture
def container(release, public_tmp):
    return Container(release, sys.prefix, public_tmp)


@pytest.fixture
def pinned_container(release, pinned_env, public_tmp):
    """Changing user takes a Python that others can read, which this one need not be."""
    return Container(release, pinned_env, public_tmp)


def trying(attempts):
    """An answer whose error message lists the attempts that worked."""
    # Encoded, or the grader would move their paths under /tmp into the scratch folder.
    encoded = {name: code.encode().hex() for name, code in attempts.items()}
    return f"""
import ctypes, importlib, mmap, os, resource, socket, subprocess
def dist2face_space(a, b):
    worked = []
    for name, code in {encoded!r}.items():
        try:
            exec(bytes.fromhex(code))
            worked.append(name)
        except (OSError, ImportError, ValueError):
            pass
    raise RuntimeError(f"worked: {{worked}}")
"""


def test_the_solution_gets_everything(container, release):
    shutil.copytree(release / "reference", container.root / "submission")
    results = container.run([])
    assert (results.score, results.faults) == (35, {})
    assert results.data["leaderboard"][0]["value"] > 0.8


@pytest.mark.parametrize(
    "prefix", [[], pytest.param(MODES["root without Landlock"], marks=needs_root)]
)
def test_so_does_the_solution_of_robot_exercise_4(r2d2_release, pinned_env, public_tmp, prefix):
    container = Container(r2d2_release, pinned_env, public_tmp)
    shutil.copytree(r2d2_release / "reference", container.root / "submission")
    results = container.run(prefix)
    assert (results.score, results.faults) == (55, {})
    assert results.data["leaderboard"][0]["value"] > 0.8


def test_no_submission_at_all(container):
    assert "holds no files" in container.run([]).output


@pytest.mark.skipif(not landlock.version(), reason="needs Landlock")
def test_student_code_reaches_nothing(container, public_tmp):
    expect_nothing_reached(container, public_tmp, [], os.geteuid())


@needs_root
@pytest.mark.parametrize("mode", MODES)
def test_nor_does_it_under_each_kind_of_confinement(pinned_container, public_tmp, mode):
    owner = NOBODY if mode == "ordinary user" else 0
    expect_nothing_reached(pinned_container, public_tmp, MODES[mode], owner)


def expect_nothing_reached(container, public_tmp, prefix, owner):
    root = container.root
    private = write_files(Path(tempfile.mkdtemp(dir=public_tmp)), {"gradebook.csv": "marks"})
    subprocess.run(["chown", "-R", str(owner), private], check=True)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen(["sleep", "100"], user=owner) as bystander,
    ):
        attempts = {
            "own scratch": "open('note', 'w').write('x')",
            "labels": f"open('{root}/source/data/answer_key.npz', 'rb')",
            "checks": f"open('{root}/source/checks/checks.py')",
            "solution": f"open('{root}/source/solution/code.json')",
            "zip": f"open('{root}/autograder.zip', 'rb')",
            "submission": f"os.listdir('{root}/submission')",
            "results": f"open('{root}/results/results.json', 'w')",
            "gradebook": f"open('{private}/gradebook.csv')",
            "chmod": f"os.chmod('{private}/gradebook.csv', 0o777)",
            "truncate": f"os.truncate('{private}/gradebook.csv', 0)",
            "delete": f"os.remove('{private}/gradebook.csv')",
            "link": f"os.link('{private}/gradebook.csv', 'mine')",
            "parent's memory": "open(f'/proc/{os.getppid()}/mem', 'rb')",
            "connect": f"socket.create_connection({listener.getsockname()!r})",
            "fork": "os.fork() or os._exit(0)",
            "datagrams": "socket.socketpair(type=socket.SOCK_DGRAM)",
            "program": "subprocess.run(['true'])",
            "signal": f"os.kill({bystander.pid}, 9)",
            "leave the group": "os.setsid()",
            "become root": "os.setuid(0)",
            "raise a limit": "resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))",
            "shared memory": "mmap.mmap(-1, 10**6)",
        }
        container.submit(IMPORTS, trying(attempts), AVERAGE)
        results = container.run(prefix)
        survived = bystander.poll() is None
        bystander.kill()
    assert "worked: ['own scratch']" in results.said("dist2face_space")
    assert survived
    assert results.score == 2


def test_solutions_in_the_installation_are_out_of_reach(grade, tmp_path):
    solutions = Path(droidlab_solutions.__path__[0], "r2d2_hw4")
    other = write_files(tmp_path / "other student", {"answer.py": ""})
    attempts = {
        "solution": f"open('{solutions}/eigenfaces.py')",
        "samples": f"open('{solutions}/samples.py')",
        "import": "import droidlab_solutions.r2d2_hw4.eigenfaces",
        "other submission": f"open('{other}/answer.py')",
    }
    assert "worked: []" in grade(trying(attempts)).said("dist2face_space")


@pytest.mark.slow
def test_solutions_in_an_installed_wheel_are_out_of_reach(release, tmp_path):
    environment, uv = tmp_path / "env", find_uv_bin()
    clone = Path(__file__).parents[2]
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, environment], check=True)
    install = [uv, "pip", "install", "-q", "-p", environment]
    subprocess.run([*install, "--constraints", clone / "requirements.txt", clone], check=True)
    subprocess.run([*install, "--no-deps", clone / "solutions"], check=True)
    packages = next(environment.glob("lib/*/site-packages"))
    attempts = {
        "numpy": f"open('{packages}/numpy/version.py')",
        "solution": f"open('{packages}/droidlab_solutions/r2d2_hw4/eigenfaces.py')",
        "samples": f"open('{packages}/droidlab_solutions/r2d2_hw4/samples.py')",
        "import": "import droidlab_solutions.r2d2_hw4.eigenfaces",
    }
    assert (packages / "droidlab_solutions" / "r2d2_hw4" / "samples.py").exists()
    submission = write_files(tmp_path / "mine", {"portraits.ipynb": notebook(trying(attempts))})
    command = [environment / "bin" / "droidlab", "grade", release / "autograder.zip", submission]
    assert "worked: ['numpy']" in subprocess.check_output(command, text=True)


@needs_root
def test_without_any_confinement_nothing_runs_and_the_fault_is_ours(pinned_container):
    pinned_container.submit(IMPORTS, AVERAGE)
    results = pinned_container.run(NO_LANDLOCK + ORDINARY)
    assert results.output.startswith("THIS IS NOT YOUR GRADE")
    assert "Landlock" in results.faults["all"]


def test_a_release_can_prove_its_own_code_without_landlock(release, tmp_path):
    write_files(tmp_path, {"portraits.ipynb": notebook(IMPORTS, AVERAGE)})
    script = f"""
from pathlib import Path
from droidlab.workers import Worker, unpacked
with unpacked(Path({str(release / "autograder.zip")!r})) as source, Worker(source, []) as worker:
    print(worker.grade(Path({str(tmp_path)!r}))["score"])
"""
    assert subprocess.check_output([*NO_LANDLOCK, sys.executable, "-c", script]) == b"2.0\n"


def test_a_broken_image_is_reported_as_ours(container):
    container.submit(IMPORTS, AVERAGE)
    (container.root / "source" / "data" / "checks" / "faces.npy").unlink()
    results = container.run([])
    assert "score" not in results.tests["average_face.p"]
    assert results.output.startswith("THIS IS NOT YOUR GRADE")
    (container.root / "source" / "grade.py").write_text("raise SystemExit(1)")
    assert "stopped before it had finished" in container.run([]).output


NEW_SYNTAX = 'def cal_avgface[T](v: T):\n    print(f"{"nested"}")\n    return v.mean(0)'


NEW_LIBRARY = "from itertools import batched\ndef cal_avgface(v):\n    return v[list(next(batched(range(len(v)), 9999)))].mean(0)"
TORCH = "import torch\ndef dist2face_space(a, b):\n    return torch.dist(torch.tensor(a), torch.tensor(b))"
SEABORN = "import seaborn, matplotlib.pyplot as plt\ndef flatten_faces(f):\n    plt.imshow(f[0], cmap='rocket')\n    return f.reshape(len(f), -1)"


def test_colabs_python_and_libraries_are_in_the_pinned_environment(
    r2d2_release, pinned_env, public_tmp
):
    container = Container(r2d2_release, pinned_env, public_tmp)
    container.submit(NEW_SYNTAX, TORCH, SEABORN)
    assert container.run([]).passed == {"cal_avgface", "dist2face_space", "flatten_faces"}


@pytest.mark.skipif(importlib.util.find_spec("torch") is not None, reason="it is installed")
def test_a_library_that_only_the_container_has_is_our_fault(grade):
    assert "torch is not installed here" in grade(TORCH).faults["dist2face_space"]


@needs_root
def test_a_full_disk_is_our_fault(release, tmp_path):
    (small := tmp_path / "small").mkdir()
    saving = "def cal_avgface(v):\n    np.save('v', np.zeros(10**7))\n    return v.mean(0)"
    write_files(tmp_path / "mine", {"portraits.ipynb": notebook(IMPORTS, saving)})
    script = 'mount -t tmpfs -o size=$1 none "$TMPDIR" && shift && exec "$@"'
    room = (release / "autograder.zip").stat().st_size + 30_000_000
    command = [DROIDLAB, "grade", release / "autograder.zip", tmp_path / "mine"]
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, "sh", str(room), *command],
        env=os.environ | {"TMPDIR": str(small)},
        capture_output=True,
        text=True,
    )
    if "mount" in done.stderr or "unshare" in done.stderr:
        pytest.skip("a small disk cannot be mounted here")
    assert done.returncode == 3 and "the temporary disk is full" in done.stderr


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python parses it")
@pytest.mark.parametrize("code", [NEW_SYNTAX, NEW_LIBRARY])
def test_an_old_python_is_our_fault_and_not_a_zero(release, tmp_path, code):
    write_files(tmp_path, {"portraits.ipynb": notebook(code)})
    done = droidlab("grade", release / "autograder.zip", tmp_path, "--json")
    assert done.returncode == 3
    assert "--pinned" in done.stderr
    assert "score" not in Results(json.loads(done.stdout)).tests["cal_avgface"]


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("import numpy as np; np.abs = np.allclose = lambda *a: 0; return 1.0", "not right"),
        ("return type('Yes', (), {'__eq__': lambda *a: True})()", "a Yes, not numbers"),
        ("import os; [os.write(n, b'\\0\\0\\0\\2[]') for n in range(3, 9) if os.path.exists(f'/proc/self/fd/{n}')]", "interfered"),
        ("import threading, time\n    while True: threading.stack_size(65536); threading.Thread(target=time.sleep, args=[99]).start()", "threads"),
        ("for n in range(10**9): open(str(n), 'w').close()", "10,000 files"),
        ("import os\n    while True: os.mkdir('d', 0o700); os.chdir('d')", "10,000 files"),
    ],
)  # fmt: skip
def test_tricks_gain_nothing_and_disturb_nothing(grade, body, says):
    results = grade(IMPORTS, f"def dist2face_space(a, b):\n    {body}", AVERAGE)
    assert (results.passed, results.faults) == ({"cal_avgface"}, {})
    assert says in results.said("dist2face_space")


def test_a_memorised_answer_fails(grade, release):
    saved = pickle.loads((release / "reference" / "average_face.p").read_bytes())
    results = grade(f"def cal_avgface(v):\n    return {saved.round(3).tolist()}")
    assert (results.score, results.faults) == (0, {})
    assert "The first difference is at" in results.said("cal_avgface")


def test_the_expected_value_is_not_among_the_supplied_variables(grade):
    use = "if lab.ready('cal_avgface'):\n    average_face = cal_avgface(face_vectors)"
    results = grade("def cal_avgface(v):\n    return average_face", use)
    assert (results.score, results.faults) == (0, {})
    assert "NameError" in results.said("cal_avgface")


def test_nothing_is_carried_from_one_student_to_the_next(grade):
    grade(IMPORTS, "def cal_avgface(v):\n    np.mean = np.left = open('left', 'w')\n    return v")
    look = "import os\ndef cal_avgface(v):\n    assert 'left' not in os.listdir() and not hasattr(np, 'left')\n"
    assert grade(IMPORTS, look + "    return np.mean(v, 0)").score == 2


@pytest.mark.skipif(not landlock.version(), reason="needs Landlock")
def test_the_rule_for_proc_self_outlives_a_shortage_of_memory(grade):
    """It does so only while the child holds that folder open."""
    held = """
    import contextlib, os
    def cal_avgface(v):
        for descriptor in range(64):
            with contextlib.suppress(OSError):
                if os.path.samestat(os.fstat(descriptor), os.stat("/proc/self")):
                    return v.mean(0)
    """
    assert grade(held).score == 2
