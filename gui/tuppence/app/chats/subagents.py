"""Runs a sub-agent in a chat of its own, on behalf of another's run."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from tuppence.app.chats.chat import Chat
from tuppence.app.runs import turns
from tuppence.app.runs.agent_factory import AgentFactory
from tuppence.app.runs.run import Run
from tuppence.app.runs.wishes import NotTrustedError
from tuppence.app.services.library import LibraryService
from tuppence.core import events
from tuppence.core.actions import Mode
from tuppence.core.errors import BudgetError, SettingsError, ToolError
from tuppence.core.events import Event, Outcome
from tuppence.core.messages import AssistantMessage, UserMessage
from tuppence.core.text import counted
from tuppence.core.usage import Purpose
from tuppence.llm.models.model import Model
from tuppence.store.chat_info import ChatInfo
from tuppence.tools.tool import Progress, ToolOutput


class Children(Protocol):
    """The part of `ChatRegistry` that sub-agents use."""

    def child(self, parent: ChatInfo, name: str) -> Chat: ...
    def release(self, chat: Chat) -> None: ...


async def delegate(
    library: LibraryService,
    chats: Children,
    parent: Run,
    model: Model,
    factory_for: Callable[[ChatInfo], AgentFactory],
    prompt: str,
    agent: str,
    progress: Progress,
) -> ToolOutput:
    try:
        definitions = await library.load(Path(parent.info.project))
        definition, plans = definitions.agent(agent), definitions.means_plan(agent)
    except SettingsError as error:
        raise ToolError(str(error)) from None
    # Its chat is named after the place that its report will take in the parent's.
    chat = chats.child(parent.info, str(len(parent.messages)))
    chat.info.agent = agent if plans else definition.id
    chat.info.model, chat.info.is_subagent = model.ref, True
    # A chat that the user keeps on this machine stays on it.
    chat.info.model_is_chosen = model.is_local

    def relay(event: Event) -> None:
        if isinstance(event, events.ToolStarted):
            progress(f"{event.label.verb} {event.label.subject}\n")
        if isinstance(event, events.Delta):
            progress("")
        elif not isinstance(event, events.Asked | events.Answered):  # the parent hears these directly
            parent.features.emit(events.InSubagent(event))

    async def work(run: Run) -> Outcome:
        return await (await factory_for(chat.info).create(run)).run()

    chat.listeners.listen(relay)
    options = replace(
        parent.options, allowance=parent.allowance, requests=parent.requests, purpose=Purpose.SUBAGENT
    )
    opening = UserMessage(prompt, turns.note((), Mode.PLAN) if plans else "")
    running = chat.begin([opening], work, options)
    try:
        ended = await asyncio.shield(running)
    finally:
        chat.stop()
        await running
        chats.release(chat)
    if isinstance(ended.error, BudgetError | NotTrustedError):
        raise ended.error
    steps = sum(isinstance(message, AssistantMessage) for message in chat.messages)
    if ended.outcome is Outcome.DONE:
        return ToolOutput(ended.text, counted(steps, "step"))
    why = ended.error or f"It ended early ({ended.outcome})."
    summary = f"failed after {counted(steps, 'step')}" if steps else "failed"
    return ToolOutput(f"The sub-agent did not finish. {why}\n\n{ended.text}".strip(), summary, failed=True)
