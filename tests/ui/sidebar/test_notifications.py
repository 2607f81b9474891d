import asyncio
import shutil
import subprocess
import sys

import pytest
from PySide6.QtWidgets import QWidget

from tests.e2e.parts.processes import running
from tests.e2e.parts.secret_service import BUS_CONFIG
from tests.fakes.wire import Answer, Raw
from tests.ui.looking import click
from tests.ui.sidebar.starting import EDIT, start, start_batch, talk
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.ui.kit import tasks

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("dbus-daemon"), reason="needs Linux and Debian's dbus"
)
NAME, PATH = "org.freedesktop.Notifications", "/org/freedesktop/Notifications"


@pytest.fixture
def bus(home, tmp_path, monkeypatch):
    (tmp_path / "bus.conf").write_text(BUS_CONFIG)
    command = ["dbus-daemon", f"--config-file={tmp_path / 'bus.conf'}", "--print-address"]
    with running(command, stdout=subprocess.PIPE) as daemon:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", daemon.stdout.readline().strip())
        yield


class Desktop:
    """A notification service on the test's own bus."""

    async def start(self, owner):
        from jeepney import message_bus
        from jeepney.io.asyncio import open_dbus_connection

        self.shown, self._connection = [], await open_dbus_connection()
        await self._connection.send(message_bus.RequestName(NAME))
        tasks.spawn(owner, self._serve())
        return self

    async def click(self, number):
        from jeepney import DBusAddress, new_signal

        signal = new_signal(DBusAddress(PATH, interface=NAME), "ActionInvoked", "us", (number, "default"))
        await self._connection.send(signal)

    async def _serve(self):
        from jeepney import MessageType, new_method_return

        async with self._connection as connection:
            while message := await connection.receive():
                if message.header.message_type is MessageType.method_call:
                    self.shown.append(message.body[3:5])
                    await connection.send(new_method_return(message, "u", (len(self.shown),)))


async def test_a_chat_out_of_sight_calls_and_a_click_opens_it(open_window, bus, config, server):
    server.script("Seen", Answer(calls=[EDIT]), "Done")
    window = await open_window()
    desktop = await Desktop().start(window)
    await talk(window, "In sight")
    chat = start(window, "<b>Fix</b> & go", Mode.ASK)
    window.chat_page.new_chat()
    await until(lambda: desktop.shown)
    await desktop.click(1)
    await until(lambda: window.bridge.current.chat is chat)
    await click("Apply")
    window.open_usage()
    await until(lambda: desktop.shown[1:])
    assert desktop.shown == [("<b>Fix</b> & go", "Waiting for you"), ("<b>Fix</b> & go", "Done")]


async def test_the_current_chat_calls_from_an_inactive_window(open_window, bus, config, server):
    server.script(Raw("{}", 400))
    window = await open_window()
    desktop = await Desktop().start(window)
    other = QWidget()
    other.show()
    await until(lambda: not window.isActiveWindow())
    start(window, "Break")
    assert await until(lambda: desktop.shown) == [("Break", "Failed")]
    other.close()


async def test_a_batch_calls_as_one(open_window, bus, config, server):
    server.script("One", Answer(calls=[EDIT]), "Two")
    window = await open_window()
    desktop = await Desktop().start(window)
    batch = await start_batch(window)
    await until(lambda: desktop.shown)
    window.bridge.switch_to(batch.active[1])
    await click("Apply")
    window.chat_page.new_chat()
    await until(lambda: desktop.shown[1:])
    assert desktop.shown == [("The batch", "Waiting for you"), ("The batch", "Ended: 2 of 2 done")]
    assert window.sidebar.list.rows[1].icon == "circle-check"


@pytest.mark.parametrize("lack", ["service", "bus", "address"])
async def test_a_desktop_without_notifications_is_no_error(
    open_window, bus, config, server, monkeypatch, tmp_path, lack
):
    if lack == "bus":
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    elif lack == "address":
        monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")
    faults = []
    monkeypatch.setattr(sys, "excepthook", lambda *fault: faults.append(fault))
    server.script("Hi")
    window = await open_window()
    start(window, "Go")
    window.chat_page.new_chat()
    await until(lambda: any(row.icon == "circle-check" for row in window.sidebar.list.rows))
    await until(lambda: not any(task.get_coro().__name__ == "show" for task in asyncio.all_tasks()))
    assert faults == []
