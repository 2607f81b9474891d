"""The cost, tokens and time of this run and this chat."""

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QScrollArea

from tuppence.app.runs.run import RAISED_CAP
from tuppence.app.services.services import Services
from tuppence.app.spending.caps import Allowance
from tuppence.app.spending.estimates import cache_expiry
from tuppence.store.totals import Totals
from tuppence.ui.kit.layouts import STRETCH, column, frame
from tuppence.ui.kit.tasks import Latest, PacedTimer
from tuppence.ui.kit.theme import styled
from tuppence.ui.live.bridge import Bridge
from tuppence.ui.metrics.chat_section import CALLS_CHARTED, ChatSection
from tuppence.ui.metrics.jobs_section import JobsSection
from tuppence.ui.metrics.limit_sections import CapsSection, ContextSection
from tuppence.ui.metrics.run_section import RunSection


class MetricsPanel(QScrollArea):
    def __init__(self, services: Services, bridge: Bridge) -> None:
        super().__init__(widgetResizable=True)
        self._services, self._bridge = services, bridge
        self._loading = Latest(self, lambda _: None)  # a run reports a broken store
        self._is_stale = False
        self.chat = ChatSection()
        self.run = RunSection(bridge, self.chat.totals)
        self.context, self.caps = ContextSection(), CapsSection()
        self.jobs = JobsSection(bridge)
        self.sections = column(self.run, self.jobs, self.chat, self.context, self.caps, spacing=20)
        self.setWidget(frame(column(self.sections, STRETCH, margins=(18, 16, 18, 16)), "panel"))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Metrics panel")
        styled(self, "bare")
        # A fast run changes its figures many times a frame.
        self._redraw = PacedTimer(self, 50, 250, self.refresh)
        bridge.metrics_changed.connect(self._schedule)
        bridge.spending_changed.connect(self._schedule)
        bridge.run_ended.connect(lambda *_: self._redraw.start(50))
        bridge.switched.connect(self.refresh)
        self.chat.show_chat(Totals(), [])
        self._show_run()

    def refresh(self) -> None:
        self._is_stale = not self.isVisible()
        if self._is_stale:
            return
        self._show_run()
        self._loading.start(self._load())

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self.refresh()

    def _schedule(self) -> None:
        if not self.isVisible():
            self._is_stale = True
        else:
            self._redraw.schedule()

    def _show_run(self) -> None:
        chat = self._bridge.current.chat
        self.run.refresh()
        self.context.show_call(chat.info.last_counted, cache_expiry(chat.info))
        cost = chat.info.last_run.cost if chat.info.last_run else None
        raised = self._services.state.get(RAISED_CAP.of(chat.info.id)) or None
        ended = Allowance.of(raised, self._services.settings.config.budget.run)
        allowance = chat.run.allowance if chat.run else replace(ended, spent=(cost and cost.usd) or 0)
        shared = self._services.spending.shared_caps(chat.info.model, chat.project)
        own = None if chat.info.has_attempts and not chat.run else allowance.cap()
        self.caps.show_caps(own, shared, cost, bool(chat.run))

    async def _load(self) -> None:
        chat = self._bridge.current.chat
        totals, entries = await self._services.reports.of_chat(chat.info.id, CALLS_CHARTED)
        self.chat.show_chat(totals, [entry.call for entry in entries])
