"""Reads what the model gets of a chat, and keeps it between runs, so that a send handles only what is new."""

import asyncio
from collections.abc import Callable

from tuppence.agent.features.secrets import masked_history
from tuppence.agent.history import SentHistory, for_the_model, summarised, unanswered_from
from tuppence.core.messages import Message, Notice
from tuppence.core.secrets import Masker
from tuppence.store.messages import Landmark, MessageLog


async def read_history(log: MessageLog) -> SentHistory:
    """Nothing that the latest summary replaces is read. It is not masked yet."""
    summaries = (it.summary for _, it in log.landmarks(Landmark.SUMMARY) if isinstance(it, Notice))
    latest = next(summaries, None)
    start = unanswered_from(log, latest.upto) if latest else 0
    stored = await log.load(start)
    return await asyncio.to_thread(lambda: summarised(SentHistory(for_the_model(stored, start), start)))


class KeptHistory:
    def __init__(self, masker: Callable[[], Masker]) -> None:
        self._masker = masker
        self._history: SentHistory | None = None
        self._masked_by: Masker | None = None
        self._reading = asyncio.Lock()

    async def prepare(self, log: MessageLog) -> None:
        """Read ahead of a run."""
        async with self._reading:
            self._history = await self._up_to_date(log)

    async def take(self, log: MessageLog) -> SentHistory:
        """The history, for one run alone."""
        async with self._reading:
            return await self._up_to_date(log)

    def keep(self, history: SentHistory, log: MessageLog) -> None:
        """Only for a run that ended by itself. After a Stop or a fault, its encoding may be half done."""
        self._history = history if history.end == len(log) else None

    def forget(self) -> None:
        self._history = None

    async def _up_to_date(self, log: MessageLog) -> SentHistory:
        history, self._history, masker = self._history, None, self._masker()
        if history is not None and masker != self._masked_by:
            has_secrets = await asyncio.to_thread(masked_history, history, masker) is not history
            history = None if has_secrets else history
        while history is None or history.end < len(log):
            if history is None or any(map(_changes_the_past, log[history.end :])):
                history = await read_history(log)
                history[:] = await asyncio.to_thread(masked_history, history, masker)
            else:
                start = unanswered_from(log, history.end)
                new = for_the_model(log[start:], start)[history.end - start :]
                history += masked_history(new, masker)
        self._masked_by = masker
        return history


def _changes_the_past(message: Message) -> bool:
    return isinstance(message, Notice) and (message.withdraws is not None or message.summary is not None)
