"""How near the chat is to its model's context, and to the spending caps."""

from msgspec.structs import astuple
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from tuppence.app.figures import cap_text, dollars
from tuppence.core.questions import Cap
from tuppence.core.usage import ModelCall
from tuppence.ui.metrics.parts import Figures, Gauge
from tuppence.ui.widgets import STRETCH, button, column, label, row

_CONTENTS = ("Instructions", "Tools", "Your messages", "Answers", "Thinking", "Tool results")


class ContextSection(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.gauge = Gauge()
        self._contents = Figures(*_CONTENTS, "Last answer")
        self._contents.hide()
        details = button(
            "What fills it", lambda: self._contents.setVisible(self._contents.isHidden()), "link"
        )
        self.setLayout(
            column(row(label("CONTEXT", "heading"), STRETCH, details), self.gauge, self._contents, spacing=6)
        )

    def show_call(self, call: ModelCall | None) -> None:
        self.setVisible(bool(call and call.usage))
        if call and call.usage:
            used, window = call.usage.input + call.usage.output, call.context_window
            share = used / window if window else None
            self.gauge.show_share(
                f"{used:,} of {window:,}" if window else f"{used:,} tokens",
                f"{share:.0%}" if share else "",
                share,
            )
            # Providers count only the whole, so each part gets its share by size.
            parts = (round(call.usage.input * size / (call.size.total or 1)) for size in astuple(call.size))
            self._contents.show_values(
                *(f"≈ {part:,}" if part else "–" for part in parts), f"{call.usage.output:,}"
            )


class CapsSection(QWidget):
    change_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._gauges = [Gauge() for _ in range(4)]
        heading = row(
            label("SPENDING CAPS", "heading"), STRETCH, button("Change", self.change_wanted.emit, "link")
        )
        self.setLayout(column(heading, *self._gauges))

    def show_caps(self, caps: list[Cap]) -> None:
        for gauge, cap in zip(self._gauges, caps, strict=False):
            name = "This key" if "keys" in cap.setting else cap.name.capitalize()
            share = float(cap.spent / cap.limit) if cap.limit else 1
            gauge.show_share(name, f"{dollars(cap.spent, 2)} of {cap_text(cap.limit)}", share)
        for index, gauge in enumerate(self._gauges):
            gauge.setVisible(index < len(caps))
