"""Saves and deletes the agents that the user edits in the window."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from tuppence.app.projects.approvals import Approvals
from tuppence.core.errors import SettingsError
from tuppence.definitions.kinds import AgentDefinition
from tuppence.definitions.saving import save_agent
from tuppence.definitions.sources import DefinitionScope, DefinitionSource, Flavour


class AgentFiles:
    def __init__(self, config_folder: Path, approvals: Approvals, project: Path | None) -> None:
        self._config_folder, self._approvals, self._project = config_folder, approvals, project

    def new(self, name: str, in_project: bool, like: AgentDefinition | None = None) -> AgentDefinition:
        """An unsaved agent of the project or the user: blank, or a copy of `like`."""
        source = DefinitionSource(self._config_folder / "agents", Flavour.TUPPENCE, DefinitionScope.USER)
        if in_project and self._project:
            source = DefinitionSource(
                self._project / ".tuppence/agents", Flavour.TUPPENCE, DefinitionScope.PROJECT
            )
        path = source.folder.joinpath(*(part.strip(".") or "_" for part in f"{name}.md".split("/")))
        if like:
            return replace(like, path=path, source=source)
        return AgentDefinition(id=name, path=path, source=source)

    async def save(self, agent: AgentDefinition, as_opened: AgentDefinition | None) -> AgentDefinition:
        was_trusted = self._project and self._approvals.trusts(self._project)
        saved = await asyncio.to_thread(save_agent, agent, as_opened)
        if self._project and was_trusted:  # a new .tuppence folder would otherwise end the trust
            self._approvals.set_trust(self._project, True, servers=())
        return saved

    async def delete(self, agent: AgentDefinition) -> None:
        try:
            await asyncio.to_thread(agent.path.unlink, missing_ok=True)
        except OSError as error:
            raise SettingsError(f"Could not delete {agent.path}: {error.strerror}.") from None
