"""Takes in the files, images, long texts and MCP resources that are picked, dropped or pasted."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property, partial
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QBuffer, QEvent, QMimeData, QObject, Qt, Signal
from PySide6.QtGui import QDropEvent, QImage, QImageWriter
from PySide6.QtWidgets import QWidget

from tuppence.app.chats.chat import Chat
from tuppence.app.projects.files import read_attachment
from tuppence.app.services.services import Services
from tuppence.core.errors import ToolError, TuppenceError
from tuppence.core.messages import Attachment
from tuppence.core.secrets import Masker
from tuppence.core.text import well_formed
from tuppence.ui.composer.chips import Chips
from tuppence.ui.composer.draft_attachments import DraftAttachments
from tuppence.ui.composer.editor import Editor
from tuppence.ui.kit.layouts import column
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.widgets import Remark
from tuppence.ui.live.bridge import Bridge

if TYPE_CHECKING:
    from tuppence.app.mcp.resources import OfferedResource
    from tuppence.app.mcp.service import ServerEntry
    from tuppence.ui.composer.comment_chip import CommentChip
    from tuppence.ui.composer.comments import DraftComments

Attachable = Path | QImage | str
Read = list[tuple[Attachment, bool]]  # each with whether it may hold a secret

MOST_ATTACHMENTS = 20
_LONG_CHARACTERS, _LONG_LINES = 3000, 40
_TOO_MANY = f"A message takes {MOST_ATTACHMENTS} attachments. Remove some, or name their folder instead."


class Tray(QWidget):
    settled = Signal(bool)  # reading has finished; true if everything was attached
    comment_chosen = Signal(object)

    def __init__(self, services: Services, bridge: Bridge, editor: Editor) -> None:
        super().__init__()
        self._services, self._masking, self._editor = services, services.masking, editor
        self.draft = DraftAttachments(services, bridge, self)
        self.reading = 0
        self._in_order = asyncio.Lock()
        self._problems: list[str] = []
        self._held: list[tuple[Chat, Attachment]] = []  # possible secrets that wait for "Attach anyway"
        self._chips, self.remark = Chips(), Remark()
        self._rows = column(self.remark, self._chips, spacing=4)
        self.setLayout(self._rows)
        self._chips.opened.connect(self._preview)
        self._chips.removed.connect(self._remove)
        self.draft.changed.connect(self._show)
        bridge.switched.connect(self.dismiss)
        editor.intercept = self.take
        self.take_drops_on(editor.viewport())
        self._show()

    @cached_property
    def comments(self) -> "DraftComments":
        from tuppence.ui.composer.comments import DraftComments

        return DraftComments(self._services, self.draft)

    @cached_property
    def _comment_chip(self) -> "CommentChip":
        from tuppence.ui.composer.comment_chip import CommentChip

        self._rows.addWidget(chip := CommentChip(self.comments, self.comment_chosen.emit))
        return chip

    def place_comments(self) -> None:
        """Give the comments their present line numbers. Like a file, this counts as reading."""

        async def place(chat: Chat) -> None:
            try:
                await self.comments.follow_code(chat)
            finally:
                self.reading -= 1
            if not self.reading:
                self.settled.emit(not self._problems)

        if any(it.comment for it in self.draft.current):
            self._begin_reading()
            spawn(self, place(self.draft.chat))

    def take_drops_on(self, widget: QWidget) -> None:
        widget.setAcceptDrops(True)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QDropEvent) and self._editor.isVisible()):
            return False
        if not (_files_in(event.mimeData()) or _is_picture(event.mimeData())):
            return False
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the file manager would delete the file
        event.accept()
        if event.type() == QEvent.Type.Drop:
            self.take(event.mimeData())
            self._editor.setFocus()
        return True

    def take(self, data: QMimeData) -> bool:
        """Attach pasted or dropped data. Return False if it belongs in the text box instead."""
        if files := _files_in(data):
            self.attach_files(files)
        elif _is_picture(data):
            self._start(QImage(data.imageData()))
        elif _is_long(text := data.text()) and not self._editor.text.startswith(("/", "!")):  # not a command
            self._start(text)
        else:
            return False
        return True

    def browse(self) -> None:
        from tuppence.ui.kit.file_dialogs import ask_for_files

        ask_for_files(
            self, "Attach files or images", self.draft.chat.folder or Path.home(), self.attach_files
        )

    def attach_files(self, paths: list[Path]) -> None:
        if len(paths) > MOST_ATTACHMENTS:
            self.refuse(_TOO_MANY)
            return
        for path in paths:
            if path.is_dir():
                self._editor.insertPlainText(f"{path} ")
            else:
                self._start(path)

    def attach_resource(self, servers: list["ServerEntry"], offered: "OfferedResource | None" = None) -> None:
        """A dialog asks which one, or for the values of a template."""
        from tuppence.app.mcp.resources import attachments_of
        from tuppence.ui.composer.resource_dialog import ResourceDialog

        chat, mcp = self.draft.chat, self._services.mcp

        if offered and not offered.resource.variables:
            self._begin_reading()
            self.remark.say(f"Asking {offered.server}…")
            spawn(self, self._attach(chat, offered.key, partial(attachments_of, mcp, chat.info, offered, {})))
        else:
            keep = partial(self._attach_read, chat)
            ResourceDialog(mcp, servers, chat.info, keep, self, offered.key if offered else "").open()

    def refuse(self, why: str, actions: dict[str, Callable[[], object]] | None = None) -> None:
        self.remark.say(why, "bad", {**(actions or {}), "Dismiss": self.dismiss})

    def dismiss(self) -> None:
        self._problems, self._held = [], []
        self.remark.hide()

    def _begin_reading(self) -> None:
        if not self.reading:
            self.dismiss()
        self.reading += 1

    def _start(self, source: Attachable) -> None:
        self._begin_reading()
        chat = self.draft.chat

        async def read() -> Read:
            return [
                await asyncio.to_thread(
                    _read, source, chat.folder, self.draft.of(chat), self._masking.masker()
                )
            ]

        spawn(self, self._attach(chat, source, read))

    def _attach_read(self, chat: Chat, read: Read) -> None:
        async def at_once() -> Read:
            return read

        self._begin_reading()
        spawn(self, self._attach(chat, "", at_once))

    async def _attach(self, chat: Chat, source: Attachable, read: Callable[[], Awaitable[Read]]) -> None:
        try:
            async with self._in_order:
                await self._keep(chat, await read())
        except (ToolError, TuppenceError) as error:
            self._problems.append(str(error))
        except OSError as error:
            self._problems.append(
                f"{source} could not be read: {error.strerror}. Check it, and attach it again."
            )
        finally:
            self.reading -= 1
        self._tell()
        if not self.reading:
            self.settled.emit(not self._problems)

    async def _keep(self, chat: Chat, read: Read) -> None:
        for attachment, is_secret in read:
            if is_secret:
                self._held.append((chat, attachment))
                self._problems.append(f"{attachment.name} may hold secrets, so it is not attached.")
            else:
                await self._add(chat, attachment)

    async def _add(self, chat: Chat, attachment: Attachment) -> None:
        self._masking.fingerprints()  # another window may have saved a key
        text = await asyncio.to_thread(self._masking.masker().masked, well_formed(attachment.text))
        others = tuple(it for it in self.draft.of(chat) if it.name != attachment.name)
        if sum(not it.comment for it in others) >= MOST_ATTACHMENTS:
            self._problems.append(_TOO_MANY)
            return
        if text != attachment.text:
            self._problems.append(f"{attachment.name} holds a secret. It is attached with the secret hidden.")
        self.draft.keep(chat, (*others, replace(attachment, text=text)))

    def _tell(self) -> None:
        if self._problems:
            why = "\n".join(dict.fromkeys(self._problems))
            self.refuse(why, {"Attach anyway": self._attach_held} if self._held else None)
        else:
            self.remark.hide()

    def _attach_held(self) -> None:
        held = self._held
        self.dismiss()
        for chat, attachment in held:
            self._attach_read(chat, [(attachment, False)])

    def _remove(self, attachment: Attachment) -> None:
        self.draft.keep(self.draft.chat, tuple(it for it in self.draft.current if it != attachment))
        self.dismiss()
        self._editor.setFocus()

    def _preview(self, attachment: Attachment) -> None:
        from tuppence.ui.composer.preview import Preview

        def unfold() -> None:
            self._editor.insertPlainText(attachment.text)
            self._remove(attachment)

        Preview(attachment, unfold, self).open()

    def _show(self) -> None:
        files = tuple(it for it in self.draft.current if not it.comment)
        self._chips.show_attachments(files)
        if files != self.draft.current:
            self._comment_chip.refresh()


def _read(
    source: Attachable, project: Path | None, others: Iterable[Attachment], masker: Masker
) -> tuple[Attachment, bool]:
    """The attachment, and whether it may hold a secret."""
    if not isinstance(source, QImage):
        return read_attachment(source, _unused("Pasted text", others), project, masker)
    writer = QImageWriter(buffer := QBuffer(), b"png")
    writer.setCompression(0)
    writer.write(source)
    return read_attachment(BytesIO(buffer.data().data()), _unused("Pasted image", others), project, masker)


def _files_in(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def _is_picture(data: QMimeData) -> bool:
    """Office programs copy a picture beside their text, and browsers an address beside their picture."""
    return data.hasImage() and (data.hasUrls() or not data.text())


def _is_long(text: str) -> bool:
    return len(text) > _LONG_CHARACTERS or text.count("\n") > _LONG_LINES


def _unused(name: str, attachments: Iterable[Attachment]) -> str:
    taken = {it.name for it in attachments}
    return next(it for number in count(1) if (it := name if number == 1 else f"{name} {number}") not in taken)
