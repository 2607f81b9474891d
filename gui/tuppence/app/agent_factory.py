"""Builds the agent for one run."""

from tuppence.workspace.shell import Shell
import asyncio
from collections import defaultdict
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tuppence.agent.features.adapting import AdaptingFeature, Refusals
from tuppence.agent.features.approvals import Answers, ApprovalFeature
from tuppence.agent.features.context_check import ContextCheckFeature
from tuppence.agent.features.retry import RetryFeature
from tuppence.agent.features.text_calls import TextCallsFeature
from tuppence.agent.loop import Agent
from tuppence.agent.pipeline import Pipeline
from tuppence.app.approvals import project_rules
from tuppence.app.run_options import RunOptions
from tuppence.app.services import Services
from tuppence.core.errors import Remedy, TuppenceError
from tuppence.definitions.agents import AgentDefinition, default_agent
from tuppence.definitions.instructions import instructions_for
from tuppence.llm.executor import PromptExecutor
from tuppence.llm.models import Model
from tuppence.llm.prompt import Prompt
from tuppence.settings.schema import Config
from tuppence.store.chats import ChatInfo
from tuppence.tools.registry import builtin_tools
from tuppence.workspace.permissions import Permissions
from tuppence.workspace.rules import Rules


class AgentFactory:
    """One for each chat, since its tools remember what the model has read."""

    def __init__(self, services: Services, project: Path, permissions: Permissions, shell: Shell) -> None:
        self._services = services
        self._project = project
        self._permissions = permissions
        self._tools = builtin_tools(permissions, shell)
        self._refusals: defaultdict[str, Refusals] = defaultdict(Refusals)  # by model

    async def create(
        self, chat: ChatInfo, options: RunOptions, features: Pipeline, answers: Answers
    ) -> Agent:
        config, definition, system = await asyncio.to_thread(self._read_files)
        self._services.approvals.refresh()
        await asyncio.to_thread(self._set_rules, config, self._services.approvals.trusts(self._project))
        model = await self._model(chat.model, definition, options)
        self._tools.fit_to(model.context_window)
        temperatures = (options.temperature, config.temperature, definition.temperature)
        prompt = Prompt(
            model,
            system,
            tools=self._tools.specs if model.traits.tools else (),
            temperature=next((t for t in temperatures if t is not None and model.traits.temperature), None),
            effort=chat.effort if chat.effort in model.traits.efforts else None,
            cache_key=chat.id,
        )
        features.install(
            ApprovalFeature(self._permissions, answers if options.can_ask else None),
            ContextCheckFeature(),
            # The big providers' models make proper calls, so from them such text is an example.
            TextCallsFeature(() if model.provider.needs_key else prompt.tools),
            AdaptingFeature(self._refusals[model.ref]),
            RetryFeature(options.max_retries),
        )
        executor = PromptExecutor(partial(self._services.connections.client_for, project=self._project))
        return Agent(executor, prompt, self._tools, options.max_iterations or config.max_iterations, features)

    def _set_rules(self, config: Config, trusted: bool) -> None:
        self._permissions.set_rules(Rules.parse(config.permission), project_rules(self._project, trusted))

    def _read_files(self) -> tuple[Config, AgentDefinition, str]:
        if not self._project.is_dir():
            raise TuppenceError(
                f"The project folder {self._project} is gone. Put it back, or start a chat in another.",
                Remedy.RETRY,
                Remedy.NEW_CHAT,
            )
        definition = default_agent()
        # Nothing here varies by time or mode, so that the provider's cache of it stays warm.
        parts = [definition.prompt, f"Project folder: {self._project}"]
        for found in instructions_for(self._project, self._services.folders.config):
            parts.append(f"Instructions from {found.path}:\n\n{found.text}")
        return self._services.settings.load(), definition, "\n\n".join(parts)

    async def _model(self, ref: str, definition: AgentDefinition, options: RunOptions) -> Model:
        model = self._services.catalog.model(ref)
        client = await self._services.connections.client_for(model.provider, self._project)
        return replace(
            model,
            traits=await client.describe(model.id) or model.traits,
            context_length=model.context_length or definition.context_length,
            stream=model.stream and options.stream,
        )
