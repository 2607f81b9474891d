"""Makes in the real repository the changes that commands made in its copy, alongside whatever the user did."""

import os
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from tuppence.workspace.disk.files import content_of
from tuppence.workspace.git.dropped import Dropped, keep, keep_unreachable
from tuppence.workspace.git.program import GitError, git
from tuppence.workspace.private_git import staging
from tuppence.workspace.private_git.config_changes import config_problems
from tuppence.workspace.private_git.copy import SPARSE, GitCopy, stamp_of
from tuppence.workspace.private_git.locking import locked
from tuppence.workspace.private_git.objects import take_objects
from tuppence.workspace.private_git.split_index import joined
from tuppence.workspace.private_git.state import STASH, GitState, Log, copy_state, real_log, target_of
from tuppence.workspace.private_git.untrusted import read_in
from tuppence.workspace.private_git.vetting import UNSEEN, Vetting

# Others, such as refs/replace, change what git shows for the commits that exist.
_ORDINARY_REF = re.compile(r"refs/(heads|tags|remotes|notes|bisect)/[^\0\s]+")
_BOUNDARY = re.compile(rb"([0-9a-f]{40,64}\n)*")
_ID = re.compile(rb"\b[0-9a-f]{7,64}\b")
# With these, the user's `git rebase --continue` would run a program or write outside the project.
_OBEYED_FILES = {"rebase-merge/strategy": b"recursive\n", "rebase-apply/apply-opt": b"\n"}
_OBEYED_LINES = re.compile(rb"(?im)^[ \t]*(x|exec|strategy)\s.*\n?")
_LISTS = ("rebase-merge/git-rebase-todo", "sequencer/todo", "sequencer/opts")


class Published(Struct):
    problems: list[str] = []  # sentences for the model
    dropped: list[Dropped] = []


class Publisher:
    """One thread at a time may use it."""

    def __init__(self, copy: GitCopy, made: set[str]) -> None:
        """`made` are the commits that the chat has made, and is added to."""
        self.copy, self._made = copy, made
        self._patterns = read_in(copy.folder, SPARSE)
        self._shallow = read_in(copy.folder, "shallow")
        self._top, self._known = copy.top, copy.known  # `known` follows what the real repository has taken
        self._objects: set[str] = set()
        self.stand_ins: Callable[[], Collection[bytes]] = tuple  # gives the marks of stand-ins
        self._visited = {id for id, _ in copy.known.logs.get("HEAD", ())}
        self._log_length = len(copy.known.logs.get("HEAD", ()))

    @property
    def is_behind(self) -> bool:
        return stamp_of(self.copy.folder) != self.copy.stamp

    def publish(self, guarded: Collection[str], *, is_last: bool) -> Published:
        """`guarded` are the settings that the command could not change."""
        self._result, self._vetting = Published(), Vetting(self._top, guarded, self.stand_ins)
        is_busy = not is_last and any(it.is_file() for it in self.copy.folder.glob("*.lock"))
        if not is_busy and (stamp := stamp_of(self.copy.folder)) != self.copy.stamp:
            try:
                self._publish()
                self.copy.stamp = stamp
            except (OSError, ValueError, IndexError) as error:
                if is_last:
                    self._refuse(f"Git's changes could not be saved: {error}. The files stay as they are")
        return self._result

    def _publish(self) -> None:
        # Git writes objects before the refs to them, so they are read the other way round.
        state = copy_state(self.copy.folder)
        if "HEAD" not in state.refs:
            raise GitError("the command removed .git, which the sandbox does not allow")
        take_objects(self.copy.folder, self._top, self.copy.common, self._objects)
        try:
            self._deepen()
        except GitError as error:
            self._refuse(f"The clone's depth was left as it was: {error}")
        amended = self._own_amended(state.logs.get("HEAD", []))
        visited = {id for id, _ in state.logs.get("HEAD", ())}
        left, self._visited = {self._known.commit, *(visited - self._visited)}, visited
        try:
            with locked(self.copy.own / "index") as (lock, keep_lock):
                # The index comes first. After a kill, an old one under a new commit would stage its reversal.
                if self._stage(state, lock):
                    keep_lock()
                for stage in self._stages(state):
                    left.update(self._move_refs(stage))
                    self._move_head(stage)
                self._move_stashes(state)
            self._carry_operation(state)
        finally:
            kept = keep_unreachable(self._top, filter(None, left))
            self._result.dropped += (it for it in kept if it.id not in amended)
        self._carry_patterns()
        for problem in config_problems(self.copy.config, read_in(self.copy.folder, "config")):
            self._refuse(problem)

    def _own_amended(self, log: Log) -> set[str]:
        """Commits that the chat made and then amended. Nobody will miss them."""
        start = self._log_length
        self._made.update(id for id, reason in log[start:] if reason.startswith("commit"))
        pairs = pairwise(log[max(start - 1, 0) :])
        return {id for (id, _), (_, reason) in pairs if reason.startswith("commit (amend)")} & self._made

    def _carry_patterns(self) -> None:
        """Of a checkout that is sparse already. Making it so is a change of config."""
        file, patterns = self.copy.own / SPARSE, read_in(self.copy.folder, SPARSE)
        if patterns != self._patterns and self._patterns and read_in(self.copy.own, SPARSE) == self._patterns:
            with locked(file) as (lock, keep_lock):
                if lock.write(patterns):
                    keep_lock()
            self._patterns = patterns

    def _deepen(self) -> None:
        """Take a shallow clone's new boundary, but only if that parts no commit from its parents."""
        boundary, file = read_in(self.copy.folder, "shallow"), self.copy.common / "shallow"
        if boundary == self._shallow:
            return
        if not (self._shallow and _BOUNDARY.fullmatch(boundary)):
            raise GitError("a full clone cannot be made shallow here. Fetch without --depth")
        with (
            locked(file) as (lock, keep_lock),
            tempfile.NamedTemporaryFile(dir=self.copy.folder.parent) as trial,
        ):
            trial.write(boundary)
            trial.flush()
            before = git(self._top, "rev-list", "--all", "--parents", "--min-parents=1").splitlines()
            with_it = "--shallow-file", trial.name, "rev-list", "--all"
            if not set(before) <= set(git(self._top, *with_it, "--parents").splitlines()):
                raise GitError("the clone would lose part of its history. Fetch with --deepen")
            git(self._top, *with_it, "--objects", "--quiet", "--missing=allow-promisor")
            if lock.write(boundary):
                keep_lock()
            else:
                file.unlink(missing_ok=True)
        self._shallow = boundary

    def _stages(self, state: GitState) -> Iterator[GitState]:
        """A switch of branch is made on its own, so that the reflog tells undo which commit it led to."""
        log = state.logs.get("HEAD", [])
        # Only new entries count. Otherwise a commit on a detached HEAD would pass for a switch.
        fresh, self._log_length = log[self._log_length :], len(log)
        switches = [at for at, (_, reason) in enumerate(fresh) if reason.startswith("checkout:")]
        # What the command itself committed is its work, even if it then switched to that commit.
        made = {id for id, reason in fresh if reason.startswith("commit")}
        arrival = next((at for at in reversed(switches) if fresh[at][0] not in made), None)
        has_switched = switches and state.branch != self._known.branch
        if has_switched:
            left = state.refs.get(self._known.branch or "", self._known.commit) or fresh[switches[-1]][0]
            refs = state.refs | {state.branch or "HEAD": left if arrival is None else fresh[arrival][0]}
            yield replace(state, refs=refs, logs=state.logs | {"HEAD": [fresh[switches[-1]]]})
        if has_switched or arrival is None:
            fresh = [it for it in fresh[arrival:] if not it[1].startswith("checkout:")]
        yield replace(state, logs=state.logs | {"HEAD": fresh})

    def _move_refs(self, state: GitState) -> Iterator[str]:
        """Yields the ids that refs pointed to and no longer do, or that they were refused."""
        old, new = self._known.refs, state.refs
        names = [it for it in {*old, *new} if old.get(it) != new.get(it) and _ORDINARY_REF.fullmatch(it)]
        names = [it for it in names if not (target_of(old.get(it, "")) or target_of(new.get(it, "")))]
        by_reason = defaultdict(list)
        for name in sorted(names, key=new.__contains__):  # a deleted name can be in a new one's way
            by_reason[_reason(state, name)].append(name)
        created = {new[name] for name in names if name not in old}
        for reason, group in by_reason.items():
            yield from (id for name in group for id in (old.get(name), new.get(name)) if id)
            # Together first, as a fetch can bring thousands.
            if len(group) == 1 or self._update(group, new, reason, created):
                for name in group:
                    if problem := self._update([name], new, reason, created):
                        self._refuse(f"{name} was left as it was: {problem}")

    def _update(self, names: list[str], new: dict[str, str], reason: str, created: set[str]) -> str:
        """Why it could not be done, or ""."""
        old, none = self._known.refs, "00" * self.copy.hash_size
        if not self.copy.checked_out_elsewhere.isdisjoint(names):
            return "another worktree has it checked out"
        gone = [it for it in names if it not in new and old[it] not in created]
        kept = [Dropped.of(it, old[it]) for it in gone if it.startswith(("refs/heads/", "refs/tags/"))]
        steps = [f"update {it} {new.get(it, none)} {old.get(it, none)}\n" for it in names]
        steps += (f"create {it.ref} {it.id}\n" for it in kept)
        try:
            self._vet(new[it] for it in names if it in new)
            git(
                self._top,
                "update-ref",
                "--no-deref",
                "-m",
                reason,
                "--stdin",
                given=os.fsencode("".join(steps)),
            )
        except GitError as error:
            return str(error)
        for name in names:
            old.pop(name, None)
        old.update((it, new[it]) for it in names if it in new)
        self._result.dropped += kept
        return ""

    def _move_head(self, state: GitState) -> None:
        head, branch, reason = state.refs["HEAD"], state.branch, _reason(state, "HEAD")
        if head == self._known.refs["HEAD"]:
            return
        try:
            if not branch:
                self._vet([head])
                git(self._top, "update-ref", "--no-deref", "-m", reason, "HEAD", head)
            elif branch in self.copy.checked_out_elsewhere:
                raise GitError(f"another worktree has {branch} checked out")
            elif not branch.startswith("refs/heads/") or (branch in state.refs) != (
                branch in self._known.refs
            ):
                raise GitError(f"{branch} was not saved")
            else:
                git(self._top, "symbolic-ref", "-m", reason, "HEAD", branch)
            self._known.refs["HEAD"] = head
        except GitError as error:
            self._refuse(f"HEAD was left as it was: {error}")

    def _move_stashes(self, state: GitState) -> None:
        old, new = self._known.logs.setdefault(STASH, []), state.logs.get(STASH, [])
        for id, reason in [it for it in old if it[0] not in dict(new)]:
            ids = [it for it, _ in reversed(real_log(self._top, STASH))]
            if id in ids:
                self._result.dropped.append(keep(self._top, STASH, id))
                git(self._top, "stash", "drop", "--quiet", f"stash@{{{ids.index(id)}}}")
            old.remove((id, reason))
        for id, reason in [it for it in new if it[0] not in dict(old)]:
            try:
                self._vet([id])
                git(self._top, "update-ref", "--create-reflog", "-m", reason or "stash", STASH, id)
            except GitError as error:
                self._result.dropped.append(keep(self._top, STASH, id))
                self._refuse(f"The stash {id} is not on the list: {error}")
            old.append((id, reason))

    def _carry_operation(self, state: GitState) -> None:
        """So that a merge or rebase can go on in the next command, or in the user's terminal."""
        old, new = self._known.operation, state.operation
        changed = {name: content for name, content in new.items() if old.get(name) != content}
        if ids := {id for name, it in changed.items() if name != "ORIG_HEAD" for id in _ID.findall(it)}:
            found = git(
                self._top, "rev-list", "--no-walk", "--ignore-missing", "--stdin", given=b"\n".join(ids)
            )
            self._vet(found.decode().split())
        for name in old.keys() - new.keys():
            (file := self.copy.own / name).unlink(missing_ok=True)
            with suppress(OSError):
                file.parent.rmdir()
        for name, content in changed.items():
            (file := self.copy.own / name).parent.mkdir(exist_ok=True)
            file.write_bytes(_without_orders(name, content))
        self._known.operation = new

    def _stage(self, state: GitState, lock: BinaryIO) -> bool:
        """Path by path, so that what the user staged meanwhile stays. Returns whether it wrote an index."""
        if state.index == self._known.index or not state.index:
            return False
        size, file = self.copy.hash_size, self.copy.own / "index"
        indexes = self._known.index, state.index, joined(content_of(file), self.copy.own, size)
        entries = {it: staging.read(it, size) for it in set(indexes)}  # the real one is usually the old one
        old, new, real = (entries[it] for it in indexes)
        differing = (key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
        changed = {it[0] for it in differing if staging.meaning(old.get(it)) != staging.meaning(new.get(it))}
        secrets = tuple(os.fsencode(f"{it}/") for it in self.copy.secrets)
        changed = {path for path in changed if not (path + b"/").startswith(secrets)}
        self._vetting.search(it.id.hex() for (path, _), it in new.items() if path in changed)
        for (path, _), entry in new.items():
            if path in changed:
                name, is_sound = os.fsdecode(path), staging.is_sound(path, entry)
                if why := self._vetting.objection(name, entry.mode, entry.id.hex()) if is_sound else UNSEEN:
                    changed.remove(path)
                    self._refuse(f"{name} was not staged: {why}")
        if changed:
            merged = {key: it for key, it in real.items() if key[0] not in changed}
            merged |= {key: it for key, it in new.items() if key[0] in changed}
            lock.write(staging.written(merged, size))
            lock.flush()
            # Git looks again at files as new as the index. The older time leaves none of them out.
            age = min(state.index_time, file.stat().st_mtime_ns if file.exists() else time.time_ns())
            os.utime(lock.name, ns=(age, age))
        self._known.index = state.index
        return bool(changed)

    def _vet(self, tips: Iterable[str]) -> None:
        if why := self._vetting.objection_in(tips):
            raise GitError(why)

    def _refuse(self, problem: str) -> None:
        if f"{problem}." not in self._result.problems:
            self._result.problems.append(f"{problem}.")


def _reason(state: GitState, ref: str) -> str:
    """For the reflog, where undo looks for moves that changed files, and `git switch -` for the last branch."""
    reasons = [reason for _, reason in state.logs.get(ref, ())]
    moves = [it for it in reasons if not it.startswith(("commit", "reset: moving to HEAD"))]
    moves = [it for it in moves if not it.startswith("branch: Created")] if reasons[1:] else moves
    return next(filter(None, reversed(moves or reasons)), "changed in Tuppence's sandbox")


def _without_orders(name: str, content: bytes) -> bytes:
    if name in _OBEYED_FILES:
        return _OBEYED_FILES[name]
    return _OBEYED_LINES.sub(b"", content) if name in _LISTS else content
