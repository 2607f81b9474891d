"""Tells the model the date, the system and the state of the project, as they were when the chat began.

They go with the first message and never change, so chats share a cached system prompt and each keeps its own cache.
A later date goes with the first message of that day.
"""

import asyncio
import platform
from contextlib import suppress
from datetime import date

from msgspec.structs import replace

from tuppence.agent.history import SentHistory
from tuppence.agent.pipeline import Feature, Pipeline
from tuppence.app.runs.run import DATES, FACTS, Run
from tuppence.app.services.services import Services
from tuppence.core.messages import AssistantMessage, Notice, UserMessage
from tuppence.core.text import counted, shortened, well_formed
from tuppence.llm.calls.prompt import Prompt
from tuppence.workspace.disk.threads import in_background
from tuppence.workspace.git.config import repository_top
from tuppence.workspace.git.status import branch_of, uncommitted_in
from tuppence.workspace.permissions.permissions import Access, Permissions
from tuppence.workspace.search.walk import EntryKind, Walk

_PATIENCE = 1.0  # seconds; in a larger repository the model can ask git itself
_OPENING = "(At the start: "
_MOST_NAMES = 12
_MOST_ENTRIES = 30


class FactsFeature(Feature):
    """Install it after compaction, since a summary becomes the first message."""

    def __init__(self, pipeline: Pipeline, facts: str, dates: dict[int, str]) -> None:
        self._pipeline, self._facts, self._dates = pipeline, facts, dates
        self._told: SentHistory | None = None
        self._tell()

    async def before_model_call(self, prompt: Prompt) -> Prompt:
        self._tell()
        return prompt

    def _tell(self) -> None:
        """A history that was kept from an earlier run has most of the notes already."""
        if self._facts and (history := self._pipeline.history) is not self._told:
            self._told = history
            for at, message in enumerate(history):
                if isinstance(message, UserMessage):
                    if not message.note.startswith(_OPENING):
                        history.revise(at, replace(message, note=f"{self._facts}\n{message.note}".rstrip()))
                    break
            for position, day in self._dates.items():
                _note_on_next_message(history, position, f"(It is now {day}.)")


def _note_on_next_message(history: SentHistory, position: int, note: str) -> None:
    """Add the note to the first user's message from `position` on, which may be a summary."""
    for at in range(max(position - history.start, 0), len(history)):
        if isinstance(message := history[at], UserMessage):
            if note not in message.note:
                history.revise(at, replace(message, note=f"{message.note}\n{note}".lstrip()))
            return


def dates_for(services: Services, run: Run, facts: str) -> dict[int, str]:
    """The days after the chat's first. Today is added if the run begins with a message from the user."""
    key, history, today = DATES.of(run.info.id), run.features.history, f"{date.today():%Y-%m-%d}"
    dates = services.state.reread(key)
    if facts and today not in next(reversed(dates.values()), facts.partition(";")[0]):
        last = next((at for at in reversed(range(len(history))) if not isinstance(history[at], Notice)), 0)
        if isinstance(history[last], UserMessage):
            services.state.set(key, dates := dates | {history.start + last: today})
    return dates


async def facts_for(services: Services, run: Run, permissions: Permissions) -> str:
    """Once a model has answered, the start of the chat is cached and signed, so it stays as it is."""
    key = FACTS.of(run.info.id)
    if not any(isinstance(it, AssistantMessage) for it in run.features.history) and not services.state.get(
        key
    ):
        facts = [f"{date.today():%Y-%m-%d}", platform.system().replace("Darwin", "macOS")]
        with suppress(TimeoutError, OSError):
            facts += await asyncio.wait_for(in_background(lambda: _of_folder(permissions)), _PATIENCE)
        services.state.set(key, services.masking.clean(well_formed(f"{_OPENING}{'; '.join(facts)}.)")))
    return services.masking.clean(services.state.get(key))


def _of_folder(permissions: Permissions) -> list[str]:
    """The names at the top save a model its first call, and keep a small one from guessing them."""
    walk = Walk(permissions.folder, permissions)
    listing, _ = walk.listing(walk.root, walk.inherited)
    marks = {EntryKind.FILE: "", EntryKind.FOLDER: "/"}
    names = [entry.name + marks[kind] for entry, kind in listing if kind in marks]
    files = f"files: {_listed(names, permissions, _MOST_ENTRIES)}" if names else "no files"
    return [files, *_of_git(permissions)]


def _of_git(permissions: Permissions) -> list[str]:
    folder = permissions.folder
    if not (top := repository_top(folder)):
        return ["no git repository"]
    branch = f"git branch {shortened(name, 80)}" if (name := branch_of(top)) else "git HEAD is detached"
    prefix = "" if top == folder else f"{folder.relative_to(top).as_posix()}/"
    inside = [it.removeprefix(prefix) or "." for it in uncommitted_in(top) if it.startswith(prefix)]
    return [branch, f"uncommitted: {_listed(inside, permissions)}" if inside else "nothing uncommitted"]


def _listed(names: list[str], permissions: Permissions, most: int = _MOST_NAMES) -> str:
    """A file that the model may not read freely is only counted."""
    first = (it for it in names[:most] if permissions.reads_freely(Access(permissions.folder / it)))
    shown = [shortened(it, 80) for it in first]
    rest = len(names) - len(shown)
    return ", ".join([*shown, counted(rest, "unnamed file")] if rest else shown)
