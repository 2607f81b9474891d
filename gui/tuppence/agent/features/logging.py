"""Logs a run's events."""

import logging

from tuppence.agent.pipeline import Feature
from tuppence.core import events
from tuppence.core.messages import Notice, ToolResult

_log = logging.getLogger(__name__)


class LoggingFeature(Feature):
    def __init__(self, chat_id: str, with_content: bool) -> None:
        self._chat_id = chat_id
        self._with_content = with_content

    def on_event(self, event: events.Event) -> None:
        match event:
            case events.TextDelta() | events.ThinkingDelta():
                pass
            case events.MessageAdded(Notice(text, is_error=True)):
                self._write(logging.ERROR, text)
            case events.MessageAdded(message) if self._with_content:
                self._write(logging.INFO, message)
            case events.MessageAdded(ToolResult(name=name, status=status)):
                self._write(logging.DEBUG, f"tool {name}: {status}")
            case events.RetryScheduled(seconds, reason):
                self._write(logging.WARNING, f"retrying in {seconds:.1f} s: {reason}")
            case events.ModelCallEnded(call):
                self._write(logging.DEBUG, call)
            case events.RunStarted():
                self._write(logging.INFO, "run started")
            case events.RunEnded(outcome):
                self._write(logging.INFO, f"run ended: {outcome}")

    def _write(self, level: int, entry: object) -> None:
        _log.log(level, "chat %s: %s", self._chat_id, entry)
