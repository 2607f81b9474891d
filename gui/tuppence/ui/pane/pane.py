"""The right pane: a row of tabs over pages that are built when first wanted."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QTabBar, QWidget

from tuppence.app.services.services import Services
from tuppence.startup import import_in_thread
from tuppence.store.keys import StateKey
from tuppence.ui.kit.layouts import STRETCH, Grow, column, frame, row
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import named

METRICS, CHANGES, FILES = "Metrics", "Changes", "Files"
_TAB = StateKey("pane_tab", str, METRICS)
_IMPORTS = {
    CHANGES: lambda: import_in_thread("tuppence.ui.pane.changes_page"),
    FILES: lambda: import_in_thread("tuppence.ui.files.tab"),
}
_GRIP_WIDTH = 5
_KEY_STEPS: dict[int, int] = {Qt.Key.Key_Left: 40, Qt.Key.Key_Right: -40}


class Pane(QFrame):
    tab_changed = Signal()
    width_wanted = Signal(int)

    def __init__(self, services: Services, pages: Mapping[str, Callable[[], QWidget]]) -> None:
        """Each of `pages` returns the same widget at every call."""
        super().__init__()
        self._services, self._pages, self._names = services, pages, list(pages)
        self.tabs = named(styled(QTabBar(drawBase=False, usesScrollButtons=False), "pills"), "Right pane")
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for name in pages:
            self.tabs.addTab(name)
        self._stack, self._is_loaded = QStackedWidget(), False
        self._waiting: dict[str, list[Callable[[], object]]] = {it: [] for it in _IMPORTS}
        header = frame(row(self.tabs, STRETCH, margins=(9, 0, 4, 0)), "tabs")
        header.setMinimumHeight(45)
        self.setLayout(column(header, Grow(self._stack), spacing=0))
        styled(self, "metrics")
        self.grip = _Grip(self)
        if (saved := services.state.get(_TAB)) in pages:
            self.choose(saved)
        self.tabs.currentChanged.connect(self._follow_tab)

    @property
    def tab(self) -> str:
        return self._names[self.tabs.currentIndex()]

    @property
    def is_wide(self) -> bool:
        return self.tab != METRICS

    def load(self) -> None:
        """No page is built before this, so that none delays the window's first paint."""
        self._is_loaded = True
        if self.isVisible():
            self._show_page()

    def choose(self, name: str) -> None:
        self.tabs.setCurrentIndex(self._names.index(name))

    def adopt(self, page: QWidget) -> None:
        """Take a page that has just been built, whether or not its tab is chosen."""
        self._stack.addWidget(page)

    def show_count(self, name: str, count: int) -> None:
        self.tabs.setTabText(self._names.index(name), f"{name} {count:,}" if count else name)

    def _follow_tab(self) -> None:
        self._services.state.set(_TAB, self.tab)
        self.tab_changed.emit()
        if self.isVisible():
            self._show_page()

    def once_imported(self, name: str, then: Callable[[], object]) -> None:
        """A page's modules take frames to import, so a thread does that first."""

        async def import_first() -> None:
            await _IMPORTS[name]()
            for it in self._waiting.pop(name, ()):
                it()

        if name in self._waiting:
            self._waiting[name].append(then)
            spawn(self, import_first())
        else:
            then()

    def _show_page(self) -> None:
        if self.tab in self._waiting:
            self.once_imported(self.tab, self._show_page)
            return
        self._stack.setCurrentWidget(self._pages[self.tab]())
        self.grip.setVisible(self.is_wide)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_loaded:
            self._show_page()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.grip.setGeometry(0, 0, _GRIP_WIDTH, self.height())


class _Grip(QWidget):
    """The pane's left edge, which can be dragged or moved with the arrow keys."""

    def __init__(self, pane: Pane) -> None:
        super().__init__(pane)
        self._pane = pane
        self.setCursor(Qt.CursorShape.SplitHCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName("Edge of the right pane")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := _KEY_STEPS.get(event.key()):
            self._pane.width_wanted.emit(self._pane.width() + step)
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pane.width_wanted.emit(self._pane.width() - round(event.position().x()))
