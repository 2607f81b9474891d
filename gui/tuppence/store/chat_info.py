"""What is stored about a chat, apart from its messages."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct

from tuppence.core.actions import Mode
from tuppence.core.events import Outcome
from tuppence.core.ids import ChatId, ModelRef, ProjectId
from tuppence.core.usage import Metrics, ModelCall


class ChatInfo(Struct, omit_defaults=True):
    """Stored as JSON, so a new field needs a default."""

    id: ChatId
    project: ProjectId
    title: str = ""
    updated: float = 0
    pinned: float = 0  # when it was pinned
    model: ModelRef = ModelRef("")
    mode: Mode = Mode.ASK
    model_is_chosen: bool = False  # by the user, so that it wins over an agent's or a command's
    effort: str = ""
    agent: str = ""
    command: str = ""  # the command whose rules apply until the next message
    is_batch: bool = False
    is_subagent: bool = False
    outcome: Outcome | None = None  # of the latest run
    last_run: Metrics | None = None
    last_counted: ModelCall | None = None  # the last call whose tokens were reported
    running: bool = False  # if set while the chat's lock is free, its process died
    folder: str = ""  # where the chat's files are, if not at the project's own path
    mode_before_plan: Mode | None = None  # Build goes back to it
    check: str = ""  # the command that says when a task is done
    has_attempts: bool = False  # they await the user's choice
    is_attempt: bool = False
    inherited: int = 0  # how many of an attempt's first messages are its parent's
    exposed: tuple[str, ...] = ()  # secret files that arrived in a command's sight, so that they stay masked

    @property
    def path(self) -> Path:
        """The chat's folder. Tools, commands and undo work here; rules, trust and spend follow `project`."""
        return Path(self.folder or self.project)

    @property
    def parent(self) -> ChatId:
        """The id of the batch or chat that this one works for. A child's id is PARENT.NAME."""
        return ChatId(self.id.rpartition(".")[0])

    @property
    def top(self) -> ChatId:
        """The chat or batch under which it is listed."""
        return ChatId(self.id.partition(".")[0])

    def derive(self, id: ChatId, **fields: Any) -> "ChatInfo":
        """A new chat in the same project and folder, with the same choices."""
        inherited = (
            "project",
            "folder",
            "model",
            "model_is_chosen",
            "mode",
            "mode_before_plan",
            "effort",
            "agent",
            "check",
            "exposed",
        )
        return ChatInfo(id, **{name: getattr(self, name) for name in inherited}, **fields)


def new_chat_id() -> ChatId:
    return ChatId(f"c{os.urandom(6).hex()}")  # never a number, which a spreadsheet would round
