"""Deleting a chat, bringing it back, and following a project that has moved."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from tuppence.app.application import Application
from tuppence.app.projects.approvals import SavedGrant
from tuppence.core.errors import TuppenceError
from tuppence.core.messages import Attachment
from tuppence.store.chats import ChatInfo, Erased
from tuppence.store.messages import MessageLog

Belongs = Callable[[ChatInfo], bool]


class Deleted(Struct, frozen=True):
    """All that is left of a chat, and only in memory."""

    info: ChatInfo
    rows: Erased
    approvals: list[SavedGrant]


async def stop(app: Application, belongs: Belongs) -> None:
    """Comes before `delete` and `relocate`. Raises if another process is running one of these chats."""
    await app.stop_runs(belongs)
    for info in filter(belongs, await app.index.running()):
        lock = MessageLog(app.database, info.id).lock
        if not lock.acquire():
            raise _running_elsewhere(info)
        lock.release()


async def delete(app: Application, info: ChatInfo) -> Deleted:
    """It can be brought back until `app.deletions.make_final`."""
    await app.database.committed()  # a run keeps its chat's lock until then
    if not app.deletions.begin(info.id):
        raise _running_elsewhere(info)
    app.forget(lambda it: it.top == info.id)
    try:
        rows = await app.index.erase(info.id)
    except TuppenceError:
        app.deletions.call_off(info.id)
        raise
    app.state.reread(*(name for name, _ in rows["state"]))
    return Deleted(info, rows, app.approvals.take(lambda it: it.chat.partition(".")[0] == info.id))


async def bring_back(app: Application, deleted: Deleted) -> None:
    await app.index.put_back(deleted.rows)
    app.deletions.call_off(deleted.info.id)
    app.approvals.add(*deleted.approvals)


async def relocate(app: Application, old: Path, new: Path) -> None:
    """The chats move last, so that after a failure or a crash the folder can be located again."""
    projects = app.settings.load().projects
    chosen = projects[str(new)].keys if str(new) in projects else {}
    keys = projects[str(old)].keys if str(old) in projects else {}
    if lacking := keys.keys() - chosen.keys():
        await app.settings.change({("projects", str(new), "keys", it): keys[it] for it in lacking})
    await app.undo.move_project(old, new)
    app.approvals.move(old, new)
    drafts = (app.state.get(f"draft/{folder}", str, "") for folder in (new, old))
    app.state.set(f"draft/{new}", "\n\n".join(filter(None, drafts)))
    app.state.set(f"draft/{old}", "")
    if attached := app.state.get(f"attached/draft/{old}", tuple[Attachment, ...], ()):
        name = f"attached/draft/{new}"
        app.state.set(name, app.state.get(name, tuple[Attachment, ...], ()) + attached)
        app.state.set(f"attached/draft/{old}", ())
    await app.index.move(str(old), str(new))
    app.forget(lambda it: it.project == str(old))


def _running_elsewhere(info: ChatInfo) -> TuppenceError:
    return TuppenceError(f"“{info.title}” is running in another window or terminal. Stop it there first.")
