"""Turns one file into a definition. A faulty file gives a definition with `problem` set."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from tuppence.core.errors import DefinitionError
from tuppence.core.text import well_formed
from tuppence.definitions import front_matter
from tuppence.definitions.kinds import AgentDefinition, CommandDefinition, D, Skill
from tuppence.definitions.restrictions import restrictions_in
from tuppence.definitions.sources import DefinitionScope, DefinitionSource, Flavour, repository_folders
from tuppence.workspace.disk.pinning import open_unlinked

MAX_BYTES = 256 * 1024
DOCUMENTS = (".md", ".mdc", ".txt")
DISABLED = "It is disabled."
_NAMED_INSIDE = (Flavour.CLAUDE, Flavour.OPENCODE)
_WRITTEN_AS = {"context_length": "contextLength", "max_iterations": "steps"}
_EXAMPLES = {
    "temperature": "write a number from 0 to 2, such as 0.2",
    "context_length": "write a whole number, such as 32768",
    "max_iterations": "write a whole number, such as 20",
    "options.type": "write text, file or folder",
    "options.choices": "write a list, such as [French, German]",
}


def read_text(path: Path) -> str:
    """For a resolved path."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DefinitionError(
                f"It is larger than {MAX_BYTES // 1024} KiB. Shorten it, since every request carries it."
            )
        with open(path, encoding="utf-8-sig", opener=open_unlinked) as file:
            return file.read()
    except UnicodeDecodeError:
        raise DefinitionError("It is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise DefinitionError(f"It cannot be read: {error.strerror}.") from None


def stays_in(target: Path, project: Path) -> bool:
    """A cloned repository could link a prompt to a private file, which would go to the provider."""
    return target.is_relative_to(repository_of(project)) and target.suffix.lower() in DOCUMENTS


def repository_of(project: Path) -> Path:
    # Some people keep their whole home folder in a repository.
    folders = repository_folders(project)
    return next((it for it in folders if not Path.home().resolve().is_relative_to(it)), project)


def read(kind: type[D], path: Path, source: DefinitionSource) -> D:
    is_skill_file = path.name.lower() == "skill.md"
    name = path.parent.name if is_skill_file else path.relative_to(source.folder).with_suffix("").as_posix()
    blank = kind(id=well_formed(name), path=path, source=source)
    try:
        project = source.folder.parent.parent
        target = Path(os.path.realpath(path))
        if source.scope is DefinitionScope.PROJECT and not stays_in(target, project):
            raise DefinitionError("It links to a file outside the project, or to one that is no document.")
        head, body = front_matter.split(read_text(target))
        fields = front_matter.fields(head)
        if _is_on(fields, "disable"):
            return replace(blank, problem=DISABLED)
        if isinstance(fields.get("name"), str) and (is_skill_file or source.flavour in _NAMED_INSIDE):
            blank = replace(blank, id=re.sub(r"\s+", "-", fields["name"].strip()) or blank.id)
        values = {"description": fields.get("description") or "", "body": body or fields.get("prompt") or ""}
        values |= _READERS[kind](fields, source.flavour)
        return msgspec.convert(asdict(blank) | values, kind, strict=False, dec_hook=lambda _, it: it)
    except DefinitionError as error:
        return replace(blank, problem=str(error))
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace(" | null", "").partition(" - at `$.")
        key = place.strip("`").replace("[...]", "")
        advice = _EXAMPLES.get(key, problem)
        return replace(blank, problem=f"“{_WRITTEN_AS.get(key, key)}” is wrong: {advice}.")


def _is_on(fields: dict[str, Any], key: str, otherwise: bool = False) -> bool:
    return str(fields[key]).lower() in ("true", "yes", "on", "1") if key in fields else otherwise


def _runnable(fields: dict[str, Any], flavour: Flavour) -> dict[str, Any]:
    return {
        "model": "" if fields.get("model") == "inherit" else fields.get("model") or "",
        "temperature": fields.get("temperature") or None,
        "restrictions": restrictions_in(fields, flavour),
    }


def _agent(fields: dict[str, Any], flavour: Flavour) -> dict[str, Any]:
    mode = str(fields.get("mode")).lower()
    return _runnable(fields, flavour) | {
        "context_length": fields.get("contextlength") or None,
        "max_iterations": fields.get("steps") or fields.get("maxsteps") or fields.get("maxturns") or None,
        "in_picker": mode != "subagent" and not _is_on(fields, "hidden"),
        "for_tasks": mode != "primary",
    }


def _command(fields: dict[str, Any], flavour: Flavour) -> dict[str, Any]:
    options, names = fields.get("options") or {}, fields.get("arguments") or ()
    if isinstance(options, dict):
        options = {name: _option(written) for name, written in options.items()}
    return _runnable(fields, flavour) | {
        "agent": fields.get("agent") or "",
        "parallel": fields.get("parallel") or 1,
        "options": options,
        "in_gallery": _is_on(fields, "userinvocable", True),
        "argument_hint": fields.get("argumenthint") or "",
        "argument_names": names.replace(",", " ").split() if isinstance(names, str) else names,
    }


def _option(written: Any) -> dict[str, Any]:
    """`page:` and `page: file` are short for a table."""
    table = written if isinstance(written, dict) else {"type": written}
    table = {key.lower(): value for key, value in table.items()}
    return table | {"type": str(table.get("type") or "text").lower(), "multiple": _is_on(table, "multiple")}


def _skill(fields: dict[str, Any], flavour: Flavour) -> dict[str, Any]:
    description = " ".join(str(fields.get(key) or "") for key in ("description", "whentouse")).strip()
    if not description:
        raise DefinitionError("It has no description, by which a model would know when to use it.")
    return {"description": description, "for_models": not _is_on(fields, "disablemodelinvocation")}


_READERS = {AgentDefinition: _agent, CommandDefinition: _command, Skill: _skill}
