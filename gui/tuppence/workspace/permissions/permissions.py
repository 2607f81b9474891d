"""Decides whether a call may run, must ask, or is refused."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from tuppence.core.actions import Mode
from tuppence.core.listeners import Listeners
from tuppence.core.text import well_formed
from tuppence.workspace.disk.paths import moved, relative, shown
from tuppence.workspace.disk.protected import (
    is_config_path,
    is_key_file,
    is_secret_file,
    is_secret_folder,
    is_secret_path,
)
from tuppence.workspace.disk.temp_folder import TempFolder, as_commands_see
from tuppence.workspace.permissions.commands import only_looks, prefix, spelt
from tuppence.workspace.permissions.grants import Grant, Grants, GrantScope
from tuppence.workspace.permissions.intents import Access, Outlook, Verdict
from tuppence.workspace.permissions.planning import refusal_in_plan
from tuppence.workspace.permissions.rulebook import Rulebook, SandboxPolicy
from tuppence.workspace.permissions.rules import EXTERNAL, Decision, Rule, Rules, url_matcher, words_matcher
from tuppence.workspace.permissions.tool_kinds import Use, kind_of

__all__ = ["Access", "Decision", "Permissions", "Use", "Verdict"]

_LONGEST_PREFIX = 60
_SHOWN = "The command could read that folder, except for secret files, but not change it."
_REAL = (
    "It asks to read the real {}, not stand-ins. The values are masked in output, "
    "but the command can use them, and send them to any host that you allow."
)
_EDITS, _SANDBOXED = Grant(GrantScope.EDITS), Grant(GrantScope.SANDBOXED)

Objections = Iterator[Verdict]  # none when the call may run


class Guard(StrEnum):
    """Why a path needs approval. Each value completes a sentence about the path."""

    SECRET = "may hold secrets"
    PRIVATE = "belongs to Tuppence's own settings and chats"
    CONFIG = "configures version control or a coding agent"


class Permissions:
    def __init__(
        self,
        folder: Path,
        mode: Mode,
        private: Sequence[Path] = (),
        grants: Grants | None = None,
        *,
        project: Path | None = None,
        cannot_undo: Callable[[Path], str] | None = None,
        is_saved_output: Callable[[Path], bool] = lambda _: False,
        temp: TempFolder | None = None,
    ) -> None:
        """`private` are Tuppence's own folders, which are protected even inside `folder`.

        `project` is the path that rules and grants refer to, if `folder` is a separate copy of it.
        `cannot_undo` says why a file or tree could not be restored, or "". Without it, every delete asks.
        `is_saved_output` recognises the output files of the chat's own commands, which may always be read.
        """
        self.folder = Path(os.path.realpath(folder))
        self.project = Path(os.path.realpath(project or folder))
        self.grants = grants or Grants()
        self.temp = temp or TempFolder(self.folder)
        self.rules = Rulebook(self.folder, self.project, ())
        self.cannot_undo, self._is_saved_output = cannot_undo, is_saved_output
        self.on_mode_change: Listeners[[]] = Listeners()
        self._mode = mode
        self._origin = self  # holds the mode for all copies
        self._stays_in_plan = False
        folders = (_folded(os.path.realpath(own)) for own in private)
        # If the chat's folder lies below one of them, its files are ordinary files.
        self._private = [own for own in folders if not relative(_folded(self.folder), own)]
        self._private_names = {os.path.basename(own) for own in self._private}

    @property
    def mode(self) -> Mode:
        return Mode.PLAN if self._stays_in_plan else self._origin._mode

    def change_mode(self, mode: Mode) -> None:
        self._origin._mode = mode
        self.on_mode_change.tell()

    def with_rules(self, *layers: Rules) -> "Permissions":
        """A copy that shares this one's mode and grants. This reads the disk.

        Later layers win: the user's, the project's, the agent's, the command's.
        """
        other = copy.copy(self)
        other.rules = Rulebook(self.folder, self.project, layers)
        for file in self._real_files():  # an earlier chat's commands may have copied its values
            from tuppence.workspace.content.stand_ins import revealed

            revealed(file)
        return other

    def tightened(self, *layers: Rules) -> "Permissions":
        """Like `with_rules`, but it keeps the present rules, and the new ones can only restrict."""
        return self.with_rules(*self.rules.layers, *(layer.only_tightening() for layer in layers))

    def held_in_plan(self) -> "Permissions":
        """A copy that is in Plan mode whatever the chat's mode is, as are its own copies."""
        other = copy.copy(self)
        other._stays_in_plan = True
        return other

    def judge(self, accesses: Sequence[Access]) -> Verdict:
        if self.mode is Mode.PLAN and (why := _sentences(map(refusal_in_plan, accesses))):
            return Verdict(Decision.DENY, why)
        objections = [each for access in accesses for each in self._objections(access)]
        if denials := [each for each in objections if each.decision is Decision.DENY]:
            return Verdict(Decision.DENY, _sentences(each.reason for each in denials))
        if not objections:
            return Verdict(Decision.ALLOW)
        return Verdict(
            Decision.ASK,
            _sentences([*(access.note for access in accesses), *(each.reason for each in objections)]),
            _shared(each.for_chat for each in objections),
            _shared(each.always for each in objections),
        )

    def outlook(self, tool: str) -> Outlook:
        """How the tool's usual call is judged: on a project file, in the sandbox, or to a new host."""
        use = kind_of(tool).use
        free = use in (Use.READ, Use.INVOKE) or (use in (Use.CHANGE, Use.RUN) and self.mode is not Mode.ASK)
        rules = self.rules.for_tool(tool, lambda _: False)
        decisions = [rule.decision for rule in rules] or [Decision.ALLOW if free else Decision.ASK]
        if use.changes and use is not Use.RUN and self.mode is Mode.PLAN:
            return Outlook(Decision.DENY, ())
        return Outlook(max(decisions, key=lambda it: it.strictness), self.rules.exceptions(tool))

    def needs_parts(self, command: Access) -> bool:
        return not (command.sandboxed and self.mode is Mode.AUTO) or self.rules.any_restrict

    def sandbox_policy(self, command: Access) -> SandboxPolicy:
        """For a command that may run."""
        allowed = [*self._granted(GrantScope.FOLDER), *self.rules.named_paths()]
        outside = (Path(it) for it in allowed if relative(Path(it), self.folder) is None)
        return SandboxPolicy(
            tuple(it for it in outside if not any(self._on_folder(it))),
            command.reads,
            (*command.writes, *self._changeable_without_undo()),
            self.rules if self.rules.any_restrict else None,
            changes_nothing=command.read_only or self.mode is Mode.PLAN or _only_looks(command),
            real_files=(*command.real_files, *self._real_files()),
        )

    def is_protected(self, path: Path) -> bool:
        guard = self._guard(path)
        return guard is not None and (guard is not Guard.CONFIG or relative(path, self.folder) is not None)

    def reads_freely(self, access: Access) -> bool:
        """Whether the model may read the path without approval."""
        reading = Access(
            access.path,
            Use.READ,
            access.related,
            access.is_private_key,
            is_public=access.is_public,
            tool="read",
        )
        return access.cleared or not any(self._on_file(reading))

    def viewpoint(self) -> object:
        """Equal for two that hide and restrict the same paths."""
        return self.folder, self.project, self.rules.layers, tuple(self._private)

    def hides(self, name: str, path: str, *, is_folder: bool) -> bool:
        """Whether this entry of a folder that may be read is a secret."""
        if is_folder:
            return is_secret_folder(name) or (
                name.casefold() in self._private_names and _folded(path) in self._private
            )
        if is_key_file(name):
            from tuppence.workspace.git.public_keys import is_public

            return not is_public(path, self.folder)
        return is_secret_file(name)

    def _objections(self, access: Access) -> Objections:
        match access.use:
            case Use.READ if access.cleared:
                pass
            case Use.READ | Use.CHANGE | Use.DELETE:
                yield from self._on_file(access)
            case Use.RUN:
                yield from self._on_command(access)
            case Use.FETCH:
                yield from self._on_fetch(access)
            case _:
                rules = self.rules.for_tool(access.tool, words_matcher(access.subject))
                grant = Grant(GrantScope.TOOL, access.tool)
                offer = Verdict(Decision.ASK, "", grant, grant)
                yield from self._weigh(rules, offer, free=access.use is Use.INVOKE)
        if access.caution:
            yield Verdict(Decision.ASK, access.caution)

    def _weigh(self, rules: Sequence[Rule], offer: Verdict, free: bool, granted: bool = False) -> Objections:
        """`free` allows the call if no rule applies. A grant overrides an ask rule only if that has no pattern."""
        granted = granted or offer.for_chat in self.grants.given()
        for rule in rules:
            if rule.decision is Decision.DENY:
                yield Verdict(Decision.DENY, f"The rule {rule} forbids this. Do not try it another way.")
            elif rule.restricts and not rule.is_blanket:
                yield Verdict(Decision.ASK, f"The rule {rule} applies.")
            elif rule.restricts and not granted:
                yield replace(offer, reason=offer.reason or f"The rule {rule} applies.")
        if not (rules or free or granted):
            yield offer

    def _on_file(self, access: Access) -> Objections:
        changes = access.use.changes
        if not changes and self._is_saved_output(access.path):
            return
        if changes and relative(self.folder, access.path) is not None:
            yield Verdict(Decision.ASK, f"{access.path} holds the whole project.")
        tool = access.tool or ("write" if changes else "read")
        offer = Verdict(Decision.ASK, for_chat=_EDITS if changes else None)
        for path in (access.path, *access.related):
            if is_temp := self.temp.holds(path):
                path = Path(as_commands_see(str(path)))
            rules = self.rules.for_tool(tool, self.rules.path_matcher(path))
            yield from self._weigh(rules, offer, free=is_temp or not changes or self.mode is Mode.AUTO)
            if is_temp and tool != "move":  # only what is moved out of it can do harm
                continue
            guard = Guard.SECRET if access.is_private_key else self._guard(path)
            if guard is Guard.SECRET and access.is_public and path == access.path:
                guard = None
            guard = guard or (Guard.CONFIG if access.is_git_setting else None)
            if guard and (changes or guard is not Guard.CONFIG) and not _lifts(rules, guard):
                yield Verdict(Decision.ASK, f"{shown(path, self.folder)} {guard}.")
            if not is_temp and relative(path, self.folder) is None:
                yield from self._on_outside(path, access)

    def _on_outside(self, path: Path, access: Access) -> Objections:
        reads = access.use is Use.READ
        folder = path if kind_of(access.tool).searches else path.parent
        # Never offer the home folder or one above it, which would grant nearly everything.
        is_offered = reads and relative(Path.home(), folder) is None
        grant = Grant(GrantScope.FOLDER, str(folder)) if is_offered else None
        granted = reads and _lies_in(path, map(Path, self._granted(GrantScope.FOLDER)))
        offer = Verdict(Decision.ASK, f"{path.as_posix()} is outside the project.", grant, grant)
        rules = self.rules.for_tool(EXTERNAL, self.rules.path_matcher(path))
        yield from self._weigh(rules, offer, free=False, granted=granted)

    def _on_command(self, access: Access) -> Objections:
        boxed = access.sandboxed
        all_granted = boxed and _SANDBOXED in self.grants.given()
        free = all_granted or (boxed and (access.read_only or self.mode is Mode.AUTO))
        for_chat = _SANDBOXED if boxed else None
        scope = GrantScope.COMMAND if boxed else GrantScope.UNSANDBOXED
        starts = self._granted(scope)
        for words in access.parts:
            rules = self.rules.for_command(words)
            if not (boxed or access.no_sandbox):  # a rule allows a command, not its way out of the sandbox
                rules = [rule for rule in rules if rule.restricts]
            start = prefix(words)
            grant = Grant(scope, start) if access.understood and len(start) <= _LONGEST_PREFIX else None
            granted = all_granted or any(f"{spelt(words)} ".startswith(f"{it} ") for it in starts)
            yield from self._weigh(rules, Verdict(Decision.ASK, "", for_chat or grant, grant), free, granted)
        if not (access.understood and access.parts):
            rules = [rule for rule in self.rules.for_tool("shell", lambda _: False) if rule.restricts]
            yield from self._weigh(rules, Verdict(Decision.ASK, "", for_chat), free, all_granted)
            if any(rule.restricts for rule in self.rules.exceptions("shell")):
                yield Verdict(Decision.ASK, "The rules cannot tell all that this command would run.")
        for file in access.redirections:
            rules = self.rules.for_tool(file.tool, self.rules.path_matcher(file.path))
            writes = f"It writes to {shown(file.path, self.folder)}." if file.use.changes else ""
            yield from self._weigh(rules, Verdict(Decision.ASK, writes, for_chat), free or not writes)
            # The sandbox itself keeps a command from what is protected or outside.
            yield from (it for it in self._on_file(file) if it.reason and not free)
        for folder in access.reads:
            for it in self._on_folder(folder):
                yield replace(it, reason=f"{it.reason} {_SHOWN}") if it.decision is Decision.ASK else it
        for path in access.writes:
            yield from self._on_loss(path)
        for path in access.real_files:
            yield from self._on_real_file(path)

    def _on_real_file(self, path: Path) -> Objections:
        if self.rules.withholds(str(path)):
            yield Verdict(Decision.DENY, f"A rule keeps commands from reading {shown(path, self.folder)}.")
        elif path not in self._real_files():
            grant = Grant(GrantScope.REAL_FILE, moved(str(path), self.folder, self.project))
            yield Verdict(Decision.ASK, _REAL.format(shown(path, self.folder)), grant, grant)

    def _real_files(self) -> list[Path]:
        return [Path(moved(it, self.project, self.folder)) for it in self._granted(GrantScope.REAL_FILE)]

    def _on_folder(self, folder: Path) -> Objections:
        return self._on_file(Access(folder, Use.READ, tool="list"))

    def _on_loss(self, path: Path) -> Objections:
        if not _lies_in(path, self._changeable_without_undo()):
            grant = Grant(GrantScope.NO_UNDO, moved(str(path), self.folder, self.project))
            reason = (
                f"It asks to change {shown(path, self.folder)}, which undo may not be able to bring back."
            )
            yield Verdict(Decision.ASK, reason, grant, grant)

    def _on_fetch(self, access: Access) -> Objections:
        rules = self.rules.for_tool("fetch", url_matcher(access.subject))
        grant, reason = Grant(GrantScope.HOST, access.host), ""
        if access.private_address:
            grant = Grant(GrantScope.PRIVATE_HOST, access.host)
            reason = f"{access.private_address} is a private address: this computer or its local network."
            rules = [rule for rule in rules if rule.restricts or _names_host(rule)]
        yield from self._weigh(rules, Verdict(Decision.ASK, reason, grant, grant), False, access.cleared)

    def _changeable_without_undo(self) -> list[Path]:
        return [Path(moved(it, self.project, self.folder)) for it in self._granted(GrantScope.NO_UNDO)]

    def _granted(self, scope: GrantScope) -> list[str]:
        return [grant.subject for grant in self.grants.given() if grant.scope is scope]

    def _guard(self, path: Path) -> Guard | None:
        if _lies_in(_folded(path), self._private):
            return Guard.PRIVATE
        return _guard_by_name(shown(path, self.folder))


def _only_looks(command: Access) -> bool:
    writes = any(file.use.changes for file in command.redirections)
    return command.understood and not writes and all(map(only_looks, command.parts))


def _lies_in(path: Path | str, folders: Iterable[Path | str]) -> bool:
    return any(relative(path, folder) is not None for folder in folders)


@lru_cache(maxsize=64)  # a call is judged several times
def _guard_by_name(path: str) -> Guard | None:
    names = path.split("/")
    if is_secret_path(names):
        return Guard.SECRET
    return Guard.CONFIG if is_config_path(names) else None


def _lifts(rules: Sequence[Rule], guard: Guard) -> bool:
    """Whether a rule allows a protected file. Its pattern must name that kind of file."""
    return any(not rule.restricts and _guard_by_name(rule.pattern) is guard for rule in rules)


def _names_host(rule: Rule) -> bool:
    return rule.pattern.split("://")[-1].split("/")[0].strip("*:?") != ""


def _sentences(reasons: Iterable[str]) -> str:
    return well_formed(" ".join(filter(None, dict.fromkeys(reasons))))


def _shared(offers: Iterable[Grant | None]) -> Grant | None:
    """The grant to offer. There is none unless one grant would answer every objection."""
    first, *others = set(offers)
    return None if others else first


def _folded(path: Path | str) -> str:
    return os.path.normpath(path).casefold()
