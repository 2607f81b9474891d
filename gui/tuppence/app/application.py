"""Where both fronts begin."""

import asyncio
import importlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins
from msgspec.structs import replace

from tuppence.agent.features.secrets import cleaned
from tuppence.app.chats.chat import Chat
from tuppence.app.commands.batch import Batch, BatchPlan
from tuppence.app.providers.downloads import Download
from tuppence.app.runs.run import Run
from tuppence.app.services.services import Services
from tuppence.core.errors import SettingsError, TuppenceError
from tuppence.core.text import well_formed
from tuppence.core.usage import Price, added
from tuppence.llm import pricing
from tuppence.llm.models.providers import Provider
from tuppence.settings.folders import AppDirs, find_folders
from tuppence.store.chats import ChatInfo

if TYPE_CHECKING:
    from tuppence.definitions.library import Librarian, Library

_SMALLEST_CONTEXT = 2048


class Application(Services):
    def __init__(self, folders: AppDirs | None = None) -> None:
        super().__init__(folders or find_folders())
        self._open: dict[str, Chat] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._reading: dict[Path | None, asyncio.Future[Library]] = {}
        self.batches: dict[str, Batch] = {}
        self.downloads: dict[str, Download] = {}  # the latest, by provider
        self.log.start(self.settings.config.log_level)

    def new_chat(self, project: Path | None) -> Chat:
        """It is stored with its first message."""
        config = self.settings.config
        folder = str(project_folder(project)) if project else ""
        info = ChatInfo(_new_id(), folder, model=config.default_model, mode=config.default_mode)
        return self._open.setdefault(info.id, Chat(self, info))

    def open_chat(self, id: str) -> Chat:
        if id not in self._open:
            if not (info := self.index.find(id)):
                raise SettingsError(f"There is no chat “{id}”. A run's --json result gives its chat's id.")
            self._open[id] = Chat(self, info)
        return self._open[id]

    def child_chat(self, parent: ChatInfo, name: str) -> Chat:
        """A batch's item or a sub-agent's chat. One that is new takes its parent's choices."""
        id = f"{parent.id}.{name}"
        if id not in self._open and not self.index.find(id):
            self._open[id] = Chat(self, ChatInfo(id, parent.project, **choices_of(parent)))
        return self.open_chat(id)

    def new_batch(self, like: ChatInfo, plan: BatchPlan) -> Batch:
        title = f"/{plan.items[0].command} × {len(plan.items):,}"
        info = ChatInfo(_new_id(), like.project, title, is_batch=True, **choices_of(like))
        self.state.set(f"batch/{info.id}", cleaned(plan, self.masking.clean))
        return self.batches.setdefault(info.id, Batch(self, info, plan))

    async def open_batch(self, info: ChatInfo) -> Batch:
        if info.id not in self.batches:
            plan, items = (
                self.state.get(f"batch/{info.id}", BatchPlan, BatchPlan()),
                await self.index.all(info.id),
            )
            self.batches.setdefault(info.id, Batch(self, info, plan, items))
        return self.batches[info.id]

    def info_of(self, id: str) -> ChatInfo | None:
        """The one that an open chat or batch holds, or else the stored one."""
        holder = self._open.get(id) or self.batches.get(id)
        return holder.info if holder else self.index.find(id)

    def forget(self, belongs: Callable[[ChatInfo], bool]) -> None:
        """Drop these chats and batches from memory. None of them may be shown or running."""
        for chat in [it for it in self._open.values() if belongs(it.info)]:
            self.release(chat)
        self.batches = {id: it for id, it in self.batches.items() if not belongs(it.info)}

    def release(self, chat: Chat) -> None:
        """Free the memory of a chat that nobody shows or runs. It can be opened again."""
        if not (chat.is_shown or chat.run) and chat.info.id in self._open:
            del self._open[chat.info.id]
            self._closing.add(closing := asyncio.create_task(chat.shell.close()))
            closing.add_done_callback(self._closing.discard)

    async def library(self, project: Path | None) -> "Library":
        """Those who ask at the same moment, as a batch's items do, share one look at the disk."""
        if project not in self._reading or self._reading[project].done():
            self._reading[project] = asyncio.ensure_future(
                asyncio.to_thread(lambda: self._librarian.load(project))
            )
        return await asyncio.shield(self._reading[project])

    @cached_property
    def _librarian(self) -> "Librarian":
        from tuppence.definitions.library import Librarian

        return Librarian(self.folders.config)

    async def titles(self) -> dict[str, str]:
        return await self.index.titles()

    async def set_price(self, model: str, price: Price, for_past_calls: bool) -> None:
        """Calls that had a price keep theirs."""
        provider, _, id = model.partition("/")
        self.settings.load()
        if provider in self.catalog.providers():
            rates = {name: float(rate) for name, rate in to_builtins(price).items()}
            await self.settings.change({("providers", provider, "models", id, "price"): rates})
        for chat_id in await self.ledger.apply_price(provider, id, price) if for_past_calls else ():
            info = self.info_of(chat_id)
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
        setting = ("providers", model.provider.id, "models", model.id, "context_length")
        await self.settings.change({setting: smaller})

    async def warm_up(self, chat: Chat) -> None:
        """Load what a run needs, side by side and ahead of it. It makes no request."""
        await asyncio.gather(self._load_prices(chat.info.model), self._load_code())

    async def _load_prices(self, model: str) -> None:
        with suppress(TuppenceError):  # the run will report it
            if pricing.needs_table(self.catalog.model(model)):
                await self.prices.load()

    async def _load_code(self) -> None:
        await asyncio.to_thread(importlib.import_module, "tuppence.app.runs.agent_factory")
        with suppress(SettingsError):  # the run will report it
            await self.connections.pool()

    @property
    def runs(self) -> list[Run]:
        return [chat.run for chat in self._open.values() if chat.run]

    def follow_settings(self) -> None:
        for run in self.runs:
            run.follow_settings()

    async def stop_runs(self, belongs: Callable[[ChatInfo], bool] = lambda _: True) -> None:
        runs = [run for run in self.runs if belongs(run.info)]
        batches = {it: it.run for it in self.batches.values() if it.run and belongs(it.info)}
        for batch in batches:
            batch.stop()
        for run in runs:
            self._open[run.info.id].stop()
        await asyncio.shield(asyncio.gather(*(run.task for run in runs), *batches.values()))

    async def close(self) -> None:
        await self.stop_runs()
        for download in self.downloads.values():
            download.task.cancel()
        await asyncio.gather(*self._closing, *(chat.shell.close() for chat in self._open.values()))
        if self.deletions.has_deleted:
            self.deletions.make_final()
            with suppress(TuppenceError):  # the next launch tries again, and reports it
                await self.deletions.clear_traces()
        await self.undo.close()
        if "mcp" in vars(self):
            await self.mcp.close()
        await self.connections.close()
        self.database.close()
        self.ledger.close()
        self.log.stop()


def choices_of(chat: ChatInfo) -> dict[str, Any]:
    """What a chat hands on to one that is made from it."""
    return {name: getattr(chat, name) for name in ("model", "model_is_chosen", "mode", "effort", "agent")}


def _new_id() -> str:
    return f"c{os.urandom(6).hex()}"  # never a number, which a spreadsheet would round


def project_folder(path: Path) -> Path:
    folder = path.expanduser().resolve()
    if well_formed(str(folder)) != str(folder):
        raise SettingsError(f"The name of {well_formed(str(folder))} is not valid text. Rename the folder.")
    if not folder.is_dir():
        raise SettingsError(f"{folder} is not a folder. Choose the folder of your project.")
    return folder
