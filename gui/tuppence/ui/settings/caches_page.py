"""The settings page for what sandboxed commands have downloaded and built."""

import asyncio
from functools import partial
from pathlib import Path

from tuppence.core.text import size_in_words
from tuppence.ui.kit.layouts import Grow, column, frame, row
from tuppence.ui.kit.tasks import spawn, spawned
from tuppence.ui.kit.widgets import Remark, button, hint, label, named
from tuppence.ui.settings.page import SettingsContext, SettingsPage

_ABOUT = (
    "In the sandbox, each project has its own caches for pip, uv, npm, Cargo, Go and the like. "
    "Commands cannot change yours."
)
_QUESTION = "Commands will have to download their packages again, and a running install may fail."


class CachesPage(SettingsPage):
    def __init__(self, context: SettingsContext) -> None:
        super().__init__()
        self._store, self.remark = context.services.caches, Remark()
        scopes = {"This project": context.chat.project} if context.chat.project else {}
        self._sizes = {}
        lines = column()
        for name, project in (*scopes.items(), ("All projects", None)):
            self._sizes[project] = size = label("Measuring…", tone="muted")
            clear = named(button("Clear…", partial(self._confirm, project)), f"Clear {name.lower()}")
            lines.addWidget(frame(row(Grow(label(name)), size, 12, clear, margins=(12, 6, 6, 6)), "card"))
        self.lay_out(label("Caches", "title"), hint(_ABOUT), lines, self.remark, spacing=14)
        spawn(self, self._show_sizes(), self.remark.complain)

    async def _show_sizes(self) -> None:
        for project, size in self._sizes.items():
            size.setText(size_in_words(await asyncio.to_thread(self._store.size, project)))

    def _confirm(self, project: Path | None) -> None:
        self.remark.confirm(_QUESTION, "Clear", partial(self._clear, project), "muted")

    @spawned
    async def _clear(self, project: Path | None) -> None:
        self.remark.say("Clearing…", "muted")
        await asyncio.to_thread(self._store.clear, project)
        await self._show_sizes()
        self.remark.say("Cleared.", "good")
