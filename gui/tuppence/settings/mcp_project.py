"""The MCP servers that a project's own files name. Reading them starts nothing."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from tuppence.core.errors import SettingsError
from tuppence.settings.mcp import McpSettings
from tuppence.tools.mcp.notation import read_entry, read_snippet

_LARGEST_FILE = 1_000_000

Found = dict[str, tuple[str, McpSettings | str]]
"""By name: the file, and the server or what is wrong with it."""


def project_servers(project: Path) -> Found:
    return _read(project, ".mcp.json", read_snippet, _from_json) | _read(
        project, ".tuppence/config.toml", lambda text: tomllib.loads(text).get("mcp", {}), _from_toml
    )


def _read(
    project: Path, file: str, parse: Callable[[str], Any], convert: Callable[[Any], McpSettings]
) -> Found:
    try:
        if not (path := project / file).is_file():
            return {}
        if path.stat().st_size > _LARGEST_FILE:
            raise SettingsError("It is larger than 1 MB.")
        entries = msgspec.convert(parse(path.read_text("utf-8-sig")), dict[str, Any])
    except (OSError, ValueError, SettingsError) as error:
        return {file: (file, "It is not UTF-8 text." if isinstance(error, UnicodeError) else str(error))}
    found: Found = {}
    for name, entry in entries.items():
        try:
            found[name or "server"] = (file, convert(entry))
        except (ValueError, SettingsError) as error:
            found[name or "server"] = (file, str(error))
    return found


def _from_json(entry: Any) -> McpSettings:
    return McpSettings(**asdict(read_entry(entry)), enabled=entry.get("disabled") is not True)


def _from_toml(table: Any) -> McpSettings:
    return replace(msgspec.convert(table, McpSettings), secrets=())  # the keyring is the user's alone
