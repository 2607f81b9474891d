"""What rules and modes know of each built-in tool. Settings are checked against it before any tool is loaded."""

from enum import Enum, auto

from msgspec import Struct


class Use(Enum):
    READ = auto()
    CHANGE = auto()
    DELETE = auto()
    RUN = auto()  # `path` is the folder that the command runs in
    # For these, `path` is the project and rules match `subject`:
    FETCH = auto()
    CALL = auto()  # another program's tool: it asks, and plan mode refuses it
    QUERY = auto()  # such a tool that only reads: it asks
    INVOKE = auto()  # a sub-agent or a skill: allowed unless a rule says otherwise

    @property
    def changes(self) -> bool:
        return self in (Use.CHANGE, Use.DELETE, Use.RUN, Use.CALL)


class ToolKind(Struct, frozen=True):
    use: Use
    reveals: bool = False  # it would be a way around a rule on reading, so those rules bind it too
    searches: bool = False  # its path is a folder to look through


TOOL_KINDS = {
    "read": ToolKind(Use.READ),
    "list": ToolKind(Use.READ, reveals=True, searches=True),
    "glob": ToolKind(Use.READ, reveals=True, searches=True),
    "grep": ToolKind(Use.READ, reveals=True, searches=True),
    "edit": ToolKind(Use.CHANGE, reveals=True),
    "write": ToolKind(Use.CHANGE),
    "mkdir": ToolKind(Use.CHANGE),
    "move": ToolKind(Use.CHANGE, reveals=True),
    "delete": ToolKind(Use.CHANGE),
    "shell": ToolKind(Use.RUN),
    "fetch": ToolKind(Use.FETCH),
    "task": ToolKind(Use.INVOKE),
    "skill": ToolKind(Use.INVOKE),
}
_REMOTE = ToolKind(Use.CALL)


def kind_of(tool: str) -> ToolKind:
    return TOOL_KINDS.get(tool, _REMOTE)
