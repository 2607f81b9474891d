"""Chooses the front, and imports only that one."""

import sys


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
