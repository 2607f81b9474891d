"""Reads a model's response, streamed or whole, into a `Reply`. Each protocol subclasses `Reader`."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import httpx
import msgspec

from tuppence.llm.calls.reply import Reply
from tuppence.llm.clients.endpoint import Endpoint
from tuppence.llm.wire import limits
from tuppence.llm.wire.bodies import decoded, pieces_of, whole_body
from tuppence.llm.wire.fields import Json
from tuppence.llm.wire.framing import Lines, ServerSentEvents
from tuppence.llm.wire.limits import check_count, check_size

_TURN_SECONDS = 0.004
_EVENTS_AT_A_TIME = 64


class Reader(ABC):
    framing: ClassVar[type[Lines]] = ServerSentEvents

    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self._search = None
        if terms := reply.prompt.search:
            from tuppence.llm.clients.searching import FORMATS

            self._search = FORMATS[terms.protocol]()
            reply.found = self._search.found

    @abstractmethod
    def event(self, data: Json) -> bool:
        """Read one streamed event. False if it only keeps the connection alive."""

    @abstractmethod
    def whole(self, data: Json) -> None:
        """Read a response that was not streamed."""

    async def read(
        self, response: httpx.Response, endpoint: Endpoint, on_progress: Callable[[], None]
    ) -> None:
        reply = self.reply
        if not reply.model.stream or "text/html" in response.headers.get("content-type", ""):
            self._read_whole(endpoint, await whole_body(response))
            return
        framing, stream_limits = self.framing(), _StreamLimits(self._bytes_kept)
        turn_ends = time.monotonic() + _TURN_SECONDS
        async for data in pieces_of(response):
            payloads = framing.feed(data)
            stream_limits.add(len(data), len(payloads))
            for start in range(0, len(payloads) or 1, _EVENTS_AT_A_TIME):
                if self._read_events(endpoint, payloads[start : start + _EVENTS_AT_A_TIME]):
                    on_progress()
                reply.publish_soon()
                # Buffered events arrive without a pause, so the window needs to be given its turn.
                if time.monotonic() > turn_ends:
                    await asyncio.sleep(0)
                    turn_ends = time.monotonic() + _TURN_SECONDS
        self._read_events(endpoint, [*filter(_is_whole, framing.close())])
        if framing.stray and not reply.ended:
            self._read_whole(endpoint, framing.stray)

    def _read_events(self, endpoint: Endpoint, payloads: list[bytes]) -> bool:
        """Returns whether they brought the answer any further."""
        reply, is_progress = self.reply, False
        for payload in payloads:
            if payload == b"[DONE]":
                reply.ended = True
                continue
            data, is_past_the_end = endpoint.decode(payload), reply.ended
            if self._search:
                self._search.read(data)
            if self.event(data) and not is_past_the_end:  # before the error, whose event can carry usage
                is_progress = True
            endpoint.raise_error_in(data)
        check_count(len(reply.calls), limits.MOST_TOOL_CALLS, "tool calls")
        return is_progress

    def _read_whole(self, endpoint: Endpoint, body: bytes) -> None:
        data = endpoint.decode(body)
        endpoint.raise_error_in(data)
        if self._search:
            self._search.read(data)
        self.whole(data)
        check_count(len(self.reply.calls), limits.MOST_TOOL_CALLS, "tool calls")
        self.reply.ended = True

    def _bytes_kept(self) -> int:
        """The size of the answer so far, plus that of every list and dict on this reader."""
        gathered = [value for value in vars(self).values() if isinstance(value, list | dict)]
        names = [(call.id, call.name) for call in self.reply.calls]
        answer = self.reply.received().encode(errors="replace")
        return len(answer) + len(msgspec.json.encode([gathered, names]))


class _StreamLimits:
    """Raises `ExcessError` when a stream passes a limit."""

    def __init__(self, bytes_kept: Callable[[], int]) -> None:
        self._bytes_kept = bytes_kept
        self._size = self._events = 0
        self._measure_at = limits.MOST_ANSWER_BYTES // 2

    def add(self, size: int, events: int) -> None:
        self._size += size
        self._events += events
        check_size(self._size, limits.MOST_RESPONSE_BYTES, "it")
        check_count(self._events, limits.MOST_EVENTS, "events")
        if self._size > self._measure_at:
            check_size(kept := self._bytes_kept(), limits.MOST_ANSWER_BYTES, "its content")
            # Measuring is slow. A reader keeps at most two copies of what arrives, so this is soon enough.
            self._measure_at = self._size + max((limits.MOST_ANSWER_BYTES - kept) // 2, limits.MIB)


def _is_whole(payload: bytes) -> bool:
    """Whether the last payload was complete when the connection closed."""
    try:
        decoded(payload)
    except ValueError:
        return payload == b"[DONE]"
    return True
