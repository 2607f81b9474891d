"""What a launch and a plain run may load, and each private part of another package that Tuppence uses."""

import ast
import asyncio
import contextvars
import inspect
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import qasync

from tests.harness import lab_config
from tests.waiting import until

ROOT = Path(__file__).parent.parent

# Modules and packages. If your import fails these tests, move it into the function that needs it.
NOT_IN_A_PLAIN_RUN = """
    azure botocore google.auth .app.providers.clouds .llm.auth.sign_in .llm.models.cloud_models
    PIL PySide6.QtNetwork genai_prices pathspec pygments pypdf tomlkit tree_sitter yaml
    .app.providers.downloads .app.providers.editor .cli .llm.clients.anthropic .llm.clients.gemini
    .llm.clients.ollama .llm.clients.openai_responses .store.search .tools.mcp.launch .tools.mcp.server
    .tools.mcp.tool .ui.changes.tab .ui.chat.dock .ui.commands.batch_page .ui.commands.gallery .ui.diff
    .ui.files .ui.settings .ui.usage .ui.window.welcome .workspace.private_git .workspace.web
    anyio argparse certifi.core httpcore difflib fractions idna.core socksio.socks5 .app.runs.direct .llm.calls.diagnosis
    .tools.builtin.changes
    .tools.builtin.patch_plan .tools.builtin.shell_notes .tools.mcp.notation .ui.kit.file_dialogs
    .workspace.content.documents .workspace.content.edits .workspace.content.patches .workspace.git.history
"""
NOT_BEFORE_THE_FIRST_PAINT = """
    anyio dataclasses difflib httpx keyring markdown_it re2 .agent.loop .app.mcp .app.providers.key_checks
    .app.runs.agent_factory .core.changes .definitions.library .llm.calls.reply .llm.clients .tools.builtin
    .tools.registry .ui.changes.endings .ui.metrics .ui.transcript .ui.window.actions .workspace.content
    .workspace.git .workspace.processes .workspace.sandbox.caches .workspace.search .workspace.undo
    .agent.features.metrics .app.runs.run .workspace.permissions.permissions .workspace.shell
"""
MOST_OWN_MODULES_BEFORE_THE_FIRST_PAINT = 200

LAUNCH_AND_RUN = """
import asyncio, json, pathlib, sys
from tuppence import startup
startup.skip_httpx_command_line()
startup.put_off_rare_parts_of_httpx()
startup.load_qt_without_import_hook()
from PySide6 import QtWidgets
from tuppence.ui.window import launch

async def use():
    app = launch.Application()
    window = launch.show_window(app, pathlib.Path(sys.argv[1]))
    await window.painted.wait()
    painted = [name for name, module in sys.modules.items() if module]
    await window.load()
    window.chat_page.composer.editor.text = "Hello"
    window.chat_page.composer.submitted.emit()
    end = await window.bridge.current.chat.run.task
    while not window.chat_page.transcript.findChild(QtWidgets.QTextBrowser):
        await asyncio.sleep(0.01)
    print(json.dumps([end.outcome.name, painted, [*sys.modules], [*vars(QtWidgets)]]))
    await launch.close_window(app, window)

launch.prepare_qt()
launch.run_with_qt(use())
"""


def printed(code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def among(modules, names):
    packages = tuple(f"tuppence{name}." if name.startswith(".") else f"{name}." for name in names.split())
    return [module for module in modules if f"{module}.".startswith(packages)]


def test_a_launch_and_a_plain_run_load_only_what_they_use(home, project, server):
    (home / "config.toml").write_text(lab_config(server))
    server.script("Hello.")
    outcome, painted, ran, widget_classes = json.loads("".join(printed(LAUNCH_AND_RUN, project)))
    assert outcome == "DONE"
    assert among(painted, NOT_BEFORE_THE_FIRST_PAINT + NOT_IN_A_PLAIN_RUN) == []
    assert among(ran, NOT_IN_A_PLAIN_RUN) == []
    assert len(among(painted, "tuppence")) <= MOST_OWN_MODULES_BEFORE_THE_FIRST_PAINT
    assert "QWizard" not in widget_classes, "PySide built every widget class. See ui/kit/viewports.py."
    assert {"QFileDialog", "QInputDialog", "QMessageBox", "QStyle"}.isdisjoint(widget_classes)


def parts_of_the_window_imported_in_threads():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "gui").rglob("*.py"))
    return sorted(set(re.findall(r'import_in_thread\(\s*"(tuppence\.ui\.[\w.]+)"', source)))


@pytest.mark.parametrize("name", parts_of_the_window_imported_in_threads())
def test_an_import_in_a_thread_leaves_pyside_no_class_to_build(name):
    code = """
import asyncio, importlib, sys
from tuppence import startup
import tuppence.ui.window.launch
def classes():
    return {name for key, it in [*sys.modules.items()] if key.startswith("PySide6.Qt") for name in vars(it)}
def watched(name):
    before, module = classes(), importlib.import_module(name)
    if name == sys.argv[1]:
        print("built:", *classes() - before)
    return module
startup.import_module = watched
asyncio.run(startup.import_in_thread(sys.argv[1]))
"""
    assert printed(code, name) == ["built:"]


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


def test_msgspec_leaves_out_typing_extensions_which_others_can_still_import():
    code = "import sys; from tuppence import startup; {}; import msgspec; print('typing_extensions' in sys.modules)"
    assert printed(code.format("pass")) == ["True"]
    assert printed(code.format("startup.load_msgspec_alone()") + "; import typing_extensions") == ["False"]


def test_pysides_import_hook_is_removed():
    code = (
        "from tuppence import startup; {}; import PySide6.QtWidgets; print('feature' in __import__.__name__)"
    )
    assert printed(code.format("pass")) == ["True"]
    for before in ("pass", "import PySide6.QtCore", "startup.load_qt_without_import_hook()"):
        assert printed(code.format(f"{before}; startup.load_qt_without_import_hook()")) == ["False"]


def test_pyside_explains_a_wrong_call_without_its_stub_writers():
    code = """
import sys
from tuppence import startup
startup.load_qt_without_import_hook()
from PySide6.QtCore import QTimer
try:
    QTimer().setInterval("soon")
except TypeError as error:
    print("setInterval(" in str(error), "argparse" in sys.modules)
"""
    assert printed(code) == ["True", "False"]


def test_the_rare_parts_of_httpx_load_when_used():
    code = """
import sys
from tuppence import startup
startup.put_off_rare_parts_of_httpx()
import httpcore, httpx
print([name for name in ("idna.core", "socksio.socks5", "certifi.core") if name in sys.modules])
print(httpx.URL("http://bücher.example").raw_host.decode())
print(type(httpcore._async.socks_proxy.socksio.socks5.SOCKS5Connection()).__name__)
print(bool(httpx.create_ssl_context(trust_env=False).get_ca_certs()))
"""
    assert printed(code) == ["[]", "xn--bcher-kva.example", "SOCKS5Connection", "True"]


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
