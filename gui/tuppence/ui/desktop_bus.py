"""Notifications over D-Bus, which Linux desktops show with or without a tray."""

import asyncio
import logging
from collections.abc import Callable

from jeepney import DBusAddress, DBusErrorResponse, MatchRule, message_bus, new_method_call
from jeepney.io.asyncio import DBusRouter, open_dbus_router
from jeepney.io.common import RouterClosed
from jeepney.wrappers import unwrap_msg
from PySide6.QtCore import QObject

from tuppence.core.resources import resource
from tuppence.ui.tasks import spawn

_log = logging.getLogger(__name__)

_NAME = "org.freedesktop.Notifications"
_SERVICE = DBusAddress("/org/freedesktop/Notifications", _NAME, _NAME)
_CLICKS = MatchRule(type="signal", interface=_NAME, member="ActionInvoked")
# jeepney raises KeyError for a missing address, RuntimeError for a foreign one and ValueError when refused.
_NO_SERVICE = (OSError, EOFError, KeyError, RuntimeError, ValueError, DBusErrorResponse, RouterClosed)


class DesktopBus:
    def __init__(self, owner: QObject, on_click: Callable[[str], object]) -> None:
        self._on_click = on_click
        self._numbers: dict[str, int] = {}  # by key, so that a chat's news replaces its last
        self._router: asyncio.Future[DBusRouter | None] = asyncio.Future()
        spawn(owner, self._listen())

    async def show(self, key: str, title: str, body: str) -> None:
        if not (router := await asyncio.shield(self._router)):
            return
        icon, hints = resource("icons/tuppence.svg").as_uri(), {"desktop-entry": ("s", "tuppence")}
        title = title.replace("\0", "")  # the bus hangs up on it
        values = ("Tuppence", self._numbers.get(key, 0), icon, title, body, ["default", "Open"], hints, -1)
        try:
            reply = await router.send_and_get_reply(
                new_method_call(_SERVICE, "Notify", "susssasa{sv}i", values)
            )
            [self._numbers[key]] = unwrap_msg(reply)
        except _NO_SERVICE as error:
            _log.info("A notification was not shown: %r", error)

    async def _listen(self) -> None:
        try:
            async with open_dbus_router() as router:
                await router.send_and_get_reply(message_bus.AddMatch(_CLICKS))
                self._router.set_result(router)
                with router.filter(_CLICKS, bufsize=16) as clicks:
                    while True:
                        number = (await clicks.get()).body[0]
                        for key in [key for key, it in self._numbers.items() if it == number]:
                            self._on_click(key)
        except _NO_SERVICE as error:
            _log.info("There are no desktop notifications: %r", error)
            if not self._router.done():
                self._router.set_result(None)
