"""What the model has changed for a checked task, by undo's records."""

import asyncio
import os
from itertools import takewhile

from tuppence.app.projects.check_choices import TESTS_ACCEPTED_AT
from tuppence.app.runs.run import Run
from tuppence.app.services.services import Services
from tuppence.core.checks import CheckRun, CheckStage, CheckState
from tuppence.core.messages import Notice, UserMessage
from tuppence.store.messages import Landmark, MessageLog
from tuppence.workspace.undo.restoring.plan import PathChange


def _task_so_far(messages: MessageLog, command: str, earliest: int) -> tuple[int, CheckRun | None]:
    """Where the task began, and the check's run at that time.

    A task lasts until a pass that is not marked. Otherwise the next message would make a changed test the original.
    """
    after, before, first = earliest, len(messages), None
    for position, message in takewhile(lambda it: it[0] >= earliest, messages.landmarks(Landmark.CHECK)):
        match message:
            case Notice(verdict=verdict) if (
                verdict and verdict.state is CheckState.PASSED and not verdict.is_marked
            ):
                after = position
                break
            case Notice(check=run) if run and run.stage is CheckStage.BEFORE:
                if run.command != command:
                    after = position
                    break
                before, first = position, run
    prompts = (at for at in reversed(range(after, before)) if isinstance(messages[at], UserMessage))
    return next(prompts, earliest), first


class CheckedWork:
    """The check writes files too, such as reports. Only what changes between its runs is the model's work."""

    def __init__(self, services: Services, run: Run, command: str) -> None:
        self._undo, self._chat = services.undo, run.info
        accepted = services.state.get(TESTS_ACCEPTED_AT.of(run.info.id))
        prompt = run.info.inherited - 1  # an attempt's task begins there, whatever its parent did
        self._start, first = _task_so_far(run.messages, command, max(accepted, prompt))
        # The check's result before the task, if an earlier run began the task and got one.
        self.first_run = first if first and first.state is not CheckState.NOT_RUN else None
        self._seen: dict[bytes, PathChange] = {}
        self._touched: set[bytes] = set()

    @property
    def changes(self) -> list[PathChange]:
        return [it for path, it in self._seen.items() if path in self._touched]

    async def skip_checks_changes(self) -> None:
        self._seen = await self._read()

    async def note_models_changes(self) -> bool:
        """Returns whether any file has changed since the last look."""
        now, seen = await self._read(), self._seen
        self._touched.update(path for path, it in now.items() if path not in seen or seen[path].new != it.new)
        self._seen = now
        return {path: it.new for path, it in now.items()} != {path: it.new for path, it in seen.items()}

    async def _read(self) -> dict[bytes, PathChange]:
        runs, here = await self._undo.runs(self._chat.id), os.fsencode(os.path.realpath(self._chat.path))
        runs = [it for it in runs if it.position > self._start and not it.undone and it.folder == here]
        listed = await asyncio.to_thread(lambda: self._undo.history().net_changes(runs)[0]) if runs else []
        return {it.path: it for it in listed}
