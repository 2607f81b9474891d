"""Says what the agent is doing."""

from tuppence.agent.pipeline import Feature
from tuppence.core import events
from tuppence.core.events import Event, Status, StatusChanged
from tuppence.core.requests import ApprovalRequest


class StatusFeature(Feature):
    def __init__(self) -> None:
        self._status: Status | None = None
        self._topics: dict[int, str] = {}  # of the open requests, by id
        self._tool = ""  # the name of the one that is running

    def on_event(self, event: Event) -> None:
        match event:
            case events.TextDelta() | events.ToolCallDelta():
                if self._status is not Status.WRITING:
                    self._report(Status.WRITING)
            case events.ThinkingDelta():
                if self._status is not Status.THINKING:
                    self._report(Status.THINKING)
            case events.Summarising():
                if self._status is not Status.COMPACTING:
                    self._report(Status.COMPACTING)
            case events.RunStarted():
                self._report(Status.STARTING)
            case events.ModelCallStarted():
                self._report(Status.CALLING_MODEL)
            case events.ModelWaiting(status, or_else, waits_for):
                self._report(status, f"or {or_else}" if or_else else waits_for)
            case events.RetryScheduled(seconds, reason):
                self._report(Status.RETRYING, reason, seconds)
            case events.Asked(id, request):
                self._topics[id] = request.tool if isinstance(request, ApprovalRequest) else request.topic
                self._report(Status.AWAITING_APPROVAL, self._topics[id])
            case events.Answered(id):
                self._topics.pop(id, None)
                if self._topics:
                    self._report(Status.AWAITING_APPROVAL, next(iter(self._topics.values())))
                elif self._tool:
                    self._report(Status.RUNNING_TOOL, self._tool)
            case events.MessageAdded():
                self._tool = ""
            case events.InSubagent(events.ModelCallStarted()):
                self._report(Status.PREPARING, "sub-agent: calling model")
            case events.InSubagent(events.ToolStarted(call)):
                self._report(Status.PREPARING, f"sub-agent: running tool {call.name}")
            case events.Preparing(work):
                self._report(Status.PREPARING, work)
            case events.ToolStarted(call):
                self._tool = call.name
                self._report(Status.RUNNING_TOOL, call.name)

    def _report(self, status: Status, detail: str = "", wait_seconds: float = 0) -> None:
        self._status = status
        self.emit(StatusChanged(status, detail, wait_seconds))
