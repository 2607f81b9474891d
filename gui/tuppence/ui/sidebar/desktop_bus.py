"""Notifications over D-Bus, which Linux desktops show with or without a tray."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from jeepney import DBusAddress, HeaderFields, MatchRule, Message, MessageType, message_bus, new_method_call
from jeepney.io.asyncio import DBusConnection, open_dbus_connection
from PySide6.QtCore import QObject

from tuppence.core.resources import resource
from tuppence.ui.kit.tasks import spawn

_log = logging.getLogger(__name__)

_NAME = "org.freedesktop.Notifications"
_SERVICE = DBusAddress("/org/freedesktop/Notifications", _NAME, _NAME)
_CLICKS = MatchRule(type="signal", interface=_NAME, member="ActionInvoked")
# jeepney raises KeyError for a missing address, RuntimeError for a foreign one and ValueError when refused.
_NO_BUS = (OSError, EOFError, KeyError, RuntimeError, ValueError)


class DesktopBus:
    def __init__(self, owner: QObject, on_click: Callable[[str], object]) -> None:
        self._on_click = on_click
        self._asked: dict[int, str] = {}  # chat ids, by the serial number of their D-Bus call
        self._numbers: dict[str, int] = {}  # by chat id, so that a notification replaces that chat's last one
        self._connection: DBusConnection | None = None
        self._tried = asyncio.Event()
        spawn(owner, self._listen())

    async def show(self, key: str, title: str, body: str) -> None:
        await self._tried.wait()
        if not (connection := self._connection):
            return
        icon, hints = resource("icons/tuppence.svg").as_uri(), {"desktop-entry": ("s", "tuppence")}
        title = title.replace("\0", "")  # the bus hangs up on it
        values = ("Tuppence", self._numbers.get(key, 0), icon, title, body, ["default", "Open"], hints, -1)
        self._asked[serial := next(connection.outgoing_serial)] = key
        with suppress(OSError):
            await connection.send(new_method_call(_SERVICE, "Notify", "susssasa{sv}i", values), serial=serial)

    async def _listen(self) -> None:
        try:
            async with await open_dbus_connection() as self._connection:
                await self._connection.send(message_bus.AddMatch(_CLICKS))
                self._tried.set()
                while True:
                    self._take(await self._connection.receive())
        except _NO_BUS as error:
            _log.info("There are no desktop notifications: %r", error)
        finally:
            self._connection = None
            self._tried.set()

    def _take(self, message: Message) -> None:
        key = self._asked.pop(message.header.fields.get(HeaderFields.reply_serial), "")
        if key and message.header.message_type is MessageType.method_return:
            self._numbers[key] = message.body[0]
        elif _CLICKS.matches(message):
            for key in [key for key, number in self._numbers.items() if number == message.body[0]]:
                self._on_click(key)
