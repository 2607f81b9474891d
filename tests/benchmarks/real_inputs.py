"""Inputs that nobody made for a benchmark: the sources of Python's own library, repeated as needed."""

import subprocess
import sysconfig
import time
from functools import cache
from itertools import count, islice
from pathlib import Path

from tests.e2e.parts.package_index import write

_GIT = "git", "-c", "user.name=Ada", "-c", "user.email=ada@example.org", "-c", "gc.auto=0"


@cache
def _library():
    top = Path(sysconfig.get_path("stdlib"))
    names = (it.relative_to(top) for it in sorted(top.rglob("*.py")))
    return {
        str(it): (top / it).read_bytes().decode(errors="ignore")
        for it in names
        if it.parts[0] not in ("site-packages", "test")
    }


def sources(number):
    """That many files by name, no two of them equal."""
    rounds = ((f"lib_{n}/{name}", text) for n in count() for name, text in _library().items())
    return {name: f"# {name}\n{text}" for name, text in islice(rounds, number)}


def text(length):
    whole = "".join(_library().values())
    return (whole * (1 + length // len(whole)))[:length]


def repository(project, number):
    write(project, sources(number))
    time.sleep(1)  # git reads a file again if it is as new as the index
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"], ["gc"]):
        git(project, *words)


def git(project, *words, given=None):
    return milliseconds(
        subprocess.run, [*_GIT, *words], cwd=project, input=given, check=True, capture_output=True
    )


def milliseconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return (time.perf_counter() - started) * 1000
