"""Opens the window, and runs the event loop until it closes."""

import signal
import sys
from pathlib import Path

import shiboken6
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tuppence import startup
from tuppence.app.application import Application
from tuppence.app.chats.chat import Chat
from tuppence.app.chats.registry import LAST_CHAT
from tuppence.app.projects.project import project_folder
from tuppence.core.errors import TuppenceError
from tuppence.ui.kit import tasks
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.theme import apply_theme, set_zoom, without_ligatures
from tuppence.ui.window.arrangement import saved_layout
from tuppence.ui.window.event_loop import collect_garbage_on_this_thread, run_with_qt
from tuppence.ui.window.faults import reporting_faults
from tuppence.ui.window.window import Window


def open_window(folder: str | None) -> int:
    try:
        project = project_folder(Path(folder)) if folder else None
    except TuppenceError as error:
        print(f"tuppence: {error} For the commands, see tuppence --help.", file=sys.stderr)
        return 2
    prepare_qt()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler would wait for Qt to wake
    try:
        run_with_qt(_run(Application(), project))
    except TuppenceError as error:
        print(f"tuppence: {error}", file=sys.stderr)
        from PySide6.QtWidgets import QMessageBox

        box = QMessageBox(QMessageBox.Icon.Critical, "Tuppence", str(error))
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.exec()
        return 1
    return 0


def prepare_qt() -> QApplication:
    startup.share_one_heap()
    startup.switch_threads_sooner()
    qt = QApplication(["tuppence", "-style", "fusion"])
    startup.freeze_objects()
    collect_garbage_on_this_thread()
    qt.setApplicationName("Tuppence")
    qt.setDesktopFileName("tuppence")
    qt.setQuitOnLastWindowClosed(False)
    font = qt.font()
    font.setPointSizeF(max(font.pointSizeF(), 10))
    qt.setFont(without_ligatures(font))  # prompts and messages hold code too
    return qt


def show_window(app: Application, project: Path | None) -> Window:
    set_zoom(saved_layout(app).zoom)
    window = Window(app, _first_chat(app, project))
    apply_theme(app.settings.config.theme)  # any sooner, and widgets are styled again for each new parent
    window.config_banner.check()
    if window.config_banner.isHidden() and not window.bridge.current.chat.info.model:
        window.welcome()
    window.show()
    return window


async def _run(app: Application, project: Path | None) -> None:
    window = show_window(app, project)
    startup.freeze_objects()
    with reporting_faults(app.masking):
        loading = spawn(window, window.load(), window.chat_page.complain)
        loading.add_done_callback(lambda _: startup.freeze_objects())
        await window.closed.wait()
    await close_window(app, window)


async def close_window(app: Application, window: Window) -> None:
    window.hide()
    await app.housekeeping.stop_runs()
    app.settings.listeners.clear()
    app.undo.listeners.clear()
    window.bridge.blockSignals(True)  # it outlives the widgets that listen to it
    shiboken6.delete(window)  # and its timers, which would start more work
    await tasks.end_all()
    await app.close()


def _first_chat(app: Application, project: Path | None) -> Chat:
    last = app.state.get(LAST_CHAT)
    if project is None and app.index.find(last):
        return app.chats.open(last)
    here = Path.cwd()
    return app.chats.new(project or (here if (here / ".git").exists() else None))
