"""Commits chosen files through an index of its own, so that what else is staged is never touched."""

import os
import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tuppence.core.git import GitActionError, GitResult, HookFailedError, NoIdentityError
from tuppence.core.text import counted, some_of, well_formed
from tuppence.workspace.processes.processes import ExitCleanup
from tuppence.workspace.users_git.running import Exited, GitStoppedError, UsersGit, nul_ended

_LOCK_SECONDS = 5
_SIGNING = r"failed to sign|gpg failed|signing ?key|couldn't load public key|ssh-keygen|cannot run gpg"
# Once git has ended, this does the rest. Without it the real index would stage the new commit's reversal.
_AFTER_A_KILL = r"""cd "$1" && GIT_INDEX_FILE=$3 "$2" diff-index --cached --quiet HEAD -- &&
"$2" diff-tree -r --raw --no-renames "$4" HEAD -- | sed 's/^:[^ ]* \([^ ]*\) [^ ]* \([^ ]*\) ./\1 \2/' |
"$2" -c core.hooksPath=/dev/null update-index --index-info
rm -f "$3"
"""


class StagedChange:
    """One file of `git diff-index --raw`."""

    def __init__(self, record: bytes, name: bytes) -> None:
        _, self.mode, self.old, self.new, _ = record.split()
        self.name = name


def shown_names(names: Iterable[bytes]) -> str:
    return some_of([well_formed(os.fsdecode(it)) for it in sorted(names)], 5)


class PendingCommit:
    """`stage` fixes the content, so that what is checked afterwards is what `commit` commits."""

    def __init__(self, git: UsersGit) -> None:
        self._git = git
        self._index = git.git_folder / f"tuppence-index-{os.urandom(4).hex()}"
        self._parent = self._base = ""
        self._chosen: set[bytes] = set()
        self._left_out: set[bytes] = set()
        self._cleanup: ExitCleanup | None = None
        self.changes: list[StagedChange] = []

    def stage(self, paths: Iterable[Path]) -> None:
        git, index = self._git, self._index
        if any(git.run("var", it).status for it in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")):
            raise NoIdentityError("Git needs your name and email address before it can commit.")
        self._parent = git.head()
        self._base = self._parent or git.must("mktree").line
        if sys.platform != "win32":
            given = map(str, (git.top, git.find("git"), index, self._base))
            self._cleanup = ExitCleanup(_AFTER_A_KILL, *given, environment=git.environment)
            git.inherited = (self._cleanup.pipe,)
        with suppress(FileNotFoundError):
            shutil.copy2(git.git_folder / "index", index)  # its records save git from reading every file
        git.must("read-tree", "--reset", self._base, index=index)
        committed, tracked = (set(git.names("ls-files", "-z", index=it)) for it in (index, None))
        untracked = set(git.names("ls-files", "-zo", "--exclude-standard"))
        known = committed | tracked | untracked
        wanted = {
            os.fsencode(it.relative_to(git.top).as_posix()): it for it in paths if it.is_relative_to(git.top)
        }
        self._chosen = wanted.keys() & known
        self._left_out = {name for name, path in wanted.items() if name not in known and _is_work(path)}
        # What `git rm --cached` took out stays out, unless it has new content that git does not ignore.
        taken_out = self._chosen & committed - tracked
        ignored = {name for name in taken_out if untracked.isdisjoint((name, name + b"/"))}
        gone = ignored | {name for name in self._chosen if _is_gone(wanted[name])}
        self._update(gone, "--force-remove")
        self._update(self._chosen - gone, "--add", "--remove", "--replace")
        if taken_out - gone:
            self._update(taken_out - {it.name for it in self._staged()}, "--force-remove")
        self.changes = self._staged()
        if not self.changes:
            raise GitActionError(f"The ticked files hold nothing to commit.{self._note}")

    def commit(self, message: str, has_hooks: bool) -> GitResult:
        git, done = self._git, None
        if git.head() != self._parent:
            raise GitActionError("Another commit was made meanwhile. Look at the changes, and commit again.")
        with suppress(GitStoppedError):
            given = well_formed(message).replace("\0", "").encode()
            done = git.run(
                "commit", "--quiet", "--cleanup=whitespace", "--file=-", given=given, index=self._index
            )
        git.finish()
        head = git.head()
        if (done is None or done.status) and not self._is_ours(head):
            raise _failure(git, done, has_hooks) if done else GitStoppedError()
        made = self._listed("diff-tree", "-r", self._base, head)
        text = f"Committed {counted(self._count(head), 'file')} as {head[:7]}.{self._note}"
        checked = {it.name: it.new for it in self.changes}
        if by_hooks := [it.name for it in made if checked.get(it.name) != it.new]:
            text += f" A hook changed {shown_names(by_hooks)} in it."
        if self._update_real_index(made):
            git.refresh_index()
        else:
            text += " Git's index was locked, so git shows these files as changed until you `git add` them."
        return GitResult(text, git.shown(done) if done else "")

    def close(self) -> None:
        for file in (self._index, self._index.with_suffix(".lock")):
            with suppress(OSError):
                file.unlink()
        if self._cleanup:
            self._git.inherited = ()
            self._cleanup.dismiss()

    @property
    def _note(self) -> str:
        why = "which git ignores or which lies in a submodule or another repository"
        return f" Left out {shown_names(self._left_out)}, {why}." if self._left_out else ""

    def _update(self, names: set[bytes], *options: str) -> None:
        given = nul_ended(sorted(names))
        self._git.must("update-index", *options, "-z", "--stdin", given=given, index=self._index)

    def _staged(self) -> list[StagedChange]:
        return self._listed("diff-index", "--cached", self._base, index=self._index)

    def _is_ours(self, head: str) -> bool:
        """Git may be stopped after it has committed, while its last hook runs."""
        return head != self._parent and not self._listed("diff-index", "--cached", head, index=self._index)

    def _count(self, head: str) -> int:
        return len(self._git.names("diff-tree", "-r", "-z", "-M", "--name-only", self._base, head))

    def _listed(self, command: str, *arguments: str, index: Path | None = None) -> list[StagedChange]:
        options = "-z", "--raw", "--no-renames", "--ignore-submodules=dirty"
        fields = self._git.names(command, *options, *arguments, "--", index=index)
        return list(map(StagedChange, fields[::2], fields[1::2]))

    def _update_real_index(self, made: list[StagedChange]) -> bool:
        """A file that a hook added keeps what the user had staged of it."""
        git = self._git
        kept = {it.name for it in self._listed("diff-index", "--cached", self._base)} - self._chosen
        given = nul_ended(b"%s %s\t%s" % (it.mode, it.new, it.name) for it in made if it.name not in kept)
        deadline = time.monotonic() + _LOCK_SECONDS
        while git.run(
            "-c", f"core.hooksPath={os.devnull}", "update-index", "-z", "--index-info", given=given
        ).status:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True


def _is_gone(path: Path) -> bool:
    """Git counts a file as deleted once a link has taken the place of its folder."""
    return not os.path.lexists(path) or os.path.realpath(path.parent) != str(path.parent)


def _is_work(path: Path) -> bool:
    return os.path.isfile(path) or os.path.lexists(path / ".git")


def _failure(git: UsersGit, done: Exited, has_hooks: bool) -> GitActionError:
    output = git.shown(done)
    if done.status == 1 and has_hooks:
        return HookFailedError("A hook refused the commit. Your message is kept.", output)
    if done.says(_SIGNING) or done.says("failed to write commit object"):
        return GitActionError(
            "Git could not sign the commit, so nothing was committed. Tuppence has no terminal to ask for a "
            "passphrase: unlock your key in gpg-agent or ssh-agent, or check user.signingkey, and try again.",
            output,
        )
    return GitActionError("Nothing was committed. Git's output says why.", output)
