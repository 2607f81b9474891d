"""Builds the agent for one run."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tuppence.agent.features.adapting import AdaptingFeature, Refusals
from tuppence.agent.features.approvals import ApprovalFeature
from tuppence.agent.features.call_limit import CallLimitFeature
from tuppence.agent.features.compaction import CompactionFeature
from tuppence.agent.features.context_check import ContextCheckFeature
from tuppence.agent.features.new_config import NewConfigWarningFeature
from tuppence.agent.features.parent import ParentFeature
from tuppence.agent.features.reminding import RemindingFeature
from tuppence.agent.features.repetition import RepetitionFeature
from tuppence.agent.features.retry import RetryFeature
from tuppence.agent.features.text_calls import TextCallsFeature
from tuppence.agent.history import summarised_away
from tuppence.agent.loop import Agent
from tuppence.agent.pipeline import Feature
from tuppence.agent.prefix import Prefix
from tuppence.app.changes.undo import UndoFeature
from tuppence.app.mcp.offers import McpOffers
from tuppence.app.runs.blueprint import Blueprint, Part, read_blueprint
from tuppence.app.runs.budget import BudgetFeature
from tuppence.app.runs.choosing import ModelChooser
from tuppence.app.runs.facts import FactsFeature, dates_for, facts_for
from tuppence.app.runs.kept_history import KeptHistory
from tuppence.app.runs.nested_instructions import NestedInstructionsFeature
from tuppence.app.runs.options import RunOptions
from tuppence.app.runs.run import Run
from tuppence.app.runs.searchers import can_search, searcher_for
from tuppence.app.runs.steady_prefix import SteadyPrefixFeature
from tuppence.app.services.services import Services
from tuppence.core.actions import ToolSpec
from tuppence.core.channel import Requests
from tuppence.core.messages import Notice
from tuppence.core.usage import Purpose
from tuppence.definitions.sources import DefinitionScope
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.executor import PromptExecutor
from tuppence.llm.models.families import writes_patches
from tuppence.llm.models.model import Model
from tuppence.startup import import_in_thread
from tuppence.store.chat_info import ChatInfo
from tuppence.tools.registry import ToolRegistry, with_patches, write_lock
from tuppence.tools.tool import (
    MOST_OUTPUT_BYTES,
    Context,
    Progress,
    RunSubagent,
    Searcher,
    SkillText,
    ToolOutput,
)
from tuppence.workspace.disk.paths import moved
from tuppence.workspace.permissions.permissions import Permissions
from tuppence.workspace.shell.jobs import Shell

# Runs a sub-agent, given its parent's run and model, a way to build it, its prompt and its agent's name.
Delegate = Callable[
    [Run, Model, Callable[[ChatInfo], "AgentFactory"], str, str, Progress], Awaitable[ToolOutput]
]


class _Parent(Struct, frozen=True):
    """What a sub-agent gets from the run that it works for."""

    run: Run
    blueprint: Blueprint
    undo: Feature


def _as_sent(registry: ToolRegistry, model: Model | None) -> tuple[ToolSpec, ...]:
    tools = registry.specs if not model or model.traits.tools else ()
    return with_patches(tools) if model and writes_patches(model.name) else tools


class AgentFactory:
    """One for each chat. Between runs it keeps the history, mode, file memory, fetched pages and refusals."""

    def __init__(
        self,
        services: Services,
        chat: ChatInfo,
        shell: Shell,
        delegate: Delegate,
        parent: _Parent | None = None,
    ) -> None:
        self._services, self._chat, self._shell, self._parent = services, chat, shell, parent
        self._project, self._delegate = Path(chat.project), delegate
        self.permissions = parent.blueprint.permissions if parent else self._new_permissions()
        self._context = Context(self.permissions, shell, services.masking.masker)
        self._mcp = McpOffers(services.mcp, self._project, Path(chat.folder) if chat.folder else None)
        self._refusals: defaultdict[str, Refusals] = defaultdict(Refusals)  # by model
        self.history = KeptHistory(services.masking.masker)
        self._chooser = ModelChooser(services, chat, self.read)

    def _new_permissions(self) -> Permissions:
        """Each run adds its rules to a copy."""
        services, chat = self._services, self._chat
        return Permissions(
            chat.path,
            chat.mode,
            services.folders.own,
            services.approvals.of_chat(chat.parent or chat.id, self._project),  # a batch's items share grants
            project=self._project,
            cannot_undo=partial(services.undo.cannot_undo, chat.path),
            is_saved_output=self._shell.saved_output,
            temp=self._shell.temp,
        )

    def _in_folder(self, path: Path) -> Path:
        """Skills are read from the project, but commands find their files in the chat's own copy."""
        if not self._chat.folder:
            return path.resolve()
        from tuppence.workspace.furnishing.environment import tops_of

        return Path(moved(str(path.resolve()), *tops_of(self._project, self._chat.path)))

    async def create(self, run: Run) -> Agent:
        return (await self._assemble(run))[0]

    async def compact(self, run: Run) -> None:
        agent, compaction = await self._assemble(run)
        await compaction.compact_now(agent.prompt)

    async def run_command(self, run: Run, command: str) -> None:
        """Run the user's own shell command. The rules of an earlier slash command do not bind it."""
        from tuppence.app.runs.direct import DirectApprovalFeature, run_directly

        services, permissions = self._services, (await self.read(with_command=False)).permissions
        run.features.install(
            DirectApprovalFeature(permissions, run.requests),
            UndoFeature(services.undo, run.info, run.messages, write_lock, self._shell.jobs),
            NewConfigWarningFeature(self._shell.news),
        )
        context = replace(self._context, permissions=permissions, answers=run.answers, requests=run.requests)
        await run_directly(command, ToolRegistry(context), run.features, services.masking.clean)

    async def _assemble(self, run: Run) -> tuple[Agent, CompactionFeature]:
        services, features, options = self._services, run.features, run.options
        features.history = await self.history.take(run.messages)
        # A sub-agent asks, spends and is undone through the run that it works for.
        top = self._parent.run if self._parent else run
        blueprint, chosen = await self._chooser.choose(run, top)
        model = replace(
            chosen.model,
            context_length=chosen.model.context_length or chosen.context_length,
            stream=chosen.model.stream and options.stream,
        )
        if self._parent:
            undo: Feature = ParentFeature(self._parent.undo)
        else:
            undo = UndoFeature(services.undo, run.info, run.messages, write_lock, self._shell.jobs)
        parent = _Parent(run, blueprint, undo)
        for_subagent = partial(
            AgentFactory, services, shell=self._shell, delegate=self._delegate, parent=parent
        )
        delegate = partial(self._delegate, run, model, for_subagent)
        search = searcher_for(services, run, top, model, lambda: self._refusals[model.ref].fields)
        self._context = replace(self._context, answers=top.answers)
        parts, tools, registry = await self.offer(
            blueprint, model, features.add, not options.can_ask, delegate, run.requests, search, run
        )
        prompt = Prompt(
            model,
            "\n\n".join(part.text for part in parts),
            tools=tools,
            temperature=self._temperature(blueprint, options) if model.traits.temperature else None,
            effort=self._chat.effort if self._chat.effort in model.traits.efforts else None,
            cache_key=self._chat.id,
            purpose=options.purpose,
        )
        facts = await facts_for(services, run, blueprint.permissions) if tools else ""
        executor = PromptExecutor(partial(services.connections.client_for, project=self._project))
        texts = tuple(part.text for part in parts)
        prefix = SteadyPrefixFeature(
            services, run.info, lambda: Prefix(texts, _as_sent(registry, model), prompt.effort)
        )
        summarise_at = services.settings.config.summarise_at
        compaction = CompactionFeature(
            executor,
            features,
            run.messages.load,
            lambda: run.info.last_counted,
            prefix.as_cached,
            summarise_at,
        )
        features.install(
            ApprovalFeature(blueprint.permissions, run.requests),
            *await self._checking(run, blueprint.permissions, prompt, undo),
            undo,
            NestedInstructionsFeature(features, blueprint.permissions, prompt.system, services.masking.clean),
            NewConfigWarningFeature([] if self._parent else self._shell.news),  # the parent reports it
            RepetitionFeature(self._shell.jobs),
            compaction,
            FactsFeature(features, facts, dates_for(services, run, facts)),
            prefix,
            CallLimitFeature(chosen.steps),
            ContextCheckFeature(lambda: features.history.counter),
            # The big providers' models make proper calls, so a call in their text is only an example.
            TextCallsFeature(() if model.provider.needs_key else tools),
            RemindingFeature(tools if model.is_local else (), features, run.info.path),
            AdaptingFeature(self._refusals[model.ref]),
            RetryFeature(options.max_retries),
            BudgetFeature(services, run.info, top),
        )
        return Agent(executor, prompt, registry, chosen.steps, features), compaction

    async def _checking(
        self, run: Run, permissions: Permissions, prompt: Prompt, undo: Feature
    ) -> list[Feature]:
        """A sub-agent's work is checked with its parent's. A batch's items share a folder, so they have no check."""
        if not run.info.check or self._parent or run.options.purpose is Purpose.BATCH:
            return []
        await import_in_thread("tuppence.app.runs.checks.feature")
        from tuppence.app.runs.checks.feature import CheckFeature
        from tuppence.app.runs.checks.scoring import ScoringFeature

        context = replace(self._context, permissions=permissions, requests=run.requests)
        return [
            CheckFeature(self._services, run, context, undo),
            ScoringFeature(self._services.checked_runs, run.info, prompt),
        ]

    async def read(self, with_command: bool = True) -> Blueprint:
        """Load the agent, its instructions and its rules from the files as they are now."""
        services, parent = self._services, self._parent.blueprint if self._parent else None
        services.approvals.refresh()
        trusted = services.approvals.trusts(self._project)
        library, folder = await services.library.load(self._project), services.folders.config
        chat = self._chat if with_command else replace(self._chat, command="")
        return await asyncio.to_thread(
            lambda: read_blueprint(
                chat, library, services.settings.load(), folder, trusted, self.permissions, parent
            )
        )

    async def offer(
        self,
        blueprint: Blueprint,
        model: Model | None,
        tell: Callable[[Notice], object],
        is_only_chance: bool,
        delegate: RunSubagent | None = None,
        requests: Requests | None = None,
        search: Searcher | None = None,
        run: Run | None = None,
    ) -> tuple[list[Part], tuple[ToolSpec, ...], ToolRegistry]:
        """The system prompt's parts and the tools as they will be sent, and the registry that runs the tools."""
        has_tools = not model or model.traits.tools
        skills = {
            key: SkillText(
                it.body, self._in_folder(it.path.parent), it.source.scope is not DefinitionScope.PROJECT
            )
            for key, it in blueprint.skills.items()
        }
        # At about three bytes a token, one result then takes a third of the context at most.
        room = min((model and model.context_window) or MOST_OUTPUT_BYTES, MOST_OUTPUT_BYTES)
        withheld = {
            "task": bool(self._parent),
            "question": is_only_chance,
            "job": blueprint.permissions.rules.deny_outright("shell"),
            "web_search": not can_search(self._services, model),
        }

        def offers(name: str) -> bool:
            if name == "recall":  # a summary can come in the middle of the run
                has_summary = bool(run and run.features.history.has_summary)
                return has_summary and any(map(blueprint.offers, (name, "read", "grep")))
            return blueprint.offers("shell" if name == "job" else name) and not withheld.get(name)

        registry = ToolRegistry(
            replace(
                self._context,
                permissions=blueprint.permissions,
                output_bytes=room,
                skills=skills,
                summarised=lambda: summarised_away(run.messages.read() if run else ()),
                delegate=delegate,
                requests=requests,
                search=search,
            ),
            offers,
            await self._mcp.for_run(tell, is_only_chance) if has_tools else (),
        )
        tools = _as_sent(registry, model)
        parts = blueprint.parts({tool.name for tool in tools})
        return [replace(it, text=self._services.masking.clean(it.text)) for it in parts], tools, registry

    def _temperature(self, blueprint: Blueprint, options: RunOptions) -> float | None:
        choosers = options, self._services.settings.config, blueprint.command, blueprint.agent
        return next((it.temperature for it in choosers if it and it.temperature is not None), None)
