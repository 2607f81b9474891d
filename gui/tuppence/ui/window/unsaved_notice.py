"""Asks before quitting while some work cannot be saved, and offers to export it."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QApplication, QWidget

from tuppence.app.chats.export import write_export
from tuppence.app.chats.unsaved import unsaved_work
from tuppence.app.services.services import Services
from tuppence.ui.kit.file_dialogs import ask_where_to_save
from tuppence.ui.kit.labels import home_relative
from tuppence.ui.kit.layouts import STRETCH, row
from tuppence.ui.kit.notices import NoticeDialog
from tuppence.ui.kit.tasks import spawned
from tuppence.ui.kit.widgets import Remark, button


class UnsavedNotice(NoticeDialog):
    def __init__(
        self,
        services: Services,
        why: str,
        try_again: Callable[[], object],
        quit: Callable[[], object],
        parent: QWidget,
    ) -> None:
        super().__init__("Some of your work is not saved", why, parent)
        self._services = services
        self.remark = Remark()
        self.remark.say("Quitting now would lose it. You can export it to another disk, or copy it.")
        rescue = row(button("Export…", self._choose_file), button("Copy", self._copy), STRETCH)
        again = button("Try again", lambda: (self.close(), try_again()))
        self.finish(self.remark, rescue, closing="Keep working", others=(button("Quit anyway", quit), again))

    def _choose_file(self) -> None:
        ask_where_to_save(self, "Export unsaved work", "unsaved-work.md", "Markdown", self._export)

    @spawned
    async def _export(self, path: Path) -> None:
        text = await unsaved_work(self._services)
        await asyncio.to_thread(write_export, path, text.encode())
        self.remark.say(f"Exported to {home_relative(path)}.", "good")

    @spawned
    async def _copy(self) -> None:
        QApplication.clipboard().setText(await unsaved_work(self._services))
        self.remark.say("Copied. Paste it somewhere before you quit.", "good")
