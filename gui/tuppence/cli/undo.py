"""`tuppence undo`: take back a run's file changes."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tuppence.app.application import Application
from tuppence.app.changes.undo import describe, summary
from tuppence.app.chats.chat import Chat
from tuppence.cli.terminal import printable, remark
from tuppence.cli.values import named_chat
from tuppence.core.errors import SettingsError
from tuppence.core.messages import UserMessage

if TYPE_CHECKING:
    from tuppence.workspace.undo.reports import RecordedRun


async def undo(app: Application, options: argparse.Namespace) -> int:
    app.settings.load()
    chat = named_chat(app, options.chat)
    runs = await app.undo.runs(chat.info.id)
    if options.list:
        for number, run in enumerate(runs, 1):
            print(number, describe(run), printable(run.title), sep="  ")
        if not runs:
            remark("No run of this chat changed files.")
        return 0
    if options.run and options.run > len(runs):
        raise SettingsError(f"This chat has no run {options.run}. --list shows those that it has.")
    if not (options.run or (runs and _is_last(runs[-1], chat))):
        print(f"The last run changed no files.{' --list shows the earlier ones.' if runs else ''}")
        return 0
    chosen = [runs[(options.run or 0) - 1]]
    # Inside the chat's folder, paths are relative to the current directory. Elsewhere, to the folder.
    start = Path.cwd() if Path.cwd().is_relative_to(os.fsdecode(chosen[0].folder)) else Path()
    paths = [str(start / path) for path in options.path or ()]
    restore = app.undo.preview if options.dry_run else chat.restore
    report = await restore(chosen, redo=options.redo, paths=paths)
    for item in report.changed:
        print(printable(f"{item.words}: {item.name}"))
    for item in report.left:
        hint = ". --path takes it anyway" if item.on_request else ""
        print(printable(f"left: {item.name} {item.words}{hint}"), file=sys.stderr)
    ending = [*report.git_notes, "Nothing was changed."] if options.dry_run else [summary(report)]
    for line in (*report.notes, *ending):
        print(printable(line), file=sys.stderr)
    return 1 if report.left else 0


def _is_last(run: "RecordedRun", chat: Chat) -> bool:
    return not any(isinstance(message, UserMessage) for message in chat.messages[run.position :])
