"""One chat as rows, with all the state that must outlive a widget."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from tuppence.core import events
from tuppence.core.actions import Label
from tuppence.core.messages import AssistantMessage, Message, Notice, ToolResult, UserMessage, is_direct
from tuppence.core.requests import ApprovalRequest
from tuppence.ui.transcript import sections
from tuppence.ui.transcript.explorations import Exploration, Explorations, only_ticks_steps
from tuppence.ui.transcript.rows import QUOTE, Code, Ending, Fold, Place, Row
from tuppence.ui.transcript.sections import (
    EVERYTHING,
    HEAD,
    NOTHING,
    TAIL,
    MarkdownSection,
    Section,
    Sections,
)

_CACHED_ENTRIES = 256
_LIVE_CHARACTERS = 4_000
_NO_ROWS = NOTHING, NOTHING, NOTHING


class Anchor(NamedTuple):
    """A row, and how far its top is below the top of the view."""

    place: Place
    y: float


class Point(NamedTuple):
    """One end of a selection."""

    place: Place
    offset: int


class _Reply:
    """The reply that is being streamed."""

    def __init__(self) -> None:
        self.text = MarkdownSection()
        self.thinking = MarkdownSection(nest=QUOTE)
        self.text_deltas: list[str] = []
        self.thinking_deltas: list[str] = []
        self.started = time.monotonic()
        self.seconds: float | None = None  # spent thinking; set when the text begins

    def sections(self, opened: Container[int]) -> Sections:
        if not any(map(str.strip, self.thinking_deltas)):
            return NOTHING, NOTHING, self.text
        body = self.thinking if HEAD in opened else NOTHING
        return sections.thinking_head(self.seconds, opened), body, self.text

    def became(self, message: AssistantMessage) -> bool:
        text, thinking = "".join(self.text_deltas), "".join(self.thinking_deltas)
        return (text.strip(), thinking.strip()) == (message.text.strip(), message.thinking.strip())


class TranscriptModel(QObject):
    """Its entries are the stored messages, then the streamed reply, running tools and waiting ones.

    A live entry has the index that its message will get, so the view and the selection carry over.
    """

    changed = Signal()

    def __init__(self, messages: Sequence[Message]) -> None:
        super().__init__()
        self.messages = messages
        self.anchor: Anchor | None = None  # None follows the end
        self.selection: tuple[Point, Point] | None = None  # where it began, and where it reaches
        self._waiting: dict[int, Label] = {}  # the calls that need approval, by request
        self._count = len(messages)
        self._running = False
        self._reply: _Reply | None = None
        self._tools: dict[str, tuple[Label, str]] = {}  # each with the end of its output
        self._opened: defaultdict[int, set[int]] = defaultdict(set)
        self._cache: OrderedDict[int, Sections] = OrderedDict()
        self._explorations = Explorations(messages)
        self._unfolded: set[int] = set()  # the first entries of the explorations that are open
        self._endings: dict[int, Ending] = {}

    def __len__(self) -> int:
        return self._count + (self._reply is not None) + len(self._tools) + len(self._waiting)

    def apply(self, event: events.Event) -> None:
        match event:
            case events.TextDelta(text):
                reply = self._reply or self._start_reply()
                reply.text_deltas.append(text)
                reply.text.stream.feed(text)
                if reply.seconds is None:
                    reply.seconds = time.monotonic() - reply.started
                    self._renew(self._count)
            case events.ThinkingDelta(text):
                reply = self._reply or self._start_reply()
                reply.thinking_deltas.append(text)
                reply.thinking.stream.feed(text)
                if self._cache.get(self._count, (NOTHING,))[HEAD] is NOTHING:
                    self._renew(self._count)
            case events.MessageAdded(message):
                self._add(message)
            case events.ModelCallStarted():
                self._drop_reply()
            case events.ToolStarted(call, label):
                self._tools[call.id] = label, ""
                self._renew_from(self._count)
            case events.ToolProgress(call_id, text) if call_id in self._tools:
                label, output = self._tools[call_id]
                self._tools[call_id] = label, (output + text)[-_LIVE_CHARACTERS:]
                self._renew(self._count + (self._reply is not None) + list(self._tools).index(call_id))
            case events.Answered(id):
                self._waiting.pop(id, None)
                self._renew_from(self._count)
            case events.Asked(id, ApprovalRequest() as request):
                self._waiting[id] = request.label
                self._renew_from(self._count)
            case events.RunStarted() | events.RunEnded():
                self._running = isinstance(event, events.RunStarted)
                self._tools.clear()
                self._drop_reply()
                self._renew_last()
            case _:
                return
        self.changed.emit()

    def toggle(self, place: Place) -> None:
        self._opened[place.entry] ^= {place.section}
        kept = self.entry(place.entry)[TAIL]
        head, body, _, *rest = self.build(place.entry)
        self._cache[place.entry] = head, body, kept, *rest

    def toggle_exploration(self, entry: int) -> None:
        if exploration := self._explorations.at(entry):
            self._unfolded ^= {exploration.entries.start}
            self._renew(exploration.entries.start)

    def show_ending(self, ending: Ending) -> None:
        index = ending.span[-1]
        self._endings[index] = ending
        if index in self._cache:
            self._cache[index] = *self._cache[index][: TAIL + 1], self._ending(self.messages[index], index)
        self.changed.emit()

    def reveal(self, place: Place) -> None:
        """Open the sections that hide a row, and finish loading it."""
        if self._folded_in(place.entry):
            self.toggle_exploration(place.entry)
        for section in sections.openers(place.section) - self._opened[place.entry]:
            self.toggle(place._replace(section=section))
        while (rows := self.section(place)).loading:
            rows.step()

    def entry(self, index: int) -> Sections:
        if (folded := self._folded_in(index)) and index != folded.entries.start:
            return _NO_ROWS
        if index not in self._cache:
            self._cache[index] = self.build(index)
            if len(self._cache) > _CACHED_ENTRIES:
                self._cache.popitem(last=False)
        self._cache.move_to_end(index)
        return self._cache[index]

    def build(self, index: int, opened: Container[int] = ()) -> Sections:
        """An entry's rows, made afresh: as the user left them, or with these sections open."""
        if index < self._count and isinstance(it := self.messages[index], ToolResult) and it.is_direct:
            self._opened.setdefault(index, {HEAD})  # the user ran it to see its output
        opened = opened or self._opened.get(index, ())
        if index >= self._count:
            live = index - self._count
            if self._reply and live == 0:
                return self._reply.sections(opened)
            live -= self._reply is not None
            if tools := list(self._tools.values())[live:]:
                return sections.running_tool(*tools[0])
            waiting = list(self._waiting.values())[live - len(self._tools) :]
            return sections.waiting_tool(waiting[0]) if waiting else _NO_ROWS
        if not (exploration := self._explorations.at(index)):
            return self._stored(index, opened)
        is_open = opened is EVERYTHING or exploration.entries.start in self._unfolded
        own = self._stored(index, opened) if is_open or index in exploration.failures else _NO_ROWS
        return sections.explored(exploration, index, is_open, own)

    def _folded_in(self, index: int) -> Exploration | None:
        """The closed exploration that hides this entry's own rows."""
        found = self._explorations.at(index) if index < self._count else None
        is_shown = not found or found.entries.start in self._unfolded or index in found.failures
        return None if is_shown else found

    def _beside(self, entry: int, step: int) -> int:
        """The next entry or the one before. What an exploration hides is skipped in one go."""
        near = entry + step
        if not (folded := self._folded_in(near)):
            return near
        shown = (folded.entries.start, *folded.failures, folded.entries.stop)
        return min(it for it in shown if it >= near) if step > 0 else max(it for it in shown if it <= near)

    def _ending(self, message: Message, index: int) -> Section:
        return sections.ending(message, index, self._endings.get(index))

    def _stored(self, index: int, opened: Container[int]) -> Sections:
        is_last = index == self._count - 1
        match message := self.messages[index]:
            case UserMessage():
                return sections.user(message, opened)
            case AssistantMessage():
                return sections.reply(message, opened, self._ending(message, index))
            case ToolResult(is_direct=True) if not (is_last and self._running):
                return *sections.tool_result(message, opened), self._ending(message, index)
            case ToolResult():
                is_tick = only_ticks_steps(self.messages, index)
                return _NO_ROWS if is_tick else sections.tool_result(message, opened)
            case Notice():
                rows = sections.notice(message, opened, is_last and not self._running)
                return *rows, self._ending(message, index)

    def section(self, place: Place) -> Section:
        return self.entry(place.entry)[place.section]

    def row(self, place: Place) -> Row:
        return self.section(place).rows[place.row]

    def after(self, place: Place) -> Place | None:
        entry, section, row = place.entry, place.section, place.row + 1
        while entry < len(self):
            if row < len(self.entry(entry)[section].rows):
                return Place(entry, section, row)
            is_last = section == len(self.entry(entry)) - 1
            entry, section, row = (self._beside(entry, 1), HEAD, 0) if is_last else (entry, section + 1, 0)
        return None

    def before(self, place: Place) -> Place | None:
        """The last row that precedes `place`, which need not exist itself."""
        entry, section, limit = place if place.entry < len(self) else (len(self), HEAD, 0)
        if limit and (count := len(self.entry(entry)[section].rows)):
            return Place(entry, section, min(limit, count) - 1)
        while (entry, section) > (0, HEAD):
            if section == HEAD:
                entry = self._beside(entry, -1)
                section = len(self.entry(entry))
            section -= 1
            if count := len(self.entry(entry)[section].rows):
                return Place(entry, section, count - 1)
        return None

    def nearest(self, place: Place) -> Place | None:
        """The row at `place` or, if there is none, the closest one."""
        return self.before(place._replace(row=place.row + 1)) or self.first()

    def first(self) -> Place | None:
        return self.after(Place(0, HEAD, -1))

    def last(self) -> Place | None:
        return self.before(Place(len(self), HEAD, 0))

    def source(self, index: int) -> str:
        """An entry's text as it was written."""
        if index >= self._count:
            return "".join(self._reply.text_deltas) if self._reply and index == self._count else ""
        message = self.messages[index]
        return message.output if isinstance(message, ToolResult) else message.text

    def code_block(self, place: Place) -> str:
        """All of the block that starts at `place`, its folded part included."""
        pieces: list[str] = []
        for row in self.section(place).rows[place.row :]:
            if isinstance(row, Code) and not (pieces and row.first):
                pieces.append(row.lead + row.text if pieces else row.text)
            else:
                pieces.append(row.hidden if isinstance(row, Fold) else "")
                break
        return "".join(pieces)

    def _start_reply(self) -> _Reply:
        self._reply = _Reply()
        self._renew_from(self._count)
        return self._reply

    def _drop_reply(self) -> None:
        if self._reply:
            self._reply = None
            self._opened.pop(self._count, None)
            if self.selection and max(self.selection).place.entry >= self._count:
                self.selection = None
        self._renew_from(self._count)

    def _add(self, message: Message) -> None:
        self._renew_last()
        self._renew_from(self._count)
        self._count = len(self.messages)
        if isinstance(message, UserMessage):
            self.anchor = None
        elif isinstance(message, ToolResult):
            self._tools.pop(message.call_id, None)
            if exploration := self._explorations.at(self._count - 1):
                self._renew_from(exploration.entries.start)
        elif isinstance(message, Notice) and message.check:
            self._tools.pop(message.check.id, None)
        elif isinstance(message, AssistantMessage) and (reply := self._reply):
            self._reply = None
            if reply.became(message):  # keep its rows, which a long reply could not remake in one frame
                reply.text.end()
                reply.thinking.end()
                reply.seconds = message.thinking_seconds or reply.seconds or 0
                kept = reply.sections(self._opened.get(self._count - 1, set()))
                self._cache[self._count - 1] = *kept, self._ending(message, self._count - 1)

    def _renew(self, index: int) -> None:
        self._cache.pop(index, None)

    def _renew_from(self, start: int) -> None:
        for index in [index for index in self._cache if index >= start]:
            self._renew(index)

    def _renew_last(self) -> None:
        """Rebuild a final notice or command, whose remedies or ending show only once no run is active."""
        last = self._count - 1
        if last in self._cache and (isinstance(it := self.messages[last], Notice) or is_direct(it)):
            self._renew(last)
