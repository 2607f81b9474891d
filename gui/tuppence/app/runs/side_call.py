"""One model call outside a chat's history, such as a web search. The caps hold for it, and the ledger books it."""

from functools import partial
from pathlib import Path

from tuppence.agent.features.context_check import ContextCheckFeature
from tuppence.agent.features.retry import RetryFeature
from tuppence.agent.model_caller import ModelCaller
from tuppence.agent.pipeline import Feature, Pipeline
from tuppence.app.runs.budget import BudgetFeature
from tuppence.app.runs.run import Run
from tuppence.app.services.services import Services
from tuppence.core.events import RunEnding
from tuppence.core.messages import AssistantMessage, UserMessage
from tuppence.core.usage import Purpose
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.calls.sizes import SizeCounter
from tuppence.llm.executor import PromptExecutor
from tuppence.llm.models.model import Model
from tuppence.store.chat_info import ChatInfo


def brief_prompt(model: Model, system: str, question: str, most_tokens: int, purpose: Purpose) -> Prompt:
    """A single question, with as little thinking as the model allows."""
    return Prompt(
        model,
        system,
        [UserMessage(question)],
        effort="low" if "low" in model.traits.efforts and not model.traits.thinking_budget else None,
        max_output=min(most_tokens, model.output_limit),
        purpose=purpose,
    )


class SideCall(ModelCaller):
    def __init__(
        self, services: Services, chat: ChatInfo, payer: Run, retries: int, features: Pipeline, *more: Feature
    ) -> None:
        features.install(
            ContextCheckFeature(SizeCounter),
            *more,
            RetryFeature(retries),
            BudgetFeature(services, chat, payer),
        )
        client_for = partial(services.connections.client_for, project=Path(chat.project))
        super().__init__(PromptExecutor(client_for), features)

    async def make(self, prompt: Prompt) -> AssistantMessage:
        try:
            return await self.call(prompt)
        finally:
            self._features.emit(RunEnding())
