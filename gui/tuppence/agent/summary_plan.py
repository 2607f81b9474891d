"""When a chat is summarised, and how large each piece may be. The run and the price shown ahead both use it."""

from collections.abc import Sequence

from msgspec import Struct

from tuppence.agent import briefing
from tuppence.core.messages import AssistantMessage, Message, Notice, ToolResult, UserMessage, checklist_in
from tuppence.core.usage import PromptSize
from tuppence.llm.calls.sizes import bytes_in

_FULL = 0.8
_BYTES_PER_TOKEN = 3.0  # on the safe side, unless the provider has counted denser text
_LEAST_ROOM = 3000  # bytes
_LONGEST_SUMMARY = 8000  # tokens
_MOST_WORDS = 2000
_USUAL_WINDOW = 128_000


class SummaryPlan(Struct, frozen=True):
    size: PromptSize
    tokens: int  # in the prompt as it is now
    window: int | None
    summarise_at: int  # 0 waits for the window

    @property
    def limit(self) -> int | None:
        """The tokens past which the chat is summarised."""
        return min(filter(None, (self.summarise_at, int((self.window or 0) * _FULL))), default=None)

    @property
    def is_due(self) -> bool:
        return self.limit is not None and self.tokens > self.limit

    @property
    def longest_summary(self) -> int:
        return min(max((self.window or _USUAL_WINDOW) // 4, 256), _LONGEST_SUMMARY)

    @property
    def most_words(self) -> int:
        """For the summary, so that it fits beside the user's own messages."""
        return min(max(self._kept // 20, 100), _MOST_WORDS)

    def cut(self, history: Sequence[Message], has_overflowed: bool) -> int:
        """Where a summary that is due ends, or 0 if it would not be worth its cost."""
        least = min(self.size.total // 2, 2 * self._kept)
        if self.window and self.tokens > self.window * _FULL:
            excess = self._bytes(self.tokens - self.window)
            least = min(least, self._room(self.window) // 2, excess if excess > 0 else least)
        # The model has not yet seen the latest step's results, so those get more room.
        latest = _latest_step(history)
        is_spared = latest <= self._room(self._limit / _FULL) // 2 and not has_overflowed
        tail = max(self._kept * 2 // 5, latest if is_spared else 0)
        return cut(history, tail, 1 if has_overflowed else least)

    def log(self, earlier: Sequence[Message]) -> str:
        """For a summary that cannot read the cache. It pays for every token, so long outputs are cut."""
        window = self.window or _USUAL_WINDOW
        return briefing.log(earlier, max(self._bytes(min(window * 0.6, self._limit * 0.75)), _LEAST_ROOM))

    def steps(self, earlier: Sequence[Message]) -> str:
        return briefing.log(earlier, self._kept // 6, with_output=False)

    def briefing(self, whole_chat: Sequence[Message], upto: int, tail: Sequence[Message], work: str) -> str:
        room = max(self._kept - sum(map(bytes_in, tail)), self._kept * 3 // 5)
        said = (it for it in whole_chat[:upto] if isinstance(it, UserMessage) and not it.is_direct)
        to_do = next(filter(None, map(checklist_in, reversed(whole_chat))), None)
        return briefing.briefing(said, work, room, to_do)

    @property
    def _limit(self) -> int:
        return self.limit or int(_USUAL_WINDOW * _FULL)

    @property
    def _kept(self) -> int:
        """The bytes for the briefing and the steps after it."""
        return max(
            min(self._bytes(self._limit / 4), self._room(self.window or _USUAL_WINDOW) // 2), _LEAST_ROOM
        )

    def _room(self, tokens: float) -> int:
        """The bytes that the history may have, in a prompt of that many tokens."""
        return max(self._bytes(tokens) - self.size.instructions - self.size.tools, _LEAST_ROOM)

    def _bytes(self, tokens: float) -> int:
        return int(tokens * min(max(self.size.total / self.tokens, 1), _BYTES_PER_TOKEN))


def cut(history: Sequence[Message], kept: int = 0, least: int = 1, keeps_briefing: bool = False) -> int:
    """The index at which the summary ends, or 0 if it would replace fewer than `least` bytes.

    After it come the user's unanswered messages, or as many whole steps as fit in `kept` bytes.
    """
    sizes = list(map(bytes_in, history))
    answered = (at for at, it in enumerate(history) if isinstance(it, AssistantMessage | ToolResult))
    upto = max(answered, default=-1) + 1
    if not upto and not keeps_briefing:  # a briefing alone can be too long for a smaller context
        upto = int(any(isinstance(it, Notice) and it.summary for it in history))
    tail = sum(sizes[upto:])
    for position in reversed(range(upto)):
        if (tail := tail + sizes[position]) > kept:
            break
        if isinstance(history[position], AssistantMessage | UserMessage):
            upto = position
    return upto if sum(sizes[:upto]) >= least else 0


def _latest_step(history: Sequence[Message]) -> int:
    size = 0
    for message in reversed(history):
        size += bytes_in(message)
        if isinstance(message, AssistantMessage):
            break
    return size
