"""Puts a command's result into words, for the model and for the call's row."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tuppence.core.text import some_of
from tuppence.tools.builtin.git_advice import git_advice
from tuppence.tools.builtin.shell_guesses import seems_blocked, wanted_input
from tuppence.tools.tool import ToolOutput
from tuppence.workspace.sandbox.set_aside import original
from tuppence.workspace.shell.findings import Findings
from tuppence.workspace.shell.jobs import Shell
from tuppence.workspace.shell.running import CommandResult, JobOutcome


class Note(Struct, frozen=True):
    for_model: str
    for_row: str = ""


def described(
    result: CommandResult, shell: Shell, read_only: bool = False, is_start: bool = True
) -> ToolOutput:
    """`is_start` is false for a later look at a job."""
    notes = [
        *_on_the_outcome(result, is_start),
        *_on_the_output(result, shell, read_only),
        *_on_findings(result.findings, shell),
    ]
    # A narrow row cuts off the end, so what is the same for every command comes last.
    notes += [
        Note("", "read-only" if read_only else "sandboxed" * result.sandboxed),
        Note("", f"{result.seconds:.1f} s"),
    ]
    if result.saved:
        notes.append(Note(f"Use read or grep on {result.saved} for more output."))
    told = " ".join(it.for_model for it in notes if it.for_model)
    text = "\n".join(filter(None, (result.text.rstrip("\n"), f"[{told}]")))
    return ToolOutput(text, " · ".join(it.for_row for it in notes if it.for_row), failed=result.failed)


def _on_the_outcome(result: CommandResult, is_start: bool) -> Iterator[Note]:
    job = result.job
    if result.status is not None:
        yield Note(f"Exit {result.status}.", f"exit {result.status}")
    match result.outcome:
        case JobOutcome.TIMED_OUT:
            advice = "Raise timeout, or use background=true."
            yield Note(f"Timed out. It was ended after {result.seconds:.0f} s. {advice}", "timed out")
        case JobOutcome.RUNNING:
            advice = "Use the job tool to read its output, wait for it or stop it."
            # The row outlives the job, so it says only what stays true.
            row = f"job {job}" if is_start else f"job {job} had not ended"
            yield Note(f"Job {job} is running. {advice}", row)
        case JobOutcome.STOPPED:
            yield Note(f"Job {job} was stopped.", f"job {job} stopped")
        case JobOutcome.ENDED:
            advice = "For an exit status, start a job with background=true and no &."
            yield Note(f"Job {job} has ended. {advice}", f"job {job} ended")
        case JobOutcome.EXITED if job:
            yield Note(f"Job {job} has ended.")


def _on_the_output(result: CommandResult, shell: Shell, read_only: bool) -> Iterator[Note]:
    if not result.sandboxed:
        yield Note("", "no sandbox")
        names_temp = re.search(r"(?<![\w.])/tmp/", result.text.replace(str(shell.folder), "."))
        if result.failed and names_temp and not shell.sandbox_problem():
            yield Note("Outside the sandbox, /tmp is another folder. Pass files through the project.")
    elif read_only and seems_blocked(result, shell.folder):
        yield Note(
            "Plan mode may have blocked this: commands are offline, write only to $TMPDIR, and see no "
            "secret files. To ask the user for another folder, call again with reads=[FOLDER].",
            "seems blocked",
        )
    elif not result.findings.network and seems_blocked(result, shell.folder):
        yield Note(
            "The sandbox may have blocked this: it hides secret files "
            "and other folders. To ask the user, call again with reads=[FOLDER] or unsandboxed=true.",
            "seems blocked",
        )
    if result.sandboxed and not read_only:
        yield from map(Note, git_advice(result.text))
    if wanted_input(result):
        yield Note("There is no terminal, editor or stdin. Give the input as flags (-m, --yes) or by a pipe.")
    if result.has_bad_bytes:
        yield Note(
            "Some output was not UTF-8, and shows as \ufffd. If it is text in another encoding, "
            "pipe it through iconv -f ENCODING -t UTF-8, or read the file with its `encoding`.",
            "not UTF-8",
        )


def _on_findings(found: Findings, shell: Shell) -> Iterator[Note]:
    yield from (Note(*it) for it in found.network)
    for guard, event in found.lost_guards:
        cause = f"{shell.shown(guard)} {event}"
        advice = "Run it again, in the foreground if it makes that file itself."
        yield Note(f"It was stopped, as {cause} while it ran. {advice}", f"stopped, as {cause}")
    if exposed := some_of([*map(shell.shown, dict.fromkeys(found.exposed))], 2):
        yield Note("", f"could read the new {exposed}")
    if packages := some_of([*map(shell.shown, found.paused_for)]):
        yield Note(f"It was paused while the user installed into {packages}.", "paused for an install")
    if copies := some_of([*map(shell.shown, found.env_copies)]):
        yield Note(
            f"Once no job runs, the stand-ins in {copies} become the real values if the original is in the "
            "same folder, and are commented out if not.",
            f"copied stand-ins to {copies}",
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
    if files := some_of([*map(shell.shown, found.stand_ins)]):
        yield Note(
            f"Commands see stand-ins for the secret values in {files}. Never copy those. "
            "If the real ones are needed, pass reads=[FILE].",
            f"stand-ins in {files}",
        )
    if found.uncovered:
        reasons = some_of([f"{shell.shown(path)} {why}" for path, why in found.uncovered], 3)
        yield Note(
            f"Read-only, as undo has no copy: {reasons}. To ask the user, pass writes=[PATH].",
            f"read-only: {some_of([shell.shown(path) for path, _ in found.uncovered], 2)}",
        )
