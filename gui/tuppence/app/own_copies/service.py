"""Own copies for both fronts."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from tuppence.app.chats.chat import Chat
from tuppence.app.chats.registry import ChatRegistry
from tuppence.app.own_copies import wording
from tuppence.app.projects.project import project_folder
from tuppence.app.services.services import Services
from tuppence.core.errors import SettingsError, TuppenceError
from tuppence.core.ids import ChatId
from tuppence.core.listeners import Listeners
from tuppence.core.messages import Message, Notice
from tuppence.core.own_copies import BroughtIn, ListedCopy, OwnCopy, Unbrought, UnbroughtError
from tuppence.core.text import shortened, well_formed
from tuppence.store.chat_info import ChatInfo
from tuppence.store.keys import StateKey
from tuppence.store.locks import FileLock
from tuppence.workspace.disk.threads import in_background
from tuppence.workspace.git.config import repository_top
from tuppence.workspace.git.status import branch_of
from tuppence.workspace.own_copies.merging import MergePlan
from tuppence.workspace.own_copies.pair import CopyPair
from tuppence.workspace.own_copies.shelf import Shelf
from tuppence.workspace.own_copies.worktree import Worktree
from tuppence.workspace.undo.reports import RecordedRun, RestoreReport

_BRING_IN, _RESOLVE = "Bring in the copy", "Merge the project into the copy"
_MERGE_BEGUN = StateKey("merge_begun", float, 0.0)  # by chat: when, until that merge is noted in its base


class OwnCopies:
    def __init__(self, services: Services, chats: ChatRegistry) -> None:
        self.listeners: Listeners[[]] = Listeners()
        self._services, self._chats = services, chats
        self._shelf = Shelf(services.folders.copy_records, services.folders.copies, FileLock)
        self._in_turn = asyncio.Lock()

    def of(self, info: ChatInfo) -> OwnCopy | None:
        return self._shelf.at(info.path) if info.folder else None

    async def all(self) -> list[ListedCopy]:
        """The newest first. A copy without chats was kept because it holds work."""
        chats = await self._stored_chats(await asyncio.to_thread(self._shelf.all))

        def read() -> list[ListedCopy]:
            self._shelf.clear_junk()
            return [
                ListedCopy(it, self._shelf.size_of(it), [chat.id for chat in chats if chat.path == it.path])
                for it in self._shelf.all()
            ]

        return await in_background(read)

    async def make(
        self, chat: Chat, title: str, progress: Callable[[str], object] = lambda _: None
    ) -> OwnCopy:
        """Copy the project as it is now, and move the chat into the copy. `title` names its branch."""
        if not chat.project or chat.run or (chat.info.folder and chat.info.path.is_dir()):
            raise SettingsError(
                "This chat is running, or has a copy already. Start a new chat for a new copy."
            )
        copy = await self.new(chat.project, title, progress)
        await chat.move_to(copy.path, wording.moved_in(copy))
        self.listeners.tell()
        return copy

    async def of_attempts(self, chat: ChatId) -> list[OwnCopy]:
        """The copies of this chat's attempts, the newest first."""
        return [it for it in await asyncio.to_thread(self._shelf.all) if it.attempt.startswith(f"{chat}.")]

    async def new(
        self,
        project: Path,
        title: str,
        progress: Callable[[str], object],
        attempt: ChatId | None = None,
        like: OwnCopy | None = None,
    ) -> OwnCopy:
        """A copy in which no chat works yet. With `like`, it has the same base as that copy."""
        project, title = project_folder(project), shortened(self._services.masking.clean(title), 60)
        loop = asyncio.get_running_loop()

        def tell(text: str) -> None:
            loop.call_soon_threadsafe(progress, text)

        with _explained("The copy could not be made"):
            async with self._in_turn:  # git trips over a worktree that is half made
                return await in_background(
                    lambda: self._shelf.make(project, well_formed(title), tell, attempt, like)
                )

    async def bring_in(
        self,
        chat: Chat,
        also: Collection[str] = (),
        copy: OwnCopy | None = None,
        history: Sequence[Message] = (),
    ) -> BroughtIn:
        """Merge the copy into the project. `also` names held files that the user accepts. Raises `ConflictError`.

        For an attempt, `copy` is its copy, and the chat takes over its `history` if any file changes.
        """
        return await asyncio.shield(self._bring_in(chat, also, copy, history))

    async def resolve(self, chat: Chat) -> str:
        """Merge the project into the copy. Returns the prompt that has the conflicts resolved, or "" if none."""
        return await asyncio.shield(self._resolve(chat))

    async def undo_bring_in(self, chat: Chat) -> RestoreReport:
        """Take back the chat's latest bringing in, which can then be done again."""
        runs = await self._services.undo.runs(chat.info.id)
        if not (standing := [it for it in runs if it.title == _BRING_IN and not it.undone]):
            raise TuppenceError("Nothing that this chat brought in is left to undo.")
        report = await chat.restore(standing[-1:])
        self.listeners.tell()
        return report

    async def target(self, copy: OwnCopy) -> str:
        """The branch that the project is on, or ""."""
        with suppress(OSError):
            return await asyncio.to_thread(branch_of, Path(copy.source)) if copy.branch else ""
        return ""

    async def unbrought(self, copy: OwnCopy) -> Unbrought:
        with _explained("The copy could not be read"):
            return await in_background((await self.pair(copy)).unbrought)

    async def remove(self, copy: OwnCopy, force: bool = False) -> None:
        """Its chats go on in the project. Without `force`, it raises `UnbroughtError` rather than lose work."""
        await asyncio.shield(self._remove(copy, force))

    async def pair(self, copy: OwnCopy) -> CopyPair:
        """The copy with its base, which follows what has been undone and redone."""
        base, undo = await asyncio.to_thread(self._shelf.base_of, copy), self._services.undo
        pair, meetings = CopyPair(copy, base), [it for it in base.record.meetings if it.run]
        runs = {
            run.started: run for id in {it.chat for it in meetings} for run in await undo.runs(ChatId(id))
        }
        for meeting in meetings:
            if (run := runs.get(meeting.run)) and run.undone:
                meeting.undone = set(meeting.taken)
            elif run and not run.expired:
                undone = await asyncio.to_thread(undo.history().undone_files, run)
                written = ((it, os.path.join(run.folder, to)) for it, to in meeting.written_as.items())
                meeting.undone = {name for name, path in written if os.path.normpath(path) in undone}
            else:
                await asyncio.to_thread(pair.judge_by_files, meeting)
            if not meeting.into_copy:
                await asyncio.to_thread(pair.notice_taking_back, meeting)
        return pair

    async def note_deleted(self, info: ChatInfo) -> None:
        """Call it as a chat is deleted, while undo still knows which of its merges were taken back."""
        if copy := self.of(info):
            with _explained("The chat's copy could not be read"), self._shelf.locked(copy):
                base = (await self.pair(copy)).base
                base.record.deleted_chats.append(info.id)
                await asyncio.to_thread(base.save)

    async def clear_after(self, deleted: Collection[ChatId]) -> None:
        """Remove the copies that only these chats used, unless they hold work."""
        for copy in await asyncio.to_thread(self._shelf.all):
            with suppress(TuppenceError, OSError):  # it stays in the list
                its_chats = (await asyncio.to_thread(self._shelf.base_of, copy)).record.deleted_chats
                its_chats += [copy.attempt.partition(".")[0]] * bool(copy.attempt)
                # A chat whose deletion can still be undone needs its copy.
                waiting = (await self._services.index.deleted())[0].difference(deleted)
                is_free = waiting.isdisjoint(its_chats) and not await self._users(copy)
                if is_free and not set(its_chats).isdisjoint(deleted):
                    await self.remove(copy)

    async def follow_project(self, old: Path, new: Path) -> None:
        def follow() -> None:
            for copy in (it for it in self._shelf.all() if it.project == old):
                source = (copy.branch and repository_top(new)) or new
                self._shelf.save(moved := replace(copy, source=str(source), moved_to=str(new)))
                Worktree(moved).relink()

        with _explained("The project's copies could not follow it"):
            await asyncio.to_thread(follow)

    async def _bring_in(
        self, chat: Chat, also: Collection[str], copy: OwnCopy | None, history: Sequence[Message]
    ) -> BroughtIn:
        async with self._merging(chat, copy) as pair:
            plan, held = await asyncio.to_thread(pair.bringing_in, also)
            result = BroughtIn(sorted(plan.writes), held)
            await self._write(chat, pair, plan, _BRING_IN, wording.brought_in(result), history)
            return result

    async def _resolve(self, chat: Chat) -> str:
        async with self._merging(chat) as pair:
            plan = await asyncio.to_thread(pair.resolving)
            notice = wording.merged_into_copy(sorted(plan.writes))
            await self._write(chat, pair, plan, _RESOLVE, notice)
            return wording.resolving_prompt(plan.conflicts)

    async def _write(
        self,
        chat: Chat,
        pair: CopyPair,
        plan: MergePlan,
        title: str,
        notice: Notice,
        history: Sequence[Message] = (),
    ) -> None:
        folder = pair.copy.path if plan.into_copy else pair.copy.project
        writes = await asyncio.to_thread(pair.writes_for, plan)
        state, begun, by = self._services.state, _MERGE_BEGUN.of(chat.info.id), chat.info.id
        if writes:
            state.set(begun, time.time())
            await self._services.database.committed()
            run: RecordedRun | None = await chat.write_files(writes, title, notice, folder, history)
        else:  # an attempt may be in the project already, by a run of its parent's
            run = await self._cut_short(by := chat.info.parent or by)
        await asyncio.to_thread(pair.note_done, plan, by, run.started if run else 0)
        state.set(begun, 0)

    async def _cut_short(self, chat: ChatId) -> RecordedRun | None:
        """The run of a merge during which Tuppence was killed."""
        begun = self._services.state.reread(_MERGE_BEGUN.of(chat))
        runs = await self._services.undo.runs(chat) if begun else []
        merges = (it for it in runs if it.title in (_BRING_IN, _RESOLVE) and it.started >= begun)
        return next((it for it in merges if not it.undone), None)

    async def _take_back_half_merge(self, chat: Chat) -> None:
        """Merging on top of it would take its writes for the user's: half of a rename looks like a deletion."""
        run = await self._cut_short(chat.info.id)
        if run and (run.by_user or run.position >= len(chat.messages)):  # else the chat has gone on from it
            await self._services.undo.restore(chat.info.id, [run], redo=False, paths=())

    @asynccontextmanager
    async def _merging(self, chat: Chat, copy: OwnCopy | None = None) -> AsyncIterator[CopyPair]:
        if not (copy := copy or self.of(chat.info)):
            raise SettingsError("This chat has no copy of its own: it works in the project itself.")
        if copy.is_gone:
            raise TuppenceError(wording.gone(copy))
        project_folder(copy.project)  # raises if the folder is gone
        await self._refuse_if_running(copy)
        with _explained("The files could not be merged"), self._shelf.locked(copy):
            await self._take_back_half_merge(chat)
            yield await self.pair(copy)
        self.listeners.tell()

    async def _remove(self, copy: OwnCopy, force: bool) -> None:
        await self._refuse_if_running(copy)
        with _explained("The copy could not be removed"):
            with self._shelf.locked(copy):
                if not force and (work := await self.unbrought(copy)):
                    raise UnbroughtError(work)
                # The chats move first, so that a crash leaves none without a folder.
                for info in await self._users(copy):
                    await self._move_back(info, copy)
                await self._services.database.committed()
            await self._services.mcp.leave(copy.path)
            async with self._in_turn:
                await asyncio.to_thread(self._shelf.remove, copy)
        self.listeners.tell()

    async def _move_back(self, info: ChatInfo, copy: OwnCopy) -> None:
        for child in await self._services.index.all(info.id):
            await self._move_back(child, copy)
        was_open = any(it.id == info.id for it in self._chats.infos)
        await (chat := self._chats.open(info.id)).move_to(None, wording.removed(copy))
        if not was_open:
            self._chats.release(chat)

    async def _users(self, copy: OwnCopy) -> list[ChatInfo]:
        await self._services.database.committed()
        known = {it.id: it for it in (*await self._stored_chats([copy]), *self._chats.infos)}
        return [it for it in known.values() if it.path == copy.path]

    async def _stored_chats(self, copies: Collection[OwnCopy]) -> list[ChatInfo]:
        """The listed chats, and the chats of the attempts that own these copies."""
        index = self._services.index
        return [*await index.all(), *filter(None, (index.find(it.attempt) for it in copies if it.attempt))]

    async def _refuse_if_running(self, copy: OwnCopy) -> None:
        await self._services.database.committed()  # a run keeps its chat's lock until then
        locks = self._services.database.locks
        elsewhere = [
            it for it in await self._services.index.running() if not FileLock(locks / it.id).is_free()
        ]
        for info in (*(run.info for run in self._chats.runs), *elsewhere):
            if info.path == copy.path:
                raise TuppenceError(
                    f"“{info.title}” is running in this copy. Wait for it to end, or stop it."
                )


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        why = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        raise TuppenceError(well_formed(f"{what}: {why.rstrip('.')}. Mend that, and try again.")) from None
