"""The mkdir, move and delete tools."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from tuppence.core.errors import ToolError
from tuppence.tools.tool import Context, Filled, Tool, ToolOutput, ToolPlan, explanation
from tuppence.workspace.disk import files
from tuppence.workspace.disk.paths import relative
from tuppence.workspace.disk.pinning import make_folder
from tuppence.workspace.permissions.access import access_to, access_to_delete, access_to_tree
from tuppence.workspace.permissions.permissions import Access, Use

MOST_PATHS = 200


class MakeFolder(Tool, frozen=True):
    name = "mkdir"
    verb = "Create folder"
    description = "Create a folder and its parents."

    path: Filled

    def subject(self) -> str:
        return self.path

    def accesses(self, context: Context) -> tuple[Access, ...]:
        return (access_to(context.permissions, self.path, Use.CHANGE),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> ToolPlan:
        path = accesses[0].path

        def run() -> ToolOutput:
            if path.is_dir():
                return ToolOutput(f"{context.shown(path)} already exists.", "already there")
            make_folder(path)
            return ToolOutput(f"Created {context.shown(path)}.")

        return ToolPlan(run)


class Move(Tool, frozen=True):
    name = "move"
    verb = "Move"
    description = "Move or rename a file or folder. destination is its full new path. Never overwrites."

    source: Filled
    destination: Filled

    def subject(self) -> str:
        return f"{self.source} → {self.destination}"

    def accesses(self, context: Context) -> tuple[Access, ...]:
        source = access_to_tree(context.permissions, self.source, Use.CHANGE)
        destination = self.destination
        if destination.endswith(("/", os.sep)) and not source.path.is_dir():
            destination += source.path.name
        target = access_to(context.permissions, destination, Use.CHANGE, follow=False)
        if target.path == source.path:  # it may be getting a look-alike name that is easier to type
            plain = source.path.parent / Path(destination).name
            target = access_to(context.permissions, str(plain), Use.CHANGE, follow=False, exact=True)
        return source, target

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> ToolPlan:
        source, destination = (access.path for access in accesses)

        def check() -> None:
            source.lstat()
            if os.path.lexists(destination) and not _differs_in_case_only(source, destination):
                name = context.shown(destination)
                raise ToolError(f"{name} already exists. Give a full path that is free.")
            if relative(destination, source):
                raise ToolError("A folder cannot be moved into itself.")

        def run() -> ToolOutput:
            check()
            files.move(source, destination)
            context.memory.note_moved(source, destination)
            return ToolOutput(f"Moved {context.shown(source)} to {context.shown(destination)}.")

        check()
        return ToolPlan(run)


class Delete(Tool, frozen=True):
    name = "delete"
    verb = "Delete"
    description = "Delete files, or folders with all they hold. No globs."

    paths: Annotated[list[Filled], Meta(min_length=1, max_length=MOST_PATHS)]

    def subject(self) -> str:
        return ", ".join(self.paths)

    def accesses(self, context: Context) -> tuple[Access, ...]:
        found = (access_to_delete(context.permissions, path) for path in self.paths)
        return tuple(dict.fromkeys(found))

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> ToolPlan:
        for access in accesses:
            access.path.lstat()

        def run() -> ToolOutput:
            deleted: list[str] = []
            for access in accesses:
                name = context.shown(access.path)
                try:
                    if os.path.lexists(access.path):  # it may have gone with its folder
                        files.remove(access.path)
                except OSError as error:
                    done = f" Already deleted: {', '.join(deleted)}." if deleted else ""
                    raise ToolError(f"Could not delete all of {name}. {explanation(error)}{done}") from error
                deleted.append(name)
            summary = accesses[0].extent if len(deleted) == 1 else ""
            return ToolOutput(f"Deleted {', '.join(deleted)}.", summary)

        return ToolPlan(run)


def _differs_in_case_only(source: Path, destination: Path) -> bool:
    """On a disk that ignores letter case, the new name seems to exist but is the source itself."""
    return (
        str(source).casefold() == str(destination).casefold()
        and os.path.samestat(source.lstat(), destination.lstat())
        and destination.name not in os.listdir(destination.parent)
    )
