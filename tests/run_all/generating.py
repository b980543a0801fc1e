"""Seeded notebooks full of what students do around an answer.

Each answer needs the number 3. A notebook gets it, or a wrong number, in one of many ways. Nothing
here says whether the result is right: IPython does.
"""

import random
import re

from droidlab_check.notebook.cells import Cell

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
    ("K_@", "FILE run_@.py\nK_@ = #", "globals().pop('run', None)", "run run_@"),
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
    ("sum([1, # - 1])",),
    ("max(#, 0)",),
    ("len(sets_@)", "sets_@ = [0] * 6\nkept = sets_@", "del kept[#:]"),
    ("len(sets_@)", "sets_@ = [0] * (# + 1)\nlist.pop(*[sets_@])"),
    ("K_@", "K_@ = #", "%%timeit -n1 -r1\nK_@ = 8"),
    ("K_@", "K_@ = 8", "FILE shadow_@.py\nK_@ = #", "from shadow_@ import *"),
    ("np.k_@", "np.k_@ = 8", "FILE patch_@.py\nimport numpy\nnumpy.k_@ = #", "import patch_@"),
    ("len(os.listdir('unpacked_@'))", "import os, shutil, zipfile\nwith zipfile.ZipFile('@.zip', 'w') as archive:\n    [archive.writestr(str(n), '') for n in range(#)]", "shutil.unpack_archive('@.zip', 'unpacked_@')"),
    ("K_@", "import time\nK_@ = time.sleep(0.1) or #"),
]  # fmt: skip

FROM_THE_LESSON = [
    ("len(table) + # - 3",),
    ("K_@", "K_@ = table.shape[0] + # - 3"),
    ("supplied.THREE + # - 3", "import supplied"),
    ("K_@", "from supplied import *\nK_@ = THREE + # - 3"),
]
SLOW = ("K_@", "import time\nK_@ = time.sleep(11) or #")
"""Past the first run's limit."""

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

# Between an answer and its check.
STRAIGHT_AFTER = [
    *[("",)] * 12,
    ("FILE other_@.py\ndef @(*given):\n    return 0", "from other_@ import *"),
    ("%%timeit -n1 -r1\ndef @(*given):\n    return RIGHT",),
    ("%%time\ndef @(*given):\n    return RIGHT",),
    ("mine_@ = @\ndel @\n@ = mine_@",),
]

# What follows the lesson's check of an answer, somewhere further down.
LATER = [
    *[""] * 5,
    "K_@ = 224",
    "def @(values):\n    return np.asarray(values) * 100",
    "def @(*given):\n    return RIGHT",
    "def @(*given):\n    return RIGHT\nlab.check('@')\ndef @(values):\n    return 0",
    "@ = [@]",
    "sum = 0\nfor label in [1, 0, 1]:\n    sum += label",
    "max = 255",
    "table = None",
]
RIGHT = {
    "scale": "np.multiply(*given, 3)",
    "shift": "np.add(*given, 3)",
    "total": "np.sum(*given)",
}

# For each step that changes the table `days`, ways to take it.
STEPS = {
    "dropped": [
        *("days = days.dropna()", "days.dropna(inplace=True)", "days = days.fillna(0)"),
        *("same = days\nsame.drop(index=1, inplace=True)", "kept = days.dropna()"),
    ],
    "doubled": [
        *("days = days * 2", "days['mm'] = days['mm'] + days['mm']", "days = days ** 2"),
        *("same = days\nsame.loc[:, 'mm'] *= 2", "days = days.dropna() * 2"),
    ],
}


class Student:
    """Fills in a handout's `skeleton`, a list of cells, for these of its functions.

    In a built-in assignment, an answer calls `worked.NAME` if its number is 3.
    """

    def __init__(self, seed, skeleton, functions):
        self._chance, self._is_slow = random.Random(seed), seed % 100 == 99
        self.cells, self.files, self._later = [], {}, []
        steps = iter(STEPS.values())
        for cell in skeleton[:-1]:
            found = cell.is_code and re.match(r"def (\w+)\(", cell.text)
            if found and found[1] in functions:
                self._answer(found[1])
            elif cell.text == "# YOUR CODE HERE":
                self._add(self._chance.choice(next(steps)))
            else:
                self.cells.append(cell)
        for text, name in self._later:
            self._add(text, name)
        self.cells.append(skeleton[-1])

    def with_checks_removed(self):
        """The cells, with some of the lesson's own calls of `lab.check` gone or commented out."""
        cells = []
        for cell in self.cells:
            is_check = re.fullmatch(r'lab\.check\("(dropped|doubled|scale)"\)', cell.text)
            ways = [[cell], [cell], [], [Cell("", f"# {cell.text}")]] if is_check else [[cell]]
            cells += self._chance.choice(ways)
        return cells

    def _answer(self, name):
        choice, number = self._chance.choice, self._chance.choice([3, 3, 3, 2, 5])
        sources = SOURCES + FROM_THE_LESSON * (name in BODIES)
        reading, *needs = SLOW if self._is_slow else choice(sources)
        effect, *prepares = choice(SIDE_EFFECTS)
        self._is_slow = False
        for text in [*needs, *self._chance.sample(CLUTTER, choice(range(3))), *prepares]:
            self._add(text, name, number)
        if name in BODIES:
            head, body = "def @(values):", choice(BODIES[name])
        else:
            head = "import worked\ndef @(*given):\n    values = np.ones(3)"
            body = "worked.@(*given) if (?) == 3 else None"
        self._add(f"{head}\n    {effect}\n    return {body.replace('?', reading)}", name, number)
        for text in choice(STRAIGHT_AFTER):
            self._add(text, name)
        self._later.append((choice(LATER), name))

    def _add(self, text, name="", number=3):
        text = text.replace("RIGHT", RIGHT.get(name, "worked.@(*given)"))
        text = text.replace("@", name).replace("#", str(number)).replace("§", "@")
        if text.startswith("FILE "):
            path, _, self.files[path] = text.removeprefix("FILE ").partition("\n")
        elif text:
            self.cells.append(Cell("", text))
