"""Named figures and gauges."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QProgressBar, QWidget

from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import ElidedLabel, label


class Figures(QWidget):
    """Names on the left, values on the right."""

    def __init__(self, *names: str) -> None:
        super().__init__()
        self.values: dict[str, QLabel] = {name.strip(): label() for name in names}
        for name, value in self.values.items():
            value.setAccessibleDescription(name)
            value.setAlignment(Qt.AlignmentFlag.AlignRight)
        lines = (row(label(name, tone="muted"), self.values[name.strip()]) for name in names)
        self.setLayout(column(*lines, spacing=6))

    def show_values(self, *texts: str) -> None:
        for value, text in zip(self.values.values(), texts, strict=True):
            value.setText(text)


class Gauge(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self.name, self.value = ElidedLabel(tone="muted"), label()
        self.setLayout(column(self._bar, row(self.name, STRETCH, self.value), spacing=6))

    def show_share(self, name: str, value: str, share: float | None) -> None:
        self.name.setText(name)
        self.value.setText(value)
        self._bar.setAccessibleName(name)
        self._bar.setVisible(share is not None)
        self._bar.setValue(round(1000 * min(share or 0, 1)))


def show_note(line: QLabel, text: str, tone: str) -> None:
    """Set a label's text and tone, and hide it if the text is empty."""
    line.setText(text)
    line.setVisible(bool(text))
    if line.property("tone") != tone:
        styled(line, tone=tone)
