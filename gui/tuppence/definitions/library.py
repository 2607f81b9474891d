"""All the definitions that apply in a project."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tuppence.definitions.kinds import AgentDefinition, CommandDefinition, D, Library, Runnable, Skill
from tuppence.definitions.reading import DISABLED, read
from tuppence.definitions.sources import DefinitionScope, Flavour, markdown_files, sources


class Librarian:
    """Loads a `Library`, rereading only the files that changed. Call it from a thread."""

    def __init__(self, config_folder: Path) -> None:
        self._config_folder = config_folder
        self._read: dict[tuple[type, str], tuple[tuple[int, int], Any]] = {}

    def load(self, project: Path | None) -> Library:
        watched = [project] if project else []  # where a folder of definitions may appear
        agents = self._all(AgentDefinition, "agents", project, watched, {})
        # Claude Code's skills are commands too.
        found = self._all(CommandDefinition, "skills", project, watched, {})
        found = {id: it for id, it in found.items() if it.source.flavour is Flavour.CLAUDE and it.in_gallery}
        commands = self._all(CommandDefinition, "commands", project, watched, found)
        skills = self._all(Skill, "skills", project, watched, {})
        return Library(agents, commands, skills, list(dict.fromkeys(watched)))

    def _all(
        self, kind: type[D], name: str, project: Path | None, watched: list[Path], found: dict[str, D]
    ) -> dict[str, D]:
        for source in sources(name, self._config_folder, project):
            watched += [source.folder if source.folder.is_dir() else source.folder.parent]
            for entry in markdown_files(source.folder):
                file = entry.name.lower()
                if file == "readme.md" or (file == "skill.md") != (name == "skills"):
                    continue
                try:
                    stamp = entry.stat().st_mtime_ns, entry.stat().st_size
                except OSError:
                    continue
                if self._read.get((kind, entry.path), (None,))[0] != stamp:
                    self._read[kind, entry.path] = stamp, read(kind, Path(entry.path), source)
                definition = self._read[kind, entry.path][1]
                watched += [definition.path, definition.path.parent]
                _place(definition, found)
        return {id: it for id, it in sorted(found.items()) if it.problem != DISABLED}


def _place(definition: D, found: dict[str, D]) -> None:
    key, earlier = definition.id.lower(), found.get(definition.id.lower())
    if earlier and definition.problem not in ("", DISABLED):
        key = f"{key} ({definition.path})"  # a broken file hides no other
    elif isinstance(earlier, Runnable) and definition.source.scope is DefinitionScope.PROJECT:
        definition = replace(definition, hides=earlier)
    found[key] = definition
