"""Entering Plan mode by an agent's name, and leaving it to build the plan."""

import asyncio
from typing import TYPE_CHECKING

from tuppence.app.chats.chat import Chat
from tuppence.app.runs import turns
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode, names_plan
from tuppence.core.errors import TuppenceError
from tuppence.core.events import RunEnded

if TYPE_CHECKING:
    from tuppence.definitions.kinds import CommandDefinition, Library


def follow_names(chat: Chat, library: "Library", command: "CommandDefinition | None" = None) -> None:
    """Switch to Plan if the chat's agent, or the command's, is the name that stands for it."""
    names = chat.info.agent, command.agent if command else ""
    if chat.info.mode is not Mode.PLAN and any(map(library.means_plan, names)):
        chat.choose(mode=Mode.PLAN)


def choose_mode(chat: Chat, library: "Library | None", mode: Mode) -> None:
    """The user's own choice. It drops an agent's name that would hold the chat in Plan."""
    leaves_name = mode is not Mode.PLAN and library and library.means_plan(chat.info.agent)
    chat.choose(mode=mode, agent="" if leaves_name else None)


def has_plan(chat: Chat) -> bool:
    """Whether the chat ends in a finished answer that was asked for in Plan mode."""
    info = chat.info
    if info.mode is not Mode.PLAN or info.is_subagent or info.running or chat.run:
        return False
    asked = turns.answered_last(chat.messages)
    return asked is not None and (turns.is_in_plan(asked) or names_plan(info.agent))


def building_mode(chat: Chat, default: Mode) -> Mode:
    mode = chat.info.mode_before_plan or default
    return Mode.ASK if mode is Mode.PLAN else mode


def build(chat: Chat, mode: Mode, model: str | None) -> asyncio.Task[RunEnded]:
    """Leave Plan, and carry the plan out. If the message is refused, the chat stays as it was."""
    info = chat.info
    before, was_chosen = (info.model, info.mode, None, info.agent), info.model_is_chosen
    chat.choose(model, mode, agent="" if names_plan(info.agent) else None)
    try:
        return chat.send("Carry out the plan.", RunOptions())
    except TuppenceError:
        chat.choose(*before)
        info.model_is_chosen = was_chosen
        raise
