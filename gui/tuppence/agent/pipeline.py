"""Features, and the pipeline that runs them in the order they were installed."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from tuppence.agent.history import SentHistory
from tuppence.core.actions import Label
from tuppence.core.events import Event, MessageAdded
from tuppence.core.messages import AssistantMessage, Message, ToolCall
from tuppence.llm.calls.failures import ModelError
from tuppence.llm.calls.prompt import Prompt

if TYPE_CHECKING:
    from tuppence.tools.registry import PreparedCall

AnyMessage = TypeVar("AnyMessage", bound=Message)
Listener = Callable[[Event], None]


class Paused(Exception):
    """Raise it in `after_step` to end the run with this text and an offer to continue."""


class CheckNotMet(Exception):
    """Raise it in `before_ending` when the answer stands, but the task is not done."""


class Feature:
    """Sees every event of a run, and can act through the hooks below."""

    # Set when it is installed:
    emit: Callable[[Event], None]
    add: Callable[[Message], object]

    def on_event(self, event: Event) -> None:
        pass

    def around(self, listener: Listener) -> Listener:
        """Wrap the listener, to change or delay the events that fronts get."""
        return listener

    def before_adding(self, message: Message) -> Message:
        return message

    async def before_work(self) -> None:
        """Called once, before the first model call or tool."""

    async def before_ending(self) -> bool:
        """Called after a final answer that no feature continued from. Return True to go on working."""
        return False

    async def before_model_call(self, prompt: Prompt) -> Prompt:
        return prompt

    async def after_model_failure(self, error: ModelError) -> bool:
        """Return True to have the call made again."""
        return False

    async def after_step(self, answer: AssistantMessage) -> bool:
        """Called after an answer and its tool results. Return True to continue even after a final answer."""
        return False

    async def before_tool_call(self, call: ToolCall, label: Label, prepared: "PreparedCall") -> None:
        """Raise `ToolError` to keep the call from running."""

    async def after_tool_call(self, call: ToolCall, prepared: "PreparedCall") -> None:
        """Follows every call that was started, even one that failed or was stopped."""


class Pipeline:
    def __init__(self, listener: Listener) -> None:
        self.history = SentHistory()
        self.fault: Exception | None = None  # the first error from a feature's `on_event`
        self._listener = listener
        self._features: list[Feature] = []
        self._undelivered: deque[Event] = deque()

    def install(self, *features: Feature) -> None:
        for feature in features:
            feature.emit, feature.add = self.emit, self.add
            self._features.append(feature)
            self._listener = feature.around(self._listener)

    def close(self) -> None:
        """The features refer back to the pipeline, so they and the history would wait for the cycle collector."""
        self._features, self._listener, self.history = [], lambda _: None, SentHistory()

    def emit(self, event: Event) -> None:
        """An event that is emitted during a delivery is queued, so that everyone sees the same order."""
        self._undelivered.append(event)
        if len(self._undelivered) > 1:
            return
        try:
            while self._undelivered:
                for feature in self._features:
                    try:
                        feature.on_event(self._undelivered[0])
                    except Exception as error:  # the other features must still get the event
                        self.fault = self.fault or error
                self._listener(self._undelivered[0])
                self._undelivered.popleft()
        finally:
            self._undelivered.clear()

    def add(self, message: AnyMessage) -> AnyMessage:
        """Append to the history. Features may revise a message, but not change its kind."""
        for feature in self._features:
            message = cast(AnyMessage, feature.before_adding(message))
        self.history.append(message)
        self.emit(MessageAdded(message))
        return message

    async def before_work(self) -> None:
        self._check()
        for feature in self._features:
            await feature.before_work()

    async def before_ending(self) -> bool:
        return any([await feature.before_ending() for feature in self._features])

    async def before_model_call(self, prompt: Prompt) -> Prompt:
        self._check()
        for feature in self._features:
            prompt = await feature.before_model_call(prompt)
        return prompt

    async def after_model_failure(self, error: ModelError) -> bool:
        for feature in self._features:
            if await feature.after_model_failure(error):
                return True
        return False

    async def after_step(self, answer: AssistantMessage) -> bool:
        return any([await feature.after_step(answer) for feature in self._features])

    async def before_tool_call(self, call: ToolCall, label: Label, prepared: "PreparedCall") -> None:
        self._check()
        for feature in self._features:
            await feature.before_tool_call(call, label, prepared)

    async def after_tool_call(self, call: ToolCall, prepared: "PreparedCall") -> None:
        for feature in self._features:
            await feature.after_tool_call(call, prepared)

    def _check(self) -> None:
        """A run in which a feature has failed takes no further step."""
        if self.fault:
            raise self.fault
