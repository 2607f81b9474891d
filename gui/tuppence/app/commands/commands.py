"""Turns a command and the user's values into the prompts to run."""

import json
import os
from decimal import Decimal
from pathlib import Path

from tuppence.app.spending.estimates import next_call
from tuppence.core.actions import Mode
from tuppence.core.errors import SettingsError, ToolError
from tuppence.core.messages import Invocation, ToolCall, new_call_id
from tuppence.core.usage import Cost
from tuppence.definitions.kinds import CommandDefinition
from tuppence.definitions.templates import Template
from tuppence.llm.models.model import Model

_CALLS_PER_RUN = 4  # look, change, check, answer
_LARGEST_READ = 30_000


def invocations(
    command: CommandDefinition, given: dict[str, list[str]], arguments: str, folder: Path
) -> list[Invocation]:
    """One invocation for each combination of values. This reads the disk."""
    paths = [name for name, option in command.options.items() if option.type != "text"]
    given = {name: [it.strip() for it in values if it.strip()] for name, values in given.items()}
    for name in paths:
        default = command.options[name].defaults
        if name in given or any("*" in it for it in default):
            given[name] = _found(given.get(name) or default, folder)
    made = []
    for values in command.combinations(given):
        constants = {"CLAUDE_SKILL_DIR": str(command.path.parent), "CLAUDE_PROJECT_DIR": str(folder)}
        filled = Template(
            command.body, command.source.flavour, constants | values, command.argument_names
        ).fill(arguments, folder)
        if not filled.text.strip():
            raise SettingsError(
                f"The command in {command.path} has no prompt. Write one below its front matter."
            )
        wanted = [("shell", {"command": snippet}) for snippet in filled.snippets]
        wanted += [("list" if (folder / path).is_dir() else "read", {"path": path}) for path in filled.files]
        calls = tuple(ToolCall(new_call_id(), name, json.dumps(it)) for name, it in wanted)
        size = sum(_size(folder / path) for path in (*filled.files, *(values[name] for name in paths)))
        title = " ".join(filter(None, (f"/{command.id}", *values.values(), arguments)))
        made.append(Invocation(command.id, title, filled.text, values, calls, size))
    return made


def likely_cost(model: Model, runs: list[Invocation], attached: int = 0) -> Cost:
    """A rough estimate: it assumes a few calls per run, each with the prompt and its files."""
    length = sum(len(run.text) + run.attached_bytes for run in runs) // len(runs) + attached
    call = next_call(model, None, length)
    return Cost(None if call.usd is None else call.usd * Decimal(_CALLS_PER_RUN * len(runs)), call.basis)


def _found(values: list[str], folder: Path) -> list[str]:
    """A pattern such as src/**/*.py stands for the files that it matches and git does not ignore."""
    from tuppence.workspace.disk.patterns import Globs
    from tuppence.workspace.permissions.permissions import Permissions
    from tuppence.workspace.search.walk import Walk

    found = []
    for value in (it.strip('"') for it in values):  # Windows copies a path in quotes
        if os.path.lexists(folder / os.path.expanduser(value)):
            found.append(value)
            continue
        try:
            globs = Globs.from_model(value.removeprefix(f"{folder}{os.sep}")) if "*" in value else None
        except ToolError as error:
            raise SettingsError(str(error)) from None
        names = Walk(folder, Permissions(folder, Mode.PLAN)).files() if globs else ()
        if not (matches := [name for name in names if globs and globs.match(name)]):
            raise SettingsError(f"Nothing in {folder.name} matches “{value}”. Check the name.")
        found += matches
    return found


def _size(path: Path) -> int:
    return min(path.stat().st_size, _LARGEST_READ) if path.is_file() else 0
