"""Seeded notebooks for the `habits` assignment, full of what students do around an answer.

Each answer needs the number 3. A notebook gets it, or a wrong number, in one of many ways. Nothing
here says whether the result is right: IPython does.
"""

import random
import re

# How a number comes by its name. `@` is the answer's name, `#` the number, `§` a real @. Each is
# the expression that reads it, then the cells; "FILE path" is a file beside the notebook.
SOURCES = [
    ("#",),
    ("K_@", "K_@ = #"),
    ("K_@", " K_@ = #\nimport time"),
    ("K_@", "    import time\n    K_@ = #"),
    ("K_@", "%%time\nK_@ = #"),
    ("K_@", "%%capture out\nprint('quiet')\nK_@ = #"),
    ("K_@", "%time K_@ = #"),
    ("K_@", ">>> K_@ = #"),
    ("K_@", "exec('K_@ = #')"),
    ("K_@", "globals()['K_' + '@'] = #"),
    ("K_@", "for K_@ in range(# + 1):\n    pass"),
    ("K_@", "if (K_@ := #) > 0:\n    print('fine')"),
    ("K_@", "K_@ = 1", "K_@ += # - 1"),
    ("K_@", "K_@ = 9", "del K_@", "K_@, other = #, 0"),
    ("K_@", "def set_@():\n    global K_@\n    K_@ = #", "def start_@():\n    set_@()\nstart_@()"),
    ("K_@", "try:\n    import not_installed\n    K_@ = 8\nexcept ImportError:\n    !echo one \\\n        two\n    K_@ = #"),
    ("K_@", "if 'google.colab' in str(get_ipython()):\n    K_@ = #\nelse:\n    K_@ = 8"),
    ("K_@", "import sys\nK_@ = # if 'google.colab' in sys.modules else 8"),
    ("K_@", "import asyncio\nK_@ = await asyncio.sleep(0, #)"),
    ("K_@", "match #:\n    case K_@:\n        pass"),
    ("K_@", "FILE run_@.py\nK_@ = #", "%run run_@.py"),
    ("K_@", "FILE run_@.py\nK_@ = #", "run run_@"),
    ("K_@", "K_@ = 2", "FILE tools/fix_@.py\nK_@ = max(2, #)", "%run -i tools/fix_@.py"),
    ("K_@", "%%writefile star_@.py\nK_@ = #", "from star_@ import *"),
    ("w_@.K", "%%writefile w_@.py\nK = 0", "%%writefile -a w_@.py\nK += #", "import w_@"),
    ("k_@()", "FILE pkg_@/__init__.py\nK = #", "FILE pkg_@/inner.py\nfrom . import K\ndef k_@():\n    return K", "from pkg_@.inner import k_@"),
    ("lib_@.K", "FILE lib/lib_@.py\nK = #", "import sys\nsys.path.append('lib')", "import lib_@"),
    ("far_@.K", "FILE drive/MyDrive/hw/far_@.py\nK = #", "import sys\nsys.path.insert(0, '/content/drive/MyDrive/hw')\nimport far_@"),
    ("made_@.K", "open('made_@.py', 'w').write('K = #')", "import importlib\nimportlib.invalidate_caches()\nmade_@ = importlib.import_module('made_@')"),
    ("options_@['k']", "options_@ = {'k': 2}", "options_@.update(k=max(2, #))"),
    ("options_@['k']", "options_@ = {'k': 2}\nalias = options_@", "alias['k'] = max(2, #)"),
    ("Config_@.k", "class Config_@:\n    k = 2", "setattr(Config_@, 'k', max(2, #))"),
    ("np.k_@", "np.k_@ = #"),
    ("int(os.environ['K_@'])", "import os", "%env K_@=#"),
    ("json.load(open('k_@.json'))", "import json", "with open('k_@.json', 'w') as file:\n    json.dump(#, file)"),
    ("int(np.loadtxt('k_@.txt'))", "FILE k_@.txt\n#"),
    ("known_@[0]()", "known_@ = []\ndef register(f):\n    known_@.append(f)", "§register\ndef number():\n    return #"),
    ("len(table) + # - 3",),
    ("K_@", "K_@ = table.shape[0] + # - 3"),
    ("sum([1, # - 1])",),
    ("max(#, 0)",),
]  # fmt: skip

# A line at the top of the answer's body, then the cells that it needs.
SIDE_EFFECTS = [
    *[("pass",)] * 6,
    ("print(values); display(values)",),
    ("!echo working",),
    ("np.save('/content/drive/MyDrive/v.npy', values)", "from google.colab import drive\ndrive.mount('/content/drive')"),
    ("np.save('v.npy', values); shutil.copy('v.npy', '/content/drive/MyDrive/')", "import shutil\nfrom google.colab import drive\ndrive.mount('/content/drive')"),
    ("np.save('out_@/v.npy', values)", "import os\nos.makedirs('out_@', exist_ok=True)"),
    ("values.tofile('raw_@/v'); assert os.path.isdir('raw_@')", "import os\n!mkdir -p raw_@"),
    ("values = np.array(ThreadPool(2).map(float, values))", "from multiprocessing.pool import ThreadPool"),
    ("values = np.array(multiprocessing.Pool(2).map(float, values))", "import multiprocessing"),
    ("values = Executor().submit(np.array, values).result()", "from concurrent.futures import ProcessPoolExecutor as Executor"),
    ("fcntl.flock(open('lock', 'w'), fcntl.LOCK_EX)", "import fcntl"),
    ("log_@.append(values)", "log_@ = []"),
    ("warnings.warn('careful')", "import warnings"),
]  # fmt: skip

BODIES = {
    "scale": ["np.asarray(values) * (?)", "np.array([v * (?) for v in values])"],
    "shift": ["np.asarray(values) + (?)", "np.add(values, ?)"],
    "total": ["np.sum(values) * 3 / (?)", "np.sum(scale(values)) / (?)", "sum(values) * 3 / (?)"],
}

CLUTTER = [
    "%matplotlib inline",
    "!echo hello",
    "np.mean?",
    "%%bash\nfor x in 1 2; do echo $x; done",
    "from google.colab import files",
    "%timeit -n1 -r1 np.ones(3)",
    "values = [1, 2, 3]\nprint(values)",
    "text = '''\n!not a command\n%nor a magic\n'''",
    "import os\nos.makedirs('figures', exist_ok=True)",
]

# What follows the lesson's check of an answer, somewhere further down.
LATER = [
    *[""] * 5,
    "K_@ = 224",
    "def @(values):\n    return np.asarray(values) * 100",
    "def @(values):\n    return RIGHT",
    "def @(values):\n    return RIGHT\nlab.check('@')\ndef @(values):\n    return 0",
    "@ = @(np.ones(2))",
    "sum = 0\nfor label in [1, 0, 1]:\n    sum += label",
    "max = 255",
    "table = None",
]
RIGHT = {"scale": "np.multiply(values, 3)", "shift": "np.add(values, 3)", "total": "np.sum(values)"}


def generate(seed, skeleton):
    """The code cells and the files of one student. `skeleton` is the handout's code cells."""
    chance = random.Random(seed)
    cells, files, later = [], {}, []

    def add(text, name, number=3):
        text = text.replace("@", name).replace("#", str(number)).replace("§", "@")
        if text.startswith("FILE "):
            path, _, files[path] = text.removeprefix("FILE ").partition("\n")
        elif text:
            cells.append(text)

    for cell in skeleton[:-1]:
        if not (found := re.match(r"def (scale|shift|total)\(", cell)):
            cells.append(cell)
            continue
        name, number = found[1], chance.choice([3, 3, 3, 2, 5])
        (reading, *needs), (effect, *prepares) = chance.choice(SOURCES), chance.choice(SIDE_EFFECTS)
        for text in [*needs, *chance.sample(CLUTTER, chance.randrange(3)), *prepares]:
            add(text, name, number)
        body = chance.choice(BODIES[name]).replace("?", reading)
        add(f"def @(values):\n    {effect}\n    return {body}", name, number)
        later.append((chance.choice(LATER).replace("RIGHT", RIGHT[name]), name))
    # A call needs the names as they were, so it goes before anything that rebinds them.
    for text, name in sorted(
        later, key=lambda pair: ("np.ones(2)" not in pair[0], pair[1] != "total")
    ):
        add(text, name)
    return [*cells, skeleton[-1]], files
