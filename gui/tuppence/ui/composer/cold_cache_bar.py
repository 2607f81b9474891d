"""Before a message goes to a long chat whose cache is cold: its price, beside that of summarising first."""

import asyncio
from collections.abc import Callable

from tuppence.app.display.figures import dollars
from tuppence.app.runs.kept_history import read_history
from tuppence.app.services.services import Services
from tuppence.app.spending import cold_cache
from tuppence.core.usage import ModelCall
from tuppence.llm import pricing
from tuppence.llm.calls import sizes
from tuppence.llm.models.model import Model
from tuppence.ui.composer.composer import Composer
from tuppence.ui.kit.tasks import Latest, Timer
from tuppence.ui.kit.widgets import Remark
from tuppence.ui.live.bridge import Bridge


class ColdCacheBar(Remark):
    def __init__(
        self, services: Services, bridge: Bridge, composer: Composer, summarise: Callable[[], object]
    ) -> None:
        super().__init__("card")
        self._services, self._bridge, self._composer, self._summarise = services, bridge, composer, summarise
        self._forecast: cold_cache.SummaryForecast | None = None
        self._forecast_for: object = None
        self._work = Latest(self, lambda _: self.hide())  # sending reports what is wrong with the model
        self._pause, self._expiry = Timer(self, 150, self._renew), Timer(self, 5000, self._renew)
        changes = composer.editor.textChanged, composer.tray.draft.changed, composer.choices_changed
        for change in (*changes, bridge.switched, bridge.status_changed, bridge.message_added):
            change.connect(self._follow)
        bridge.switched.connect(self.hide)
        self._follow()

    def _follow(self) -> None:
        chat, editor = self._bridge.current.chat, self._composer.editor
        has_draft = self._composer.attachments or not editor.document().isEmpty()
        is_for_model = has_draft and not (chat.run or editor.is_shell_command)
        if is_for_model and cold_cache.is_large(chat.info.last_counted):
            self._pause.schedule()
        else:
            self._pause.stop()
            self._expiry.stop()
            self._work.cancel()
            self.hide()

    def _renew(self) -> None:
        if last := self._bridge.current.chat.info.last_counted:
            self._work.start(self._show(last))

    async def _show(self, last: ModelCall) -> None:
        model = self._services.catalog.model(self._composer.model_ref)
        if pricing.needs_table(model):
            await self._services.prices.load()
        if not cold_cache.has_gone_cold(model, last):
            self.hide()
            self._expiry.start()  # the cache can go cold while the draft waits
            return
        ahead = await self._forecast_of(model, last)
        length = self._composer.editor.document().characterCount() + sizes.weight(self._composer.attachments)
        if not (ahead and (prices := cold_cache.prices(model, last, ahead, length))):
            self.hide()
            return
        whole, summarised = dollars(prices.as_it_is, 2), dollars(prices.summarised, 2)
        text = f"This long chat is not in the provider's cache. Sending it all costs about {whole}. "
        if ahead.comes_anyway:
            text += f"It is past its limit, so it is summarised first: about {summarised} with this message."
        else:
            text += f"Summarising first costs about {summarised} with this message, and makes later calls cheaper."
        if self.isHidden() or text != self.text.text():
            self.say(text, "", None if ahead.comes_anyway else {"Summarise first": self._summarise})

    async def _forecast_of(self, model: Model, last: ModelCall) -> cold_cache.SummaryForecast | None:
        chat, limit = self._bridge.current.chat, self._services.settings.config.summarise_at
        if (subject := (chat.info.id, len(chat.messages), model.ref, limit)) != self._forecast_for:
            history = await read_history(chat.messages)
            self._forecast = await asyncio.to_thread(cold_cache.forecast, history, model, last, limit)
            self._forecast_for = subject
        return self._forecast
