"""The layers of rules in force, and which of them bear on a call."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from tuppence.workspace.permissions.commands import spelt
from tuppence.workspace.permissions.path_patterns import PathPattern
from tuppence.workspace.permissions.rules import (
    EXTERNAL,
    Decision,
    Matcher,
    Rule,
    Rules,
    deciding,
    words_matcher,
)
from tuppence.workspace.permissions.tool_kinds import TOOL_KINDS, Use, kind_of

_FILE_KEYS = (EXTERNAL, *(name for name, kind in TOOL_KINDS.items() if kind.use in (Use.READ, Use.CHANGE)))


class Rulebook:
    def __init__(self, folder: Path, project: Path, layers: Sequence[Rules]) -> None:
        self._folder, self.layers = folder, tuple(layers)
        self.any_restrict = any(rule.restricts for layer in layers for rule in layer.rules)
        on_files = [rule for layer in layers for rule in layer.about(_FILE_KEYS) if not rule.is_blanket]
        self._paths = {rule.pattern: PathPattern(rule.pattern, folder, project) for rule in on_files}
        self._cases: dict[tuple[str, bool, tuple[str, ...]], set[Rule]] = {}

    def path_matcher(self, path: Path | str) -> Matcher:
        return lambda pattern: self._paths[pattern].covers(path)

    def for_tool(self, tool: str, covers: Matcher) -> list[Rule]:
        """The rule that decides, if any, and the rule on reading where that restricts the tool too."""
        own = deciding(self.layers, _keys(tool), covers)
        reading = deciding(self.layers, ("read",), covers) if kind_of(tool).reveals else None
        return [rule for rule in (own, reading if reading and reading.restricts else None) if rule]

    def for_command(self, words: tuple[str, ...]) -> list[Rule]:
        """The rules for a command. A rule against `rm` also applies to `/bin/rm`."""
        bare = self.for_tool("shell", words_matcher(spelt((words[0].rpartition("/")[2], *words[1:]))))
        rules = self.for_tool("shell", words_matcher(spelt(words)))
        return rules + [rule for rule in bare if rule.restricts and not rule.is_blanket]

    def restricting(self, tool: str, path: Path | str, *, is_outside: bool = False) -> set[Rule]:
        """The rules that restrict this path. It must be quick, since a search asks it for every file."""
        if not (self.any_restrict and self._paths):
            return set()
        covering = tuple(name for name, pattern in self._paths.items() if pattern.covers(path))
        if (case := (tool, is_outside, covering)) not in self._cases:
            keys = (tool, EXTERNAL) if is_outside else (tool,)
            rules = (rule for key in keys for rule in self.for_tool(key, covering.__contains__))
            self._cases[case] = {rule for rule in rules if rule.restricts}
        return self._cases[case]

    def withholds(self, path: str) -> bool:
        """Whether a rule with a pattern keeps this from being read freely. For the sandbox."""
        is_outside = not f"{path}/".startswith(f"{self._folder}/")
        return any(not rule.is_blanket for rule in self.restricting("read", path, is_outside=is_outside))

    def freezes(self, path: str) -> bool:
        """Whether a rule with a pattern forbids changing this. For the sandbox."""
        rules = self.restricting("edit", path)
        return any(rule.decision is Decision.DENY and not rule.is_blanket for rule in rules)

    @cached_property
    def meaning(self) -> object:
        """Equal for two rulebooks of one chat that judge alike."""
        return self.layers, {name: pattern.forms for name, pattern in self._paths.items()}

    def named_paths(self) -> list[str]:
        """The files and folders that a pattern names whole."""
        return [pattern.named for pattern in self._paths.values() if pattern.named]

    def exceptions(self, tool: str) -> tuple[Rule, ...]:
        """The rules on this tool that have a pattern, in their order."""
        return tuple(
            rule
            for layer in self.layers
            for rule in reversed(list(layer.about(_keys(tool))))
            if not rule.is_blanket and (rule.restricts or layer.may_allow)
        )

    def deny_outright(self, tool: str) -> bool:
        return any(
            layer.deny_outright(_keys(tool)) or (kind_of(tool).reveals and layer.deny_outright(("read",)))
            for layer in self.layers
        )


class SandboxPolicy(Struct, frozen=True):
    """What one sandboxed command is allowed. Both sandboxes are set up from it."""

    standing_folders: tuple[Path, ...] = ()  # outside the chat's folder, and allowed for reading from now on
    named_folders: tuple[Path, ...] = ()  # likewise, and named by this command
    writable: tuple[Path, ...] = ()  # allowed although undo has no copy
    rules: Rulebook | None = None  # None unless one of them restricts
    changes_nothing: bool = False
    real_files: tuple[Path, ...] = ()  # `.env` files that it reads without stand-ins


def _keys(tool: str) -> tuple[str, ...]:
    return (tool, "edit") if kind_of(tool).use is Use.CHANGE else (tool,)
