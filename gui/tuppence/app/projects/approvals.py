"""Saved grants and trusted projects."""

import os
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from msgspec import Struct, json
from msgspec.structs import replace

from tuppence.core.ids import ChatId, ProjectId
from tuppence.definitions.sources import repository_folders
from tuppence.settings.schema import McpSettings
from tuppence.store.keys import StateKey
from tuppence.store.state import StateStore
from tuppence.tools.mcp.recipe import Recipe
from tuppence.workspace.permissions.grants import Grant, Grants, GrantScope

# Grants that follow a moved project. Its new path may hold other code, so wider grants are asked for again.
_MOVABLE = (GrantScope.EDITS, GrantScope.SANDBOXED, GrantScope.COMMAND, GrantScope.HOST, GrantScope.FOLDER)


class SavedGrant(Struct, frozen=True):
    grant: Grant
    project: ProjectId  # empty for every project
    chat: ChatId = ChatId("")  # empty for every chat of the project


_GRANTS = StateKey("approvals", tuple[SavedGrant, ...], ())
_TRUSTED_FOLDERS = StateKey("trusted_folders", dict[str, tuple[str, ...]], {})
_TRUSTED_SERVERS = StateKey("trusted_servers", dict[str, tuple[str, ...]], {})  # fingerprints, by project


class Approvals:
    def __init__(self, state: StateStore) -> None:
        self._state = state
        # By chat and wish: whether the user granted what an untrusted project's file asked for.
        self.wishes: dict[tuple[str, str], bool] = {}

    @cached_property
    def grants(self) -> tuple[SavedGrant, ...]:
        """Cached, since tools ask from threads that must not use the database."""
        return self._state.get(_GRANTS)

    def add(self, *approvals: SavedGrant) -> None:
        self.refresh()
        self._keep(tuple(dict.fromkeys((*self.grants, *approvals))))

    def revoke(self, approval: SavedGrant) -> None:
        self.take(lambda it: it == approval)

    def take(self, belongs: Callable[[SavedGrant], bool]) -> list[SavedGrant]:
        """Revoke the matching grants, and return them."""
        self.refresh()
        taken = list(filter(belongs, self.grants))
        self._keep(tuple(it for it in self.grants if not belongs(it)))
        return taken

    def move(self, old: Path, new: Path) -> None:
        """Move the narrow grants to a project's new path. Revoke the others, and the old path's trust."""
        taken = self.take(lambda it: it.project == str(old))
        self.add(*(replace(it, project=ProjectId(str(new))) for it in taken if it.grant.scope in _MOVABLE))
        self.set_trust(old, False)

    def of_chat(self, chat: ChatId, project: Path) -> Grants:
        self.refresh()
        return _SavedGrants(self, chat, ProjectId(str(project)))

    def trusted(self) -> dict[str, tuple[str, ...]]:
        """Each trusted project, with the agent settings that it had when the user trusted it."""
        return self._state.get(_TRUSTED_FOLDERS)

    def trusts(self, project: Path) -> bool:
        """Trust ends when new agent settings appear, since a command could have made them."""
        known = self.trusted().get(str(project))
        return known is not None and set(_settings_in(project)) <= set(known)

    def trusts_server(self, project: Path, server: Recipe) -> bool:
        """Trust covers a server only as it was defined then, since a git pull can change what it runs."""
        known = self._state.get(_TRUSTED_SERVERS).get(str(project), ())
        return self.trusts(project) and _fingerprint(server) in known

    def set_trust(self, project: Path, trusted: bool, servers: Iterable[Recipe] | None = None) -> None:
        """Trust also covers `servers`, or by default every MCP server that the project defines now."""
        self.refresh()
        known = dict(self._state.get(_TRUSTED_SERVERS))
        before = known.pop(str(project), ())
        if trusted:
            added = map(_fingerprint, self.servers_of(project) if servers is None else servers)
            known[str(project)] = tuple(dict.fromkeys((*before, *added)))
        self._state.set(_TRUSTED_SERVERS, known)
        others = {folder: had for folder, had in self.trusted().items() if folder != str(project)}
        self._state.set(_TRUSTED_FOLDERS, others | ({str(project): _settings_in(project)} if trusted else {}))

    def rules_of(self, project: Path) -> list[str]:
        """The rules in the project's own file, for the user to read before trusting it."""
        from tuppence.settings.project import project_rules  # not at launch

        return [*map(str, project_rules(project, trusted=False).rules)]

    def servers_of(self, project: Path) -> list[McpSettings]:
        from tuppence.settings.project import usable_servers  # not at launch

        return usable_servers(project)

    def refresh(self) -> None:
        """Reload grants and trust, which another window may have revoked."""
        self._state.reread(_TRUSTED_FOLDERS)
        self._state.reread(_TRUSTED_SERVERS)
        self.grants = self._state.reread(_GRANTS)

    def _keep(self, grants: tuple[SavedGrant, ...]) -> None:
        if grants != self.grants:
            self.grants = grants
            self._state.set(_GRANTS, grants)


class _SavedGrants(Grants):
    def __init__(self, approvals: Approvals, chat: ChatId, project: ProjectId) -> None:
        self._approvals, self._chat, self._project = approvals, chat, project

    def given(self) -> Collection[Grant]:
        here = (it for it in self._approvals.grants if it.project in ("", self._project))
        return [it.grant for it in here if it.chat in ("", self._chat)]

    def give(self, grant: Grant, *, always: bool = False, everywhere: bool = False) -> None:
        project = ProjectId("") if everywhere else self._project
        self._approvals.add(SavedGrant(grant, project, ChatId("") if always else self._chat))


def _fingerprint(server: Recipe) -> str:
    parts = server.command, server.url, server.env, server.headers
    return sha256(json.encode(parts, order="sorted")).hexdigest()


def _settings_in(project: Path) -> tuple[str, ...]:
    names = (".tuppence", ".claude", ".opencode", ".agents", ".mcp.json")
    places = (folder / name for folder in repository_folders(project) for name in names)
    return tuple(os.path.relpath(place, project) for place in places if os.path.lexists(place))
