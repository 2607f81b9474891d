"""Checks each tool call against the mode and the rules, and asks the user where they say so."""

import asyncio

from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.core.actions import Label, Mode
from tuppence.core.channel import Requests
from tuppence.core.errors import ToolRefusedError
from tuppence.core.messages import ToolCall
from tuppence.core.requests import Approval, ApprovalRequest, CommandStart
from tuppence.tools.registry import PreparedCall
from tuppence.workspace.permissions.commands import spelt
from tuppence.workspace.permissions.grants import GrantScope
from tuppence.workspace.permissions.permissions import Decision, Permissions, Use, Verdict
from tuppence.workspace.permissions.tool_kinds import kind_of


class ApprovalFeature(Feature):
    def __init__(self, permissions: Permissions, requests: Requests | None) -> None:
        """`requests` is None where nobody can be asked."""
        self._permissions = permissions
        self._requests = requests
        self._one_at_a_time = asyncio.Lock()

    async def before_tool_call(self, call: ToolCall, label: Label, prepared: PreparedCall) -> None:
        async with self._one_at_a_time:
            approval = None
            while approval is None:
                if (verdict := self._judge(prepared)).decision is Decision.ALLOW:
                    return
                approval = await self._ask(call, label, prepared, verdict)
            if not approval.allowed:
                note = f"They say: {approval.note}" if approval.note else "Do not try it another way."
                raise ToolRefusedError(f"The user rejected this call, so nothing was done. {note}")
            if approval.skipped:
                await prepared.leave_out(approval.skipped)
            self._judge(prepared)  # the mode may have changed while the request was open
            if grant := verdict.always if approval.always else approval.for_chat and verdict.for_chat:
                if approval.start and grant == verdict.always and (start := _start(prepared, verdict)):
                    if not start.fits(approval.start):
                        return
                    grant = replace(grant, subject=approval.start)
                self._permissions.grants.give(grant, always=approval.always)

    def _judge(self, prepared: PreparedCall) -> Verdict:
        verdict = self._permissions.judge(prepared.accesses)
        if verdict.decision is Decision.DENY:
            raise ToolRefusedError(f"Refused. {verdict.reason}")
        return verdict

    async def _ask(
        self, call: ToolCall, label: Label, prepared: PreparedCall, verdict: Verdict
    ) -> Approval | None:
        if (requests := self._requests) is None:
            by_mode = verdict.for_chat and verdict.for_chat.scope in (GrantScope.EDITS, GrantScope.SANDBOXED)
            hint = "Changes need --mode auto." if by_mode and self._permissions.mode is Mode.ASK else ""
            why = f"{verdict.reason} {hint}".strip() or "No rule allows it."
            raise ToolRefusedError(
                f"Refused: this needs the user's approval, and nobody can be asked here. {why}"
            )
        project = self._permissions.project
        for_chat = verdict.for_chat.as_seen_from(project) if verdict.for_chat else ""
        always = verdict.always.as_seen_from(project) if verdict.always else ""
        request = ApprovalRequest(
            call.name,
            label,
            verdict.reason,
            prepared.diffs,
            for_chat,
            always,
            prepared.command,
            start=_start(prepared, verdict),
            prefers_always=bool(always) and kind_of(call.name).asks_once,
            unsandboxed=any(it.use is Use.RUN and not it.sandboxed for it in prepared.accesses),
        )

        def follow_mode() -> None:
            """Close the request if the new mode allows or refuses the call."""
            if self._permissions.judge(prepared.accesses).decision is not Decision.ASK:
                requests.reconsider(lambda it: it is request)

        stop_listening = self._permissions.on_mode_change.listen(follow_mode)
        try:
            return await requests.ask(request)
        finally:
            stop_listening()


def _start(prepared: PreparedCall, verdict: Verdict) -> CommandStart | None:
    if not (verdict.always and verdict.always.scope in (GrantScope.COMMAND, GrantScope.UNSANDBOXED)):
        return None
    parts = (spelt(words) for access in prepared.accesses for words in access.parts)
    starts = (CommandStart(verdict.always.subject, part) for part in parts)
    return next((it for it in starts if it.fits(it.offered)), None)
