"""What the real parts share: finding a program, and running it for no longer than it is needed."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time

from tests.waiting import PATIENCE


class Unavailable(Exception):
    """This machine lacks a part. The message says how to get it."""


def require(program, package):
    if not shutil.which(program):
        raise Unavailable(f"{program} is not installed (Debian package: {package})")


def scratch_env(home):
    """An environment that leads to none of the user's files, displays or buses."""
    needed = ("PATH", "TZ", "PATHEXT", "PROGRAMFILES", "SYSTEMROOT", "TEMP")  # the last four by Windows
    homes = dict.fromkeys(("HOME", "USERPROFILE", "XDG_RUNTIME_DIR"), str(home))
    return {name: os.environ[name] for name in needed if name in os.environ} | homes | {"LANG": "C.UTF-8"}


@contextlib.contextmanager
def running(command, **options):
    """Run `command` until the block ends. It stays in our process group, so Ctrl+C reaches it too."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


@contextlib.contextmanager
def reserved_port():
    """A port for a server that must be told one. Nothing listens there, and the system gives it to nobody else."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform != "linux":  # only there can the server bind a port that is held so
            holder.close()
        yield port


def wait_for(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return value
