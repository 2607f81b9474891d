"""The card that asks whether a tool call may go ahead."""

from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QEvent
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QPushButton, QWidget

from tuppence.core.requests import Approval, ApprovalRequest, CommandStart
from tuppence.core.text import counted, shortened
from tuppence.ui.chat.dock.card import Card, words
from tuppence.ui.chat.dock.preview import CallPreview
from tuppence.ui.kit.escape import claims_escape
from tuppence.ui.kit.widgets import button, field, label, literal
from tuppence.ui.transcript import sections
from tuppence.ui.transcript.markup.diffs import diff_rows
from tuppence.ui.transcript.rows import Look, Plain, Row, Ticks
from tuppence.ui.transcript.widgets.documents import visible

_LONGEST_SUBJECT = 80  # in the title. A longer one is shown whole below it.
_LONGEST_REASON = 1000  # likewise, since a label cuts long text short


class ApprovalCard(Card):
    def __init__(
        self, request: ApprovalRequest, answer: Callable[[Approval], None], folder: Path | None
    ) -> None:
        self._is_rejecting = False
        super().__init__(_icon(request), _title(request), is_risky=request.unsandboxed)
        self._request, self._answer, self._ticks = request, answer, Ticks()
        self._verb = "Apply" if request.diffs else "Allow"
        if 0 < len(request.reason) <= _LONGEST_REASON:
            self.add(words(visible(request.reason), tone="" if request.unsandboxed else "muted"))
        self._add_size()
        self._preview: CallPreview | None = None
        if next(self._rows(), None):
            self._preview = CallPreview(self._rows())
            self._preview.set_folder(folder)
            self._preview.ticked.connect(self._follow_ticks)
            self.add_above_answers(self._preview, gives_way=True)
        self._allowing = [self._allow(*it) for it in self._offers().items()]
        self._reject = button("Reject…", self._ask_for_note, "primary" if request.unsandboxed else "")
        start = self._start_controls(request.start) if request.start else []
        self._choices = *self._allowing, *start, self._reject
        self._note = field("Note for the model", placeholder="What should it do instead? (optional)")
        send = button("Reject", lambda: answer(Approval(False, note=self._note.text().strip())), "primary")
        self._note.returnPressed.connect(send.click)
        self._rejecting = self._note, button("Cancel", self._drop_note), send
        self.answers.offer(*self._choices)
        self._follow_ticks()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and self._is_rejecting and claims_escape(event, self._drop_note):
            return True
        return super().event(event)

    def focusNextPrevChild(self, next: bool) -> bool:
        if not next and self._allowing[0].hasFocus() and self._preview and self._preview.focus_last_tick():
            return True
        return super().focusNextPrevChild(next)

    def _add_size(self) -> None:
        """Say how much there is, since some of it may be scrolled out of sight."""
        if diffs := self._request.diffs:
            added, removed = sum(it.added for it in diffs), sum(it.removed for it in diffs)
            self.add_beside_title(label(f"+{added:,}", tone="good"), label(f"−{removed:,}", tone="bad"))
        elif breaks := self._request.command.rstrip().count("\n"):
            self.add_beside_title(label(counted(breaks + 1, "line"), tone="muted"))

    def _rows(self) -> Iterator[Row]:
        request = self._request
        if request.command:
            yield from sections.sliced(request.command, lambda text: Plain(text, Look.COMMAND))
        elif len(request.label.subject) > _LONGEST_SUBJECT:
            yield from sections.sliced(request.label.subject, lambda text: Plain(text, Look.NOTICE))
        if len(request.reason) > _LONGEST_REASON:
            yield from sections.sliced(request.reason, lambda text: Plain(text, Look.NOTICE))
        yield from diff_rows(request.diffs, self._ticks)

    def _offers(self) -> dict[str, Approval]:
        request, verb = self._request, self._verb
        if request.prefers_always:
            return {"Allow in this project": Approval(True, always=True), "Allow once": Approval(True)}
        offers = {verb: Approval(True)}
        if request.grant:
            start = f"{verb}, and allow" if request.diffs else verb
            offers[f"{start} {request.grant} in this chat"] = Approval(True, for_chat=True)
        if request.always and not request.start:
            offers[self._for_good(request.always)] = Approval(True, always=True)
        return offers

    def _for_good(self, what: str) -> str:
        return "Always in this project" if what == self._request.grant else f"Always allow {what}"

    def _allow(self, caption: str, approval: Approval) -> QPushButton:
        is_main = caption == next(iter(self._offers())) and not self._request.unsandboxed
        kind = "primary" if is_main else ""
        return button(caption, lambda: self._answer(replace(approval, skipped=self._ticks.skipped)), kind)

    def _follow_ticks(self) -> None:
        first, changes = self._allowing[0], sum(len(diff.hunks) for diff in self._request.diffs)
        kept = changes - len(self._ticks.skipped)
        if changes:
            first.setText(self._verb if kept == changes else f"{self._verb} {kept:,} of {changes:,}")
            for choice in self._allowing:
                choice.setEnabled(kept > 0)
        can_lead = (kept or not changes) and not self._request.unsandboxed
        self.setFocusProxy(self._note if self._is_rejecting else first if can_lead else self._reject)

    def _start_controls(self, start: CommandStart) -> list[QWidget]:
        """The field that edits a start of the command, and the button that allows that start for good."""
        box = field("Start of the command to always allow", start.offered, " ")
        box.setToolTip(
            "Commands that start with these words will not ask. Use whole words from this command's start."
        )

        def follow() -> None:
            chosen = box.text().strip()
            always.setEnabled(fits := start.fits(chosen))
            what = self._request.always.replace(f"“{start.offered} ", f"“{shortened(chosen, 60)} ")
            always.setText(literal(self._for_good(what) if fits else "Not a start of this command"))

        always = button("", lambda: self._answer(Approval(True, always=True, start=box.text().strip())))
        box.setMaximumWidth(box.sizeHint().width())
        box.textChanged.connect(follow)
        box.returnPressed.connect(always.click)
        follow()
        return [box, always]

    def _ask_for_note(self) -> None:
        self._is_rejecting = True
        self.answers.offer(*self._rejecting, focus=self._note)
        self._follow_ticks()

    def _drop_note(self) -> None:
        self._is_rejecting = False
        self.answers.offer(*self._choices, focus=self._reject)
        self._follow_ticks()


def _icon(request: ApprovalRequest) -> str:
    if request.unsandboxed:
        return "triangle-alert"
    return "terminal" if request.command else "pencil" if request.diffs else "hand"


def _title(request: ApprovalRequest) -> str:
    if request.command:
        return f"Run this command {'with no' if request.unsandboxed else 'in the'} sandbox?"
    verb, subject = shortened(request.label.verb, _LONGEST_SUBJECT), request.label.subject
    if verb == "Search the web" and len(subject) <= _LONGEST_SUBJECT:
        return visible(f"{verb} for “{subject}”?")
    return visible(f"{verb} {subject if len(subject) <= _LONGEST_SUBJECT else ''}".strip())
