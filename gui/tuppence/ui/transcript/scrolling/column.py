"""The rows in sight, laid out from an anchor. The height of the whole chat is never needed."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QWidget

from tuppence.ui.kit.theme import spaced, zoomed
from tuppence.ui.transcript import rows
from tuppence.ui.transcript.model import Anchor, TranscriptModel
from tuppence.ui.transcript.rows import Loading, Place, Row
from tuppence.ui.transcript.widgets import content, controls, disclosure, ending, pictures
from tuppence.ui.transcript.widgets.base import RowWidget
from tuppence.ui.transcript.widgets.documents import RowTheme
from tuppence.ui.transcript.widgets.files import KnownFiles

_BOTTOM_MARGIN = 14
_MIN_WIDTH, _MAX_WIDTH = 120, 760
_SIDE_MARGIN = 24
_WIDGETS: dict[type[Row], type[RowWidget[Any]]] = {
    rows.Prose: content.ProseWidget,
    rows.Divider: content.DividerWidget,
    rows.Table: content.TableWidget,
    rows.Plain: content.PlainWidget,
    rows.Diff: content.DiffWidget,
    rows.Loading: content.LoadingWidget,
    rows.Picture: pictures.PictureWidget,
    rows.Code: controls.CodeWidget,
    rows.Disclosure: disclosure.DisclosureWidget,
    rows.Explored: disclosure.DisclosureWidget,
    rows.Ending: ending.EndingWidget,
    rows.Fold: controls.FoldWidget,
    rows.Remedies: controls.RemediesWidget,
}


class _Layout(NamedTuple):
    tops: dict[Place, int]
    at_start: bool
    at_end: bool


class Column:
    def __init__(self, area: QWidget, viewport: QWidget, on_action: Callable[[Place, object], None]) -> None:
        self.theme = RowTheme.current()
        self.shown: dict[Place, RowWidget[Any]] = {}  # in reading order
        self.files = KnownFiles()
        self.at_start = self.at_end = True
        self.is_flush = False  # the rows fill the view, with no margins
        self._area = area
        self._viewport = viewport
        self._on_action = on_action
        self._held: dict[Place, RowWidget[Any]] = {}
        self._spare: defaultdict[type[Row], list[RowWidget[Any]]] = defaultdict(list)
        self._tab_order: list[QWidget] = []
        self.width = self.room

    @property
    def room(self) -> int:
        """The width that the rows should have."""
        if self.is_flush:
            return max(_MIN_WIDTH, self._viewport.width())
        return max(_MIN_WIDTH, min(zoomed(_MAX_WIDTH), self._area.width() - self.slack))

    @property
    def slack(self) -> int:
        """Both side margins."""
        return 0 if self.is_flush else 2 * spaced(_SIDE_MARGIN)

    @property
    def bottom_margin(self) -> int:
        return 0 if self.is_flush else _BOTTOM_MARGIN

    @property
    def _left(self) -> int:
        return 0 if self.is_flush else (self._area.width() - self.room) // 2

    def top(self) -> Anchor | None:
        """The view's position, anchored to the first row that is not a loading placeholder."""
        anchors = [Anchor(place, widget.y()) for place, widget in self.shown.items()]
        steady = [anchor for anchor in anchors if not isinstance(self.shown[anchor.place].row, Loading)]
        return next(iter(steady or anchors), None)

    def nearest(self, point: QPoint) -> Place | None:
        above = [place for place, widget in self.shown.items() if widget.y() <= point.y()]
        return above[-1] if above else next(iter(self.shown), None)

    def widget(self, model: TranscriptModel, place: Place) -> RowWidget[Any]:
        """The row's widget, filled and fitted."""
        row = model.row(place)
        widget = self._held.get(place)
        if widget is None or type(widget.row) is not type(row):
            self._release(place)
            widget = self._held[place] = self._take(type(row))
        widget.files = self.files
        widget.present(row, self.theme, self.width)
        model.section(place).heights[place.row] = widget.height()
        return widget

    def prepare(self, model: TranscriptModel, seconds: float) -> bool:
        """Make, unseen, the rows that the next layout will add. Return False if the time ran out first."""
        deadline, held = time.perf_counter() + seconds, len(self._held)

        def size(place: Place) -> int:
            if place in self.shown:
                return self.shown[place].height()
            if place not in self._held and len(self._held) > held and time.perf_counter() > deadline:
                raise TimeoutError
            return self.widget(model, place).height()

        try:
            self._tops(model, model.anchor, size)
        except TimeoutError:
            return False
        return True

    def lay_out(self, model: TranscriptModel, anchor: Anchor | None) -> None:
        tops, self.at_start, self.at_end = self._tops(
            model, anchor, lambda it: self.widget(model, it).height()
        )
        for place in self._held.keys() - tops.keys():
            self._release(place)
        kept = [place for place in tops if self.shown.get(place) is self._held[place]]
        self.shown = {place: self._held[place] for place in tops}
        if kept and (distance := tops[kept[0]] - self.shown[kept[0]].y()):
            self._viewport.scroll(0, distance)  # moves their pixels, so that only the new rows are painted
        x, below = self._left, None
        for place, widget in reversed(self.shown.items()):
            widget.move(x, tops[place])
            if widget.isHidden():  # screen readers go by the stacking order
                widget.stackUnder(below) if below else widget.raise_()
                widget.show()
            below = widget
        order = [self._area, *(control for widget in self.shown.values() for control in widget.controls())]
        if order != self._tab_order:
            self._tab_order = order
            for before, after in pairwise(order):
                QWidget.setTabOrder(before, after)

    def centre(self) -> None:
        """Move the rows as they are, with whatever lies over them."""
        if first := next(iter(self.shown.values()), None):
            self._viewport.scroll(self._left - first.x(), 0)

    def clear(self) -> None:
        self.shown = {}
        for place in list(self._held):
            self._release(place)

    def _tops(self, model: TranscriptModel, anchor: Anchor | None, size: Callable[[Place], int]) -> _Layout:
        """Add rows above and below the anchor until they fill the view, with no gap at either end."""
        height, margin = self._viewport.height(), self.bottom_margin
        start = model.nearest(anchor.place) if anchor else model.last()
        if start is None:
            return _Layout({}, True, True)
        size, places = cache(size), deque([start])
        top = round(anchor.y) if anchor else height - margin - size(start)
        bottom = top + size(start)
        while True:
            if top > 0 and (place := model.before(places[0])):
                places.appendleft(place)
                top -= size(place)
            elif top > 0:
                top, bottom = 0, bottom - top
            elif bottom < height and (place := model.after(places[-1])):
                places.append(place)
                bottom += size(place)
            elif (gap := height - margin - bottom) > 0 and (top < 0 or model.before(places[0])):
                top, bottom = top + gap, bottom + gap
            else:
                break
        at_start = top == 0 and model.before(places[0]) is None
        at_end = bottom <= height - margin and model.after(places[-1]) is None
        tops = {}
        for place in places:
            bottom = top + size(place)
            if top < height and (bottom > 0 or place == places[-1]):
                tops[place] = top
            top = bottom
        return _Layout(tops, at_start, at_end)

    def _take(self, kind: type[Row]) -> RowWidget[Any]:
        if self._spare[kind]:
            return self._spare[kind].pop()
        widget = _WIDGETS[kind](self._viewport)
        widget.hide()  # until it has its place
        widget.acted.connect(lambda value: self._acted(widget, value))
        return widget

    def _release(self, place: Place) -> None:
        if widget := self._held.pop(place, None):
            # Left alone, Qt would pass the focus to the next button, whatever that does.
            if (focused := QApplication.focusWidget()) and widget.isAncestorOf(focused):
                self._area.setFocus()
            widget.hide()
            self._spare[type(widget.row)].append(widget)

    def _acted(self, widget: RowWidget[Any], value: object) -> None:
        for place in [place for place, shown in self.shown.items() if shown is widget]:
            self._on_action(place, value)
