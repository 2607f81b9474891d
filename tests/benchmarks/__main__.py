"""Measures Tuppence beside its floors, and prints a Markdown table."""

import argparse
import importlib
import os
import platform
import sys
import time
from importlib.metadata import version

from tests.benchmarks import bench, figures
from tests.e2e.parts.processes import Unavailable

# Each is a module of `measures`, whose `measure(bench)` yields figures.
NAMES = (
    "launch",
    "memory",
    "long_use",
    "long_chats",
    "streaming",
    "many_chats",
    "batch",
    "steps",
    "headless",
    "stop",
    "grep",
    "undo",
    "change_lists",
    "changes",
    "files",
    "copies",
    "repositories",
    "command",
    "usage",
    "others",
    "search",
    "picker",
)


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)} (default: all)")
    names = parser.parse_args().names or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"there is no measure {unknown[0]}; choose from {', '.join(NAMES)}")
    started, load = time.monotonic(), os.getloadavg()[0]
    with bench.start() as ready:
        print(figures.HEADER)
        for name in names:
            ready.empty_project()  # or a measure would find the files of the one before
            for figure in importlib.import_module(f"tests.benchmarks.measures.{name}").measure(ready):
                print(figure, flush=True)
    print(
        f"\nPython {platform.python_version()}, PySide6 {version('PySide6-Essentials')}, "
        f"httpx {version('httpx')}, {os.cpu_count()} cores. Took {time.monotonic() - started:.0f} s; "
        f"load average {load:.1f} before and {os.getloadavg()[0]:.1f} after."
    )


if __name__ == "__main__":
    try:
        main()
    except Unavailable as error:
        sys.exit(str(error))
