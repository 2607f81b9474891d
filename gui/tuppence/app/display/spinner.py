"""The status line's content, for the window and the terminal alike."""

import math
import time

from tuppence.core.events import Delta, Event, RunEnded, RunStarted, Status, StatusChanged
from tuppence.core.requests import ModelQuestion

FRAMES = "⣾⣽⣻⢿⡿⣟⣯⣷"
_SECONDS_BETWEEN_DATA_FRAMES = 0.1
_LABELS = {
    Status.STARTING: "starting…",
    Status.CALLING_MODEL: "calling model…",
    Status.LOADING_MODEL: "loading model…",
    Status.THINKING: "thinking…",
    Status.WRITING: "writing…",
    Status.STALLED: "no data: stalled {detail}",
    Status.WAITING_FOR_BUDGET: "near a spending cap: waiting for {detail}…",
    Status.RETRYING: "retrying in {seconds} s: {detail}",
    Status.COMPACTING: "summarising earlier messages…",
    Status.PREPARING: "{detail}…",
    Status.RUNNING_TOOL: "running tool: {detail}",
    Status.AWAITING_APPROVAL: "waiting for your approval: {detail}",
}


class Spinner:
    """It turns only on events, so a still spinner shows that nothing is arriving."""

    def __init__(self) -> None:
        self.status: StatusChanged | None = None  # None between runs
        self._turns = -1
        self.started = self._turned = self._status_since = 0.0

    def follow(self, event: Event) -> bool:
        """True if the line has changed."""
        now = time.monotonic()
        if isinstance(event, RunStarted):
            self.started, self._turns = now, -1
        if isinstance(event, RunEnded):
            self.status = None
            return True
        if isinstance(event, StatusChanged):
            self.status, self._status_since = event, now
        elif not isinstance(event, Delta) or now - self._turned < _SECONDS_BETWEEN_DATA_FRAMES:
            return False
        self._turns, self._turned = self._turns + 1, now
        return True

    @property
    def frame(self) -> str:
        return FRAMES[self._turns % len(FRAMES)]

    @property
    def label(self) -> str:
        if not self.status:
            return ""
        if self.status.status is Status.AWAITING_APPROVAL and self.status.detail == ModelQuestion.topic:
            return "waiting for your answer"
        left = math.ceil(self._status_since + self.status.wait_seconds - time.monotonic())
        return _LABELS[self.status.status].format(detail=self.status.detail, seconds=max(left, 0)).rstrip()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started
