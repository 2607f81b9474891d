"""Lets a tool call run only as far as the mode and the user allow."""

import asyncio

from tuppence.agent.pipeline import Feature
from tuppence.core.actions import Label, Mode
from tuppence.core.channel import Requests
from tuppence.core.errors import ToolRefusedError
from tuppence.core.messages import ToolCall
from tuppence.core.requests import Approval, ApprovalRequest
from tuppence.tools.registry import PreparedCall
from tuppence.workspace.permissions.grants import GrantScope
from tuppence.workspace.permissions.permissions import Decision, Permissions, Verdict


class ApprovalFeature(Feature):
    def __init__(self, permissions: Permissions, requests: Requests | None) -> None:
        """`requests` is None where nobody can be asked."""
        self._permissions = permissions
        self._requests = requests
        self._one_question = asyncio.Lock()

    async def before_tool_call(self, call: ToolCall, label: Label, action: PreparedCall) -> None:
        async with self._one_question:
            approval = None
            while approval is None:
                if (verdict := self._judge(action)).decision is Decision.ALLOW:
                    return
                approval = await self._ask(call, label, action, verdict)
            if not approval.allowed:
                note = f"They say: {approval.note}" if approval.note else "Do not try it another way."
                raise ToolRefusedError(f"The user rejected this call, so nothing was done. {note}")
            if approval.skipped:
                await action.leave_out(approval.skipped)
            self._judge(action)  # the mode may have changed since the question
            if grant := verdict.always if approval.always else approval.for_chat and verdict.for_chat:
                self._permissions.grants.give(grant, always=approval.always)

    def _judge(self, action: PreparedCall) -> Verdict:
        verdict = self._permissions.judge(action.accesses)
        if verdict.decision is Decision.DENY:
            raise ToolRefusedError(f"Refused. {verdict.reason}")
        return verdict

    async def _ask(
        self, call: ToolCall, label: Label, action: PreparedCall, verdict: Verdict
    ) -> Approval | None:
        if (requests := self._requests) is None:
            by_mode = verdict.for_chat and verdict.for_chat.scope in (GrantScope.EDITS, GrantScope.SANDBOXED)
            hint = "Changes need --mode auto." if by_mode and self._permissions.mode is Mode.ASK else ""
            why = f"{verdict.reason} {hint}".strip() or "No rule allows it."
            raise ToolRefusedError(
                f"Refused: this needs the user's approval, and nobody can be asked here. {why}"
            )
        project = self._permissions.project
        for_chat, always = (
            it.as_seen_from(project) if it else "" for it in (verdict.for_chat, verdict.always)
        )
        request = ApprovalRequest(
            call.name, label, verdict.reason, action.diffs, for_chat, always, action.command
        )

        def follow_mode() -> None:
            """Close the request if the new mode allows or refuses the call."""
            if self._permissions.judge(action.accesses).decision is not Decision.ASK:
                requests.reconsider(lambda it: it is request)

        stop_listening = self._permissions.on_mode_change.listen(follow_mode)
        try:
            return await requests.ask(request)
        finally:
            stop_listening()
