"""The bounds that a child process sets itself before it parses a stranger's file."""

import sys
from contextlib import suppress

MOST_MEMORY = 2**30
MOST_SECONDS = 60  # also in case Tuppence is no longer there to end it


def limit_resources() -> None:
    if sys.platform != "win32":
        import resource

        limits = {resource.RLIMIT_AS: MOST_MEMORY, resource.RLIMIT_CPU: MOST_SECONDS, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            with suppress(ValueError, OSError):  # it is lower already, or macOS does not take it
                resource.setrlimit(kind, (most, most))
