"""What a git folder says about where work stands: its refs, its stashes and any merge or rebase under way."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from tuppence.workspace.git.program import GitError, git
from tuppence.workspace.private_git.untrusted import files_in

STASH = "refs/stash"
_SYMBOLIC = "ref: "
_OPERATION = re.compile(
    r"(ORIG|MERGE|CHERRY_PICK|REVERT|REBASE|FETCH)_HEAD|MERGE_(MSG|MODE|AUTOSTASH)|SQUASH_MSG|BISECT_[A-Z_]+"
    r"|(rebase-merge|rebase-apply|sequencer)/([\w.-]+)?"
)
_REFS_OR_LOGS = re.compile(r"HEAD|packed-refs|index|(refs|logs)/.*(?<!\.lock)")
_LARGEST_FILE = 500_000_000
_LOG_LINES_COPIED = 100

Log = list[tuple[str, str]]  # ids with their reasons, the oldest first


class GitState(Struct):
    refs: dict[str, str]  # each with an id, or "ref: " and another's name. HEAD is among them
    logs: dict[str, Log]
    operation: dict[str, bytes]  # the files of a merge, rebase or the like, by their paths in the git folder
    index: bytes
    index_time: int = 0  # git looks again at files that are no older than the index

    @property
    def branch(self) -> str | None:
        return target_of(self.refs.get("HEAD", ""))

    @property
    def commit(self) -> str | None:
        return self.refs.get(self.branch or "HEAD")


def target_of(value: str) -> str | None:
    return value.removeprefix(_SYMBOLIC) if value.startswith(_SYMBOLIC) else None


def real_state(top: Path, own: Path) -> tuple[GitState, set[str]]:
    """Also the branches that other worktrees have checked out. Git is asked, as refs have two formats."""
    state = _from_files(own, lambda name: name == "index" or bool(_OPERATION.fullmatch(name)))
    checked_out = set()
    listing = git(top, "for-each-ref", "--format=%(refname) %(objectname) %(symref) %(HEAD) %(worktreepath)")
    for line in os.fsdecode(listing).split("\n")[:-1]:
        name, id, target, rest = line.split(" ", 3)
        state.refs[name] = _SYMBOLIC + target if target else id
        if rest.startswith("*"):
            state.refs["HEAD"] = _SYMBOLIC + name
        elif rest.strip():
            checked_out.add(name)
    if "HEAD" not in state.refs:
        try:
            state.refs["HEAD"] = _SYMBOLIC + os.fsdecode(git(top, "symbolic-ref", "HEAD")).strip()
        except GitError:
            state.refs["HEAD"] = os.fsdecode(git(top, "rev-parse", "--verify", "HEAD")).strip()
    if state.commit:
        state.logs["HEAD"] = real_log(top, "HEAD", _LOG_LINES_COPIED)
    if STASH in state.refs:
        state.logs[STASH] = real_log(top, STASH)
    return state, checked_out


def real_log(top: Path, ref: str, most: int = -1) -> Log:
    lines = os.fsdecode(git(top, "log", "--walk-reflogs", f"-n{most}", "--format=%H %gs", ref, "--"))
    return [(id, reason) for id, _, reason in (it.partition(" ") for it in lines.split("\n")[-2::-1])]


def copy_state(copy: Path) -> GitState:
    return _from_files(copy, lambda name: bool(_REFS_OR_LOGS.fullmatch(name) or _OPERATION.fullmatch(name)))


def files_for(state: GitState) -> dict[str, bytes]:
    """All that `copy_state` reads, but for the index."""
    loose = {name: it for name, it in state.refs.items() if name in ("HEAD", STASH) or target_of(it)}
    files = {name: f"{value}\n" for name, value in loose.items()}
    files["packed-refs"] = "".join(f"{id} {name}\n" for name, id in state.refs.items() if name not in loose)
    for name, log in state.logs.items():
        earlier = ["0" * len(log[0][0]), *(id for id, _ in log)] if log else []
        lines = (
            f"{old} {id} - <-> {int(time.time())} +0000\t{why}\n"
            for old, (id, why) in zip(earlier, log, strict=False)
        )
        files[f"logs/{name}"] = "".join(lines)
    return {name: os.fsencode(text) for name, text in files.items()} | state.operation


def _from_files(folder: Path, is_wanted: Callable[[str], bool]) -> GitState:
    state, packed = GitState({}, {}, {}, b""), {}
    for name, file in files_in(folder, is_wanted):
        content = file.read(min(os.fstat(file.fileno()).st_size, _LARGEST_FILE))
        if name == "index":
            state.index, state.index_time = content, os.fstat(file.fileno()).st_mtime_ns
        elif _OPERATION.fullmatch(name):
            state.operation[name] = content
        elif name == "packed-refs":
            packed = {ref: id for id, ref in re.findall(r"(?m)^([0-9a-f]+) (\S+)$", os.fsdecode(content))}
        elif name.startswith("logs/"):
            line = r"(?m)^[0-9a-f]+ ([0-9a-f]{40,64}) [^\t\n]*\t?([^\0\n]*)$"
            state.logs[name.removeprefix("logs/")] = re.findall(line, os.fsdecode(content))
        elif re.fullmatch(rb"([0-9a-f]{40,64}|ref: refs/[^\0\s]+)\n?", content):
            state.refs[name] = os.fsdecode(content).strip()
    state.refs = packed | state.refs
    return state
