"""The tools of one chat, and the way from a model's call to its result."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import NoReturn

from msgspec.structs import replace

from tuppence.core.actions import FileDiff, Label, Skipped, ToolSpec
from tuppence.core.errors import ToolError
from tuppence.core.messages import ToolCall
from tuppence.core.secrets import masked
from tuppence.core.text import shortened, well_formed
from tuppence.tools.arguments import parse, schema_of
from tuppence.tools.builtin.delegating import Task, UseSkill
from tuppence.tools.builtin.editing import Edit, Write
from tuppence.tools.builtin.fetching import Fetch
from tuppence.tools.builtin.listing import List
from tuppence.tools.builtin.organising import Delete, MakeFolder, Move
from tuppence.tools.builtin.reading import Read
from tuppence.tools.builtin.searching import Glob, Grep
from tuppence.tools.builtin.shell import RunCommand
from tuppence.tools.masks import refuse_masks
from tuppence.tools.mcp.tool import McpTool
from tuppence.tools.tool import (
    MOST_OUTPUT_BYTES,
    Context,
    LivePlan,
    Progress,
    Tool,
    ToolOutput,
    ToolPlan,
    explanation,
)
from tuppence.workspace.content.memory import FileMemory
from tuppence.workspace.disk.protected import is_secret_file
from tuppence.workspace.disk.threads import in_background, stop_if_cancelled
from tuppence.workspace.permissions.access import access_to_command
from tuppence.workspace.permissions.permissions import Access, Decision, Permissions, Use
from tuppence.workspace.shell import Shell

__all__ = ["PreparedCall", "ToolOutput", "ToolRegistry", "builtin_tools"]

_LONGEST_SUBJECT = 300
_LONGEST_ERROR = 2_000

# Across all chats, so that none comes between another's last check and its write.
changing = threading.Lock()


class PreparedCall:
    """A call that is checked and previewed, and waits for its verdict."""

    def __init__(self, accesses: tuple[Access, ...], plan: ToolPlan | LivePlan) -> None:
        self.accesses = accesses
        self.command = next((access.command for access in accesses if access.command), "")
        self._plan = plan

    @property
    def diffs(self) -> tuple[FileDiff, ...]:
        return self._plan.diffs if isinstance(self._plan, ToolPlan) else ()

    async def leave_out(self, hunks: Skipped) -> None:
        if not (isinstance(self._plan, ToolPlan) and (in_part := self._plan.in_part)):
            raise ToolError("The user left out a part of this call, so nothing was done.")
        with _explained():
            self._plan = await in_background(lambda: in_part(hunks))

    async def run(self, progress: Progress = lambda _: None) -> ToolOutput:
        plan = self._plan
        with _explained():
            output = await (plan.run(progress) if isinstance(plan, LivePlan) else in_background(plan.run))
        return replace(output, text=well_formed(output.text))


class ToolRegistry:
    def __init__(self, tools: Sequence[type[Tool]], context: Context) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self.context = context
        self.offers: Callable[[str], bool] = lambda name: True
        self._mcp: dict[str, McpTool] = {}

    def offer_mcp(self, tools: Sequence[McpTool]) -> None:
        """In place of those of the last run."""
        self._mcp = {tool.spec.name: tool for tool in tools}

    @property
    def all_specs(self) -> tuple[ToolSpec, ...]:
        return *map(_spec_of, self._tools.values()), *(tool.spec for tool in self._mcp.values())

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        """Of the tools on offer that no rule denies outright. The mode plays no part, to keep caches warm."""
        denied = self.context.permissions.rules.deny_outright
        return tuple(spec for spec in self.all_specs if self.offers(spec.name) and not denied(spec.name))

    def fit_to(self, context_tokens: int | None) -> None:
        """At about three bytes a token, one result then takes a third of the context at most."""
        self.context.output_bytes = min(context_tokens or MOST_OUTPUT_BYTES, MOST_OUTPUT_BYTES)

    def only_reads(self, call: ToolCall) -> bool:
        return call.name in self._tools and self._tools[call.name].only_reads

    def label(self, call: ToolCall) -> Label:
        if remote := self._mcp.get(call.name):
            return Label("Call", _one_line(remote.subject(call)))
        if (tool := self._tools.get(call.name)) is None:
            return Label("Call", _one_line(call.name))
        try:
            return Label(tool.verb, _one_line(parse(tool, call.arguments).subject()))
        except ToolError:
            return Label(tool.verb)

    async def prepare(self, call: ToolCall) -> PreparedCall:
        with _explained():
            if not self.offers(call.name) or call.name not in (self._tools | self._mcp):
                known = ", ".join(spec.name for spec in self.specs)
                raise ToolError(f"There is no tool {_one_line(call.name)!r}. The tools are: {known}.")
            if call.name in self._mcp or not self._tools[call.name].takes_masks:
                refuse_masks(call.arguments)
            if remote := self._mcp.get(call.name):
                return PreparedCall(*remote.prepare(call, self.context))
            tool = self._tools[call.name]
            return await in_background(lambda: self._prepare(parse(tool, call.arguments)))

    def _accesses(self, tool: Tool) -> tuple[Access, ...]:
        return tuple(self._completed(replace(it, tool=tool.name)) for it in tool.accesses(self.context))

    def _completed(self, access: Access) -> Access:
        shell = self.context.shell
        if access.use is Use.RUN:
            return access_to_command(self.context.permissions, access, shell.sandbox_problem())
        if access.use is Use.READ and (shell.saved_output(access.path) or self._in_a_skill(access)):
            return replace(access, cleared=True)
        return access

    def _in_a_skill(self, access: Access) -> bool:
        folders = (skill.folder for skill in self.context.skills.values() if skill.is_users_own)
        is_secret = access.is_private_key or is_secret_file(access.path.name)
        return not is_secret and any(access.path.is_relative_to(folder) for folder in folders)

    def _prepare(self, tool: Tool) -> PreparedCall:
        permissions = self.context.permissions
        accesses = self._accesses(tool)
        in_the_open = all(map(permissions.reads_freely, accesses))
        try:
            plan = tool.plan(self.context, accesses)
        except (ToolError, OSError, UnicodeError) as error:
            if in_the_open and permissions.judge(accesses).decision is not Decision.DENY:
                raise
            # Even "no match" tells the model something about a file, so the error waits for the verdict.
            return PreparedCall(accesses, ToolPlan(partial(_fail, error)))
        if isinstance(plan, LivePlan):
            return PreparedCall(accesses, plan)
        if not (tool.only_reads and in_the_open):
            return PreparedCall(accesses, self._as_judged(tool, accesses, plan))
        if plan.is_brief and permissions.judge(accesses).decision is Decision.ALLOW:
            # Another trip to a thread would take longer than the read.
            return PreparedCall(accesses, LivePlan(partial(_ready, plan.run())))
        return PreparedCall(accesses, plan)

    def _as_judged(self, tool: Tool, accesses: tuple[Access, ...], plan: ToolPlan) -> ToolPlan:
        in_part = plan.in_part
        return ToolPlan(
            partial(self._run_as_judged, tool, accesses, plan),
            plan.diffs,
            (lambda hunks: self._as_judged(tool, accesses, in_part(hunks))) if in_part else None,
        )

    def _run_as_judged(self, tool: Tool, accesses: tuple[Access, ...], plan: ToolPlan) -> ToolOutput:
        """A card can stay open for hours, and the disk moves on."""
        with nullcontext() if tool.only_reads else changing:
            if self._accesses(tool) != accesses:
                raise ToolError("The files changed while this call waited, so it did not run. Look again.")
            stop_if_cancelled()
            return plan.run()


def builtin_tools(permissions: Permissions, shell: Shell) -> ToolRegistry:
    """One for each chat, as it remembers what the model has read."""
    tools = (Read, List, Glob, Grep, Fetch, Edit, Write, MakeFolder, Move, Delete, Task, UseSkill, RunCommand)
    return ToolRegistry(tools, Context(permissions, FileMemory(), shell))


@cache
def _spec_of(tool: type[Tool]) -> ToolSpec:
    return ToolSpec(tool.name, tool.description, schema_of(tool))


async def _ready(output: ToolOutput, progress: Progress) -> ToolOutput:
    return output


def _fail(error: Exception) -> NoReturn:
    raise error


def _one_line(text: str) -> str:
    """A short one stays as it is, because the user approves a call by it."""
    return well_formed(shortened(masked(text) if len(text) > _LONGEST_SUBJECT else text, _LONGEST_SUBJECT))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (ToolError, OSError, UnicodeError) as error:
        if isinstance(error, UnicodeError):
            text = "The arguments hold half of a surrogate pair. Send whole characters."
        else:
            text = explanation(error)
        raise ToolError(well_formed(shortened(masked(text), _LONGEST_ERROR))) from error
