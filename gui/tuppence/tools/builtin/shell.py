"""The shell tool."""

import re
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tuppence.core.errors import ToolError
from tuppence.core.text import some_of
from tuppence.tools.tool import Context, Count, Filled, LivePlan, Progress, Tool, ToolOutput
from tuppence.workspace.disk.paths import as_named, resolved
from tuppence.workspace.permissions.permissions import Access, Permissions, Use
from tuppence.workspace.sandbox.set_aside import original
from tuppence.workspace.shell.jobs import CommandResult

USUAL_TIMEOUT = 120
LONGEST_TIMEOUT = 3_600
LONGEST_COMMAND_BYTES = 100_000  # Linux takes 128 KB in one argument
SHOWN_BYTES = 10_000

_BLOCKED = (
    r"read-only file system|\bEROFS\b|permission denied|operation not permitted|device or resource busy"
    r"|network is unreachable|name resolution|could not resolve|EAI_AGAIN|ENOTFOUND|ENETUNREACH|dns error"
    r"|connection refused|ECONNREFUSED|(couldn.t|cannot|failed to|unable to) connect|open display|offline mode"
    r"|cannot hash|failed to sign|^bwrap: "
)
# `curl … | tail` exits with 0 even when blocked. This list is short, since a search could print such words.
_BLOCKED_THOUGH_SUCCESSFUL = r": (read-only file system|permission denied)$|could not resolve host"
_MISSING_OUTSIDE = (
    r"[\s'\"](\.\./|~/|/(?!tmp/))[^\s:]{1,300}: no such file"
    r"|no such file or directory\W+(\w+ .)?(\.\./|/)"
)
_WANTED_INPUT = (
    r"/dev/tty|not a (tty|terminal)|terminal is (required|dumb)|terminal prompts disabled|EOFError"
    r"|inappropriate ioctl|problem with the editor|no tty present"
)


class RunCommand(Tool, frozen=True):
    name = "shell"
    verb = "Run"
    description = (
        "Run a bash command in the project folder. No stdin. timeout: seconds, default 120. End a server with &. "
        "The sandbox has no network and writes only to the project and $TMPDIR. These ask the user: "
        "reads (outside folders), writes (files that it said are read-only), unsandboxed."
    )

    command: Filled
    timeout: Count = USUAL_TIMEOUT
    reads: tuple[Filled, ...] = ()
    writes: tuple[Filled, ...] = ()
    unsandboxed: bool = False

    def subject(self) -> str:
        return self.command

    def accesses(self, context: Context) -> tuple[Access, ...]:
        sandboxed = not self.unsandboxed and not context.shell.sandbox_problem()
        folder = context.permissions.folder
        access = Access(folder, Use.RUN, command=self.command, sandboxed=sandboxed)
        if not sandboxed:
            return (access,)
        reads = (resolved(as_named(folder, it)) for it in self.reads)
        folders = tuple(it if it.is_dir() else it.parent for it in reads if not it.is_relative_to(folder))
        writes = tuple(resolved(as_named(folder, it)) for it in self.writes)
        return (replace(access, reads=folders, writes=writes),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> LivePlan:
        if "\0" in self.command:
            raise ToolError("A command cannot hold a NUL character.")
        if len(self.command.encode()) > LONGEST_COMMAND_BYTES:
            raise ToolError("The command is over 100 KB. Write it to a file, and run that.")
        if self.timeout > LONGEST_TIMEOUT:
            raise ToolError(f"timeout is in seconds, {LONGEST_TIMEOUT} at most. End a longer command with &.")
        _check_paths(accesses[0], context.permissions)
        return LivePlan(partial(self._run, context, accesses[0]))

    async def _run(self, context: Context, access: Access, progress: Progress) -> ToolOutput:
        timeout, sandboxed, shell = self.timeout or USUAL_TIMEOUT, access.sandboxed, context.shell
        result = await shell.run(
            self.command,
            sandboxed=sandboxed,
            timeout=timeout,
            most_bytes=min(SHOWN_BYTES, context.output_bytes),
            progress=progress,
            policy=context.permissions.sandbox_policy(access),
        )
        ending = "timed out" if result.status is None else f"exit {result.status}"
        summary = [ending] if sandboxed else [ending, "no sandbox"]
        notes = [f"{ending.capitalize()}."]
        if result.status is None:
            notes.append(
                f"It was ended after {timeout} s. Raise timeout, or run it in the background with &."
            )
        if sandboxed and (_looks_blocked(result) or _looks_outside(result, shell.folder)):
            summary.append("seems blocked")
            notes.append(
                "The sandbox may have blocked this: it has no network, and hides secret files "
                "and other folders. To ask the user, call again with reads=[FOLDER] or unsandboxed=true."
            )
        if result.uncovered:
            reasons = some_of([f"{shell.shown(path)} {why}" for path, why in result.uncovered.items()], 3)
            notes.append(f"Read-only, as undo has no copy: {reasons}. To ask the user, pass writes=[PATH].")
        if result.lost_guard:
            guard = shell.shown(result.lost_guard)
            summary.append(f"stopped, as {guard} was replaced")
            notes.append(f"It was stopped, as somebody replaced {guard}. Run it again.")
        if result.status != 0 and _mentions(_WANTED_INPUT, result):
            notes.append(
                "There is no terminal, editor or stdin. Give the input as flags (-m, --yes) or by a pipe."
            )
        if result.is_job:
            summary.append("left a job running")
            notes.append("A background job runs on until the user stops it.")
            if sandboxed:
                notes.append("Other commands cannot reach or kill it: start a server and its client in one.")
        if aside := some_of([shell.shown(original(path)) for path in result.set_aside]):
            summary.append(f"set aside {aside}")
            notes.append(f"Set aside until the user accepts it: {aside}. Do not put it back.")
        if result.git_problems:
            summary.append("git: not all was kept")
            notes += result.git_problems[:5]
        if result.dropped:
            summary.append(f"dropped {some_of([*map(str, result.dropped)], 2)}")
            kept = some_of([f"{it} ({it.id[:10]})" for it in result.dropped])
            notes.append(f"Dropped, and kept so that the user can bring it back: {kept}.")
        # A narrow row cuts off the end, so what is the same for every command comes last.
        if result.uncovered:
            summary.append(f"read-only: {some_of([*map(shell.shown, result.uncovered)], 2)}")
        summary += ["sandboxed"] * sandboxed + [f"{result.seconds:.1f} s"]
        if result.saved:
            notes.append(f"Use read or grep on {result.saved} for more output.")
        text = "\n".join(filter(None, (result.text.rstrip("\n"), f"[{' '.join(notes)}]")))
        return ToolOutput(text, " · ".join(summary), failed=result.status != 0)


def _check_paths(access: Access, permissions: Permissions) -> None:
    for folder in access.reads:
        if Path.home().resolve().is_relative_to(folder) or folder.parts[1] in ("dev", "proc", "run"):
            raise ToolError(f"{folder} holds too much to show. Name a smaller folder in reads.")
    for path in access.writes:
        if not path.is_relative_to(permissions.folder):
            raise ToolError(f"{path} is outside the project. Only unsandboxed=true can write there.")
    if protected := next(filter(permissions.is_protected, (*access.reads, *access.writes)), None):
        raise ToolError(f"{protected} holds secrets or settings, which the sandbox always guards.")


def _looks_outside(result: CommandResult, folder: Path) -> bool:
    """In the sandbox, a hidden folder gives "no such file"."""
    return re.search(_MISSING_OUTSIDE, result.text.replace(str(folder), "."), re.IGNORECASE) is not None


def _looks_blocked(result: CommandResult) -> bool:
    return _mentions(_BLOCKED_THOUGH_SUCCESSFUL if result.status == 0 else _BLOCKED, result)


def _mentions(pattern: str, result: CommandResult) -> bool:
    return re.search(pattern, result.text, re.IGNORECASE | re.MULTILINE) is not None
