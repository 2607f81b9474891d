"""A copy beside its project: what each has changed, and what to write to bring one's changes to the other."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from tuppence.core.changes import LINK_MODE, FileWrite
from tuppence.core.errors import TuppenceError
from tuppence.core.own_copies import ConflictError, OwnCopy, Unbrought, WhyHeld
from tuppence.workspace.content.stand_ins import LARGEST_FILE, marks_in, with_stand_ins
from tuppence.workspace.disk.files import own_content
from tuppence.workspace.disk.protected import is_config_path, is_env_file
from tuppence.workspace.git.config import obeyed_paths, repository_top
from tuppence.workspace.git.objects import is_blob, tree_of
from tuppence.workspace.git.program import git
from tuppence.workspace.own_copies.base import CopyBase, Meeting
from tuppence.workspace.own_copies.lines import count_markers
from tuppence.workspace.own_copies.listing import Git, all_but_output, is_folder_at, work_files
from tuppence.workspace.own_copies.merging import BESIDE, Merge, MergePlan, MergeSide
from tuppence.workspace.own_copies.versions import Version, files_among, versions_in
from tuppence.workspace.own_copies.worktree import Worktree
from tuppence.workspace.sandbox.set_aside import MARK


class CopyPair:
    """Make a new one for each comparison of the two folders. Its methods block."""

    def __init__(self, copy: OwnCopy, base: CopyBase) -> None:
        self.copy, self.base, self._worktree = copy, base, Worktree(copy)
        self._doubted: set[str] = set()  # brought in, but perhaps taken back and edited since
        project_git = partial(git, copy.project) if copy.branch else None
        self._in_project = MergeSide(
            copy.project, partial(versions_in, copy.project), partial(_names, copy.project, project_git)
        )
        self._in_copy = MergeSide(copy.path, partial(base.versions_in_copy, copy.path), self._names_in_copy)

    def bringing_in(self, also: Collection[str]) -> tuple[MergePlan, dict[str, WhyHeld]]:
        """The plan, and the files that it holds back with the reason. `also` are those that the user accepted."""
        changes = self._in_copy.changes_since(base := self.base.now())
        if unresolved := [it for it in changes if changes[it] and self._is_unresolved(it, base.get(it))]:
            raise ConflictError(unresolved, is_marked=True)
        unlike = self._unlike_project(changes)
        held = {it: WhyHeld.WIPES_WORK for it in self._wiped(changes, base) if it not in also}
        held = {it: why for it in unlike if (why := self._objection(it, also) or held.get(it))}
        held |= {
            name: WhyHeld.STAND_IN
            for name in changes
            if changes[name] and self._has_stand_in(name, base.get(name))
        }
        while True:
            wanted = {name: it for name, it in changes.items() if name not in held}
            plan = Merge(self.base, self._in_copy, self._in_project, into_copy=False).plan(wanted)
            # The user may have renamed a file into a protected place.
            renamed = {it: new for it, new in plan.written_as.items() if new != it and it not in also}
            if not (more := {it: why for it, new in renamed.items() if (why := self._objection(new, also))}):
                break
            held |= more
        if plan.conflicts:
            raise ConflictError(sorted(plan.conflicts))
        return plan, held

    def resolving(self) -> MergePlan:
        changes = self._in_project.changes_since(self.base.now())
        return Merge(self.base, self._in_project, self._in_copy, into_copy=True).plan(changes)

    def writes_for(self, plan: MergePlan) -> list[FileWrite]:
        """Also keeps the contents that will be the base, since the files may change at any time."""
        giver, receiver = (
            (self._in_project, self._in_copy) if plan.into_copy else (self._in_copy, self._in_project)
        )
        with self.base.keeping() as keeper:
            for name, version in plan.taken.items():
                if version:
                    keeper.keep(version, _content_of(giver, name, version))
        writes = []
        for name, new in plan.writes.items():
            path, old = receiver.top / name, plan.found[name]
            expected = FileWrite.digest(_content_of(receiver, name, old)) if old else None
            if new is None:
                emptied = (it for it in Path(name).parents[:-1] if not is_folder_at(giver.top / it))
                writes.append(
                    FileWrite(path, None, expected, emptied=tuple(receiver.top / it for it in emptied))
                )
            else:
                # A new file is no more open than its original.
                original = [] if old or new[0] == LINK_MODE else files_among(giver.top, [name])
                permissions = next((it.status.st_mode & 0o777 for it in original), 0)
                writes.append(FileWrite(path, new[1], expected, new[0], permissions))
        return [replace(it, is_revert=False) for it in writes]

    def note_done(self, plan: MergePlan, chat: str, run: float) -> None:
        latest = self.base.latest_meetings()
        taken = {os.fsencode(name): version for name, version in plan.taken.items()}
        targets = ((name, plan.written_as.get(name, name)) for name in plan.taken)
        written = {
            os.fsencode(name): os.fsencode(target) for name, target in targets if target in plan.writes
        }
        commits = [] if plan.into_copy else self._worktree.tips()
        follows = {name: latest[name] for name in taken.keys() & latest.keys()}
        replaced = {os.fsencode(name): plan.found[name] for name in plan.writes}
        meeting = Meeting(chat, run, taken, follows, written, commits, plan.into_copy, replaced)
        self.base.record.meetings.append(meeting)
        self.base.save()

    def judge_by_files(self, meeting: Meeting) -> None:
        """For a merge that undo has forgotten. It was taken back wherever a file is as it was before."""
        side = self._in_copy if meeting.into_copy else self._in_project
        now = side.read(map(os.fsdecode, meeting.replaced))
        for name, target in meeting.written_as.items():
            if now.get(os.fsdecode(target)) == meeting.replaced[target]:
                meeting.undone.add(name)
            elif not meeting.into_copy:
                self._doubted.add(os.fsdecode(name))

    def notice_taking_back(self, meeting: Meeting) -> None:
        """The user may take back what was brought in without undo, say with `git restore` or `git stash`.

        Those leave new files alone. If only some of the other files are back, that is the user's own edit.
        """
        targets = {name: it for name, it in meeting.written_as.items() if name not in meeting.undone}
        found = self._in_project.read(map(os.fsdecode, targets.values()))
        back = {
            name
            for name, target in targets.items()
            if (now := found.get(os.fsdecode(target))) != meeting.taken[name]
            and now in (meeting.replaced[target], self.base.record.start.get(target))
        }
        if back >= ({name for name, it in targets.items() if meeting.replaced[it]} or targets.keys()):
            meeting.taken_back |= back

    def unbrought(self) -> Unbrought:
        brought = [
            id for it in self.base.record.meetings if not (it.undone or it.taken_back) for id in it.commits
        ]
        commits = self._worktree.commits_only_here(self._worktree.tips(), apart_from=brought)
        if not Path(self.copy.root).is_dir():
            return Unbrought(commits=commits)
        changes = self._in_copy.changes_since(base := self.base.now()) if not self.copy.is_gone else {}
        changes |= self._in_copy.read(self._doubted)
        known = {self.copy.within + it for it in (*changes, *base)}
        return Unbrought(self._unlike_project(changes), commits, self._only_in_copy(known | {".git"}))

    def _only_in_copy(self, known: set[str]) -> list[str]:
        root = Path(self.copy.root)
        rest = sorted(set(all_but_output(root)) - known)
        new = {it.name: it.version() for it in files_among(root, rest) if self.base.is_touched(it.status)}
        originals = versions_in(Path(self.copy.source), new)
        return [it for it in rest if new.get(it) != originals.get(it) or is_folder_at(root / it)]

    def _unlike_project(self, changes: dict[str, Version | None]) -> list[str]:
        in_project = self._in_project.read(changes)
        return [name for name, version in changes.items() if version != in_project.get(name)]

    def _names_in_copy(self) -> set[str]:
        if self.copy.is_gone:
            return set()
        names = _names(self.copy.path, self._worktree.git_in_project if self._worktree.own else None)
        furnished = tuple(f"{os.fsdecode(it)}/" for it in self.base.record.furnished)
        new = (it for it in names if os.fsencode(it) not in self.base.record.start) if furnished else ()
        return names - {it for it in new if f"{self.copy.within}{it}/".startswith(furnished)}

    def _wiped(self, changes: dict[str, Version | None], base: dict[str, Version]) -> list[str]:
        """The user's uncommitted work that the copy has lost, as it does after `git stash` or `git reset --hard`."""
        record, tree = self.base.record, {}
        with suppress(OSError):  # the repository may be gone since
            tree = tree_of(self.copy.project, self.copy.commit) if self.copy.commit else {}
        ids = {name: entry.raw_id for name, entry in tree.items()}
        reverted, deleted = [], []
        for name, version in changes.items():
            old, id = base.get(name), ids.get(os.fsencode(name), b"")
            # The base stores only content that the commit lacks, so a stored file was uncommitted work.
            if old != record.start.get(os.fsencode(name)) or (old and old.id not in record.places):
                continue
            if not (id or version):
                deleted.append(name)
            elif id and version and is_blob(id, self._in_copy.content(name)):
                reverted += [name] * (not old or not is_blob(id, self._old_content(old)))
        return reverted + deleted if reverted else []  # a deletion by itself is ordinary work

    def _is_unresolved(self, name: str, old: Version | None) -> bool:
        markers = sum(
            count_markers(it.content()) for it in files_among(self.copy.path, [name]) if not it.is_large
        )
        return name.endswith(BESIDE) or (markers > 0 and markers > count_markers(self._old_content(old)))

    def _has_stand_in(self, name: str, old: Version | None) -> bool:
        content = self._in_copy.content(name)
        found = [it for it in self._marks if it in content]
        return any(content.count(it) > self._old_content(old).count(it) for it in found)

    @cached_property
    def _marks(self) -> list[bytes]:
        files = (it for it in self.copy.project.iterdir() if is_env_file(it.name))
        return marks_in(with_stand_ins(own_content(it, LARGEST_FILE)) or b"" for it in files)

    def _old_content(self, version: Version | None) -> bytes:
        return (version and self.base.content(version)) or b""

    def _objection(self, name: str, accepted: Collection[str]) -> WhyHeld | None:
        if MARK in name:
            return WhyHeld.SET_ASIDE
        if name in accepted:
            return None
        parts = name.split("/")
        is_obeyed = is_config_path(parts) or f"{self.copy.project / name}{os.sep}".startswith(self._obeyed)
        # A bare repository can have any name.
        is_in_repository = any(
            (top / it / "HEAD").is_file()
            and any((top / it / sign).exists() for sign in ("objects", "commondir"))
            for it in Path(name).parents
            for top in (self.copy.path, self.copy.project)
        )
        return WhyHeld.OBEYED if is_obeyed or is_in_repository or parts[-1] == "HEAD" else None

    @cached_property
    def _obeyed(self) -> tuple[str, ...]:
        """Places that have no telling name: where git's settings point, and what linked settings lead to."""
        project, top = self.copy.project, repository_top(self.copy.project)
        links = (name for name, it in self.base.now().items() if it.mode == LINK_MODE)
        paths = [*project.iterdir(), *(project / it for it in links)]
        settings = [it for it in paths if is_config_path(it.relative_to(project).parts)]
        settings += obeyed_paths(top / ".git") if top else ()
        return tuple(os.path.realpath(it) + os.sep for it in settings)


def _names(top: Path, its_git: Git | None) -> set[str]:
    with suppress(OSError):  # the repository may be gone since
        return set(work_files(top, its_git).names)
    return set(work_files(top, None).names)


def _content_of(side: MergeSide, name: str, version: Version) -> bytes:
    if Version.of(version.mode, content := side.content(name)) != version:
        raise TuppenceError(f"Nothing was changed, since {side.top / name} is being written. Try again.")
    return content
