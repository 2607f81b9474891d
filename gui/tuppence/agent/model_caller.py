"""Gets one answer. Every model call goes through here, so that the features see it."""

from msgspec.structs import replace

from tuppence.agent.pipeline import Pipeline
from tuppence.core.events import Delta, Event, ModelCallStarted, Summarising
from tuppence.core.messages import AssistantMessage
from tuppence.core.usage import Purpose
from tuppence.llm.calls.failures import ModelError
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.calls.reply import Reply
from tuppence.llm.executor import PromptExecutor


class ModelCaller:
    def __init__(self, executor: PromptExecutor, features: Pipeline) -> None:
        self._executor = executor
        self._features = features
        self._reply: Reply | None = None

    async def call(self, prompt: Prompt) -> AssistantMessage:
        self._reply = None
        while True:
            emit = self._emit_as_progress if prompt.purpose is Purpose.SUMMARY else self._features.emit
            self._reply = Reply(await self._features.before_model_call(prompt), emit)
            try:
                await self._executor.execute(self._reply)
                return self._reply.message()
            except ModelError as error:
                if not await self._features.after_model_failure(error):
                    raise
            prompt = replace(prompt, purpose=Purpose.RETRY) if prompt.purpose is Purpose.ANSWER else prompt

    def _emit_as_progress(self, event: Event) -> None:
        """Show a summary's text only as progress, since it is not an answer."""
        self._features.emit(Summarising() if isinstance(event, ModelCallStarted | Delta) else event)

    @property
    def reply(self) -> Reply | None:
        """That of the last call."""
        return self._reply

    def partial_answer(self) -> AssistantMessage | None:
        """What had arrived when the last call failed or was stopped."""
        partial = self._reply.partial_message() if self._reply else None
        return partial if partial and (partial.text or partial.thinking) else None
