"""What sending the draft will probably cost."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent

from tuppence.app.display.figures import cost_text
from tuppence.app.services.services import Services
from tuppence.app.spending.estimates import next_call
from tuppence.core.usage import CostBasis
from tuppence.llm.calls import sizes
from tuppence.ui.composer.draft_attachments import DraftAttachments
from tuppence.ui.composer.editor import Editor
from tuppence.ui.kit.tasks import Timer, spawn
from tuppence.ui.kit.widgets import ElidedLabel
from tuppence.ui.live.bridge import Bridge

_LEAD = "next call "


class Estimate(ElidedLabel):
    def __init__(
        self,
        services: Services,
        bridge: Bridge,
        editor: Editor,
        attached: DraftAttachments,
        model_ref: Callable[[], str],
    ) -> None:
        super().__init__(tone="muted")
        self._services, self._bridge, self._editor, self._model_ref = services, bridge, editor, model_ref
        self._attached = attached
        self.setToolTip(
            "For the next model call alone, with an answer of usual length. A task can take many."
        )
        self._pause = Timer(self, 150, lambda: spawn(self, self._show(), lambda _: self.setText("")))
        editor.textChanged.connect(self.renew)
        attached.changed.connect(self.renew)
        bridge.metrics_changed.connect(self.renew)

    def renew(self) -> None:
        self._pause.start()

    def paintEvent(self, event: QPaintEvent) -> None:
        """When space is short, drop the words: an ellipsis would cut off the figure."""
        forms = self.text(), self.text().removeprefix(_LEAD)
        text = next((it for it in forms if self.fontMetrics().horizontalAdvance(it) <= self.width()), "")
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, text)

    async def _show(self) -> None:
        if self._editor.is_shell_command:
            self.setText("no model call")
            return
        chat, length = self._bridge.current.chat, self._editor.document().characterCount() - 1
        length += sizes.weight(self._attached.current)
        model = self._services.catalog.model(self._model_ref())
        if not (model.price or model.is_local) and not self._services.prices.is_loaded:
            self.setText("")
            if not length:  # do not load the price table for an idle window
                return
            await self._services.prices.load()
        cost = next_call(model, chat.info.last_counted, length)
        self.setText(_LEAD + cost_text(cost, 3) if cost.basis is CostBasis.ESTIMATED else cost_text(cost))
