"""The menu bar, and the actions that it shares with the command palette."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenuBar


def key_text(keys: str | QKeySequence) -> str:
    return QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)


class MenuAction(NamedTuple):
    text: str
    run: Callable[[], object]
    keys: Sequence[str | QKeySequence.StandardKey] = ()  # on macOS, Qt reads Ctrl as Command
    is_available: Callable[[], object] = lambda: True
    is_checked: Callable[[], bool] | None = None
    binds_keys: bool = True  # False where a widget acts on them itself, and the menu only shows them
    detail: str = ""  # the palette shows and matches it

    def shortcuts(self) -> list[QKeySequence]:
        found: list[QKeySequence] = []
        for key in self.keys:
            found += [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
        return list(dict.fromkeys(found))  # Qt ignores a key that is bound twice

    def trigger(self) -> None:
        if self.is_available():
            self.run()


Groups = Sequence[Sequence[MenuAction]]  # a line is drawn between them


class MenuBar(QMenuBar):
    """Starts with only the menus' titles, to speed the first paint. `fill` adds the items."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Menus")
        self.menus = {title: self.addMenu(f"&{title}") for title in ("File", "Edit", "View", "Chat", "Help")}
        self.items: dict[QAction, MenuAction] = {}

    def fill(self, contents: Mapping[str, Groups]) -> None:
        for title, menu in self.menus.items():
            for group in contents[title]:
                menu.addSeparator()  # Qt drops the one at the top
                for action in group:
                    self._bind(menu.addAction(action.text), action)
            menu.aboutToShow.connect(self._show_states)
            menu.aboutToHide.connect(self._enable_all)

    def _bind(self, item: QAction, action: MenuAction) -> None:
        self.items[item] = action
        item.setShortcuts(action.shortcuts())
        item.setCheckable(bool(action.is_checked))
        item.triggered.connect(lambda: action.trigger())
        if action.binds_keys:
            self.window().addAction(item)
        else:
            item.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)

    def _show_states(self) -> None:
        for item, action in self.items.items():
            item.setEnabled(bool(action.is_available()))
            item.setChecked(bool(action.is_checked and action.is_checked()))

    def _enable_all(self) -> None:
        """Enable every item when a menu closes, since a disabled item's shortcut does not work."""
        for item in self.items:
            item.setEnabled(True)
