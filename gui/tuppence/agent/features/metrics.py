"""Adds up a run's time, calls, tokens and cost."""

import time

from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.core.events import Event, MessageAdded, MetricsChanged, ModelCallEnded, RunEnding, RunStarted
from tuppence.core.messages import ToolResult
from tuppence.core.usage import Metrics, added


class MetricsFeature(Feature):
    def __init__(self) -> None:
        self._metrics = Metrics()
        self._started = time.monotonic()

    def on_event(self, event: Event) -> None:
        metrics = self._metrics
        match event:
            case ModelCallEnded(call):
                metrics = replace(
                    metrics,
                    model_calls=metrics.model_calls + 1,
                    usage=added(metrics.usage, call.usage),
                    cost=added(metrics.cost, call.cost),
                    last_call=call,
                )
            case MessageAdded(ToolResult()):
                metrics = replace(metrics, tool_calls=metrics.tool_calls + 1)
            case RunStarted() | RunEnding():
                pass
            case _:
                return
        self._metrics = replace(metrics, seconds=time.monotonic() - self._started)
        self.emit(MetricsChanged(self._metrics))
