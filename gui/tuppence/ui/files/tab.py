"""The Files tab. The viewer lies beside the tree if there is room, and otherwise takes its place."""

import os
from pathlib import Path

from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from tuppence.app.projects.files import FileFinder
from tuppence.app.projects.viewing import ViewedFile
from tuppence.app.services.services import Services
from tuppence.ui.files.browser import Browser
from tuppence.ui.files.viewer import Viewer
from tuppence.ui.kit.layouts import row
from tuppence.ui.kit.tasks import Timer
from tuppence.ui.kit.theme import zoomed
from tuppence.ui.live.bridge import Bridge

_ROOM_FOR_BOTH, _TREE_WIDTH = 760, 260


class FilesTab(QWidget):
    def __init__(self, services: Services, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._folder = bridge.current.chat.folder
        self.browser, self.viewer = Browser(FileFinder(services.folders)), Viewer(services, bridge)
        self.setLayout(row(self.browser, self.viewer, spacing=0))
        # Looking once a second works on network disks too, and uses none of the system's few watches.
        self._looking = Timer(self, 1000, self._follow_disk, repeats=True)
        self.browser.file_chosen.connect(self._choose)
        self.viewer.closed.connect(self._close_file)
        bridge.switched.connect(self._follow_chat)
        self.browser.set_folder(self._folder)
        self._arrange()

    def open_file(self, path: Path, line: int = 0) -> None:
        """`path` lies within the chat's folder, with or without the links on the way to that folder."""
        self._follow_chat()
        if folder := self._folder:
            root = folder if path.is_relative_to(folder) else os.path.realpath(folder)
            name = Path(os.path.relpath(path, root)).as_posix()
            self.viewer.show_file(ViewedFile(folder, path), name, line)
            self.browser.reveal(name)
            self._arrange()
            self.viewer.take_focus()

    def browse(self) -> None:
        if self.browser.isHidden():
            self._close_file()
        self.browser.filter.selectAll()
        self.browser.filter.setFocus()

    def _choose(self, path: Path) -> None:
        self.open_file(path)
        if self.browser.isVisible():
            self.browser.view.setFocus()

    def _close_file(self) -> None:
        self.viewer.show_file(None)
        self._arrange()
        self.browser.view.setFocus()

    def _follow_chat(self) -> None:
        if (folder := self._bridge.current.chat.folder) != self._folder:
            self._folder = folder
            self.browser.set_folder(folder)
            self.viewer.show_file(None)
            self._arrange()

    def _follow_disk(self) -> None:
        self._follow_chat()
        self.viewer.follow_disk()
        if self.browser.isVisible():
            self.browser.follow_disk()

    def _arrange(self) -> None:
        has_file, has_room = bool(self.viewer.file), self.width() >= zoomed(_ROOM_FOR_BOTH)
        self.viewer.setVisible(has_file)
        self.browser.setVisible(has_room or not has_file)
        self.browser.setMaximumWidth(zoomed(_TREE_WIDTH) if has_file else self.maximumWidth())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def showEvent(self, event: QShowEvent) -> None:
        self._looking.start()
        self._follow_disk()

    def hideEvent(self, event: QHideEvent) -> None:
        self._looking.stop()
