"""Where both fronts begin."""

import asyncio
import importlib
import os
from contextlib import suppress
from functools import reduce
from pathlib import Path

from msgspec import to_builtins
from msgspec.structs import replace

from tuppence.app.chat import Chat
from tuppence.app.downloads import Download
from tuppence.app.services import Services
from tuppence.core.errors import SettingsError
from tuppence.core.text import well_formed
from tuppence.core.usage import Price, added
from tuppence.llm import pricing
from tuppence.llm.providers import Provider
from tuppence.settings.folders import Folders, find_folders
from tuppence.store.chats import ChatInfo

_SMALLEST_CONTEXT = 2048


class Application(Services):
    def __init__(self, folders: Folders | None = None) -> None:
        super().__init__(folders or find_folders())
        self._open: dict[str, Chat] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self.downloads: dict[str, Download] = {}  # the latest, by provider
        self.log.start(self.settings.config.log_level)

    def new_chat(self, project: Path | None) -> Chat:
        """It is stored with its first message."""
        config = self.settings.config
        folder = str(project_folder(project)) if project else ""
        info = ChatInfo(
            f"c{os.urandom(6).hex()}", folder, model=config.default_model, mode=config.default_mode
        )
        return self._open.setdefault(info.id, Chat(self, info))

    def open_chat(self, id: str) -> Chat:
        if id not in self._open:
            if not (info := self.index.find(id)):
                raise SettingsError(f"There is no chat “{id}”. A run's --json result gives its chat's id.")
            self._open[id] = Chat(self, info)
        return self._open[id]

    def forget(self, chat: Chat) -> None:
        """Free the memory of a chat that is not running. It can be opened again."""
        del self._open[chat.info.id]
        self._closing.add(closing := asyncio.create_task(chat.shell.close()))
        closing.add_done_callback(self._closing.discard)

    async def titles(self) -> dict[str, str]:
        return {info.id: info.title for info in await self.index.all()}

    async def set_price(self, model: str, price: Price, for_past_calls: bool) -> None:
        """Calls that had a price keep theirs."""
        provider, _, id = model.partition("/")
        config = self.settings.load()
        if provider in self.catalog.providers():
            rates = {name: float(rate) for name, rate in to_builtins(price).items()}
            await self.settings.change(
                {("providers", config.provider_table(provider), "models", id, "price"): rates}
            )
        for chat_id in await self.ledger.apply_price(provider, id, price) if for_past_calls else ():
            info = self._open[chat_id].info if chat_id in self._open else self.index.find(chat_id)
            if info and (run := info.last_run) and run.model_calls and not info.running:
                _, entries = await self.reports.of_chat(chat_id, run.model_calls)
                cost = reduce(added, (entry.call.cost for entry in entries), None)
                self.index.change(info, last_run=replace(run, cost=cost))

    def download(self, provider: Provider, name: str) -> None:
        self.downloads[provider.id] = Download(self.connections, self.catalog, provider, name)

    async def halve_context(self, ref: str) -> None:
        model = self.catalog.model(ref)
        smaller = (model.context_window or 0) // 2
        if smaller < _SMALLEST_CONTEXT:
            raise SettingsError("A context any smaller is of no use to an agent. Choose a smaller model.")
        table = self.settings.config.provider_table(model.provider.id)
        await self.settings.change({("providers", table, "models", model.id, "context_length"): smaller})

    async def warm_up(self, chat: Chat) -> None:
        """Load what a run needs while the user is still typing. It makes no request."""
        await asyncio.to_thread(importlib.import_module, "tuppence.app.agent_factory")
        with suppress(SettingsError):  # the run will report it
            await self.connections.pool()
            if pricing.needs_table(self.catalog.model(chat.info.model)):
                await self.prices.load()

    async def stop_runs(self) -> None:
        runs = [chat.run for chat in self._open.values() if chat.run]
        for chat in self._open.values():
            chat.stop()
        await asyncio.gather(*runs)

    async def close(self) -> None:
        await self.stop_runs()
        for download in self.downloads.values():
            download.task.cancel()
        await asyncio.gather(*self._closing, *(chat.shell.close() for chat in self._open.values()))
        await self.undo.close()
        await self.connections.close()
        self.database.close()
        self.ledger.close()
        self.log.stop()


def project_folder(path: Path) -> Path:
    folder = path.expanduser().resolve()
    if well_formed(str(folder)) != str(folder):
        raise SettingsError(f"The name of {well_formed(str(folder))} is not valid text. Rename the folder.")
    if not folder.is_dir():
        raise SettingsError(f"{folder} is not a folder. Choose the folder of your project.")
    return folder
