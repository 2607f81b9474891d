"""The files and web links in sight, for opening without the mouse."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from tuppence.ui.kit.menus import MenuAction
from tuppence.ui.kit.palette import Palette
from tuppence.ui.transcript.view import Transcript
from tuppence.ui.transcript.widgets.documents import fragments_of
from tuppence.ui.transcript.widgets.files import locate, names_in


def pick_link(transcript: Transcript, project: Path | None) -> None:
    """Offer the files and links in sight, the latest first."""
    rows = transcript.rows_in_sight()[::-1]
    names = dict.fromkeys(name for row in rows for name in names_in(row))
    files = {file: name for name in names if (file := locate(project, name))}
    links = dict.fromkeys(style.link for row in rows for _, style in fragments_of(row) if style.link)
    sections = {
        "Files": [
            MenuAction(name, partial(transcript.file_chosen.emit, *file)) for file, name in files.items()
        ],
        # Encoded, so that a look-alike host shows as what it is.
        "Links": [
            MenuAction(url.toEncoded().toStdString(), partial(QDesktopServices.openUrl, url))
            for url in map(QUrl, links)
        ],
    }
    Palette(sections, "Open a file or link that is in sight", transcript.window()).show()
