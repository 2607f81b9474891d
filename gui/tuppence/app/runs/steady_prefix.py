"""Keeps the start of a chat's requests as it is, for as long as the provider has it cached."""

import re
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.agent.prefix import NO_DIFFERENCE, Prefix, note_between
from tuppence.app.runs.run import PREFIX
from tuppence.app.services.services import Services
from tuppence.core.actions import RELAY
from tuppence.core.messages import Message, Notice, UserMessage
from tuppence.core.usage import Purpose
from tuppence.llm import caching
from tuppence.llm.calls.failures import Failure, ModelError
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.models.families import takes_later_efforts
from tuppence.store.chat_info import ChatInfo
from tuppence.workspace.permissions.tool_kinds import Use, kind_of

_TOLD = "The instructions or tools changed. The model was told in a note, which keeps the provider's cache."
_TOLD_AS_SENT = "The model was told that the last note on its instructions and tools no longer holds."
_ABOUT_LATER_EFFORT = "effort|output_config|beta|role"


class SteadyPrefixFeature(Feature):
    """Install it after compaction, since a summary empties the cache and so lets the prefix change."""

    def __init__(self, services: Services, chat: ChatInfo, wanted: Callable[[], Prefix]) -> None:
        self._services, self._chat, self._wanted = services, chat, wanted
        self._key = PREFIX.of(chat.id)
        stored = services.state.reread(self._key)  # another process may have run the chat
        self._sent = replace(stored, parts=tuple(map(services.masking.clean, stored.parts)))
        self._settled_for: Sequence[Message] | None = None  # a summary makes a new list

    def as_cached(self, prompt: Prompt) -> Prompt | None:
        """The prompt with the prefix that the provider has cached, if it has one."""
        is_cached = self._sent.parts and caching.is_cached(self._chat.last_counted, prompt.model, time.time())
        return self._sent.on(prompt) if is_cached else None

    async def before_model_call(self, prompt: Prompt) -> Prompt:
        if prompt.purpose is Purpose.SUMMARY:
            return prompt
        if prompt.messages is not self._settled_for:
            self._settled_for, wanted = prompt.messages, self._wanted()
            may_stay = self.as_cached(prompt) and self._can_stand_for(wanted)
            self._keep(self._with_effort(wanted.effort, prompt) if may_stay else wanted)
            self._tell(wanted, prompt.messages)
        return self._sent.on(prompt)

    async def after_model_failure(self, error: ModelError) -> bool:
        """A gateway may refuse an effort among the messages. It then goes in its usual field."""
        is_refused = error.failure is Failure.REJECTED and re.search(_ABOUT_LATER_EFFORT, error.detail, re.I)
        if not (is_refused and self._sent.later_efforts):
            return False
        self._keep(replace(self._sent, effort=self._sent.latest_effort, later_efforts=()))
        return True

    def _can_stand_for(self, wanted: Prefix) -> bool:
        """Edits and commands are too much of the work to go through a relay, as JSON within JSON."""
        added = [it.name for it in self._sent.lacks(wanted)]
        if any(it == "apply_patch" or kind_of(it).use in (Use.CHANGE, Use.RUN) for it in added):
            return False
        return not added or any(it.name == RELAY for it in self._sent.tools)

    def _with_effort(self, effort: str | None, prompt: Prompt) -> Prefix:
        end = prompt.end  # a fork can end before some of the changes
        sent = replace(self._sent, later_efforts=tuple(it for it in self._sent.later_efforts if it[0] < end))
        if effort == sent.latest_effort:
            return sent
        # Among the messages, an effort starts only with something that the user says.
        last = next((it for it in reversed(prompt.messages) if not isinstance(it, Notice)), None)
        if effort and takes_later_efforts(prompt.model) and isinstance(last, UserMessage):
            return replace(sent, later_efforts=(*sent.later_efforts, (end, effort)))
        return replace(sent, effort=effort, later_efforts=())

    def _keep(self, prefix: Prefix) -> None:
        self._sent = prefix
        if not self._chat.is_subagent:  # a sub-agent has no later run that could use it
            self._services.state.set(self._key, prefix)

    def _tell(self, wanted: Prefix, history: Sequence[Message]) -> None:
        """The history is the only record of what the model was told, so this is right after a fork or a summary."""
        notes = (it.reminder for it in reversed(history) if isinstance(it, Notice) and it.amends_prefix)
        note = NO_DIFFERENCE
        if self._sent is not wanted:
            note = self._services.masking.clean(note_between(self._sent, wanted))
        if note != next(notes, NO_DIFFERENCE):
            self.add(
                Notice(_TOLD_AS_SENT if note == NO_DIFFERENCE else _TOLD, reminder=note, amends_prefix=True)
            )
