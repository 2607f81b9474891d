"""Refuses a chat that cannot fit its model, which some servers would cut short in silence."""

from tuppence.agent.pipeline import Feature
from tuppence.core.messages import AssistantMessage, Message, ToolResult, UserMessage
from tuppence.llm.failures import Failure, ModelError
from tuppence.llm.prompt import Prompt

_MOST_CHARACTERS_PER_TOKEN = 5  # so that only what is plainly too long is refused


class ContextCheckFeature(Feature):
    def __init__(self) -> None:
        self._counted = self._characters = 0

    async def before_model_call(self, prompt: Prompt) -> Prompt:
        self._characters += sum(map(_characters, prompt.messages[self._counted :]))
        self._counted = len(prompt.messages)
        tokens = (len(prompt.system) + self._characters) // _MOST_CHARACTERS_PER_TOKEN
        if (window := prompt.model.context_window) and tokens > window:
            detail = f"it has over {tokens:,} tokens, and {prompt.model.id} is set to take {window:,}"
            raise ModelError(Failure.OVERFLOW, prompt.model.provider, detail)
        return prompt


def _characters(message: Message) -> int:
    match message:
        case AssistantMessage(text=text, tool_calls=calls):
            return len(text) + sum(len(call.arguments) for call in calls)
        case UserMessage(text=text) | ToolResult(output=text):
            return len(text)
    return 0
