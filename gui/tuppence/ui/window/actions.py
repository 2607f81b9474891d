"""All that the menus and the command palette offer, with its keys."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence

from tuppence.store.chats import ChatInfo
from tuppence.ui.kit.days import day_text
from tuppence.ui.kit.menus import Groups, MenuAction
from tuppence.ui.kit.widgets import open_folder
from tuppence.ui.sidebar.chat_actions import FORMATS

if TYPE_CHECKING:
    from tuppence.ui.window.window import Window

_Key = QKeySequence.StandardKey


def menu_contents(window: "Window") -> dict[str, Groups]:
    return {
        "File": _file(window),
        "Edit": _edit(window),
        "View": _view(window),
        "Chat": _chat(window),
        "Help": _help(window),
    }


def _file(window: "Window") -> Groups:
    page, export = window.chat_page, window.sidebar.chat_actions.export
    return [
        [
            MenuAction("New chat", page.new_chat, [_Key.New]),
            MenuAction("Open a project…", _in_chat(window, page.composer.pick_project), [_Key.Open]),
            MenuAction("Attach files or images…", page.composer.tray.browse, (), page.composer.isVisible),
            MenuAction(
                "Open a file or link in sight…",
                partial(_pick_link, window),
                ["Ctrl+Shift+O"],
                partial(_shows_transcript, window),
            ),
        ],
        [
            *(
                _on_chat(window, f"Export chat as {name}…", partial(export, format=name), lambda _: True)
                for name in FORMATS
            ),
            MenuAction("Export costs as CSV…", lambda: window.open_usage().export()),
        ],
        [MenuAction("Settings…", window.open_settings, ["Ctrl+,"])],
        [MenuAction("Quit", window.close, ["Ctrl+Q"])],
    ]


def _edit(window: "Window") -> Groups:
    page = window.chat_page

    def editing(text: str, key: QKeySequence.StandardKey) -> MenuAction:
        return MenuAction(text, partial(_press, window, key), [key], binds_keys=False)

    return [
        [editing("Undo typing", _Key.Undo), editing("Redo typing", _Key.Redo)],
        [
            editing("Cut", _Key.Cut),
            editing("Copy", _Key.Copy),
            editing("Paste", _Key.Paste),
            editing("Select all", _Key.SelectAll),
        ],
        [
            MenuAction(
                "Find in this chat…",
                lambda: page.transcript.find() if page.transcript else None,
                [_Key.Find],
                partial(_shows_transcript, window),
            ),
            MenuAction("Search all chats…", partial(_search, window), ["Ctrl+Shift+F"]),
        ],
    ]


def _shows_transcript(window: "Window") -> bool:
    return bool(window.chat_page.transcript and window.chat_page.transcript.isVisible())


def _pick_link(window: "Window") -> None:
    from tuppence.ui.transcript.link_picker import pick_link

    if transcript := window.chat_page.transcript:
        pick_link(transcript, window.bridge.current.chat.project)


def _search(window: "Window") -> None:
    if window.sidebar.isHidden():
        window.arrangement.toggle_sidebar()
    window.search.focus()


def _view(window: "Window") -> Groups:
    arrangement = window.arrangement
    return [
        [
            MenuAction("Command palette…", lambda: _open_palette(window), ["Ctrl+K", "Ctrl+Shift+P"]),
            MenuAction("Usage", window.open_usage, ["Ctrl+Shift+U"]),
        ],
        [
            MenuAction(
                "Sidebar", arrangement.toggle_sidebar, ["Ctrl+B"], is_checked=window.sidebar.isVisible
            ),
            MenuAction(
                "Metrics",
                arrangement.toggle_metrics,
                ["Ctrl+Shift+B"],
                window.chat_page.isVisible,
                window.metrics.isVisible,
            ),
        ],
        [
            MenuAction("Zoom in", partial(arrangement.zoom_by, 1), [_Key.ZoomIn, "Ctrl+="]),
            MenuAction("Zoom out", partial(arrangement.zoom_by, -1), [_Key.ZoomOut]),
            MenuAction("Actual size", partial(arrangement.zoom_to, 100), ["Ctrl+0"]),
            MenuAction(
                "Full screen",
                lambda: window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen),
                [_Key.FullScreen, "F11"],
                is_checked=window.isFullScreen,
            ),
        ],
    ]


def _chat(window: "Window") -> Groups:
    page, bridge, chats = window.chat_page, window.bridge, window.sidebar.chat_actions

    def has_run() -> bool:
        return page.isVisible() and bool(bridge.current.chat.messages)

    return [
        [
            MenuAction("Go to the message box", _in_chat(window, page.setFocus), ["Ctrl+L"]),
            MenuAction(
                "Go to the card that waits",
                _in_chat(window, page.focus_card),
                ["Ctrl+R"],
                lambda: bridge.current.is_waiting,
                binds_keys=False,
            ),
            MenuAction(
                "Stop the run",
                lambda: bridge.current.chat.stop(),
                ["Esc"],
                lambda: bridge.current.chat.run,
                binds_keys=False,
            ),
        ],
        [
            MenuAction("Choose a model…", _in_chat(window, page.composer.pick_model), ["Ctrl+Shift+M"]),
            MenuAction("Choose a mode…", page.composer.mode.click, (), page.composer.isVisible),
            MenuAction("Choose an agent…", page.composer.agent.click, (), page.composer.isVisible),
            MenuAction("Run a command…", window.launcher.launch),
            MenuAction(
                "Summarise earlier messages",
                _in_chat(window, page.compact),
                is_available=lambda: bridge.current.chat.messages and not bridge.current.chat.run,
            ),
        ],
        [
            MenuAction("Review changed files…", partial(_review, window), (), has_run),
            MenuAction("Undo a run…", partial(_undo, window), (), has_run),
        ],
        [
            _on_chat(window, "Rename chat…", chats.rename, lambda it: not it.parent),
            _on_chat(window, "Pin chat", chats.toggle_pin, lambda it: not (it.parent or it.pinned)),
            _on_chat(window, "Unpin chat", chats.toggle_pin, lambda it: it.pinned),
            _on_chat(window, "Delete chat", chats.delete, lambda it: not it.parent),
        ],
        [
            MenuAction(
                "Back to its chat or batch",
                page.header.go_back,
                ["Ctrl+["],
                lambda: page.isVisible() and bridge.current.chat.info.parent,
            ),
            MenuAction("Next chat", partial(_step, window, 1), ["Ctrl+PgDown", "Ctrl+Tab"]),
            MenuAction("Previous chat", partial(_step, window, -1), ["Ctrl+PgUp", "Ctrl+Shift+Tab"]),
        ],
    ]


def _help(window: "Window") -> Groups:
    return [
        [
            MenuAction("Open the log folder", partial(open_folder, window.app.log.folder)),
            MenuAction("About Tuppence", partial(_about, window)),
        ]
    ]


def _in_chat(window: "Window", act: Callable[[], object]) -> Callable[[], None]:
    def run() -> None:
        window.show_chat_page()
        act()

    return run


def _on_chat(
    window: "Window", text: str, act: Callable[[ChatInfo], object], suits: Callable[[ChatInfo], object]
) -> MenuAction:
    """For the chat or batch on show, once it is stored."""

    def shown() -> ChatInfo | None:
        info = window.app.info_of(window.shown_id())
        return info if info and info.updated and suits(info) else None

    return MenuAction(text, lambda: (info := shown()) and act(info), is_available=shown)


def _review(window: "Window") -> None:
    from tuppence.ui.changes.review_dialog import ReviewDialog

    ReviewDialog(window.app.undo, window.bridge.current.chat, window).open()


def _undo(window: "Window") -> None:
    from tuppence.ui.changes.undo_dialog import UndoDialog

    UndoDialog(window.app.undo, window.bridge.current.chat, window).open()


def _press(window: "Window", key: QKeySequence.StandardKey) -> None:
    """Whatever has the focus knows best what the key means there."""
    if target := window.focusWidget():
        keys = QKeySequence(key)[0]  # type: ignore[index]
        QCoreApplication.sendEvent(
            target, QKeyEvent(QEvent.Type.KeyPress, keys.key(), keys.keyboardModifiers())
        )


def _step(window: "Window", by: int) -> None:
    """Through the chats in the sidebar's order, and round at its ends."""
    chats = {row.key: info for row in window.sidebar.list.rows if (info := window.app.info_of(row.key))}
    ids, current = list(chats), window.shown_id()
    if ids:
        at = ids.index(current) + by if current in ids else min(by, 0)
        window.open_chat(chats[ids[at % len(ids)]])


def _open_palette(window: "Window") -> None:
    from tuppence.ui.kit.palette import Palette

    library = window.chat_page.library
    commands = library.current.commands if library.loaded.is_set() else {}
    chats = (info for infos in window.sidebar.projects().values() for info in infos)
    sections = {
        "Actions": [action for action in window.menu_bar.items.values() if action.is_available()],
        "Commands": [
            MenuAction(f"/{command.id}", partial(window.launcher.launch, key, "", True))
            for key, command in commands.items()
        ],
        "Chats": [
            MenuAction(info.title, partial(window.open_chat, info), detail=day_text(info.updated))
            for info in sorted(chats, key=lambda info: -info.updated)
        ],
    }
    Palette(sections, "Type an action, a /command, or a chat's title or day", window).show()


def _about(window: "Window") -> None:
    from tuppence.ui.kit.notices import about

    about(window)
