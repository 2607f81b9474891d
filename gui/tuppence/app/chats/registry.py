"""The chats that are in memory. Each id has at most one `Chat`."""

import asyncio
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from tuppence.app.chats.chat import Chat
from tuppence.app.projects.project import project_folder, separate_folder
from tuppence.app.services.services import Services
from tuppence.core.errors import SettingsError
from tuppence.core.events import RunEnded
from tuppence.core.ids import ChatId, ModelRef, ProjectId
from tuppence.core.usage import Price, added
from tuppence.store.chat_info import ChatInfo, new_chat_id
from tuppence.store.keys import StateKey

if TYPE_CHECKING:
    from tuppence.app.runs.run import Run
    from tuppence.tools.tool import ToolOutput

Belongs = Callable[[ChatInfo], bool]
LAST_CHAT = StateKey("last_chat", ChatId, ChatId(""))  # the one that the window showed last


class ChatRegistry:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._open: dict[ChatId, Chat] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def runs(self) -> list["Run"]:
        return [chat.run for chat in self._open.values() if chat.run]

    @property
    def infos(self) -> list[ChatInfo]:
        """Of the open chats, which include those that are not stored yet."""
        return [chat.info for chat in self._open.values()]

    def new(self, project: Path | None, folder: Path | None = None) -> Chat:
        """`folder` is a separate copy of the project to work in. The chat is stored with its first message."""
        config = self._services.settings.config
        path = ProjectId(str(project_folder(project)) if project else "")
        info = ChatInfo(new_chat_id(), path, model=config.default_model, mode=config.default_mode)
        if folder:
            info.folder = str(separate_folder(folder, self._services.folders))
        return self._add(info)

    def open(self, id: ChatId) -> Chat:
        if not (info := self.info_of(id)):
            raise SettingsError(f"There is no chat “{id}”. A run's --json result gives its chat's id.")
        return self._open.get(id) or self._add(info)

    def child(self, parent: ChatInfo, name: str) -> Chat:
        """The chat of a batch's item or of a sub-agent. A new one starts with its parent's choices."""
        id = ChatId(f"{parent.id}.{name}")
        return self.open(id) if self.info_of(id) else self._add(parent.derive(id))

    def info_of(self, id: ChatId) -> ChatInfo | None:
        """An open chat's own record, which is newer than the stored one, or else the stored one."""
        return self._open[id].info if id in self._open else self._services.index.find(id)

    def release(self, chat: Chat) -> None:
        """Free the memory of a chat, unless it is shown or running. It can be opened again."""
        if not (chat.is_shown or chat.run) and chat.info.id in self._open:
            del self._open[chat.info.id]
            chat.let_go()
            self._closing.add(closing := asyncio.create_task(chat.shell.close()))
            closing.add_done_callback(self._closing.discard)

    def forget(self, belongs: Belongs) -> None:
        for chat in [it for it in self._open.values() if belongs(it.info)]:
            self.release(chat)

    def stop(self, belongs: Belongs) -> list[asyncio.Task[RunEnded]]:
        """Returns the runs' tasks, which end soon."""
        runs = [run for run in self.runs if belongs(run.info)]
        for run in runs:
            run.stop()
        return [run.task for run in runs]

    def follow_settings(self) -> None:
        for run in self.runs:
            run.follow_settings()

    async def price_past_calls(self, model: ModelRef, price: Price) -> None:
        """Price the model's calls that had no price, and update the cost of each chat's last run."""
        provider, _, id = model.partition("/")
        for chat_id in await self._services.ledger.apply_price(provider, id, price):
            info = self.info_of(chat_id)
            if info and (run := info.last_run) and run.model_calls and not info.running:
                _, entries = await self._services.reports.of_chat(chat_id, run.model_calls)
                cost = reduce(added, (entry.call.cost for entry in entries), None)
                self._services.index.change(info, last_run=replace(run, cost=cost))

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *(chat.shell.close() for chat in self._open.values()))

    def _add(self, info: ChatInfo) -> Chat:
        self._open[info.id] = Chat(self._services, info, self._delegate)
        return self._open[info.id]

    async def _delegate(self, *task: Any) -> "ToolOutput":
        from tuppence.app.chats.subagents import delegate  # not at launch

        return await delegate(self._services.library, self, *task)
