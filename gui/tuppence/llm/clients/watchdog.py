"""Notices when a model call goes silent."""

import asyncio
import time

from tuppence.core.events import ModelWaiting, Status
from tuppence.llm.calls.reply import Reply

NAMED_STALLED_AFTER = 20.0
# A cancelled timer lives on under qasync until it is due, so one short tick serves every deadline.
TICK = 0.25
# The longest call, even if data keeps arriving. A local model may write less than a token a second.
MOST_HOURS, MOST_LOCAL_HOURS = 4.0, 24.0


class Watchdog:
    """Expires `deadline` after too long a silence. Keep-alive pings do not `reset` it."""

    def __init__(self, reply: Reply, deadline: asyncio.Timeout) -> None:
        self._reply = reply
        self._deadline = deadline
        self._loop = asyncio.get_running_loop()
        self._hours = MOST_LOCAL_HOURS if reply.model.is_local else MOST_HOURS
        self._latest_end = time.monotonic() + self._hours * 3600
        self._timer = self._loop.call_later(TICK, self._check)
        self.reset()

    @property
    def reason(self) -> str:
        """Why the deadline expired."""
        is_overdue = time.monotonic() > self._latest_end
        return f"it did not end in {self._hours:g} hours" if is_overdue else "nothing arrived for too long"

    def reset(self) -> None:
        self._last_heard = time.monotonic()
        self._is_reported = False

    def close(self) -> None:
        self._timer.cancel()

    def _check(self) -> None:
        silence = time.monotonic() - self._last_heard
        if silence > self._allowed_silence() or time.monotonic() > self._latest_end:
            self._deadline.reschedule(self._loop.time())
            return
        model, has_begun = self._reply.model, bool(self._reply.first_token_at)
        expects_data = has_begun or (model.stream and not model.is_local)
        if expects_data and silence > NAMED_STALLED_AFTER * (1 if has_begun else 3) and not self._is_reported:
            self._is_reported = True
            likely_cause = "writing a long tool call" if model.is_local else "" if has_begun else "thinking"
            self._reply.emit(ModelWaiting(Status.STALLED, likely_cause))
        self._timer = self._loop.call_later(TICK, self._check)

    def _allowed_silence(self) -> float:
        model = self._reply.model
        if self._reply.ended:
            return TICK  # only waiting for the connection to become reusable
        if self._reply.first_token_at:
            return model.provider.stall_seconds
        # Before the first token, a local model may be loading, and a hosted one thinking or not streaming.
        return float("inf") if model.is_local else model.provider.stall_seconds * 4
