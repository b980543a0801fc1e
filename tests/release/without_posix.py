"""Imported at start-up, this takes from droidlab what macOS or Windows would not give it."""

import builtins
import os
import sys

POSIX_ONLY = {"fcntl", "grp", "pty", "pwd", "resource", "termios"}
real_import = builtins.__import__


def guarded_import(name, globals=None, *more, **options):
    # Libraries choose their own way on each system, so only ours are held to the list.
    if name in POSIX_ONLY and (globals or {}).get("__name__", "").startswith("droidlab"):
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    return real_import(name, globals, *more, **options)


builtins.__import__ = guarded_import
sys.modules["pyseccomp"] = None
for name in ("chown", "fork", "forkpty", "geteuid", "killpg", "sched_getaffinity", "setsid"):
    delattr(os, name)
