"""Chooses the front, and imports only that one."""

import gc
import os
import sys

# Imports make many objects and little garbage, so the usual pass for each 700 of them finds nothing.
gc.set_threshold(100_000)
# httpx imports its own command line, with click, rich and Pygments, unless that import fails.
sys.modules["httpx._main"] = None  # type: ignore[assignment]


def main() -> int:
    arguments = sys.argv[1:]
    if arguments and (
        arguments[0] in ("run", "usage", "undo", "list") or arguments[0].startswith("-") or arguments[1:]
    ):
        from tuppence.cli.commands import run_command

        return run_command(arguments)
    try:
        from tuppence.ui.window.launch import open_window
    except ImportError:
        from tuppence.system_packages import advice, missing_for_qt

        if missing := missing_for_qt(wayland="WAYLAND_DISPLAY" in os.environ):
            sys.exit(f"Tuppence's window needs {', '.join(missing)}.\n{advice(missing)}")
        raise
    return open_window(arguments[0] if arguments else None)


if __name__ == "__main__":
    sys.exit(main())
