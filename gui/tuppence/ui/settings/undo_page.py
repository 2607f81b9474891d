"""The settings page for the space that undo uses."""

from tuppence.core.text import size_in_words
from tuppence.ui.kit.figures import Gauge
from tuppence.ui.kit.forms import form, number_in, number_text, on_edited
from tuppence.ui.kit.layouts import STRETCH, row
from tuppence.ui.kit.tasks import spawn, spawned
from tuppence.ui.kit.theme import zoomed
from tuppence.ui.kit.widgets import Remark, button, field, hint, label
from tuppence.ui.settings.page import SettingsContext, SettingsPage

_ABOUT = "Undo keeps copies of your files on this computer. At the limit, the largest and the oldest runs go first."


class UndoPage(SettingsPage):
    def __init__(self, context: SettingsContext) -> None:
        super().__init__()
        self._services = services = context.services
        self._gauge, self.remark = Gauge(), Remark()
        self._limit = field("Limit", number_text(services.settings.config.undo_megabytes), "1000")
        self._limit.setFixedWidth(zoomed(160))
        on_edited(self._limit, self._set_limit)
        self.lay_out(
            label("Undo", "title"),
            hint(_ABOUT),
            self._gauge,
            form(("Limit", row(self._limit, label("MB", tone="muted"), STRETCH))),
            row(button("Clear…", self._confirm), STRETCH),
            self.remark,
            spacing=14,
        )
        spawn(self, self._show_use(), self.remark.complain)

    async def _show_use(self) -> None:
        use, cap = await self._services.undo.use(), self._services.undo.cap()
        self._gauge.show_share("In use", f"{size_in_words(use)} of {size_in_words(cap)}", use / cap)

    @spawned
    async def _set_limit(self) -> None:
        await self._services.settings.change({("undo_megabytes",): number_in(self._limit, int)})
        await self._services.undo.trim()
        await self._show_use()
        self.remark.say("Saved.", "good")

    def _confirm(self) -> None:
        question = "After this, no earlier run can be undone or redone. Your files stay as they are."
        self.remark.confirm(question, "Clear", self._clear, "muted")

    @spawned
    async def _clear(self) -> None:
        await self._services.undo.clear()
        await self._show_use()
        self.remark.say("Cleared.", "good")
