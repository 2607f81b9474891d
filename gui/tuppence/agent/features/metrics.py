"""Adds up a run's time, calls, tokens and cost."""

import time

from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.core import events
from tuppence.core.messages import AssistantMessage, Message, ToolResult
from tuppence.core.usage import CacheMiss, Metrics, ModelCall, Purpose, Receipt, added
from tuppence.llm.caching import cache_miss


class MetricsFeature(Feature):
    def __init__(self, previous: ModelCall | None) -> None:
        """`previous` is the chat's last call that reported its tokens."""
        self._previous = previous
        self._metrics = Metrics()
        self._started = time.monotonic()

    def on_event(self, event: events.Event) -> None:
        metrics = self._metrics
        match event:
            case events.InSubagent(events.ModelCallEnded(call)):
                metrics = _with(metrics, call)
            case events.ModelCallEnded(call) if call.purpose is Purpose.SUMMARY:
                metrics = _with(metrics, call)
            case events.ModelCallEnded(call):
                miss = _together(metrics.cache_miss, cache_miss(self._previous, call))
                metrics = replace(_with(metrics, call), cache_miss=miss, last_call=call)
                self._previous = call if call.usage else self._previous
            case events.MessageAdded(ToolResult()) | events.InSubagent(events.MessageAdded(ToolResult())):
                metrics = replace(metrics, tool_calls=metrics.tool_calls + 1)
            case events.RunStarted() | events.RunEnding():
                pass
            case _:
                return
        self._metrics = replace(metrics, seconds=time.monotonic() - self._started)
        self.emit(events.MetricsChanged(self._metrics))

    def before_adding(self, message: Message) -> Message:
        metrics = self._metrics
        if not (isinstance(message, AssistantMessage) and metrics.last_call) or message.tool_calls:
            return message
        model, seconds = metrics.last_call.model, round(metrics.seconds, 1)
        return replace(message, receipt=Receipt(model, metrics.cost, seconds, metrics.cache_miss))


def _with(metrics: Metrics, call: ModelCall) -> Metrics:
    return replace(
        metrics,
        model_calls=metrics.model_calls + 1,
        usage=added(metrics.usage, call.usage),
        cost=added(metrics.cost, call.cost),
        saved=metrics.saved + call.saved,
        searches=metrics.searches + call.searches,
        search_fees=metrics.search_fees + call.search_fees,
    )


def _together(earlier: CacheMiss | None, latest: CacheMiss | None) -> CacheMiss | None:
    if earlier and earlier.usd and latest:
        return replace(latest, usd=earlier.usd + (latest.usd or 0))
    return latest or earlier
