"""Turns each program's limits on an agent into Tuppence's rules. An unreadable limit is an error."""

import re
from typing import Any

from msgspec import Struct

from tuppence.core.errors import DefinitionError
from tuppence.definitions.sources import Flavour
from tuppence.workspace.permissions.rules import ALIASES, ANY, KEYS, Decision, Rule
from tuppence.workspace.permissions.tool_kinds import TOOL_KINDS

TOOLS = tuple(TOOL_KINDS)
_OTHER_NAMES = {
    **ALIASES,
    "ls": "list",
    "multiedit": "edit",
    "patch": "edit",
    "agent": "task",
    "todowrite": "todo",
    "askuserquestion": "question",
    "text-read": "read",
    "list-directory-tree": "list",
    "file-info": "list",
    "get-working-directory": "list",
    "web-fetch": "fetch",
    "text-edit": "edit",
    "text-write": "write",
    "create-directory": "mkdir",
    "move-content": "move",
    "delete-file": "delete",
    "externaldirectory": "external_directory",
    "external-directory": "external_directory",
}
_UNSUPPORTED_TOOLS = {"codesearch", "lsp", "todoread", "doom_loop"}
_ACTIONS = {"allow": "allow", "ask": "ask", "deny": "deny", "true": "allow", "false": "deny"}
_ENTRY = re.compile(r"([^\s,()]+)(?:\(([^)]*)\))?")


class Restrictions(Struct, frozen=True):
    tools: tuple[str, ...] | None = None  # names or patterns of those on offer; None for all
    rules: tuple[Rule, ...] = ()


def restrictions_in(fields: dict[str, Any], flavour: Flavour) -> Restrictions:
    tools, rules = fields.get("tools"), list[Rule]()
    offered = None
    if isinstance(tools, dict):
        switches = {_tool(name): _action(on) != "deny" for name, on in tools.items()}
        # In OpenCode a map only switches tools off. Elsewhere, a map that switches some on offers only those.
        rest_are_on = switches.pop("*", flavour is Flavour.OPENCODE or not any(switches.values()))
        if rest_are_on:
            off = (tool for tool, is_on in switches.items() if not is_on)
            rules += [_rule(_covered(tool, flavour), "*", "deny") for tool in off]
        else:
            offered = tuple(tool for tool, is_on in switches.items() if is_on)
    elif tools not in (None, ""):
        named = _entries(tools, "tools")
        offered = tuple(dict.fromkeys(tool for tool, _ in named))
        for tool in (tool for tool in offered if (tool, "*") not in named):
            rules += [_rule(tool, "*", "deny")]
            rules += [_rule(tool, pattern, "ask") for name, pattern in named if name == tool]
    rules += [_rule(*entry, "allow") for entry in _entries(fields.get("allowedtools", ""), "allowed-tools")]
    rules += _permission(fields.get("permission") or {}, flavour)
    denied = _entries(fields.get("disallowedtools", ""), "disallowedTools")
    if str(fields.get("permissionmode")).lower() == "plan":
        denied += [("edit", "*"), ("shell", "*")]
    rules += [_rule(_covered(tool, Flavour.CLAUDE), pattern, "deny") for tool, pattern in denied]
    return Restrictions(offered, tuple(rules))


def _rule(tool: str, pattern: str, action: str) -> Rule:
    return Rule(tool.lower(), pattern.strip() or ANY, Decision(action))


def _tool(name: str) -> str:
    return name.removeprefix("mcp__") if "__" in name else _OTHER_NAMES.get(name.lower(), name.lower())


def _covered(tool: str, flavour: Flavour) -> str:
    """In other programs, `write` stands for every tool that changes files, as `edit` does here."""
    return "edit" if tool == "write" and flavour in (Flavour.OPENCODE, Flavour.CLAUDE) else tool


def _entries(value: Any, key: str) -> list[tuple[str, str]]:
    """Tools and patterns from a list or a string of names such as `Read` and `Bash(git diff:*)`."""
    parts = [value] if isinstance(value, str) else value
    if not (isinstance(parts, list) and all(isinstance(part, str) for part in parts)):
        raise DefinitionError(f"“{key}” must be a list of tools' names.")
    found = [(_tool(name), pattern) for part in parts for name, pattern in _ENTRY.findall(part)]
    return [(tool, _pattern(tool, pattern.strip())) for tool, pattern in found]


def _pattern(tool: str, written: str) -> str:
    if tool == "fetch" and written.startswith("domain:"):
        return f"*://{written.removeprefix('domain:')}/*"
    return re.sub(r":\*$", " *", written).removeprefix("./").replace("**", "*") or "*"


def _action(value: Any) -> str:
    if not isinstance(value, str) or value.lower() not in _ACTIONS:
        raise DefinitionError(f"A permission must be allow, ask or deny, not “{str(value)[:40]}”.")
    return _ACTIONS[value.lower()]


def _permission(table: Any, flavour: Flavour) -> list[Rule]:
    rules = []
    for name, value in (table if isinstance(table, dict) else {"*": table}).items():
        tool = _tool(name)
        if tool in _UNSUPPORTED_TOOLS:
            continue
        patterns = value if isinstance(value, dict) else {"*": value}
        lines = [(pattern, _action(it)) for pattern, it in patterns.items()]
        is_known = tool in KEYS or "__" in tool or "*" in tool
        if not is_known and flavour is not Flavour.OPENCODE and any(action != "allow" for _, action in lines):
            raise DefinitionError(
                f"Its permissions name “{name}”, which is no tool. The tools are {', '.join(TOOLS)}."
            )
        if flavour is Flavour.KNOSH:  # the longest pattern wins: its sample allows a folder, then denies all
            lines.sort(key=lambda line: len(re.sub(r"[*?]", "", line[0])))
        elif flavour is Flavour.OPENCODE and tool in ("glob", "grep"):
            # OpenCode matches these against the search text and Tuppence against the path, so ask each time.
            kept = [(pattern, action) for pattern, action in lines if pattern == "*" or action != "allow"]
            lines = [("*", action if pattern == "*" else "ask") for pattern, action in kept]
        rules += [_rule(_covered(tool, flavour), *line) for line in lines if is_known]
    return rules
