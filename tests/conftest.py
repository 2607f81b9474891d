import asyncio
import inspect
import os
import time
from functools import cache

import keyring
import pytest
import shiboken6
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QApplication

from tests.e2e.parts.processes import reserved_port
from tests.fakes import agent_logs
from tests.fakes.clouds import signed_in
from tests.fakes.keyrings import MemoryKeyring
from tests.fakes.server import FakeServer
from tests.harness import Harness, lab_config
from tests.waiting import PATIENCE
from tuppence import startup
from tuppence.agent.features import retry
from tuppence.llm.prices import price_table
from tuppence.settings import found_keys
from tuppence.ui.kit.theme import set_zoom
from tuppence.ui.window.event_loop import run_with_qt
from tuppence.ui.window.launch import prepare_qt

startup.load_qt_without_import_hook()
startup.collect_garbage_less_often()
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

# No test may see the user's cloud accounts, or ask a cloud's metadata address for one.
for name in list(os.environ):
    if name.startswith(
        (
            "AWS_",
            "AZURE_",
            "CLOUDSDK_",
            "CLOUD_ML_",
            "GOOGLE_CLOUD_",
            "GOOGLE_APPLICATION_",
            "ANTHROPIC_VERTEX_",
        )
    ):
        del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true", AZURE_TOKEN_CREDENTIALS="AzureCliCredential"
)

price_table._export_bundled = cache(price_table._export_bundled)  # it starts a process

# Local time starts near noon, so that no day or month ends in the midst of a test.
if hasattr(time, "tzset"):
    os.environ["TZ"] = f"NOON{time.gmtime().tm_hour - 12:+}"
    time.tzset()

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws constants from the modules imported so far, so examples would depend on the tests' order.
providers._get_local_constants = providers.Constants


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """Named files run in this process. Tests often wait, so folders get more workers than there are cores."""
    if all(it.partition("::")[0].endswith(".py") for it in config.args):
        return 0
    return min((os.cpu_count() or 1) + 2, 12)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda it: not it.nodeid.startswith("tests/e2e/"))  # the longest must not be left to last
    for item in items:
        if inspect.iscoroutinefunction(item.function) and "qapp" not in item.fixturenames:
            item.fixturenames.insert(0, "qapp")


def pytest_collection_finish():
    startup.freeze_objects()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run each coroutine test on the qasync loop, as the window runs the agent."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None

    arguments = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
    marker = pyfuncitem.get_closest_marker("timeout")
    seconds = float(marker.args[0] if marker else pyfuncitem.config.getini("timeout"))

    async def run():
        try:
            # Qt's loop keeps pytest-timeout's signal from ending a test that only waits.
            await asyncio.wait_for(pyfuncitem.obj(**arguments), seconds * 0.9)
        finally:
            for close in pyfuncitem.funcargs.get("closers", ()):
                await close()

    run_with_qt(run())
    return True


@pytest.fixture(scope="session")
def qapp():
    return prepare_qt()


@pytest.fixture(autouse=True)
def qt_as_at_launch():
    """Which test comes next is chance, so none may inherit widgets, a theme, a zoom or copied text."""
    yield
    if qt := QApplication.instance():
        for widget in qt.topLevelWidgets():
            if shiboken6.isValid(widget) and shiboken6.ownedByPython(widget):
                shiboken6.delete(widget)
        if qt.styleSheet():
            qt.setStyleSheet("")
            qt.setPalette(QPalette())
        set_zoom(100)
        qt.clipboard().clear()


@pytest.fixture(scope="session", autouse=True)
def patient_product():
    """After these waits Tuppence goes on without something. A busy machine must not change what a test sees."""
    with pytest.MonkeyPatch.context() as patch:
        for wait in (
            "app.mcp.service.BRIEF_WAIT",
            "app.runs.facts._PATIENCE",
            "workspace.content.syntax._SECONDS",
            "workspace.git.history._SEARCH_WAIT_SECONDS",
            "workspace.processes.environment.LOGIN_SECONDS",
        ):
            patch.setattr(f"tuppence.{wait}", PATIENCE)
        yield


@pytest.fixture
def port():
    with reserved_port() as port:
        yield port


@pytest.fixture
def closers():
    """Coroutine functions to await while the test's loop still runs."""
    return []


@pytest.fixture
def server():
    with FakeServer() as server:
        yield server


@pytest.fixture
def vault():
    vault = MemoryKeyring()
    keyring.set_keyring(vault)
    yield vault
    vault.unlocked.set()


@pytest.fixture
def home(tmp_path, monkeypatch, server, vault):
    """Tuppence's folder, cut off from the user's own keys, proxies and servers."""
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_BASE_URL", "_PROXY")):
            monkeypatch.delenv(name)
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)  # no notifications on the user's desktop
    for name in agent_logs.VARIABLES:  # they lead to the user's own logs
        monkeypatch.delenv(name, raising=False)
    folder = tmp_path / "tuppence"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))  # the home folder on Windows
    monkeypatch.setenv("TUPPENCE_HOME", str(folder))
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    monkeypatch.setattr(found_keys, "taken", {})
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.001)
    return folder


@pytest.fixture
def agents_home(home):
    """The only folder in which other agents' logs are looked for."""
    return home.parent


@pytest.fixture(scope="session")
def saved_prices(tmp_path_factory):
    """What a home keeps after its first run. Without it, each `tuppence run` would start a process to make it."""
    folder = tmp_path_factory.mktemp("prices")
    price_table.PriceTable(folder).find("", "", "")
    return next(folder.iterdir())


@pytest.fixture
def config(home, server, saved_prices):
    os.link(saved_prices, home / saved_prices.name)
    path = home / "config.toml"
    path.write_text(lab_config(server))
    return path


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    (folder / "a.txt").write_text("alpha\n")
    return folder


@pytest.fixture
def lab(config, project, closers):
    harness = Harness(project)
    closers.append(lambda: harness.app.close())
    return harness


@pytest.fixture
def sign_ins(home, monkeypatch):
    with signed_in(monkeypatch) as sign_ins:
        yield sign_ins
