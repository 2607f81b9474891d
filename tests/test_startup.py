"""Each private part of another package that Tuppence uses. These fail when the part moves."""

import ast
import asyncio
import contextvars
import inspect
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import qasync

from tests.waiting import until

ROOT = Path(__file__).parent.parent


def printed(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_importing_patches_nothing():
    code = """
import builtins, codecs, gc, importlib, pkgutil, sys, tuppence, PySide6.QtCore
def state():
    blocked = [name for name, module in sys.modules.items() if module is None]
    collector = gc.get_threshold(), gc.isenabled(), gc.get_freeze_count()
    return builtins.__import__, blocked, collector, sys.getswitchinterval(), sys.excepthook
before, registered = state(), []
codecs.register = registered.append
for module in pkgutil.walk_packages(tuppence.__path__, "tuppence."):
    if not module.name.endswith(("processes.windows", "desktop_bus")):  # each is for one platform
        importlib.import_module(module.name)
print(state() == before, registered, "tuppence.ui.window.launch" in sys.modules)
"""
    assert printed(code) == ["True", "[]", "True"]


def test_httpx_leaves_out_its_command_line():
    code = "import sys; from tuppence import startup; {}; import httpx; print('click' in sys.modules)"
    assert printed(code.format("pass")) == ["True"]
    assert printed(code.format("startup.skip_httpx_command_line()")) == ["False"]


def test_pysides_import_hook_is_removed():
    code = (
        "from tuppence import startup; {}; import PySide6.QtWidgets; print('feature' in __import__.__name__)"
    )
    assert printed(code.format("pass")) == ["True"]
    assert printed(code.format("startup.load_qt_without_import_hook()")) == ["False"]


def test_anyio_has_nothing_left_to_import_on_the_event_loop():
    code = """
import asyncio, sys, anyio
from tuppence import startup
startup.load_anyio_backend()
before = set(sys.modules)
asyncio.run(anyio.sleep(0))
print(len(set(sys.modules) - before))
"""
    assert printed(code) == ["0"]


@pytest.mark.parametrize("name", ["_add_reader", "_add_writer"])
def test_qasync_still_lacks_the_context_parameter(name):
    assert list(inspect.signature(getattr(qasync.QEventLoop, name)).parameters) == [
        "self",
        "fd",
        "callback",
        "args",
    ]


def test_genai_prices_parses_both_forms_of_a_saved_table():
    code = """
import json
from tuppence.llm.prices.price_source import parsed
model = {"id": "m", "match": {"equals": "m"}, "prices": {}}
providers = [{"id": "p", "name": "P", "api_pattern": "p", "models": [model]}]
for table in (providers, {"units": {}, "providers": providers}):
    print(parsed(json.dumps(table).encode())[0].models[0].id)
"""
    assert printed(code) == ["m", "m"]


def test_each_package_with_a_private_part_in_use_is_capped():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for name in ("genai-prices", "httpx[", "pyside6", "qasync"):
        assert "<" in next(it for it in dependencies if it.startswith(name))


def test_no_other_module_imports_a_private_name():
    importers = {
        path.name
        for path in (ROOT / "gui").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if "._" in f"{getattr(node, 'module', '')}.{alias.name}".replace(".__", "")
    }
    assert importers == {"price_source.py"}


async def test_callbacks_keep_their_order_and_context_past_a_fault():
    loop, seen, variable = asyncio.get_running_loop(), [], contextvars.ContextVar("variable")
    loop.set_exception_handler(lambda _, context: seen.append(type(context["exception"])))
    variable.set("scheduled")
    loop.call_soon(divmod, 1, 0)
    loop.call_soon(seen.append, "cancelled").cancel()
    loop.call_soon(lambda: seen.append(variable.get()))
    variable.set("later")
    await until(lambda: len(seen) == 2)
    assert seen == [ZeroDivisionError, "scheduled"]
