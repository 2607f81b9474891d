"""The `tuppence` command, with a scene started beside its window: SCENE JSON_ARGUMENTS [FOLDER]."""

import asyncio
import json
import sys

from tests.benchmarks.inside.stage import play
from tuppence import startup
from tuppence.__main__ import main

# As `main` does before it imports the window.
startup.collect_garbage_less_often()
startup.load_msgspec_alone()
startup.skip_httpx_command_line()
startup.load_qt_without_import_hook()
from tuppence.ui.window import launch  # noqa: E402

scene, arguments = sys.argv.pop(1), json.loads(sys.argv.pop(1))
show_window = launch.show_window


def show_and_play(*given):
    window = show_window(*given)
    window.scene = asyncio.create_task(play(scene, window, *arguments))
    return window


launch.show_window = show_and_play
sys.exit(main())
