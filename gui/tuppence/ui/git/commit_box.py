"""The foot of the Changes tab: the message, and the buttons that commit and push."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QWidget
from shiboken6 import isValid

from tuppence.app.git.reviewing import uncommitted
from tuppence.app.services.services import Services
from tuppence.core.changes import ChangedFile, ChangeScope
from tuppence.core.errors import TuppenceError
from tuppence.core.git import DoubtfulCommitError, GitResult, NoIdentityError
from tuppence.core.text import counted
from tuppence.startup import import_in_thread
from tuppence.ui.git.action_panel import ActionPanel, Choices
from tuppence.ui.git.live_standing import LiveStanding
from tuppence.ui.git.message_box import MessageBox
from tuppence.ui.kit.flow_row import FlowRow
from tuppence.ui.kit.icons import icon_text_button
from tuppence.ui.kit.layouts import column
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import Remark, hint
from tuppence.ui.live.bridge import Bridge

if TYPE_CHECKING:
    from tuppence.app.git.checkout import Checkout


class CommitBox(QFrame):
    changed = Signal()  # git may have changed the files, or what they are compared with

    def __init__(self, services: Services, bridge: Bridge) -> None:
        super().__init__()
        self._services, self._bridge = services, bridge
        self._files: Sequence[ChangedFile] = ()
        self._scope = ChangeScope.UNCOMMITTED
        self._uncommitted: dict[Path, ChangedFile] = {}
        self._counting = Latest(self, str)  # a commit reports what is wrong
        self._standing = LiveStanding(bridge, self)
        self.panel, self.remark = ActionPanel(services, bridge), Remark()
        self._writing = Latest(self, self._complain)
        self.message = MessageBox(services, bridge, self._write)
        self._no_git = hint("This folder is not in a git repository, so there is nothing to commit to.")
        self._commit = icon_text_button("git-commit-horizontal", "Commit", self.commit, "primary")
        self._request = icon_text_button(
            "git-pull-request", "Push and open a pull request", partial(self.push, True)
        )
        self._push = icon_text_button("arrow-up-from-line", "Push", self.push)
        self._init = icon_text_button("git-branch", "Make a repository", self._make_repository)
        self._buttons = FlowRow(self._commit, self._request, self._push, self._init)
        self._buttons.allow_shorter(self._request, "Pull request")
        parts = self.panel, self.remark, self._no_git, self.message, self._buttons
        styled(self, "divided").setLayout(column(*parts, margins=(14, 12, 14, 14), spacing=10))
        self.message.editor.submitted.connect(self._commit.click)
        self._standing.changed.connect(self._recount)
        for change in (self.panel.began, self.panel.ended):
            change.connect(self._show)
        self.panel.ended.connect(self._standing.refresh)
        self.panel.ended.connect(self.changed)
        self._standing.moved.connect(self.changed)
        self._standing.moved.connect(self.panel.forget_failure)
        bridge.switched.connect(self._writing.cancel)
        self._show()

    def set_files(self, files: Sequence[ChangedFile], scope: ChangeScope = ChangeScope.UNCOMMITTED) -> None:
        """The ticked files, as the user sees them in that scope."""
        self._files, self._scope = files, scope
        self._recount()

    def add_button(self, button: QWidget, last: bool = False) -> None:
        """After Commit or, with `last`, at the right end."""
        self._buttons.add(button, None if last else self._request, last)

    def commit(self, accepted: Collection[str] = (), identity: tuple[str, str] | None = None) -> None:
        files, scope, message, owner = self._files, self._scope, self.message.text, self.message.owner

        async def work(checkout: "Checkout") -> GitResult:
            if identity:
                await checkout.set_identity(*identity)
            result = await checkout.commit(files, scope, message, accepted)
            self.message.committed(owner, message)
            return result

        if not message.strip():
            self.panel.say("Type a commit message, or click Write it for me.", "bad")
            self.message.editor.setFocus()
        else:
            self.panel.start("Committing…", work, self._ways_on)

    def push(self, with_request: bool = False) -> None:
        self.panel.start("Pushing…", lambda it: it.push(with_request))

    def _make_repository(self) -> None:
        self.panel.start("Making a repository…", lambda it: it.make_repository())

    def _ways_on(self, error: TuppenceError) -> Choices:
        if isinstance(error, DoubtfulCommitError):
            return {"Commit anyway": partial(self.commit, error.doubts)}
        return {"Give name and address…": self._ask_identity} if isinstance(error, NoIdentityError) else {}

    def _ask_identity(self) -> None:
        from tuppence.ui.git.dialogs import ask_identity

        ask_identity(self, lambda *identity: self.commit((), identity))

    def showEvent(self, event: QShowEvent) -> None:
        self._recount()

    def _recount(self) -> None:
        """The other scopes also list files that are committed already, or that git ignores."""
        self._counting.cancel()
        if (
            self._files
            and self._scope is not ChangeScope.UNCOMMITTED
            and self._standing.now
            and self.isVisible()
        ):
            self._counting.start(self._count())
        self._show()

    async def _count(self) -> None:
        self._uncommitted = await uncommitted(self._services, self._bridge.current.chat.info)
        self._show()

    @property
    def _pending(self) -> Sequence[ChangedFile]:
        """What a commit of the ticked files would hold."""
        if self._scope is ChangeScope.UNCOMMITTED:
            return self._files
        found = (self._uncommitted.get(path) for it in self._files for path in it.real_paths)
        return list({it.path: it for it in found if it}.values())

    def _show(self) -> None:
        now, info, is_idle = self._standing.now, self._bridge.current.chat.info, not self.panel.is_busy
        can_init = self._standing.is_known and not now and bool(info.project) and not info.folder
        for part in (self.message, self._commit, self._push):
            part.setVisible(bool(now))
        self._request.setVisible(bool(now and now.branch and not now.is_main_branch))
        self._no_git.setVisible(can_init)
        self._init.setVisible(can_init)
        count = len(self._pending)
        self._commit.setText(f"Commit {counted(count, 'file')}" if count else "Commit")
        self._commit.setToolTip(
            "Commit the ticked files"
            if count
            else "No ticked file has changes that this repository can commit"
        )
        self._commit.setEnabled(is_idle and bool(count))
        self.message.write.setEnabled(self._writing.is_running or (is_idle and bool(count)))
        for button in (self._push, self._request, self._init):
            button.setEnabled(is_idle)

    def _write(self) -> None:
        if self._writing.is_running:
            self._writing.cancel()
        else:
            self._writing.start(self._have_it_written())

    async def _have_it_written(self) -> None:
        box, chat, files, notes = self.message, self._bridge.current.chat, self._pending, self.message.text
        box.write.setText("Stop writing")
        self.panel.say("")
        try:
            await import_in_thread("tuppence.app.git.commit_messages")
            from tuppence.app.git.commit_messages import write_message

            written = await write_message(self._services, chat, files, notes)
        finally:
            if isValid(self):
                box.write.setText("Write it for me")
                self._bridge.spending_changed.emit()
                self._bridge.metrics_changed.emit()
        if box.text.strip():
            choices = {"Use it": partial(self._use, written), "Keep mine": partial(self.panel.say, "")}
            self.panel.say("The model suggests this.", "", choices, written)
        else:
            box.replace(written)

    def _use(self, text: str) -> None:
        typed = self.message.text
        self.message.replace(text)
        self.panel.say("The message was replaced.", "muted", {"Put it back": partial(self._use, typed)})

    def _complain(self, error: TuppenceError) -> None:
        self.panel.say(str(error), "bad", {"Dismiss": partial(self.panel.say, "")})
