"""The folders that belong to the operating system, and the secrets and projects in them."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from tuppence.workspace.disk.protected import is_secret_file

_LINUX = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys",
    "/nix", "/run/current-system", "/gnu", "/snap", "/home/linuxbrew/.linuxbrew",
    "/var/lib/ca-certificates", "/var/lib/dpkg", "/var/lib/gems", "/var/lib/ghc", "/var/lib/snapd/snap",
    "/var/lib/texmf", "/var/cache/fontconfig",
)  # fmt: skip
_MACOS = (
    "/usr", "/bin", "/sbin", "/etc", "/opt", "/dev", "/nix", "/Applications", "/Library",
    "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/System/iOSSupport",
    "/var/select", "/var/db/dyld", "/var/db/timezone", "/var/db/xcode_select_link",
)  # fmt: skip
SYSTEM_FOLDERS = _MACOS if sys.platform == "darwin" else _LINUX

# People keep projects in these, beside what the system has there.
_SHARED = ("/opt", "/usr/src", "/usr/local/src")


def system_secrets() -> list[str]:
    return ["/Library/Keychains", *_private_in("/etc")]


def projects_in_system(folder: Path) -> Iterator[str]:
    for shared in _SHARED:
        with suppress(OSError), os.scandir(shared) as entries:
            yield from [it.path for it in entries if folder.is_relative_to(it.path) or is_project(it.path)]


def is_project(folder: str) -> bool:
    """Whether it is a project. Version managers and Homebrew are checkouts too, so they are excluded."""
    return any(os.path.lexists(f"{folder}/{name}") for name in (".git", ".env")) and not any(
        os.path.lexists(f"{folder}/{name}") for name in ("shims", "nvm.sh", "Cellar", "bin/flutter")
    )


@cache
def _private_in(top: str) -> list[str]:
    """What this user can read and others cannot, such as root's `shadow`, and services' `.env` files."""
    found, pending = [], [top]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                status = entry.stat(follow_symlinks=False)
                is_folder = stat.S_ISDIR(status.st_mode)
                if not (is_folder or (stat.S_ISREG(status.st_mode) and status.st_size)):
                    continue
                is_named_secret = is_secret_file(entry.name) and not entry.name.endswith(".pem")
                if is_named_secret or not status.st_mode & stat.S_IROTH:
                    found += [entry.path] * os.access(entry.path, os.R_OK)
                elif is_folder:
                    pending.append(entry.path)
    return found
