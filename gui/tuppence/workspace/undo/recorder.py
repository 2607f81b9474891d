"""Records one run, call by call. Its methods block, and are called one at a time."""

import os
import time
from itertools import takewhile

from msgspec import msgpack

from tuppence.workspace.disk.files import TEMP_PREFIX
from tuppence.workspace.undo import trimming
from tuppence.workspace.undo.reading.copies import Copies
from tuppence.workspace.undo.reading.letter_case import case_aliases
from tuppence.workspace.undo.reading.states import Gap, ancestors
from tuppence.workspace.undo.scanning.scan import Progress
from tuppence.workspace.undo.storage import journal
from tuppence.workspace.undo.storage.journal import Call, ComingChange
from tuppence.workspace.undo.storage.owners import Owner
from tuppence.workspace.undo.tracked_folder import TrackedFolder


class Recorder:
    def __init__(self, tracked: TrackedFolder, chat: str, position: int, title: str) -> None:
        self.tracked = tracked
        self._store = store = tracked.store
        self._call: Call | None = None
        self._jobs = 0
        with store.session():
            tracked.recover()
            self._owner = Owner(store)
            try:
                self._run = journal.add_run(store, chat, position, tracked.path, title, self._owner.name)
            except BaseException:
                self._owner.end(is_settled=True)
                raise

    def before_tool(self, paths: list[bytes], progress: Progress, *, deep: bool = True) -> None:
        """Copy the paths that a tool will change. Without `deep`, a folder's contents are not copied."""
        with self._store.session():
            self.after_call()
            paths = list(dict.fromkeys([*paths, *case_aliases(paths).values()]))
            missing = [
                parent
                for path in paths
                for parent in takewhile(lambda it: not os.path.lexists(it), ancestors(path))
            ]
            trees, singles = (paths, missing) if deep else ([], paths + missing)
            last_step = journal.last_step(self._store)
            before, contents = self.tracked.read(trees, singles, lambda: progress(0), strict=True)
            self._open(Call(self._run, ComingChange(trees, before, last_step, TEMP_PREFIX)), contents)

    def before_command(
        self, progress: Progress, *, just_scanned: bool = False, moves_head: bool = False
    ) -> None:
        """Update the folder's copy. With `moves_head`, a switch of branch counts as the command's work."""
        store, tracked = self._store, self.tracked
        with store.session():
            self.after_call()
            # This row keeps the folder's copy from being trimmed away, and shows it to nested folders.
            self._note(Call(self._run), self._owner, started=0)
            with tracked.locked(lambda: progress(0)):
                if not (just_scanned and tracked.is_alone and tracked.baseline.is_stored):
                    tracked.scan(progress)
                self._open(Call(self._run, moves_head=moves_head))

    def after_call(self) -> None:
        """Does nothing if no call is open."""
        if not (call := self._call):
            return
        with self._store.session():
            if call.coming:
                self.tracked.settle_tool(call)
            else:
                with self.tracked.locked():
                    self.tracked.scan()
                    journal.end_call(self._store, call.run)
            self._call, self._owner.is_calling = None, False
            trimming.trim(self._store, self.tracked.path)

    def watch_jobs(self) -> None:
        """Note that a command left a job running. Call `job_ended` once for each call of this."""
        with self._store.session(), self.tracked.locked():
            if not self._jobs:
                self._job_owner = Owner(self._store)
                self._job_owner.is_calling = True
                self._note(Call(-self._run), self._job_owner, time.time_ns())
            self._jobs += 1

    def job_ended(self) -> None:
        """Any thread may call this, also after `finish`."""
        with self._store.session(), self.tracked.locked():
            self._jobs -= 1
            try:
                self.tracked.scan()
            finally:
                if not self._jobs:
                    self._job_owner.end(is_settled=True)
                    journal.end_call(self._store, -self._run)

    def finish(self) -> None:
        try:
            with self._store.session():
                self.after_call()
                self.tracked.close_run(self._run)
                trimming.trim(self._store, self.tracked.path)
        finally:
            self._owner.end(is_settled=self._call is None)

    def _open(self, call: Call, contents: Copies | None = None) -> None:
        self._owner.beat()
        with self._store.writing(contents):
            self._note(call, self._owner, time.time_ns())
            if not call.coming:
                is_partial = Gap.NO_ROOM in self.tracked.baseline.uncovered.values()
                sql = "UPDATE runs SET ran_commands = 1, partial = partial OR ? WHERE id = ?"
                self._store.sql(sql, is_partial, self._run)
        self._call, self._owner.is_calling = call, True

    def _note(self, call: Call, owner: Owner, started: int) -> None:
        coming = call.coming and msgpack.encode(call.coming)
        row = call.run, self.tracked.path, owner.name, started, coming, call.moves_head
        self._store.sql("REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?)", *row)
