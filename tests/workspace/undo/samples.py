"""Commands and contents for undo's tests, and ways to look into its store."""

import subprocess
import sys
from pathlib import Path

from hypothesis import strategies as st

GIT = "git -c user.name=T -c user.email=t@example.com"

PATHS = st.sampled_from(["a", "b", "d", "a/b", "d/a", "d/d", "d/d/b"])

SCRIPTS = st.sampled_from([
    "mkdir -p $(dirname {0}); [ -L {0} ] || echo {2} > {0}", "rm -rf {0}", "mkdir -p {0}", "mv {0} {1}",
    "[ -L {0} ] || chmod 7{2}0 {0}", "ln -s nowhere{2} {0}", "rm -rf {0}; mkdir -p {0}/d",
    "rm -rf {0}; echo {2} > {0}", "cp -R {0} {1}",
])  # fmt: skip

CALLS = st.tuples(st.booleans(), SCRIPTS, PATHS, PATHS, st.integers(0, 7))

NOISE = "head -c {} /dev/urandom > {}".format


def stored(desk):
    desk.history.store.close()
    return sum(path.stat().st_size for path in desk.data.rglob("*") if path.is_file())


def elsewhere(desk, code):
    """Another process, with a desk of its own on the same folders."""
    start = "import os, sys; from pathlib import Path; from tests.workspace.undo.conftest import Desk\n"
    start += "desk = Desk(*map(Path, sys.argv[1:]))\n"
    arguments = [sys.executable, "-c", start + code, desk.data, desk.project]
    return subprocess.Popen(arguments, cwd=Path(__file__).parents[3])
