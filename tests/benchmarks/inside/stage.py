"""Plays a scene in a window's own event loop. A scene is a coroutine function, named as MODULE.FUNCTION."""

import importlib
import os


async def play(scene, window, *arguments):
    try:
        module, name = scene.split(".")
        result = await getattr(importlib.import_module(f"{__package__}.{module}"), name)(window, *arguments)
    except Exception:
        importlib.import_module("traceback").print_exc()
        os._exit(1)
    print(importlib.import_module("json").dumps(result), flush=True)
    os._exit(0)
