"""The list that shows chats, providers and models. Only visible rows cost anything."""

from collections.abc import Sequence

from msgspec import Struct
from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QPointF,
    QRect,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QContextMenuEvent, QFont, QKeyEvent, QMouseEvent, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QListView, QStyledItemDelegate, QStyleOptionViewItem

from tuppence.ui.kit.icons import ICON_SIZE, draw_icon
from tuppence.ui.kit.theme import colors, styled, zoomed
from tuppence.ui.kit.viewports import replace_viewport
from tuppence.ui.kit.widgets import LONGEST_CAPTION, tooltip

Index = QModelIndex | QPersistentModelIndex

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_BUTTON_WIDTH = 28
_FOLDING_KEYS = (Qt.Key.Key_Left, False), (Qt.Key.Key_Right, True)
_RESTYLING = {
    QEvent.Type.DevicePixelRatioChange,
    QEvent.Type.FontChange,
    QEvent.Type.PaletteChange,
    QEvent.Type.StyleChange,
}
_TICK = (0.25, 0.52), (0.43, 0.7), (0.76, 0.32)


class ListRow(Struct, frozen=True):
    key: str  # empty for a heading
    title: str
    detail: str = ""
    subtitle: str = ""
    dot: str = ""  # the name of a theme colour
    icon: str = ""  # drawn in place of the dot, in its colour
    state: str = ""  # what the icon means, for screen readers
    folded: bool | None = None  # None unless the row heads a group, which has a + button
    tip: str = ""
    quiet: bool = False
    has_menu: bool = False
    ticked: bool | None = None  # None if the row has no checkbox


class _Model(QAbstractListModel):
    rows: Sequence[ListRow] = ()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.rows)

    def data(self, index: Index, role: int = 0) -> str | None:
        row = self.rows[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return row.title
        if role == Qt.ItemDataRole.AccessibleDescriptionRole:
            tick = {True: ", ticked", False: ", not ticked", None: ""}[row.ticked]
            fold = {True: ", folded", False: ", unfolded", None: ""}[row.folded]
            return f"{row.state} {row.detail} {row.subtitle}{tick}{fold}".strip()
        return tooltip(row.tip) if role == Qt.ItemDataRole.ToolTipRole else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        if index.isValid() and self.rows[index.row()].key:
            return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        return Qt.ItemFlag.NoItemFlags


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: "RowList", two_lines: bool) -> None:
        super().__init__(view)
        self._view = view
        self._two_lines = two_lines
        self.pictures: dict[tuple[ListRow, int], QPixmap] = {}  # by row and width

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        line = self._view.fontMetrics().height()
        return QSize(0, 2 * line + 18 if self._two_lines else line + 15)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        """Each step of a window's resize paints every row, so the rows at rest are kept as pictures."""
        view, box = self._view, option.rect
        is_marked = index == view.currentIndex() or view.selectionModel().isSelected(index)
        if not view.backdrop or is_marked or view.is_pointed_at(box):
            self._draw(painter, option, index)
            return
        key = view.rows[index.row()], box.width()
        if key not in self.pictures:
            if len(self.pictures) > 2 * view.height() // box.height():
                self.pictures.clear()
            picture = self.pictures[key] = QPixmap(box.size() * view.devicePixelRatioF())
            picture.setDevicePixelRatio(view.devicePixelRatioF())
            picture.fill(getattr(colors(), view.backdrop))  # only opaque pixels get subpixel text
            with QPainter(picture) as own:
                own.translate(-box.topLeft())
                self._draw(own, option, index)
        painter.drawPixmap(box.topLeft(), self.pictures[key])

    def _draw(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, theme, box = self._view.rows[index.row()], colors(), option.rect.adjusted(0, 1, 0, -1)
        small = QFont(option.font)
        small.setPointSizeF(small.pointSizeF() * 0.88)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if not row.key:
            small.setPointSizeF(small.pointSizeF() * 0.92)
            small.setWeight(QFont.Weight.DemiBold)
            _write(painter, box.adjusted(8, 10, -8, 0), row.title.upper(), small, theme.muted)
            painter.restore()
            return
        # Reading `option.state` would make PySide build QStyle, with its 570 enum members.
        is_selected = self._view.selectionModel().isSelected(index)
        is_hovered = self._view.is_pointed_at(option.rect)
        if is_selected or is_hovered:
            fill = QColor(theme.selected)
            fill.setAlphaF(1 if is_selected else 0.5)
            painter.setBrush(fill)
            painter.drawRoundedRect(box, 6, 6)
        is_group, font = row.folded is not None, QFont(option.font)
        lead = QRect(box.left() + 8, box.top(), zoomed(ICON_SIZE), box.height())
        if is_group:
            font.setWeight(QFont.Weight.DemiBold)
            draw_icon(painter, lead, "chevron-right" if row.folded else "chevron-down", size=14)
        elif row.icon:
            draw_icon(painter, lead, row.icon, row.dot)
        elif row.dot:
            painter.setBrush(QColor(getattr(theme, row.dot)))
            painter.drawEllipse(QRectF(lead).center(), zoomed(7) / 2, zoomed(7) / 2)
        has_lead = row.dot or not self._two_lines
        text = box.adjusted(12 + zoomed(ICON_SIZE + 4) if has_lead else 10, 0, -8, 0)
        if row.ticked is not None:
            square = QRectF(text.left(), box.center().y() - zoomed(6), zoomed(14), zoomed(14))
            _draw_box(painter, square, row.ticked)
            text.setLeft(text.left() + zoomed(24))
        is_pointed_at = is_hovered or (self._view.hasFocus() and self._view.currentIndex() == index)
        if row.folded is False or (is_pointed_at and (is_group or row.has_menu)):
            draw_icon(painter, _end_button(box), "plus" if is_group else "ellipsis")
            text.setRight(_end_button(box).left() - 2)
        if row.subtitle:
            _write(painter, text.adjusted(0, text.height() // 2, 0, -3), row.subtitle, small, theme.muted)
            text.adjust(0, 3, 0, -text.height() // 2)
        if row.detail:
            text.adjust(0, 0, -_write(painter, text, row.detail, small, theme.muted, _RIGHT) - 8, 0)
        if is_group and row.icon:
            lead.moveRight(text.right())
            draw_icon(painter, lead, row.icon, row.dot)
            text.setRight(lead.left() - 4)
        _write(painter, text, row.title, font, theme.muted if row.quiet else theme.text)
        painter.restore()


def _end_button(row: QRect) -> QRect:
    return row.adjusted(row.width() - zoomed(_BUTTON_WIDTH), 0, 0, 0)


def _draw_box(painter: QPainter, box: QRectF, ticked: bool) -> None:
    theme = colors()
    painter.save()
    painter.setPen(QColor(theme.accent if ticked else theme.muted))
    painter.setBrush(QColor(theme.accent) if ticked else Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(box, 3, 3)
    if ticked:
        painter.setPen(QPen(QColor(theme.on_accent), box.width() / 8))
        painter.drawPolyline([box.topLeft() + QPointF(*at) * box.width() for at in _TICK])
    painter.restore()


def _write(
    painter: QPainter, box: QRect, text: str, font: QFont, color: str, align: Qt.AlignmentFlag = _LEFT
) -> int:
    painter.setFont(font)
    painter.setPen(QColor(color))
    text = painter.fontMetrics().elidedText(text[:LONGEST_CAPTION], Qt.TextElideMode.ElideRight, box.width())
    return painter.drawText(box, align, text).width()


class RowList(QListView):
    chosen = Signal(str)  # a row's key, by click or Enter
    add_wanted = Signal(str)  # a group's key, by its + button
    menu_wanted = Signal(str, QPoint)  # a row's key, and where on the screen

    def __init__(self, name: str, two_lines: bool = False, backdrop: str = "") -> None:
        """`backdrop` names the theme colour behind a list that is always in sight."""
        super().__init__()
        self.backdrop, self._delegate = backdrop, _Delegate(self, two_lines)
        replace_viewport(self)
        self._model, self._pointer = _Model(self), QPoint(-1, -1)
        self.setModel(self._model)
        self.setItemDelegate(self._delegate)
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        styled(self, "bare")
        self.clicked.connect(self._choose)

    @property
    def rows(self) -> Sequence[ListRow]:
        return self._model.rows

    @property
    def current_key(self) -> str:
        return self._key(self.currentIndex())

    def show_rows(self, rows: Sequence[ListRow], current: str = "") -> None:
        if rows != self.rows:
            position = self.verticalScrollBar().value()
            self._model.beginResetModel()
            self._model.rows = rows
            self._model.endResetModel()
            self.doItemsLayout()
            self.verticalScrollBar().setValue(position)
        self.setAutoScroll(False)
        self.setCurrentIndex(self.index_of(current))
        self.setAutoScroll(True)

    def index_of(self, key: str) -> QModelIndex:
        return self._model.index(next((at for at, row in enumerate(self.rows) if key and row.key == key), -1))

    def is_pointed_at(self, box: QRect) -> bool:
        return box.contains(self._pointer) and self.viewport().underMouse()

    def event(self, event: QEvent) -> bool:
        if event.type() in _RESTYLING:
            self._delegate.pictures.clear()
        return super().event(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position().toPoint()
        super().mouseMoveEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        end, is_left = _end_button(self.visualRect(index)), event.button() == Qt.MouseButton.LeftButton
        if not self._has_menu(index) or (is_left and not end.contains(point)):
            super().mousePressEvent(event)
        elif is_left and self.rows[index.row()].has_menu:
            self._ask_for_menu(index, end.bottomLeft())
        elif is_left:
            self.add_wanted.emit(self._key(index))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            self._ask_for_menu(self.indexAt(event.pos()), event.pos())
        else:
            self._ask_for_menu(self.currentIndex(), self.visualRect(self.currentIndex()).center())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        index = self.currentIndex()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._choose(self.currentIndex())
        elif index.isValid() and (event.key(), self.rows[index.row()].folded) in _FOLDING_KEYS:
            self._choose(index)
        elif event.key() == Qt.Key.Key_F10 and event.modifiers() == Qt.KeyboardModifier.ShiftModifier:
            self._ask_for_menu(self.currentIndex(), self.visualRect(self.currentIndex()).center())
        else:
            super().keyPressEvent(event)

    def _key(self, index: QModelIndex) -> str:
        return self.rows[index.row()].key if index.isValid() else ""

    def _has_menu(self, index: QModelIndex) -> bool:
        row = self.rows[index.row()] if index.isValid() else None
        return bool(row and (row.has_menu or row.folded is not None))

    def _ask_for_menu(self, index: QModelIndex, point: QPoint) -> None:
        if self._has_menu(index):
            self.menu_wanted.emit(self._key(index), self.viewport().mapToGlobal(point))

    def _choose(self, index: QModelIndex) -> None:
        if key := self._key(index):
            self.chosen.emit(key)
