"""Works out what a merge between a copy and its project would write, in either direction. It writes nothing."""

import os
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property, partial
from pathlib import Path, PurePosixPath

from msgspec import Struct

from tuppence.core.changes import LINK_MODE
from tuppence.workspace.content.renames import RenameCandidate, new_paths
from tuppence.workspace.own_copies.base import CopyBase
from tuppence.workspace.own_copies.lines import marked_deletion, merged_text, picked
from tuppence.workspace.own_copies.listing import is_folder_at
from tuppence.workspace.own_copies.versions import Version, content_in

BESIDE = ".from-copy"  # ends the name of the copy's side of a conflict that markers cannot show
_MOST_SEARCHED = 250_000  # files on either side; past this, only files that moved unchanged count as renamed


class MergeSide:
    def __init__(
        self, top: Path, read: Callable[[Iterable[str]], dict[str, Version]], names: Callable[[], set[str]]
    ) -> None:
        self.top, self.read, self.names = top, read, cache(names)

    def version(self, name: str) -> Version | None:
        return self.read([name]).get(name)

    def content(self, name: str) -> bytes:
        return content_in(self.top, name)

    def changes_since(self, base: dict[str, Version]) -> dict[str, Version | None]:
        now = self.read(names := self.names() | base.keys())
        return {name: now.get(name) for name in sorted(names) if now.get(name) != base.get(name)}


class MergePlan(Struct):
    into_copy: bool
    writes: dict[str, tuple[int, bytes] | None] = {}  # a mode and content, or None to delete
    found: dict[str, Version | None] = {}  # what the receiving side held when it was read
    taken: dict[str, Version | None] = {}  # the giving side's files that these writes account for
    written_as: dict[str, str] = {}
    conflicts: dict[str, str] = {}  # each with what happened


class Merge:
    def __init__(self, base: CopyBase, giver: MergeSide, receiver: MergeSide, *, into_copy: bool) -> None:
        self._store, self._base = base, base.now()
        self._giver, self._receiver, self._into_copy = giver, receiver, into_copy
        self._plan = MergePlan(into_copy)

    def plan(self, changes: dict[str, Version | None]) -> MergePlan:
        """`changes` are the giver's. In a conflict, the writes hold both sides."""
        self._changes, plan = changes, self._plan
        self._held = self._receiver.read(changes)
        moves = self._renames(
            [it for it in changes if not changes[it] and self._is_touched(it)], self._giver, changes
        )
        for name in sorted(changes.keys() - moves.values()):
            new_name = moves.get(name, name)
            if changes[new_name] and name in self._base and name not in self._held:
                self._follow(name, new_name, self._receivers_renames.get(name, new_name))
            else:
                self._merge(name, new_name, name, new_name)
            plan.taken |= {name: changes[name], new_name: changes[new_name]}
        # The receiver may hold the result already.
        plan.writes = {
            name: it for name, it in plan.writes.items() if not it or Version.of(*it) != plan.found.get(name)
        }
        self._check_folders()
        return plan

    def _is_touched(self, name: str) -> bool:
        return self._held.get(name) != self._base.get(name)

    def _follow(self, name: str, given: str, held: str) -> None:
        """The receiver no longer has the file under its old name."""
        if name != given != held:
            self._merge("", given, given, given)
            self._plan.conflicts[given] = (
                f"{name} was renamed to this on one side, and to {held} on the other"
            )
        else:
            self._plan.written_as[given] = held
            self._merge(name, given, held, held)

    def _merge(self, old: str, given: str, held: str, result: str) -> None:
        """The arguments are one file's names: in the base, on each side, and after the merge."""
        plan, base, ours = self._plan, self._base.get(old), self._changes[given]
        theirs = self._held.get(held) if held in self._changes else self._receiver.version(held)
        if held != result and result in self._held:  # its new name is taken
            self._merge(old, old, old, old)
            self._merge("", given, given, given)
            return
        plan.found |= {result: None, held: theirs}
        if held != result:
            plan.writes[held] = None
        elif ours == theirs:
            return
        if theirs == base:
            plan.writes[result] = (ours.mode, self._giver.content(given)) if ours else None
        elif ours == base and held == result:
            return
        else:
            sides = (
                (self._giver.content(given) if ours else b""),
                (self._receiver.content(held) if theirs else b""),
            )
            self._merge_contents(result, base, ours, theirs, sides)

    def _merge_contents(
        self,
        name: str,
        base: Version | None,
        ours: Version | None,
        theirs: Version | None,
        sides: tuple[bytes, bytes],
    ) -> None:
        plan, modes = self._plan, [it.mode for it in (theirs, ours) if it]
        mode = picked(base.mode if base else 0, modes[0], modes[-1])
        is_one_kind = len({it.mode == LINK_MODE for it in (base, ours, theirs) if it}) == 1
        if (
            ours
            and theirs
            and is_one_kind
            and (ours.id == theirs.id or (base and base.id in (ours.id, theirs.id)))
        ):
            plan.writes[name] = mode, sides[0] if base and base.id == theirs.id else sides[1]
            return
        copy, project = reversed(sides) if self._into_copy else sides
        old = self._store.content(base) if base else b""
        if LINK_MODE in modes or old is None:
            text = None
        else:
            text = merged_text(old, copy, project) if ours and theirs else marked_deletion(copy, project)
        if text:
            plan.writes[name] = mode, text[0]
        else:
            # The project's side keeps the name, which may be all that marks it as secret.
            plan.writes |= {name: (ours.mode, sides[0]) if ours else None}
            plan.writes |= {name + BESIDE: (theirs.mode, sides[1])} if theirs else {}
            plan.found[name + BESIDE] = self._receiver.version(name + BESIDE)
        if not (ours and theirs):
            deleter = "the project" if bool(theirs) == self._into_copy else "the copy"
            plan.conflicts[name] = f"{deleter} deleted it, and the other side changed it"
        elif not text:
            plan.conflicts[name] = "it cannot be merged as text, so it is now the project's version"
        elif not text[1]:
            plan.conflicts[name] = "both sides changed the same lines"
        if name + BESIDE in plan.writes:
            plan.conflicts[name] += f". Yours is {name}{BESIDE}, which you must delete"

    @cached_property
    def _receivers_renames(self) -> dict[str, str]:
        added = self._receiver.read(self._receiver.names() - self._base.keys())
        gone = [it for it in self._changes if it in self._base and it not in self._held]
        return self._renames(gone, self._receiver, dict(added))

    def _renames(
        self, gone: Collection[str], side: MergeSide, now: dict[str, Version | None]
    ) -> dict[str, str]:
        def candidate(version: Version, read: Callable[[], bytes | None]) -> RenameCandidate:
            return RenameCandidate(version.id, version.mode == LINK_MODE, lambda: read() or b"")

        old = {it: candidate(self._base[it], partial(self._store.content, self._base[it])) for it in gone}
        added = {name: it for name, it in now.items() if it and name not in self._base} if gone else {}
        new = {name: candidate(it, partial(side.content, name)) for name, it in added.items()}
        return new_paths(old, new, _MOST_SEARCHED)

    def _check_folders(self) -> None:
        """One side may have a file or link where the other has a folder."""
        plan, top = self._plan, self._receiver.top
        deleted = {name for name, it in plan.writes.items() if it is None}

        @cache
        def is_blocked(folder: str) -> bool:
            is_file = os.path.lexists(top / folder) and not is_folder_at(top / folder)
            return folder != "." and ((is_file and folder not in deleted) or is_blocked(_above(folder)))

        def holds_files(name: str) -> bool:
            if not is_folder_at(top / name):
                return name not in deleted
            return any(holds_files(f"{name}/{it}") for it in os.listdir(top / name))

        for name in plan.writes.keys() - deleted:
            if is_blocked(_above(name)) or (is_folder_at(top / name) and holds_files(name)):
                plan.conflicts[name] = (
                    "one side has a folder where the other has a file, so rename the copy's"
                )
                del plan.writes[name]
                plan.taken.pop(name, None)


def _above(name: str) -> str:
    return str(PurePosixPath(name).parent)
