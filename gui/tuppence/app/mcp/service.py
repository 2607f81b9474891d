"""Which MCP servers a project has, and which of them may start."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tuppence.app.mcp.pool import ServerKey, ServerPool
from tuppence.app.projects.approvals import Approvals
from tuppence.app.providers.masking import Masking
from tuppence.core.errors import KeyringError, SettingsError, ToolError, TuppenceError
from tuppence.core.listeners import Listeners
from tuppence.settings.config_file import ConfigFile
from tuppence.settings.credentials import Credentials
from tuppence.settings.keyring_values import KeyringValues
from tuppence.settings.project import project_servers
from tuppence.settings.schema import CALL_SECONDS, McpSettings
from tuppence.store.chat_info import ChatInfo
from tuppence.store.keys import StateKey
from tuppence.store.state import StateStore
from tuppence.tools.mcp.recipe import Recipe
from tuppence.tools.mcp.remote import Extras, RemoteContent, RemoteTool

if TYPE_CHECKING:  # the rest of MCP loads with the first server
    from tuppence.app.mcp.sign_ins import ServerSignIn, ServerSignIns
    from tuppence.tools.mcp.connection import Connection
    from tuppence.tools.mcp.server import Server

BRIEF_WAIT, ONLY_WAIT = 3.0, 20.0  # for a server never seen before: in the window, and in `tuppence run`
_NO_SECRET = re.compile(r"(\w+ )?\$\{[^}]+\}|")  # a reference to the environment, or nothing
SWITCHES = StateKey("mcp_switches", dict[str, Any], {})  # the user's choices, by project and server
_KNOWN_TOOLS = StateKey[tuple[RemoteTool, ...] | None]("mcp_tools", tuple[RemoteTool, ...], None)
_KNOWN_EXTRAS = StateKey[Extras | None]("mcp_extras", Extras, None)


class ServerEntry(Struct, frozen=True):
    project: Path | None
    name: str
    file: str  # the project's file that names it; empty for the user's own
    settings: McpSettings
    server: "Server"
    needs_trust: bool

    @property
    def may_start(self) -> bool:
        return self.settings.enabled and not self.needs_trust

    def tool_sizes(self) -> dict[str, int]:
        """About how many tokens each of the server's tools adds to a request, by its name."""
        from tuppence.tools.mcp.tool import tools_of

        return {tool.remote.name: tool.tokens for tool in tools_of(self.server, 0)}


class ServerList(Struct, frozen=True):
    entries: list[ServerEntry] = []
    problems: list[str] = []  # with the project's files
    is_trusted: bool = False

    @property
    def startable(self) -> list[ServerEntry]:
        return [entry for entry in self.entries if entry.may_start]

    @property
    def are_tools_looked_up(self) -> bool:
        """For an agent that may use all of them."""
        from tuppence.tools.mcp.lookup import are_too_many

        sizes = ((it.settings.disabled_tools, it.tool_sizes()) for it in self.startable)
        return are_too_many(
            [size for off, its_own in sizes for name, size in its_own.items() if name not in off]
        )


class McpService:
    def __init__(
        self,
        settings: ConfigFile,
        credentials: Credentials,
        masking: Masking,
        approvals: Approvals,
        state: StateStore,
        empty_folder: Path,
    ) -> None:
        self.listeners: Listeners[[]] = Listeners()  # told when a server's state or lists change
        self._settings, self._credentials = settings, credentials
        self._approvals, self._state = approvals, state
        self._empty_folder = empty_folder  # where servers start when the project is not trusted
        self._masking, self._secrets = masking, KeyringValues("mcp", self._mask)
        self._pool = ServerPool()

    @cached_property
    def _sign_ins(self) -> "ServerSignIns":
        from tuppence.app.mcp.sign_ins import ServerSignIns

        return ServerSignIns(self._empty_folder.with_name("mcp-sign-ins"), self._credentials)

    async def listing(
        self, project: Path | None, copy: Path | None = None, only_looks: bool = False
    ) -> ServerList:
        """List the project's servers, and stop those whose settings or trust changed. This starts none.

        A chat's `copy` gets its own of each server that runs on this machine.
        """
        found = await asyncio.to_thread(project_servers, project) if project else {}
        own = self._settings.load().mcp
        trusted = bool(project and self._approvals.trusts(project))
        listing = ServerList(is_trusted=trusted)
        named = [(name, "", settings) for name, settings in sorted(own.items())]
        for name, (file, settings) in sorted(found.items()):
            if isinstance(settings, str):
                what = file if name == file else f"“{name}” in {file}"
                listing.problems.append(f"{what} cannot be used. {settings}")
                continue
            while name in own:  # or the rules and approvals for the user's server would cover it
                name = f"project-{name}"
            named.append((name, file, replace(settings, **self._state.get(SWITCHES.of(project, name)))))
        wanted = set()
        for name, file, settings in named:
            reach = _digest(name, settings.command, settings.url, settings.env, settings.headers)
            needs_trust = bool(file and project and not self._approvals.trusts_server(project, settings))
            setup = _digest(
                reach, file, settings.secrets, settings.type, settings.enabled, trusted, needs_trust
            )
            wanted.add((name, setup))
            key = ServerKey(project, name, setup, copy if settings.command else None)
            if key not in self._pool.servers:
                known_as = _digest(reach, str(project) if file else "")
                self._pool.servers[key] = self._server(key, file, settings, trusted, known_as)
            listing.entries.append(
                ServerEntry(project, name, file, settings, self._pool.servers[key], needs_trust)
            )
        if not only_looks:
            self._pool.retire(lambda key: key.project == project and (key.name, key.setup) not in wanted)
        return listing

    async def started(self, project: Path, is_only_chance: bool, copy: Path | None = None) -> ServerList:
        """Start the servers that may start, and wait a while for those whose tools are not yet known."""
        listing = await self.listing(project, copy)
        entries = listing.startable
        new = [entry.server for entry in entries if entry.server.tools is None and not entry.server.cause]
        for entry in entries:
            if not isinstance(entry.server.error, KeyringError):  # each attempt would raise a prompt
                entry.server.start()
        for server in new:
            await server.wait(ONLY_WAIT if is_only_chance else BRIEF_WAIT)
        return listing

    async def usable(self, project: Path | None, copy: Path | None = None) -> list[ServerEntry]:
        """The servers that may start, with what they last offered. This starts and stops none."""
        try:
            return (await self.listing(project, copy, only_looks=True)).startable
        except SettingsError:  # a mistake in the settings is reported elsewhere
            return []

    async def fetch(
        self, chat: ChatInfo, name: str, request: Callable[["Connection", float], Awaitable[RemoteContent]]
    ) -> RemoteContent:
        """Get a prompt or a resource that the user chose. `request` is given the server's time limit."""
        listing = await self.listing(
            Path(chat.project) if chat.project else None, chat.path if chat.folder else None
        )
        if not (entry := next((it for it in listing.startable if it.name == name), None)):
            raise TuppenceError(
                f"The MCP server “{name}” is off or not trusted. Check Settings › MCP servers."
            )
        seconds = entry.settings.timeout_seconds
        try:
            return await entry.server.ask(lambda connection: request(connection, seconds), seconds)
        except ToolError as error:
            raise TuppenceError(str(error).strip()) from None

    async def save(
        self, name: str, recipe: Recipe, kept: Collection[str] = (), seconds: float = CALL_SECONDS
    ) -> None:
        """Add or change one of the user's servers. `kept` names the stored values that stay as they are."""
        old = self._settings.load().mcp.get(name)
        plain = {key: value for key, value in recipe.variables.items() if _NO_SECRET.fullmatch(value)}
        secret = {key: value for key, value in recipe.variables.items() if key not in plain}
        names = sorted({*kept, *secret})
        values = {
            "command": list(recipe.command),
            "url": recipe.url,
            "type": recipe.type,
            "env": {} if recipe.url else plain,
            "headers": plain if recipe.url else {},
            "secrets": names,
            "timeout_seconds": seconds != CALL_SECONDS and seconds,
        }

        async def save() -> None:
            await self._secrets.write(name, secret)
            await self._settings.change({("mcp", name, key): it or None for key, it in values.items()})
            self._pool.retire(lambda key: key.name == name)
            await self._secrets.delete(name, set(old.secrets if old else ()) - set(names))
            if old and old.url not in ("", recipe.url):
                await self._pool.ended()
                await self._sign_ins.forget(name)

        await asyncio.shield(save())  # its dialog may close while the keyring asks for a password

    async def remove(self, entry: ServerEntry) -> None:
        if entry.settings.url:
            await self.sign_out(entry)
            await self._sign_ins.forget(entry.name)
        await self._secrets.delete(entry.name, entry.settings.secrets)
        await self._settings.change({("mcp", entry.name): None})
        self._pool.retire(lambda key: key.name == entry.name)

    async def switch(self, entry: ServerEntry, enabled: bool) -> None:
        await self._choose(entry, "enabled", enabled, is_default=enabled)
        if not enabled:
            self._pool.retire(lambda key: key.name == entry.name)

    async def switch_tools(self, entry: ServerEntry, disabled: Collection[str]) -> None:
        await self._choose(entry, "disabled_tools", sorted(disabled), is_default=not disabled)

    def restart(self, entry: ServerEntry) -> None:
        self._pool.stop(entry.server)
        entry.server.start()

    def is_signed_in(self, entry: ServerEntry) -> bool:
        return bool(entry.settings.url) and self._sign_in_of(entry).exists

    async def sign_in(self, entry: ServerEntry, open_url: Callable[[str], object]) -> None:
        """Call it only for a click. `open_url` gets the address to show in the browser."""
        server = entry.server
        await self._sign_in_of(entry).make(await server.prepare(), server.challenge or {}, open_url)
        for other in self._sharing(entry):
            other.challenge = None
            self._pool.stop(other)
        server.start()

    async def sign_out(self, entry: ServerEntry) -> bool:
        """Returns whether the server cancelled the tokens. They are deleted here in any case."""
        launch = None
        if self.is_signed_in(entry) and not entry.needs_trust:
            with suppress(TuppenceError):
                launch = await entry.server.prepare()

        async def disconnect() -> None:
            for server in self._sharing(entry):
                server.tools = server.extras = None  # they were the account's
                self._pool.stop(server)
            await self._pool.ended()

        return await self._sign_in_of(entry).end(launch, disconnect)

    def _sign_in_of(self, entry: ServerEntry) -> "ServerSignIn":
        return self._sign_ins.of(entry.project if entry.file else None, entry.name, entry.settings.url)

    def _sharing(self, entry: ServerEntry) -> list["Server"]:
        """Each project connects to the user's server by itself, but with the same sign-in."""
        named = ((key.project, it) for key, it in self._pool.servers.items() if key.name == entry.name)
        return [it for project, it in named if not entry.file or project == entry.project]

    async def leave(self, copy: Path) -> None:
        """Stop the servers that work in a chat's copy."""
        self._pool.retire(lambda key: key.copy == copy)
        await self._pool.ended()

    async def close(self) -> None:
        self.listeners.clear()
        self._pool.retire(lambda _: True)
        await self._pool.ended()

    def _server(
        self, key: ServerKey, file: str, settings: McpSettings, trusted: bool, known_as: str
    ) -> "Server":
        from tuppence.tools.mcp.launch import ServerLaunch, launch_of
        from tuppence.tools.mcp.server import Server

        project, name, _, copy = key

        async def prepare() -> ServerLaunch:
            if not project and any(word.split("/")[0] in (".", "..") for word in settings.command):
                raise SettingsError("Its command refers to the project folder. Choose a project first.")
            stored = await self._secrets.read(name, settings.secrets)
            # npx, uvx and python take code and settings from the folder that they start in.
            folder = (copy or project) if project and trusted else self._empty_folder
            keys = self._credentials.known_secrets()
            launch = await asyncio.to_thread(
                launch_of, settings, stored, keys, project or folder, folder, copy
            )
            return await self._sign_ins.of(project if file else None, name, settings.url).added_to(launch)

        tools_key, extras_key = _KNOWN_TOOLS.of(known_as), _KNOWN_EXTRAS.of(known_as)
        known = self._state.get(tools_key), self._state.get(extras_key)

        def changed() -> None:
            nonlocal known
            if known != (server.tools, server.extras):
                known = server.tools, server.extras
                self._state.set(tools_key, server.tools)
                self._state.set(extras_key, server.extras)
            self.listeners.tell()

        server = Server(name, *known, prepare, changed)
        return server

    def _mask(self, name: str, value: str) -> None:
        from tuppence.tools.mcp.launch import secrets_among

        for secret in secrets_among({name: value}):
            self._masking.recognise_value("mcp", secret)

    async def _choose(self, entry: ServerEntry, setting: str, value: object, is_default: bool) -> None:
        """Choices about a project's server are the user's, and stay out of the project's files."""
        if entry.file:
            choices = self._state.get(SWITCHES.of(entry.project, entry.name)) | {setting: value}
            self._state.set(SWITCHES.of(entry.project, entry.name), choices)
        else:
            await self._settings.change({("mcp", entry.name, setting): None if is_default else value})


def _digest(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()
