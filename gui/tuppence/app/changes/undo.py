"""Undo for both fronts, and the feature that records a run. The undo code loads on first use."""

import asyncio
import logging
import os
import re
import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from tuppence.agent.pipeline import Feature
from tuppence.core.actions import Label
from tuppence.core.events import Event, MessageAdded, Preparing, RunEnding
from tuppence.core.ids import ChatId
from tuppence.core.listeners import Listeners
from tuppence.core.messages import Message, Notice, ToolCall, ToolResult, UserMessage
from tuppence.core.text import counted, shortened, some_of
from tuppence.settings.folders import AppDirs
from tuppence.store.chat_info import ChatInfo
from tuppence.store.locks import FileLock
from tuppence.workspace.disk.temp_folder import temp_folder_of
from tuppence.workspace.permissions.tool_kinds import Use

if TYPE_CHECKING:
    from tuppence.core.changes import FileWrite
    from tuppence.tools.registry import PreparedCall
    from tuppence.workspace.shell.running import Job
    from tuppence.workspace.undo.history import History, NamedChange
    from tuppence.workspace.undo.recorder import Recorder
    from tuppence.workspace.undo.reports import Item, RecordedRun, RestoreReport

T = TypeVar("T")

_log = logging.getLogger(__name__)

_QUICK_ENTRIES = 500  # in a larger folder, the scan after a command overlaps the next model call
_PROGRESS_SECONDS = 0.2
_MOST_TOLD = 40
_CHANGES = Use.CHANGE, Use.DELETE
_MOVES_HEAD = re.compile(r"(git|gh)\b.*\b(checkout|switch|pull|merge|rebase|reset|cherry-pick|revert|am)\b")


class UndoService:
    def __init__(self, folders: AppDirs, cap: Callable[[], int]) -> None:
        """`cap` gives the most bytes to keep."""
        self.cap = cap
        # Listeners get the id of the chat whose changes are new, or "" for all chats.
        self.listeners: Listeners[str] = Listeners()
        self.tool_turn = asyncio.Lock()
        self._folders = folders
        self._folder = folders.data / "undo"
        self._history: History | None = None
        self._loading = threading.Lock()
        self._unfinished: dict[asyncio.Future[Any], str] = {}  # with the chat's id

    def history(self) -> "History":
        """This may import and read the disk, so call it from a thread."""
        with self._loading:
            if self._history is None:
                from tuppence.workspace.undo.history import History

                self._history = History(self._folder, self._folders.own, self.cap, FileLock)
            return self._history

    def cannot_undo(self, folder: Path, path: Path) -> str:
        """Why a tool's delete or overwrite could not be undone, or "". Call it from a thread."""
        return self.history().tracked(folder).cannot_undo(os.fsencode(path))

    def uncovered(self, folder: Path) -> dict[Path, str]:
        """The paths that undo has no copy of, each with the reason. Call it from a thread."""
        found = self.history().tracked(folder).baseline.uncovered
        return {Path(os.fsdecode(path)): gap.words for path, gap in found.items()}

    async def runs(self, chat: ChatId) -> list["RecordedRun"]:
        """The chat's runs that may have changed files, the oldest first."""
        await self._finished(chat)
        return await asyncio.to_thread(lambda: self.history().runs(chat) if self._folder.exists() else [])

    async def undone_within(self, batch: ChatId) -> set[str]:
        """The ids of the batch's items whose changes are all undone."""
        return await asyncio.to_thread(
            lambda: self.history().undone_within(batch) if self._folder.exists() else set()
        )

    async def changed_files(self, runs: Sequence["RecordedRun"]) -> list["NamedChange"]:
        """The net changes of these runs, leaving out the undone ones."""
        runs = [run for run in runs if not run.undone]
        return await asyncio.to_thread(lambda: self.history().changed_files(runs)) if runs else []

    async def preview(
        self, runs: Sequence["RecordedRun"], *, redo: bool = False, paths: Collection[str] = ()
    ) -> "RestoreReport":
        return await asyncio.to_thread(lambda: self.history().preview(runs, redo=redo, paths=paths))

    async def restore(
        self, chat: str, runs: Sequence["RecordedRun"], *, redo: bool = False, paths: Collection[str] = ()
    ) -> "RestoreReport":
        """Undo or redo runs of one folder as one, or only their `paths`. Their chats must not be running."""
        return await self._change(chat, lambda: self.history().restore(runs, redo=redo, paths=paths))

    async def write(
        self,
        chat: ChatId,
        position: int,
        folder: Path,
        title: str,
        writes: Sequence["FileWrite"],
        by_user: bool = True,
    ) -> "RecordedRun":
        """Write all of these files or none, as a run of its own. The chat must not be running."""

        def write() -> "RecordedRun":
            from tuppence.workspace.undo.writing import write_files

            id = write_files(self.history().tracked(folder), chat, position, title, writes, by_user)
            return next(run for run in self.history().runs(chat) if run.id == id)

        return await self._change(chat, write)

    async def forget(self, chat_ids: Collection[ChatId]) -> None:
        """Remove every trace of deleted chats, their sub-agents and their items."""
        await self._change("", lambda: self.history().forget(chat_ids) if self._folder.exists() else None)

    async def use(self) -> int:
        return await asyncio.to_thread(lambda: self.history().use())

    async def trim(self) -> None:
        """Drop old copies until the store fits its size limit."""
        await self._change("", lambda: self.history().trim())

    async def clear(self) -> None:
        await self._change("", lambda: self.history().clear())

    async def move_folder(self, old: Path, new: Path) -> None:
        from tuppence.workspace.undo.moving import move_folder

        await self._change("", lambda: move_folder(self.history().store, os.fsencode(old), os.fsencode(new)))

    async def amend_run(self, old: Path, new: Path | None) -> None:
        """The user has renamed something that a run made or, with None, deleted it."""
        from tuppence.workspace.undo.moving import amend_run

        target = os.fsencode(new) if new else None
        await self._change("", lambda: amend_run(self.history().store, os.fsencode(old), target))

    async def close(self) -> None:
        await self._finished()
        if self._history:
            await asyncio.to_thread(self._history.store.close)

    def follow(self, chat: str, work: Future[T] | asyncio.Future[T]) -> asyncio.Future[T]:
        """Track work that goes on after a Stop, so that `runs` and `close` wait for it."""

        def done(finished: asyncio.Future[T]) -> None:
            del self._unfinished[finished]
            if not finished.cancelled() and (error := finished.exception()):
                _log.error("Undo could not finish its work", exc_info=error)
            self.listeners.tell(chat)

        future = asyncio.wrap_future(work)
        self._unfinished[future] = chat
        future.add_done_callback(done)
        return future

    async def _change(self, chat: str, work: Callable[[], T]) -> T:
        await self._finished(chat)
        return await asyncio.shield(self.follow(chat, asyncio.ensure_future(asyncio.to_thread(work))))

    async def _finished(self, chat: str = "") -> None:
        if waiting := [future for future, id in self._unfinished.items() if chat in ("", id)]:
            await asyncio.wait(waiting)


class UndoFeature(Feature):
    def __init__(
        self,
        undo: UndoService,
        chat: ChatInfo,
        history: Sequence[Message],
        changing: AbstractContextManager[Any],
        jobs: Sequence["Job"] = (),
    ) -> None:
        """`changing` is held by a tool's thread for as long as it changes files. `jobs` is the shell's list."""
        self._jobs, self._seen_jobs = jobs, set(jobs)
        self._undo, self._chat, self._history, self._changing = undo, chat, history, changing
        prompt = next((it.text for it in reversed(history) if isinstance(it, UserMessage)), "")
        self._position, self._title = len(history), shortened(prompt, 80)
        self._thread = ThreadPoolExecutor(1, "undo")  # one, so that the run's work stays in order
        self._recorder: Recorder | None = None
        self._turn: asyncio.Lock | None = None
        self._scanning: asyncio.Future[None] | None = None
        self._recording: asyncio.Future[None] | None = None  # what the last file tool changed
        self._is_used = self._is_open = False

    async def before_tool_call(self, call: ToolCall, label: Label, prepared: "PreparedCall") -> None:
        await self._recorded()
        if _is_command(prepared):
            # A scan that is still running makes a new one unnecessary.
            just_scanned = bool(self._scanning and not self._scanning.done())
            moves_head = bool(_MOVES_HEAD.search(call.arguments))
            await self._before(
                lambda it, progress: it.before_command(
                    progress, just_scanned=just_scanned, moves_head=moves_head
                )
            )
        elif paths := [
            os.fsencode(it.path)
            for it in prepared.accesses
            if it.use in _CHANGES and not temp_folder_of(it.path)
        ]:
            # Chats take turns, or one could be blamed for what another's tool did to the same file.
            await self._undo.tool_turn.acquire()
            self._turn, deep = self._undo.tool_turn, call.name != "mkdir"
            await self._before(lambda it, progress: it.before_tool(paths, progress, deep=deep))

    async def after_tool_call(self, call: ToolCall, prepared: "PreparedCall") -> None:
        if not (self._is_open and self._recorder):
            return
        task, is_command = asyncio.current_task(), _is_command(prepared)
        for job in set(self._jobs) - self._seen_jobs:
            self._watch(job, self._recorder)
        work = self._close_call(waits_for_tool=not is_command)
        if not is_command:
            self._recording = work  # it overlaps the next model call
        elif self._recorder.tracked.baseline.entries > _QUICK_ENTRIES:
            self._scanning = work
        elif not (task and task.cancelling()):
            await asyncio.wait([work])  # a failure recurs before the next change, and is reported then

    async def before_ending(self) -> bool:
        await self._recorded()
        return False

    def on_event(self, event: Event) -> None:
        match event:
            case MessageAdded(ToolResult()) if self._is_open or self._turn:  # the call never started
                self._close_call(waits_for_tool=False)
            case MessageAdded(UserMessage() as message) if self._history[-1] == message:  # not a sub-agent's
                # Start a new record for each user message, so that a branch from it can undo later changes.
                self._position, self._title = len(self._history), shortened(message.text, 80)
                if self._is_used:
                    self._undo.follow(self._chat.id, self._thread.submit(self._finish))
                    self._scanning = None
            case RunEnding() if self._is_used:
                self._undo.follow(self._chat.id, self._thread.submit(self._finish))
                self._thread.shutdown(wait=False)

    async def _recorded(self) -> None:
        if self._recording and not self._recording.done():
            await asyncio.wait([self._recording])

    async def _before(self, work: Callable[["Recorder", Callable[[int], None]], None]) -> None:
        stop, saved = threading.Event(), 0

        def progress(count: int) -> None:
            nonlocal saved
            saved = count
            if stop.is_set():
                raise CancelledError

        def run() -> None:
            if self._recorder is None:
                from tuppence.workspace.undo.recorder import Recorder

                tracked = self._undo.history().tracked(self._chat.path)
                self._recorder = Recorder(tracked, self._chat.id, self._position, self._title)
            work(self._recorder, progress)

        self._is_used = self._is_open = True
        future = asyncio.wrap_future(self._thread.submit(run))
        try:
            while not (await asyncio.wait([future], timeout=_PROGRESS_SECONDS))[0]:
                self.emit(Preparing(f"saving {counted(saved, 'file') if saved else 'files'} for undo"))
        finally:
            stop.set()
            future.cancel()
        future.result()

    def _watch(self, job: "Job", recorder: "Recorder") -> None:
        """The job may outlive the run, and with it the run's thread."""
        self._seen_jobs.add(job)
        watching = self._thread.submit(recorder.watch_jobs)

        def end() -> None:
            watching.result()
            recorder.job_ended()

        job.ended.add_done_callback(
            lambda _: self._undo.follow(self._chat.id, asyncio.ensure_future(asyncio.to_thread(end)))
        )

    def _close_call(self, *, waits_for_tool: bool) -> "asyncio.Future[None]":
        def close() -> None:
            if waits_for_tool:
                with self._changing:  # a stopped tool's thread may still be at work
                    pass
            if self._recorder:
                self._recorder.after_call()

        future = self._undo.follow(self._chat.id, self._thread.submit(close))
        if turn := self._turn:
            future.add_done_callback(lambda _: turn.release())
        self._turn, self._is_open = None, False
        return future

    def _finish(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder:
            recorder.finish()


def describe(run: "RecordedRun") -> str:
    state = ", no longer kept" if run.expired else ", undone" if run.undone else ""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started)) + state


def files_and_folders(items: Sequence["Item"]) -> str:
    folders = sum(item.name.endswith("/") for item in items)
    counts = (len(items) - folders, "file"), (folders, "folder")
    return " and ".join(counted(count, noun) for count, noun in counts if count) or "no files"


def summary(report: "RestoreReport") -> str:
    done = f"{'Redo' if report.redo else 'Undo'} changed {files_and_folders(report.changed)}"
    done += f" and left {len(report.left):,}." if report.left else "."
    return " ".join([done, *report.git_notes])


def restore_notice(report: "RestoreReport", runs: Sequence["RecordedRun"]) -> Notice:
    """Its note gives the model only the files' names, since the contents may be secret."""
    what = f"the file changes made for {some_of([f'“{run.title}”' for run in runs])}"
    changed = some_of([it.name for it in report.changed], _MOST_TOLD)
    left = some_of([it.name for it in report.left], _MOST_TOLD)
    kept = f" Left as they were: {left}." if left else ""
    kept += "".join(f" {it}" for it in report.git_notes)
    note = f"(The user {'redid' if report.redo else 'undid'} {what}. Read these again before use: {changed}.{kept})"
    return Notice(summary(report), note=note)


def _is_command(prepared: "PreparedCall") -> bool:
    return any(access.use is Use.RUN or access.awaits_job for access in prepared.accesses)
