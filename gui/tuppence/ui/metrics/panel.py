"""What this run and this chat have taken."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QLabel, QProgressBar

from tuppence.app.figures import NOT_REPORTED, cost_text, duration
from tuppence.core.usage import CostBasis, Metrics, ModelCall
from tuppence.ui.bridge import Bridge
from tuppence.ui.widgets import STRETCH, column, frame, label, row, styled

_COUNTERS = {
    "Input tokens": "input",
    "  from cache": "cache_read",
    "Output tokens": "output",
    "  thinking": "reasoning",
}
_BASES = {
    CostBasis.REPORTED: "As the provider reported",
    CostBasis.PRICED: "",
    CostBasis.LOCAL: "Local models cost nothing",
    CostBasis.ESTIMATED: "Estimated: a call gave no token counts",
    CostBasis.UNKNOWN: "Set this model's price in Settings",
}


class MetricsPanel(QFrame):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self.cost = label(kind="figure")
        self.basis = label(tone="muted", wrap=True)
        names = ("Time", "Model calls", "Tool calls", *_COUNTERS, "Speed")
        self.values = {name.strip(): _value(name) for name in (*names, "Chat cost", "Context", "Share")}
        self._gauge = QProgressBar(textVisible=False)
        self._gauge.setAccessibleName("Context used")
        styled(self.values["Context"], tone="muted").setAlignment(Qt.AlignmentFlag.AlignLeft)
        self._context = frame(
            column(
                label("CONTEXT", "heading"),
                self._gauge,
                row(self.values["Context"], STRETCH, self.values["Share"]),
            )
        )
        self.setLayout(
            column(
                label("THIS RUN", "heading"),
                self.cost,
                self.basis,
                *(row(label(name, tone="muted"), self.values[name.strip()]) for name in names),
                12,
                label("THIS CHAT", "heading"),
                row(label("Cost", tone="muted"), self.values["Chat cost"]),
                12,
                self._context,
                STRETCH,
                margins=(18, 16, 18, 16),
            )
        )
        self.setFixedWidth(272)
        styled(self, "metrics")
        self._clock = QTimer(self, interval=100)
        self._clock.timeout.connect(self._show_time)
        bridge.metrics_changed.connect(self._show)
        bridge.switched.connect(self._show)
        self._show()

    def _show(self) -> None:
        info = self._bridge.current.chat.info
        metrics = info.last_run or Metrics()
        cost, usage, call = metrics.cost, metrics.usage, metrics.last_call
        self.cost.setText(cost_text(cost).capitalize() or "–")
        styled(self.cost, "figure" if len(self.cost.text()) < 12 else "title")
        self.basis.setText(_BASES[cost.basis] if cost else "")
        self.basis.setVisible(bool(self.basis.text()))
        missing = NOT_REPORTED if metrics.model_calls else "–"
        speed = call and call.tokens_per_second
        texts = {
            "Model calls": f"{metrics.model_calls:,}",
            "Tool calls": f"{metrics.tool_calls:,}",
            **{
                name.strip(): f"{getattr(usage, it):,}" if usage else missing
                for name, it in _COUNTERS.items()
            },
            "Speed": f"{speed:,.0f} tok/s" if speed else "–",
            "Chat cost": cost_text(info.cost) or "–",
        }
        for name in ("from cache", "thinking"):  # few providers say whether these are zero or uncounted
            texts[name] = texts[name] if texts[name][0] in "123456789" else "–"
        for name, text in texts.items():
            self.values[name].setText(text)
        self._show_context(call)
        self._show_time()

    def _show_context(self, call: ModelCall | None) -> None:
        self._context.setVisible(bool(call and call.usage))
        if call and call.usage:
            used, window = call.usage.input + call.usage.output, call.context_window
            self.values["Context"].setText(f"{used:,} of {window:,}" if window else f"{used:,} tokens")
            self.values["Share"].setText(f"{used / window:.0%}" if window else "")
            self._gauge.setVisible(bool(window))
            self._gauge.setValue(min(100, round(100 * used / window)) if window else 0)

    def _show_time(self) -> None:
        current = self._bridge.current
        last_run = current.chat.info.last_run or Metrics()
        self.values["Time"].setText(
            duration(current.spinner.seconds if current.chat.run else last_run.seconds)
        )
        if not current.chat.run:
            self._clock.stop()
        elif not self._clock.isActive():
            self._clock.start()


def _value(name: str) -> QLabel:
    value = label()
    value.setAccessibleDescription(name.strip())
    value.setAlignment(Qt.AlignmentFlag.AlignRight)
    return value
