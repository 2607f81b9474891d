"""A new chat that begins as a copy of another's start. The other stays as it is."""

import time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tuppence.app.application import Application
from tuppence.app.chat import Chat
from tuppence.core.messages import Notice, ToolResult

if TYPE_CHECKING:
    from tuppence.workspace.undo.journal import Run

_MARK = "↳ "


async def branch(app: Application, chat: Chat, count: int) -> Chat:
    """With the first `count` messages, and the results of any calls among them."""
    while count < len(chat.messages) and isinstance(chat.messages[count], ToolResult):
        count += 1
    source, blank = chat.info, app.new_chat(chat.project)
    app.release(blank)
    info = replace(
        blank.info,
        title=_MARK + source.title.removeprefix(_MARK),
        updated=time.time(),
        **{
            name: getattr(source, name)
            for name in ("model", "model_is_chosen", "mode", "effort", "agent", "command")
        },
    )
    await app.index.copy(source.id, info, count)
    copy = app.open_chat(info.id)
    copy.note(Notice(f"A new branch begins here. The old one is still in the list, as “{source.title}”."))
    await app.database.committed()
    return copy


async def runs_after(app: Application, chat: Chat, count: int) -> list["Run"]:
    """Those whose file changes a branch of `count` messages knows nothing of."""
    return [
        run
        for run in await app.undo.runs(chat.info.id)
        if run.position > count and not (run.undone or run.expired)
    ]
