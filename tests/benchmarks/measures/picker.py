"""The @ picker, from a key to its painted answer. Floor: the same among 100 files."""

from functools import partial

from tests.benchmarks.figures import Figure, typical

_FILES = 100_000


def measure(bench):
    taken = typical(1, **{str(count): partial(bench.window, "picker.pick", count) for count in (100, _FILES)})
    many, few = taken[str(_FILES)], taken["100"]
    yield Figure(f"@ picker, {_FILES:,} files: the usual key", many["usual"], few["usual"], at_most=30)
    yield Figure(f"@ picker, {_FILES:,} files: the slowest key", many["slowest"], few["slowest"], at_most=30)
    yield Figure(f"@ picker, {_FILES:,} files: the first listing", many["listing"], few["listing"])
