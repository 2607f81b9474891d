"""Chooses a range of days."""

from datetime import date, timedelta
from functools import partial

from PySide6.QtCore import QDate, Qt, Signal
from PySide6.QtGui import QTextCharFormat
from PySide6.QtWidgets import QDateEdit, QWidget

from tuppence.store.totals import Period
from tuppence.ui.kit.layouts import STRETCH, row
from tuppence.ui.kit.pickers import Menu, Picker
from tuppence.ui.kit.theme import zoomed
from tuppence.ui.kit.widgets import label

_CUSTOM = "Chosen days"


def _presets() -> dict[str, Period]:
    today = date.today()
    last_month = today.replace(day=1) - timedelta(1)
    return {
        "Today": Period(today, today),
        "Last 7 days": Period(today - timedelta(6), today),
        "Last 30 days": Period(today - timedelta(29), today),
        "This month": Period(today.replace(day=1), today),
        "Last month": Period(last_month.replace(day=1), last_month),
        "All time": Period(),
    }


class PeriodPicker(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._picker = Picker("Period", self._fill, "", "Last 30 days")
        self.days = QWidget(self)  # the page places it, since a header has no room for it
        self.days.hide()
        self._ends: list[QDateEdit] = []
        self.setLayout(row(self._picker))

    @property
    def period(self) -> Period:
        if self._picker.choice != _CUSTOM:
            return _presets()[self._picker.choice]
        days = (end.date() for end in self._ends)
        return Period(*sorted(date(day.year(), day.month(), day.day()) for day in days))

    def choose_days(self, period: Period) -> None:
        if not self._ends:
            self._ends = [self._end("First day"), self._end("Last day")]
            first, last = self._ends
            since, until = label("From", tone="muted"), label("to", tone="muted")
            self.days.setLayout(row(since, first, until, last, STRETCH))
        for end, day in zip(self._ends, (period.first, period.last), strict=True):
            end.blockSignals(True)
            end.setDate(QDate(day.year, day.month, day.day))
            end.blockSignals(False)
        self.choose(_CUSTOM)

    def _end(self, name: str) -> QDateEdit:
        end = QDateEdit()
        end.setCalendarPopup(True)
        for day in (Qt.DayOfWeek.Saturday, Qt.DayOfWeek.Sunday):  # Qt's red is unreadable on a dark theme
            end.calendarWidget().setWeekdayTextFormat(day, QTextCharFormat())
        end.calendarWidget().setMinimumSize(zoomed(280), zoomed(230))
        end.setDisplayFormat("yyyy-MM-dd")
        end.setAccessibleName(name)
        end.dateChanged.connect(self.changed)
        return end

    def _fill(self, menu: Menu) -> None:
        for name in _presets():
            menu.add(name, partial(self.choose, name), name == self._picker.choice)
        start = _presets()["Last 30 days"] if self.period == Period() else self.period
        menu.add("Choose days…", partial(self.choose_days, start), self._picker.choice == _CUSTOM)

    def choose(self, name: str) -> None:
        self._picker.show_choice(name)
        self.days.setVisible(name == _CUSTOM)
        self.changed.emit()
