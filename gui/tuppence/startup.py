"""Workarounds that make start-up quick and keep the window smooth. Importing this applies none of them."""

import builtins
import dis
import gc
import linecache
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

_UI = "tuppence.ui."
_M_ARENA_MAX = -8
_replacing = threading.Lock()


def collect_garbage_less_often() -> None:
    """Imports make many objects and little garbage, so the usual pass after every 700 finds nothing."""
    gc.set_threshold(100_000)


def load_msgspec_alone() -> None:
    """msgspec prefers `typing_extensions` if it is installed, for three names that Python has itself."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import msgspec  # noqa: F401
        finally:
            del sys.modules["typing_extensions"]


def share_one_heap() -> None:
    """glibc gives each thread a heap, and none can use what another has freed. Call this before any thread starts."""
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # musl has none
            mallopt(_M_ARENA_MAX, 1)


def skip_httpx_command_line() -> None:
    """httpx imports its own command line, with click, rich and Pygments, unless that import fails."""
    sys.modules["httpx._main"] = None  # type: ignore[assignment]


def put_off_rare_parts_of_httpx() -> None:
    """httpx imports these for international names, SOCKS and its own certificates. Each loads when first used."""
    for name in ("idna", "socksio", "certifi"):
        if name not in sys.modules:
            stand_in = sys.modules[name] = _empty_module(name)
            vars(stand_in)["__getattr__"] = partial(_from_real_module, stand_in)


def _from_real_module(stand_in: ModuleType, attribute: str) -> Any:
    name = stand_in.__name__
    with _replacing:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
    return getattr(import_module(name), attribute)


def load_qt_without_import_hook() -> None:
    """PySide's hook reads each new module's source for `__feature__`, which Tuppence does not use."""
    plain = getattr(builtins, "__orig_import__", builtins.__import__)  # a bundle has loaded Qt already
    builtins.__import__ = partial(_without_stub_writers, plain)
    try:
        import PySide6.QtCore  # noqa: F401
    finally:
        vars(builtins).update(__import__=plain, __orig_import__=plain)
    linecache.clearcache()  # what the hook read meanwhile


def _without_stub_writers(
    plain: Callable[..., ModuleType], name: str, *details: Any, **named: Any
) -> ModuleType:
    """PySide compiles its tools for writing .pyi files at every launch. They get empty modules instead."""
    if name == "shibokensupport.signature.lib":
        for tool in (f"{name}.enum_sig", f"{name}.pyi_generator"):
            sys.modules.setdefault(tool, _empty_module(tool))
    return plain(name, *details, **named)


def _empty_module(name: str) -> ModuleType:
    return module_from_spec(ModuleSpec(name, None))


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

    if name.startswith(_UI) and name not in sys.modules:
        # PySide builds a class when it is first named, and crashes if two threads do so at once.
        for module, qt_class in await asyncio.to_thread(list, _qt_names_in(name, set())):
            if qt_class not in vars(import_module(module)):
                getattr(sys.modules[module], qt_class)
                await asyncio.sleep(0)
    return await asyncio.to_thread(import_module, name)


def _qt_names_in(name: str, seen: set[str]) -> Iterator[tuple[str, str]]:
    """The classes that importing this part of the window would name, each after its Qt module."""
    seen.add(name)
    loader: Any = getattr(find_spec(name), "loader", None)
    source = ""
    for step in dis.get_instructions(loader.get_code(name)):
        if step.opname == "MAKE_FUNCTION" or "JUMP" in step.opname:  # the imports are over
            return
        if step.opname == "IMPORT_NAME":
            source = step.argval
        elif step.opname == "IMPORT_FROM" and source.startswith("PySide6."):
            yield source, step.argval
        elif step.opname == "IMPORT_FROM" and source.startswith(_UI):
            is_package = getattr(find_spec(source), "submodule_search_locations", None)
            part = f"{source}.{step.argval}" if is_package else source
            if part not in seen and part not in sys.modules:
                yield from _qt_names_in(part, seen)
