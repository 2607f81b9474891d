"""Chooses the front, and imports only that one."""

import gc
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
    from tuppence.ui.launch import open_window

    return open_window(arguments[0] if arguments else None)


if __name__ == "__main__":
    sys.exit(main())
