"""Lets a tool call run only as far as the mode and the user allow."""

import asyncio

from tuppence.agent.pipeline import Feature
from tuppence.core.actions import Approval, ApprovalRequest, Label
from tuppence.core.errors import ToolRefusedError
from tuppence.core.events import ApprovalRequested
from tuppence.core.messages import ToolCall
from tuppence.tools.registry import Action
from tuppence.workspace.permissions import Decision, Permissions

Answers = dict[str, asyncio.Future[Approval]]


class ApprovalFeature(Feature):
    def __init__(self, permissions: Permissions, awaited: Answers | None) -> None:
        """Open questions wait in `awaited`, by call id. It is None where nobody can be asked."""
        self._permissions = permissions
        self._awaited = awaited
        self._one_question = asyncio.Lock()

    async def before_tool_call(self, call: ToolCall, label: Label, action: Action) -> None:
        async with self._one_question:
            verdict = self._permissions.judge(action.accesses)
            if verdict.decision is Decision.DENY:
                raise ToolRefusedError(f"Refused. {verdict.reason}")
            if verdict.decision is Decision.ASK:
                request = ApprovalRequest(call.id, label, verdict.reason, action.diff, verdict.grant)
                approval = await self._ask(call, request)
                if not approval.allowed:
                    note = f"They say: {approval.note}" if approval.note else "Do not try it another way."
                    raise ToolRefusedError(f"The user rejected this call, so nothing was done. {note}")
                if approval.for_chat and verdict.grant:
                    self._permissions.grant(verdict.grant)

    async def _ask(self, call: ToolCall, request: ApprovalRequest) -> Approval:
        if self._awaited is None:
            why = request.reason or "Changes need --mode auto."
            raise ToolRefusedError(
                f"Refused: this needs the user's approval, and nobody can be asked here. {why}"
            )
        self._awaited[call.id] = asyncio.get_running_loop().create_future()
        try:
            self.emit(ApprovalRequested(call.name, request))
            return await self._awaited[call.id]
        finally:
            del self._awaited[call.id]
