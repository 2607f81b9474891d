"""Lets a tool call run only as far as the mode and the user allow."""

import asyncio

from tuppence.agent.pipeline import Feature
from tuppence.core.actions import Approval, ApprovalRequest, Label, Mode
from tuppence.core.errors import ToolRefusedError
from tuppence.core.events import ApprovalRequested
from tuppence.core.messages import ToolCall
from tuppence.tools.registry import PreparedCall
from tuppence.workspace.permissions.grants import GrantScope
from tuppence.workspace.permissions.permissions import Decision, Permissions, Verdict

Answers = dict[str, asyncio.Future[Approval]]


class ApprovalFeature(Feature):
    def __init__(self, permissions: Permissions, awaited: Answers | None) -> None:
        """Open questions wait in `awaited`, by call id. It is None where nobody can be asked."""
        self._permissions = permissions
        self._awaited = awaited
        self._one_question = asyncio.Lock()

    async def before_tool_call(self, call: ToolCall, label: Label, action: PreparedCall) -> None:
        async with self._one_question:
            verdict = self._judge(action)
            if verdict.decision is Decision.ALLOW:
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

    async def _ask(self, call: ToolCall, label: Label, action: PreparedCall, verdict: Verdict) -> Approval:
        if self._awaited is None:
            by_mode = verdict.for_chat and verdict.for_chat.scope in (GrantScope.EDITS, GrantScope.SANDBOXED)
            hint = "Changes need --mode auto." if by_mode and self._permissions.mode is Mode.ASK else ""
            why = f"{verdict.reason} {hint}".strip() or "No rule allows it."
            raise ToolRefusedError(
                f"Refused: this needs the user's approval, and nobody can be asked here. {why}"
            )
        answer = self._awaited[call.id] = asyncio.Future[Approval]()

        def settle() -> None:
            """A mode that allows or refuses the call leaves nothing to ask."""
            if not answer.done() and self._permissions.judge(action.accesses).decision is not Decision.ASK:
                answer.set_result(Approval(True))

        project = self._permissions.project
        for_chat, always = (
            it.as_seen_from(project) if it else "" for it in (verdict.for_chat, verdict.always)
        )
        request = ApprovalRequest(
            call.id, label, verdict.reason, action.diffs, for_chat, always, action.command
        )
        stop_listening = self._permissions.on_mode_change.listen(settle)
        try:
            self.emit(ApprovalRequested(call.name, request))
            return await answer
        finally:
            stop_listening()
            del self._awaited[call.id]
