"""How each entry of a chat becomes rows: a head, a body that may be closed, and a tail."""

import time
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain, islice

from msgspec.structs import replace

from tuppence.app.display.figures import receipt_text
from tuppence.core import verbs
from tuppence.core.actions import DELEGATE, FileDiff, Label, needs_titles
from tuppence.core.checks import CHECK_VERBS, CheckRun, CheckState
from tuppence.core.errors import Remedy
from tuppence.core.line_comments import LineComment
from tuppence.core.messages import (
    AssistantMessage,
    Attachment,
    Links,
    Message,
    Notice,
    ToolResult,
    ToolStatus,
    UserMessage,
)
from tuppence.core.text import counted, shortened
from tuppence.ui.transcript.explorations import Exploration
from tuppence.ui.transcript.markup.diffs import diff_rows
from tuppence.ui.transcript.markup.highlight import block_colourings
from tuppence.ui.transcript.markup.markdown import MarkdownStream
from tuppence.ui.transcript.rows import (
    LIST,
    QUOTE,
    ROW_CHARS,
    ROW_LINES,
    Code,
    Disclosure,
    Ending,
    Explored,
    Fold,
    Loading,
    Look,
    Paragraph,
    Picture,
    Plain,
    Prose,
    Remedies,
    Row,
    chunks,
)

HEAD, BODY, TAIL = range(3)
EVERYTHING = range(2**30)
OUTPUT = "output"

_FIRST_SECONDS = 0.004  # a new section works this long at once; the rest happens between frames
_FOLDED_LINES = 12
_LINKS_IN_A_ROW = 10
_LIVE_LINES = 12
_LIVE_COLUMNS = 200
_MAX_LEXED_ROWS = 200
_MAX_SUBJECT = 300
_STEP_ROWS = 50
_ICONS = {  # by a call's verb
    "Ask": "message-circle-question-mark",
    **dict.fromkeys(CHECK_VERBS.values(), "flask-conical"),
    "Create folder": "folder-plus",
    "Created": "file-plus",
    DELEGATE: "bot",
    "Delete": "trash",
    "Edit": "pencil",
    "Fetch": "globe",
    "Find": "search",
    "Job": "circle-play",
    "List": "folder-open",
    "Move": "folder-input",
    "Read": "file-text",
    "Run": "terminal",
    "Search": "search",
    "Search the web": "globe",
    "Started": "circle-play",
    "To do": "list-checks",
    "Use skill": "book-open",
    "Write": "pencil",
}


class Section:
    """Rows that are made in short steps."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._source = iter(rows)
        self._rows: list[Row] = []
        self.heights: dict[int, int] = {}  # of the rows that have been laid out
        self.loading = True
        self._start()

    def _start(self) -> None:
        deadline = time.perf_counter() + _FIRST_SECONDS
        self.step()
        while self.loading and time.perf_counter() < deadline:
            self.step()

    @property
    def rows(self) -> list[Row]:
        return [Loading()] if self.loading else self._rows

    @property
    def busy(self) -> bool:
        return self.loading

    def step(self) -> bool:
        """Do a little work. False means that it has to wait for something first."""
        more = list(islice(self._source, _STEP_ROWS))
        self._rows += more
        self.loading = len(more) == _STEP_ROWS
        return True


class MarkdownSection(Section):
    """Rows parsed from Markdown. Without `text`, the caller feeds `stream`."""

    def __init__(self, text: str | None = None, nest: str = "") -> None:
        self.stream = MarkdownStream(nest)
        self._rows = self.stream.rows
        self.heights = {}
        self._checked = 0  # rows before this are coloured, or need not be
        self._block: list[Code] = []
        self._colouring: Iterator[bool] | None = None
        self.loading = False
        if text is not None:
            self.stream.feed(text)
            self.end()

    def end(self) -> None:
        """All the text has been fed. A section without a row is never in sight, so it must get one now."""
        self.stream.end()
        if not self._rows:
            self.loading = True
            self._start()

    @property
    def busy(self) -> bool:
        return self.stream.busy or self._checked < self.stream.final or self._colouring is not None

    def step(self) -> bool:
        if self.stream.busy:
            self.stream.step()
            self.loading &= self.stream.busy
            return True
        self._colouring = self._colouring or self._colour_blocks()
        progress = next(self._colouring, None)
        if progress is None:
            self._colouring = None
        return progress is not False

    def _colour_blocks(self) -> Iterator[bool]:
        """A string or comment can span rows, so a long block is lexed again as a whole once it ends."""
        while self._checked < self.stream.final:
            row = self._rows[self._checked]
            self._checked += 1
            if not isinstance(row, Code):
                continue
            self._block.append(row)
            if not row.last:
                continue
            block, self._block = self._block, []
            if not 1 < len(block) <= _MAX_LEXED_ROWS:
                continue
            coloured = block_colourings(row.language, [each.text for each in block])
            while not coloured.done():
                yield False
            start = self._checked - len(block)
            for index, colouring in enumerate(coloured.result()):
                self._rows[start + index] = replace(block[index], colouring=colouring)
            yield True


# Head, body and tail come first. Then an answer has its receipt, and each attachment a head and a body.
Sections = tuple[Section, ...]
NOTHING = Section()


def user(message: UserMessage, opened: Container[int]) -> Sections:
    rows = _folded(message.text, BODY in opened, lambda text: Plain(text, Look.BUBBLE), on_right=True)
    body = Section(rows) if message.text or not message.attachments else NOTHING
    return _with_attachments([NOTHING, body, NOTHING], message.attachments, opened)


def _with_attachments(
    made: list[Section], attachments: Iterable[Attachment], opened: Container[int]
) -> Sections:
    for attachment in attachments:
        made += _attached(attachment, len(made) in opened)
    return tuple(made)


def _attached(it: Attachment, is_toggled: bool) -> Sections:
    """An image or a comment starts open, and a text closed."""
    if it.comment:
        return _comment(it.comment, not is_toggled)
    is_open = is_toggled != bool(it.image)
    size = f"{it.width} × {it.height}" if it.image else counted(it.text.rstrip().count("\n") + 1, "line")
    body = [Picture(it)] if it.image else sliced(it.text.rstrip(), lambda text: Code(text, "text"))
    head = Disclosure(_brief(Label("Attached", it.name)), size, is_open=is_open, icon="paperclip")
    return Section([head]), Section(body) if is_open else NOTHING


def _comment(it: LineComment, is_open: bool) -> Sections:
    state = "removed code" if it.is_old else "changed since" if it.is_outdated else ""
    head = Disclosure(_brief(Label("Comment on", it.place)), state, is_open=is_open, icon="message-square")
    code = sliced(it.code, lambda text: Code(text, "diff"))
    words = sliced(it.text, lambda text: Plain(text, Look.BUBBLE))
    return Section([head]), Section(chain(code, words)) if is_open else NOTHING


def openers(section: int) -> set[int]:
    """The sections that must be open for this one to show in full."""
    if section == BODY:
        return {HEAD, BODY}
    return {section - 1} if section > TAIL and (section - TAIL) % 2 == 0 else set()


def reply(message: AssistantMessage, opened: Container[int], end: Section) -> Sections:
    text = MarkdownSection(message.text) if message.text else NOTHING
    if not message.thinking.strip():
        return NOTHING, NOTHING, text, end
    body = MarkdownSection(message.thinking, QUOTE) if HEAD in opened else NOTHING
    return thinking_head(message.thinking_seconds, opened), body, text, end


def ending(message: Message, index: int, known: Ending | None) -> Section:
    """Whether a run did anything comes from its record, never from the answer's words."""
    if isinstance(message, ToolResult):  # a "!" command's run is its message and this result
        has_run = message.is_direct and message.status is not ToolStatus.REFUSED
        return Section([known or Ending(range(index - 1, index + 1))]) if has_run else NOTHING
    if isinstance(message, UserMessage) or not (receipt := message.receipt):
        return NOTHING
    cost = [Plain(shortened(receipt_text(receipt), ROW_CHARS), Look.RECEIPT)] if receipt.model else []
    if receipt.start is None:
        return Section(cost)
    span = range(receipt.start, index + 1)
    idle = Ending(span, "Changed nothing and ran nothing", "minus", has_acted=False)
    row = known or (Ending(span) if receipt.has_acted else idle)
    if not (isinstance(message, Notice) and (verdict := message.verdict)):
        return Section([row, *cost])
    why = [Plain(shortened(verdict.detail, ROW_CHARS), Look.RECEIPT)] if verdict.detail else []
    return Section([replace(row, verdict=verdict), *why, *cost])


def thinking_head(seconds: float | None, opened: Container[int]) -> Section:
    if seconds is None:
        title = "Thinking…"
    elif seconds:
        minutes, rest = divmod(max(1, round(seconds)), 60)
        title = f"Thought for {minutes} min {rest} s" if minutes else f"Thought for {rest} s"
    else:
        title = "Thought"
    return Section([Disclosure(Label(title), quiet=True, icon="lightbulb", is_open=HEAD in opened)])


def running_tool(label: Label, output: str) -> Sections:
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in output.rstrip().split("\n")[-_LIVE_LINES:])
    text = "\n".join(line[:_LIVE_COLUMNS] for line in lines)
    body = Section([Plain(text, Look.OUTPUT)]) if text else NOTHING
    return Section([Disclosure(_brief(verbs.under_way(label)), icon=_icon(label))]), body, _steps(label)


def tool_result(result: ToolResult, opened: Container[int]) -> Sections:
    summary = shortened(result.summary, _MAX_SUBJECT)
    counts = _counts(result.diffs) if result.status is ToolStatus.DONE else None
    says_so = result.status in summary.lower() or (summary and result.status is ToolStatus.FAILED)
    if result.status is not ToolStatus.DONE and not says_so:
        summary = f"{result.status} · {summary}" if summary else result.status
    tone = "bad" if result.status is ToolStatus.FAILED else "muted"
    label = verbs.ended(result)
    icon = _ICONS.get(label.verb) or _icon(result.label)
    head = Disclosure(
        _brief(label), "" if counts else summary, tone, counts, is_open=HEAD in opened, icon=icon
    )
    body: Iterable[Row] = ()
    if HEAD in opened and (needs_titles(result.diffs) or any(diff.hunks for diff in result.diffs)):
        body = diff_rows(result.diffs)
    elif HEAD in opened:
        body = _folded(result.shown, BODY in opened, lambda text: Code(text, OUTPUT), on_right=False)
        body = chain(body, map(Picture, result.images))
    made = [
        Section([head]),
        Section(body),
        _links(result.detail) if isinstance(result.detail, Links) else _steps(result.label),
    ]
    return _with_attachments(made, result.attachments, opened)


def _icon(label: Label) -> str:
    return _ICONS.get(label.verb, "plug")


def explored(exploration: Exploration, index: int, is_open: bool, own: Sections) -> Sections:
    """An entry of an exploration. The first one also holds the row that opens it."""
    heads = [replace(it, is_nested=True) for it in own[HEAD].rows if isinstance(it, Disclosure)]
    if index == exploration.entries.start:
        heads.insert(0, Explored(Label(exploration.title), quiet=True, is_open=is_open, icon="telescope"))
    return Section(heads), *own[BODY:]


def _links(links: Links) -> Section:
    lines = tuple(
        Paragraph(title, LIST, "•", literal=True, link=url, lead="\n") for url, title in links.items
    )
    return Section(Prose(lines[at : at + _LINKS_IN_A_ROW]) for at in range(0, len(lines), _LINKS_IN_A_ROW))


def _steps(label: Label) -> Section:
    return Section([Remedies((Remedy.SHOW_ITS_TRANSCRIPT,))]) if label.verb == DELEGATE else NOTHING


def notice(message: Notice, opened: Container[int], with_remedies: bool) -> Sections:
    if message.check:
        return _check_run(message.check, opened)
    if message.receipt and (message.verdict or not message.text):  # its ending row says it all
        return NOTHING, NOTHING, NOTHING
    look = Look.ERROR if message.is_error else Look.NOTICE
    lasting = {Remedy.SHOW_DROPPED_WORK, Remedy.SIGN_IN_TO_THE_SERVER}  # they stay useful as the chat goes on
    with_remedies |= not lasting.isdisjoint(message.remedies)
    tail = Section([Remedies(message.remedies)]) if with_remedies and message.remedies else NOTHING
    rows = sliced(message.text, lambda text: Plain(text, look))
    if not message.summary:
        return NOTHING, Section(rows), tail
    head = Section(
        [*rows, Disclosure(Label("Summary"), quiet=True, icon="list-collapse", is_open=HEAD in opened)]
    )
    return head, MarkdownSection(message.summary.text, QUOTE) if HEAD in opened else NOTHING, tail


def _check_run(run: CheckRun, opened: Container[int]) -> Sections:
    tone = "bad" if run.state is CheckState.FAILED else "muted"
    summary = shortened(run.result, _MAX_SUBJECT)
    head = Disclosure(_brief(run.label), summary, tone, is_open=HEAD in opened, icon=_icon(run.label))
    text = run.shown if HEAD in opened else ""
    body = _folded(text, BODY in opened, lambda text: Code(text, OUTPUT), on_right=False) if text else ()
    return Section([head]), Section(body), NOTHING


def waiting_tool(label: Label) -> Sections:
    return (
        Section([Disclosure(_brief(label), "waiting for you", "accent", icon=_icon(label))]),
        NOTHING,
        NOTHING,
    )


def _brief(label: Label) -> Label:
    return Label(shortened(label.verb, _MAX_SUBJECT), shortened(label.subject, _MAX_SUBJECT))


def _counts(diffs: tuple[FileDiff, ...]) -> tuple[int, int] | None:
    return (sum(it.added for it in diffs), sum(it.removed for it in diffs)) if diffs else None


def sliced(text: str, make: Callable[[str], Plain | Code]) -> Iterator[Row]:
    for index, (lead, piece, end) in enumerate(chunks(text)):
        yield replace(make(piece), first=index == 0, last=end == len(text), lead=lead if index else "\n\n")


def _folded(text: str, is_open: bool, make: Callable[[str], Plain | Code], on_right: bool) -> Iterator[Row]:
    text = text.rstrip("\r\n")
    lines = text.count("\n") + 1
    if lines <= ROW_LINES and len(text) <= 2 * ROW_CHARS:
        yield from sliced(text, make)
    elif is_open:
        yield from sliced(text, make)
        yield Fold("Show less", "", on_right, lead="")
    else:
        start = "\n".join(text[: ROW_CHARS // 2].split("\n")[:_FOLDED_LINES])
        size = counted(lines, "line") if lines > _FOLDED_LINES else counted(len(text), "character")
        yield from sliced(start, make)
        yield Fold(f"Show all {size}", text[len(start) :], on_right, lead="")
