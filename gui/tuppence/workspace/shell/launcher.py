"""Works out how to start a command."""

import re
import shutil
import sys
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.system_path import SYSTEM_PATH
from tuppence.workspace.furnishing.environment import CopyEnvironment
from tuppence.workspace.git.config import repository_top
from tuppence.workspace.git.history import CommittedSecrets
from tuppence.workspace.network.chat_network import ChatNetwork
from tuppence.workspace.network.gate import HostGate
from tuppence.workspace.permissions.rulebook import SandboxPolicy
from tuppence.workspace.private_git.copies import GitCopies
from tuppence.workspace.private_git.publishing import Published, Publisher
from tuppence.workspace.processes.environment import child_environment, find_program
from tuppence.workspace.processes.processes import Launch
from tuppence.workspace.processes.scratch import Scratch
from tuppence.workspace.sandbox import cleaning
from tuppence.workspace.sandbox.choice import confined
from tuppence.workspace.sandbox.view_builder import ViewBuilder
from tuppence.workspace.sandbox.watcher import SettingsWatcher

# Git takes the message that it proposes. Without a terminal, pagers and prompts need no variable to stay away.
_NO_EDITOR = {"GIT_EDITOR": "true"}
_MENTIONS_GIT = re.compile(r"\bgit\b")
_MOST_INNER_CHECKOUTS = 30
_HAS_BINDS = sys.platform == "linux"  # elsewhere no folder can be shown in another's place
_SCRIPT = "TUPPENCE_SCRIPT"
_LONGEST_VARIABLE = 32_000


class Prepared(Struct, frozen=True):
    launch: Launch
    secrets: Collection[str]  # to mask in its output
    watcher: SettingsWatcher | None = None  # None outside the sandbox
    uncovered: Mapping[Path, str] = {}
    git_copies: Sequence[Publisher] = ()
    settings: Sequence[str] = ()  # those that it cannot change
    stand_ins: Sequence[Path] = ()  # the files with stand-ins that the model is to be told of


class Launcher:
    def __init__(
        self,
        folder: Path,
        hidden: Sequence[Path],
        uncovered: Callable[[], Mapping[Path, str]],
        caches: Path | None,
        project: Path,
    ) -> None:
        self.scratch = Scratch()
        self.network = ChatNetwork()
        self._folder, self._uncovered = folder, uncovered
        self._views = ViewBuilder(folder, hidden)
        self._caches = caches
        self._in_copy = CopyEnvironment(project, folder).of if project != folder else dict
        self._told: set[Path] = set()
        self._git = GitCopies(self.scratch.root)
        self._lock = threading.Lock()

    def prepare(
        self,
        command: str,
        policy: SandboxPolicy | None,
        secrets: Collection[str],
        gate: HostGate | None,
        ending: ExitStack,
    ) -> Prepared:
        """Without a policy, the command runs outside the sandbox. Close `ending` once it has ended."""
        if policy and not policy.changes_nothing:
            self.network.start_ahead()
        users = environment = (
            self._in_copy(child_environment(secrets)) | _NO_EDITOR | {"PWD": str(self._folder)}
        )
        top, runs_git = repository_top(self._folder), bool(_MENTIONS_GIT.search(command))
        committed = CommittedSecrets.of(top).values(whole_history=runs_git) if top else ()
        if sys.platform == "win32":
            command = by_variable(command, environment)
        arguments = [_bash(environment), "-c", command]
        with self._lock:
            self.scratch.make()
            if not policy:
                launch = Launch(arguments, self._folder, environment)
                return Prepared(launch, [*committed, *cleaning.secret_values(environment)])
            environment = cleaning.for_the_sandbox(environment)
            caches = (None if policy.changes_nothing else self._caches) or self.scratch.root / "caches"
            setup = self._views.build(policy, environment, self._uncovered(), caches, SettingsWatcher.is_open)
            # A folder of many repositories would slow every command, so those inside wait for one that names git.
            tops = setup.checkouts_around + setup.checkouts_inside[: _MOST_INNER_CHECKOUTS * runs_git]
            copies = self._git.lend(setup.view, tops * _HAS_BINDS, is_writable=not policy.changes_nothing)
            watcher = SettingsWatcher(self._folder, setup, lambda: any(it.is_behind for it in copies))
            launch = Launch(arguments, self._folder, environment)
            if not policy.changes_nothing:
                launch, lent = self.network.connect(launch, setup.view, gate, users, ending)
                committed = {*committed, *lent}
            launch = confined(launch, setup.view, self.scratch)
            news = [it for it in setup.stand_ins if it not in self._told or it.name in command]
            self._told.update(news)
            masked = [*committed, *setup.revealed]
            return Prepared(launch, masked, watcher, setup.uncovered, copies, setup.settings, news)

    def publish(self, prepared: Prepared, *, is_last: bool) -> list[Published]:
        """Take what the command did in git into the real repositories."""
        with self._lock:
            results = [it.publish(prepared.settings, is_last=is_last) for it in prepared.git_copies]
            for copy in prepared.git_copies if is_last else ():
                self._git.give_back(copy)
            return results

    def set_aside_new(self, watcher: SettingsWatcher, *, is_last: bool) -> list[Path]:
        with self._lock:
            moved = watcher.set_aside_new(self._views.settings)
            if is_last:
                watcher.end()
            return moved


def by_variable(command: str, environment: dict[str, str]) -> str:
    """Put `command` in `environment`, and give one that runs it.

    The bash of Git for Windows halves the backslashes in an argument and cuts it at 8 KB, without a word.
    """
    if len(command) > _LONGEST_VARIABLE:
        raise ToolError(
            f"The command is over {_LONGEST_VARIABLE:,} characters. Write it to a file, and run that."
        )
    environment[_SCRIPT] = command
    return f'export -n {_SCRIPT}; eval "${_SCRIPT}"'


def _bash(environment: Mapping[str, str]) -> str:
    """Always bash, as rules judge a command by its grammar, and never one that a project put on the PATH."""
    if sys.platform == "win32":
        # The bash on the PATH is usually WSL's, which sees other files.
        git = find_program("git", environment)
        homes = [*(Path(git).parents[:3] if git else ()), Path(environment.get("PROGRAMFILES", "C:/"), "Git")]
        found = next((str(bash) for home in homes if (bash := home / "bin/bash.exe").is_file()), None)
        advice = "Install Git for Windows, which brings it."
    else:
        found = shutil.which("bash", path=SYSTEM_PATH)
        advice = "Install it with the system's package manager."
    if not found:
        raise ToolError(f"Commands need bash, which was not found. {advice}")
    return found
