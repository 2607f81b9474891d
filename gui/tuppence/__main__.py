"""Chooses the front, and imports only that one."""

import os
import sys

from tuppence import startup


def main() -> int:
    startup.collect_garbage_less_often()
    startup.load_msgspec_alone()
    startup.skip_httpx_command_line()
    startup.put_off_rare_parts_of_httpx()
    arguments = sys.argv[1:]
    if arguments and (
        arguments[0] in ("run", "usage", "undo", "list") or arguments[0].startswith("-") or arguments[1:]
    ):
        from tuppence.cli.commands import run_command

        status = run_command(arguments)
        startup.freeze_objects()  # or Python scans and frees them all before it exits
        return status
    try:
        startup.load_qt_without_import_hook()
        from tuppence.ui.window.launch import open_window
    except ImportError:
        from tuppence.system_packages import advice, missing_for_qt

        if missing := missing_for_qt(wayland="WAYLAND_DISPLAY" in os.environ):
            sys.exit(f"Tuppence's window needs {', '.join(missing)}.\n{advice(missing)}")
        raise
    return open_window(arguments[0] if arguments else None)


if __name__ == "__main__":
    sys.exit(main())
