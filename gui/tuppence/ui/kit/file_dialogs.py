"""Choosing and opening files and folders, without Qt's static dialogs, which nest an event loop."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QPushButton, QWidget

from tuppence.ui.kit.labels import home_relative
from tuppence.ui.kit.widgets import button


def ask_for_folder(parent: QWidget, title: str, start: Path, then: Callable[[Path], object]) -> None:
    dialog = QFileDialog(parent, title, str(start), fileMode=QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    _open(dialog, lambda paths: then(paths[0]))


def ask_for_files(
    parent: QWidget, title: str, start: Path, then: Callable[[list[Path]], object], several: bool = True
) -> None:
    mode = QFileDialog.FileMode.ExistingFiles if several else QFileDialog.FileMode.ExistingFile
    _open(QFileDialog(parent, title, str(start), fileMode=mode), then)


def ask_where_to_save(
    parent: QWidget, title: str, name: str, kind: str, then: Callable[[Path], object]
) -> None:
    suffix = name.rpartition(".")[2]
    dialog = QFileDialog(parent, title, str(Path.home() / name), f"{kind} (*.{suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    _open(dialog, lambda paths: then(paths[0]))


def _open(dialog: QFileDialog, then: Callable[[list[Path]], object]) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.filesSelected.connect(lambda names: names and then([*map(Path, names)]))
    dialog.setViewMode(QFileDialog.ViewMode.List)  # Qt's own dialog cuts its columns of details short
    dialog.open()


def open_folder(folder: Path) -> None:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    QDesktopServices.openUrl(QUrl.fromLocalFile(folder))


def folder_link(folder: Path, text: str = "") -> QPushButton:
    return button(text or home_relative(folder), partial(open_folder, folder), "link")
