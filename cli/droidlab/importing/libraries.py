"""The libraries that a draft needs."""

import importlib.metadata
import re
import sys
import unittest

from droidlab.importing.draft import Draft
from droidlab.release.libraries import locking
from droidlab_kit.source.reading import Source

_NOSE = re.compile(r"(?m)^([ \t]*)from nose\.tools import (\([^)]*\)|.*)")
_NOSE_SHORT = {"ok_": "assertTrue", "eq_": "assertEqual"}
_SAME_NAME = """altair babypandas datascience folium geopandas hypothesis networkx nltk plotly
    polars pytest statsmodels sympy xarray xgboost"""
_ON_PYPI = {name: name for name in _SAME_NAME.split()}
_ON_PYPI |= {"bs4": "beautifulsoup4", "nose": "pynose", "yaml": "pyyaml"}
"""Libraries that courses often import. No other name is guessed, since anyone may own it there."""
_FOR_PANDAS = {"_excel(": "openpyxl", "_parquet(": "pyarrow"}
_FOR_THE_OLD_TOOL = re.compile(r"otter|nb[a-z2]|jupyter|ipykernel|ipython$|notebook|tornado|.*pdf")


def replace_nose(draft: Draft) -> None:
    """nose no longer runs on Colab's Python. Its assertions were unittest's, under other names."""
    methods = {
        re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name): name
        for name in dir(unittest.TestCase)
        if name.startswith("assert") and "Equals" not in name
    }
    methods |= {f"{n}s": m for n, m in methods.items() if n.endswith("equal")} | _NOSE_SHORT

    def replaced(found: re.Match[str]) -> str:
        names = re.findall(r"\w+", found[2].partition("#")[0])
        names = names or [n for n in methods if any(n in part.source for part in draft.parts)]
        if not methods.keys() >= set(names):
            return found[0]
        lines = ["import unittest", *(f"{n} = unittest.TestCase().{methods[n]}" for n in names)]
        return "\n".join(found[1] + line for line in lines)

    for part in [*draft.code, *draft.tests]:
        part.source = _NOSE.sub(replaced, part.source)


def requirements_text(draft: Draft) -> str:
    """The libraries that the notebook lists, installs or imports."""
    code = "\n".join(part.source for part in [*draft.code, *draft.tests])
    installed = " ".join(re.findall(r"(?m)^\s*[!%]\s*pip3? install ([^#\n]*)", code)).split()
    lines = (line.strip() for line in [*draft.requirements, *installed])
    listed = (re.fullmatch(r"([A-Za-z][\w-]*)\s*([<>=~!\[;#].*)?", line) for line in lines)
    names = {locking.library_name(found[1]) for found in listed if found}
    libraries = {name for name in names if not _FOR_THE_OLD_TOOL.match(name)}
    libraries |= {library for call, library in _FOR_PANDAS.items() if call in code}
    known = {name.replace("-", "_"): name for name in libraries} | _ON_PYPI
    known |= {module: name for name, one in locking.locked().items() for module in one.imports}
    for module in sorted(_imported(draft) - sys.stdlib_module_names - {"IPython", "google"}):
        if library := known.get(module) or _installed_library(module):
            libraries.add(locking.library_name(library))
        else:
            draft.notes.append(
                f"{module} is imported. If it is a library, add it to requirements.txt."
            )
    return "".join(f"{name}\n" for name in sorted(libraries))


def _imported(draft: Draft) -> set[str]:
    """By the notebook and by its own modules, less those modules."""
    cells = [part.cell for part in [*draft.code, *draft.tests]]
    modules = draft.modules_used_by(cells)
    own = {name for module in modules for name in module.place.removesuffix(".py").split("/")}
    return {name for s in Source([*cells, *modules]).statements for name in s.imports} - own


def _installed_library(module: str) -> str | None:
    libraries = importlib.metadata.packages_distributions().get(module)
    return libraries[0] if libraries else None
