"""Runs the command line."""

import subprocess
import sys

TUPPENCE = [sys.executable, "-m", "tuppence"]


def tuppence(project, *arguments):
    return subprocess.run([*TUPPENCE, *arguments], cwd=project, capture_output=True, text=True)
