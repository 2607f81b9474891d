"""Puts a command's result into words, for the model and for the call's row."""

from collections.abc import Iterator

from msgspec import Struct

from tuppence.core.text import some_of
from tuppence.tools.builtin.shell_guesses import seems_blocked, wanted_input
from tuppence.tools.tool import ToolOutput
from tuppence.workspace.sandbox.set_aside import original
from tuppence.workspace.shell.findings import Findings
from tuppence.workspace.shell.jobs import Shell
from tuppence.workspace.shell.running import CommandResult


class Note(Struct, frozen=True):
    for_model: str
    for_row: str = ""


def described(result: CommandResult, shell: Shell, *, sandboxed: bool, timeout: int) -> ToolOutput:
    notes = [*_on_the_run(result, shell, sandboxed, timeout), *_on_findings(result.findings, shell)]
    # A narrow row cuts off the end, so what is the same for every command comes last.
    notes += [Note("", "sandboxed" * sandboxed), Note("", f"{result.seconds:.1f} s")]
    if result.saved:
        notes.append(Note(f"Use read or grep on {result.saved} for more output."))
    told = " ".join(it.for_model for it in notes if it.for_model)
    text = "\n".join(filter(None, (result.text.rstrip("\n"), f"[{told}]")))
    return ToolOutput(text, " · ".join(it.for_row for it in notes if it.for_row), failed=result.status != 0)


def _on_the_run(result: CommandResult, shell: Shell, sandboxed: bool, timeout: int) -> Iterator[Note]:
    if result.status is None:
        advice = "Raise timeout, or run it in the background with &."
        yield Note(f"Timed out. It was ended after {timeout} s. {advice}", "timed out")
    else:
        yield Note(f"Exit {result.status}.", f"exit {result.status}")
    if not sandboxed:
        yield Note("", "no sandbox")
    elif seems_blocked(result, shell.folder):
        yield Note(
            "The sandbox may have blocked this: it has no network, and hides secret files "
            "and other folders. To ask the user, call again with reads=[FOLDER] or unsandboxed=true.",
            "seems blocked",
        )
    if wanted_input(result):
        yield Note("There is no terminal, editor or stdin. Give the input as flags (-m, --yes) or by a pipe.")
    if result.is_job:
        yield Note("A background job runs on until the user stops it.", "left a job running")
        if sandboxed:
            yield Note("Other commands cannot reach or kill it: start a server and its client in one.")


def _on_findings(found: Findings, shell: Shell) -> Iterator[Note]:
    for guard in map(shell.shown, found.lost_guards):
        yield Note(
            f"It was stopped, as somebody replaced {guard}. Run it again.",
            f"stopped, as {guard} was replaced",
        )
    if aside := some_of([shell.shown(original(path)) for path in found.set_aside]):
        yield Note(f"Set aside until the user accepts it: {aside}. Do not put it back.", f"set aside {aside}")
    if found.git_problems:
        yield Note(" ".join(found.git_problems[:5]), "git: not all was kept")
    if found.dropped:
        kept = some_of([f"{it} ({it.id[:10]})" for it in found.dropped])
        yield Note(
            f"Dropped, and kept so that the user can bring it back: {kept}.",
            f"dropped {some_of([*map(str, found.dropped)], 2)}",
        )
    if found.uncovered:
        reasons = some_of([f"{shell.shown(path)} {why}" for path, why in found.uncovered], 3)
        yield Note(
            f"Read-only, as undo has no copy: {reasons}. To ask the user, pass writes=[PATH].",
            f"read-only: {some_of([shell.shown(path) for path, _ in found.uncovered], 2)}",
        )
