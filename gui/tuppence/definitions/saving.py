"""Writes an agent as ordinary Markdown."""

from itertools import groupby
from typing import Any

import yaml
from msgspec.structs import replace

from tuppence.core.errors import SettingsError
from tuppence.definitions import front_matter
from tuppence.definitions.kinds import AgentDefinition
from tuppence.definitions.reading import read, read_text
from tuppence.workspace.disk import files
from tuppence.workspace.permissions.rules import Rule

_IN_THE_FORM = ("description", "model", "temperature", "contextlength", "tools", "permission", "permissions")


def save_agent(agent: AgentDefinition, as_opened: AgentDefinition | None) -> AgentDefinition:
    """Gives the agent as saved. Refuses to overwrite a file that has appeared or changed since `as_opened` was read."""
    if not 0 <= (agent.temperature or 0) <= 2 or agent.context_length == 0:
        raise SettingsError("A temperature must be from 0 to 2, and a context length above 0.")
    try:
        if as_opened is None:
            files.create(agent.path.parent.resolve() / agent.path.name, as_markdown(agent).encode())
        elif read(AgentDefinition, agent.path, agent.source) == replace(as_opened, hides=None):
            files.save(agent.path, as_markdown(agent, read_text(agent.path.resolve())).encode())
        else:
            raise SettingsError(
                f"{agent.path} has changed on disk. Copy what you want to keep, and open it again."
            )
    except OSError as error:
        raise SettingsError(f"Could not save {agent.path}: {error.strerror}.") from None
    return read(AgentDefinition, agent.path, agent.source)


def as_markdown(agent: AgentDefinition, before: str = "") -> str:
    """Keys of `before` that the form does not show stay as they were written."""
    tools = agent.restrictions.tools
    values = {
        "description": agent.description or None,
        "model": agent.model or None,
        "temperature": agent.temperature,
        "contextLength": agent.context_length,
        "tools": None if tools is None else list(tools),
        "permission": permission_table(agent.restrictions.rules) or None,
    }
    written = {key: value for key, value in values.items() if value is not None}
    if not before and agent.max_iterations:
        written["steps"] = agent.max_iterations
    head = yaml.safe_dump(written, sort_keys=False, allow_unicode=True, width=10_000) if written else ""
    for key, lines in front_matter.entries(front_matter.split(before)[0]):
        if key not in _IN_THE_FORM:
            head += f"{lines.rstrip()}\n"
    return f"---\n{head}---\n{agent.body.strip()}\n"


def permission_table(rules: tuple[Rule, ...]) -> dict[str, Any]:
    """A table names each tool once, so a tool's rules are grouped, in order, at its last rule's position."""
    last = {line.tool: position for position, line in enumerate(rules)}
    table: dict[str, Any] = {}
    for tool, lines in groupby(sorted(rules, key=lambda line: last[line.tool]), lambda line: line.tool):
        patterns: dict[str, str] = {}
        for line in lines:
            patterns.pop(line.pattern, None)
            patterns[line.pattern] = line.decision.value
        table[tool] = patterns["*"] if list(patterns) == ["*"] else patterns
    return table
