"""The batches that are in memory."""

import asyncio
from collections.abc import Iterator

from tuppence.agent.features.secrets import cleaned
from tuppence.app.chats.registry import Belongs, ChatRegistry
from tuppence.app.commands.batch import BATCH_PLAN, Batch, BatchPlan
from tuppence.app.services.services import Services
from tuppence.core.ids import ChatId
from tuppence.store.chat_info import ChatInfo, new_chat_id


class BatchRegistry:
    def __init__(self, services: Services, chats: ChatRegistry) -> None:
        self._services, self._chats = services, chats
        self._open: dict[ChatId, Batch] = {}

    def __iter__(self) -> Iterator[Batch]:
        return iter(self._open.values())

    def get(self, id: ChatId) -> Batch | None:
        return self._open.get(id)

    def info_of(self, id: ChatId) -> ChatInfo | None:
        """The current record of a batch or a chat."""
        return batch.info if (batch := self.get(id)) else self._chats.info_of(id)

    async def new(self, like: ChatInfo, plan: BatchPlan) -> Batch:
        title = f"/{plan.items[0].command} × {len(plan.items):,}"
        info = like.derive(new_chat_id(), title=title, is_batch=True)
        stored = await asyncio.to_thread(cleaned, plan, self._services.masking.cleaner_for_a_thread())
        self._services.state.set(BATCH_PLAN.of(info.id), stored)
        return self._open.setdefault(info.id, Batch(self._services, self._chats, info, plan))

    async def open(self, info: ChatInfo) -> Batch:
        if info.id not in self._open:
            plan = self._services.state.get(BATCH_PLAN.of(info.id))
            items = await self._services.index.all(info.id)
            self._open.setdefault(info.id, Batch(self._services, self._chats, info, plan, items))
        return self._open[info.id]

    def forget(self, belongs: Belongs) -> None:
        self._open = {it.info.id: it for it in self if not belongs(it.info)}

    def stop(self, belongs: Belongs) -> list[asyncio.Task[None]]:
        """Returns the batches' tasks, which end soon."""
        running = {it: it.run for it in self if it.run and belongs(it.info)}
        for batch in running:
            batch.stop()
        return list(running.values())
