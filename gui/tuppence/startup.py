"""Workarounds that make start-up quick and keep the window smooth. Importing this applies none of them."""

import builtins
import gc
import sys
from importlib import import_module
from types import ModuleType


def collect_garbage_less_often() -> None:
    """Imports make many objects and little garbage, so the usual pass after every 700 finds nothing."""
    gc.set_threshold(100_000)


def skip_httpx_command_line() -> None:
    """httpx imports its own command line, with click, rich and Pygments, unless that import fails."""
    sys.modules["httpx._main"] = None  # type: ignore[assignment]


def load_qt_without_import_hook() -> None:
    """PySide's hook reads each new module's source for `__feature__`, which Tuppence does not use."""
    import PySide6.QtCore  # noqa: F401

    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)


def switch_threads_sooner() -> None:
    """A thread that imports or searches must hand the interpreter back well within a frame."""
    sys.setswitchinterval(0.0005)


def freeze_objects() -> None:
    """What start-up makes stays alive, and each scan of it by the garbage collector would cost frames."""
    gc.freeze()


def load_anyio_backend() -> None:
    """Call this in a thread. Otherwise httpx's first request imports the backend on the event loop."""
    import anyio

    anyio.run(anyio.sleep, 0)


async def import_in_thread(name: str) -> ModuleType:
    """A large import on the event loop would freeze the window."""
    import asyncio  # not at the top, which runs before the garbage collector is tuned

    return await asyncio.to_thread(import_module, name)
