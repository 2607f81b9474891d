"""What the real parts share: finding a program, and running it for no longer than it is needed."""

import contextlib
import os
import shutil
import signal
import subprocess
import time


class Unavailable(Exception):
    """This machine lacks a part. The message says how to get it."""


def require(program, package):
    if not shutil.which(program):
        raise Unavailable(f"{program} is not installed (Debian package: {package})")


def scratch_env(home):
    """An environment that leads to none of the user's files, displays or buses."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "XDG_RUNTIME_DIR": str(home), "LANG": "C.UTF-8"}


@contextlib.contextmanager
def running(command, **options):
    """Run `command` in a process group of its own, so that its children end with it."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen(command, start_new_session=True, text=True, **options) as process:
        try:
            yield process
        finally:
            for ending in (signal.SIGTERM, signal.SIGKILL):
                with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, ending)
                    process.wait(5)


def wait_for(condition, what, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return value
