"""Brings a machine that has only Python to where Tuppence runs. Standard library only."""

from __future__ import annotations  # macOS brings Python 3.9, from which uv can fetch a newer one

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
OWN_UV = ROOT / ".cache" / "uv"
SCRIPTS = "Scripts" if os.name == "nt" else "bin"

sys.path.insert(0, str(ROOT / "gui"))
from tuppence.system_packages import Package, advice, install_line, loads, missing_for_qt  # noqa: E402

# Debian ships Python without the module that puts pip in a virtual environment.
ENSUREPIP = Package(f"python3.{sys.version_info.minor}-venv", "python3-pip", "python-pip")


def prepare_system(front: str = "window", *, to_bundle: bool = False) -> None:
    """Asks for all in one go, since a user may have to find an administrator for it."""
    missing = {} if front == "terminal" else missing_for_qt(wayland=front == "wayland")
    if to_bundle and sys.platform == "linux":
        missing |= missing_for_pyinstaller()
    if not (find_uv() or importlib.util.find_spec("ensurepip")):
        missing["Python's ensurepip module"] = ENSUREPIP
    if missing:
        install_system_packages(missing)


def install_python_packages(*options: str) -> None:
    """Install what uv.lock lists into .venv, and leave whatever else is there."""
    # Only for this command. If Tuppence inherited the variable, uv in a user's project would install here.
    sync = [uv(), "sync", "--project", str(ROOT), "--frozen", "--inexact", *options]
    if not succeeds(sync, UV_PROJECT_ENVIRONMENT=str(VENV)):
        sys.exit("Tuppence's Python packages could not be installed. Mend the error above and try again.")


def find_uv() -> str | None:
    return shutil.which("uv") or shutil.which("uv", path=OWN_UV / SCRIPTS)


def uv() -> str:
    if found := find_uv():
        return found
    say(f"Installing uv in {OWN_UV}")
    make_environment = [sys.executable, "-m", "venv", "--clear", str(OWN_UV)]
    install = [str(OWN_UV / SCRIPTS / "python"), "-m", "pip", "install", "--quiet", "uv"]
    if not (succeeds(make_environment) and succeeds(install)):
        sys.exit("uv could not be installed. Mend the error above, or install uv, and try again.")
    return str(OWN_UV / SCRIPTS / "uv")


def missing_for_pyinstaller() -> dict[str, Package]:
    missing = {} if shutil.which("objdump") else {"objdump": Package("binutils", "binutils", "binutils")}
    library = f"libpython3.{sys.version_info.minor}"
    if sys.base_prefix == "/usr" and not loads(f"{library}.so.1.0"):  # Debian's Python runs without it
        missing[library] = Package(library, "python3-libs", "python")
    return missing


def install_system_packages(missing: dict[str, Package]) -> None:
    """Install as root or through sudo. Failing that, exit with the line that does it."""
    say(f"Tuppence needs {', '.join(missing)}.")
    if (line := install_line(missing)) and (os.geteuid() == 0 or shutil.which("sudo")):
        say(f"Running: {line}")
        if succeeds(["sh", "-c", line]):
            return
    sys.exit(advice(missing))


def succeeds(command: list[str], **variables: str) -> bool:
    """Standard input and output stay untouched: they belong to `tuppence run`."""
    environment = {**os.environ, **variables}
    done = subprocess.run(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    return done.returncode == 0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
