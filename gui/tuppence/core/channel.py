"""The one channel through which the engine asks the user and any front replies."""

import asyncio
from collections.abc import Callable
from itertools import count
from typing import Any

from tuppence.core.events import Answered, Asked
from tuppence.core.listeners import Listeners
from tuppence.core.requests import Reply, Request

_ids = count(1)  # shared by all chats, so that a reply can never reach another chat's request


class Requests:
    """The open requests of one chat and its sub-agents. Use it on the event loop."""

    def __init__(self) -> None:
        self.listeners: Listeners[Asked | Answered] = Listeners()
        self._waiting: dict[int, tuple[Asked, asyncio.Future[Any]]] = {}

    @property
    def open(self) -> list[Asked]:
        """Oldest first."""
        return [asked for asked, reply in self._waiting.values() if not reply.done()]

    async def ask(self, request: Request[Reply]) -> Reply | None:
        """None means that something has changed: check again, and ask again if there is still a need."""
        asked, reply = Asked(next(_ids), request), asyncio.Future[Reply | None]()
        self._waiting[asked.id] = asked, reply
        try:
            self.listeners.tell(asked)
            return await reply
        finally:
            del self._waiting[asked.id]
            self.listeners.tell(Answered(asked.id))

    def answer(self, id: int, reply: object) -> None:
        """A reply to a request that is already closed is ignored."""
        if id in self._waiting and not (future := self._waiting[id][1]).done():
            future.set_result(reply)

    def reconsider(self, applies: Callable[[Request[Any]], bool]) -> None:
        """Reply None to these requests."""
        for asked in self.open:
            if applies(asked.request):
                self.answer(asked.id, None)
