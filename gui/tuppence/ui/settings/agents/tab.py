"""The list of agents, beside the form of the chosen one."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from tuppence.app.services.services import Services
from tuppence.ui.kit.forms import footer, scrolled
from tuppence.ui.kit.labels import row_for
from tuppence.ui.kit.layouts import STRETCH, column, row, split
from tuppence.ui.kit.row_list import RowList
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.widgets import Remark, button
from tuppence.ui.live.live_library import LiveLibrary
from tuppence.ui.settings.agents.form import AgentForm


class AgentsTab(QWidget):
    def __init__(self, services: Services, library: LiveLibrary, project: Path | None, first: str) -> None:
        super().__init__()
        self._services, self._library, self._project = services, library, project
        self.list, self._area, self.remark = RowList("Agents", two_lines=True), scrolled(QWidget()), Remark()
        add = button("+ New agent", lambda: self._choose(""), "wide")
        self.buttons = row(self.remark, STRETCH, button("Save agent", lambda: self.form.save(), "primary"))
        self.buttons.setStretch(0, 100)
        self.setLayout(split(column(self.list, add), column(self._area, footer(self.buttons), spacing=0)))
        self._edited: dict[str, AgentForm] = {}  # unsaved work survives a look at another agent
        self._gives_up = False
        self.list.chosen.connect(self._choose)
        library.changed.connect(self._renew)
        self._open(
            first.lower()
            if first.lower() in library.current.agents
            else next(iter(library.current.agents), "")
        )

    def may_close(self, close: Callable[[], object]) -> bool:
        """False while there are unsaved edits, until the user discards them."""
        if self._edited and not self.form.is_edited():
            self._choose(next(iter(self._edited)))
        if self._gives_up or not self.form.is_edited():
            return True

        def discard() -> None:
            self._gives_up = True
            close()

        self.remark.say("This agent is not saved.", "bad", {"Discard and close": discard})
        return False

    def _choose(self, key: str) -> None:
        if self.form.is_edited():
            self._area.takeWidget()
            self.form.setParent(self)
            self._edited[self._key] = self.form
        self.remark.hide()
        self._open(key)

    def _open(self, key: str) -> None:
        self._key, agent = key, self._library.current.agents.get(key)
        if key in self._edited:
            self.form = self._edited.pop(key)
        else:
            self.form = AgentForm(
                self._services, agent, self._project, set(self._library.current.agents), self.remark
            )
            self.form.saved.connect(self._saved)
        self._area.setWidget(self.form)
        self._show_list()

    def _saved(self, key: str) -> None:
        async def reopen() -> None:
            await self._library.load()
            self._open(key if key in self._library.current.agents else "")

        spawn(self, reopen())

    def _renew(self) -> None:
        if (
            self._key
            and self._library.current.agents.get(self._key) != self.form.agent
            and not self.form.is_edited()
        ):
            self._open(self._key)
        self._show_list()

    def _show_list(self) -> None:
        self.list.show_rows([row_for(*item) for item in self._library.current.agents.items()], self._key)
