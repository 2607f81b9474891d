"""The list of agents, beside the form of the chosen one."""

from PySide6.QtWidgets import QWidget

from tuppence.core.actions import DEFAULT_AGENT
from tuppence.ui.kit.forms import scrolled
from tuppence.ui.kit.icons import icon_text_button
from tuppence.ui.kit.labels import row_for
from tuppence.ui.kit.layouts import STRETCH, column, row, split
from tuppence.ui.kit.row_list import RowList
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.widgets import Remark, button
from tuppence.ui.settings.agents.form import AgentForm
from tuppence.ui.settings.page import SettingsContext, SettingsPage


class AgentsTab(SettingsPage):
    def __init__(self, context: SettingsContext) -> None:
        super().__init__()
        self._services, self._library, self._project = context.services, context.library, context.chat.project
        self.list, self._area, self.remark = RowList("Agents", two_lines=True), scrolled(QWidget()), Remark()
        self._edited: dict[str, AgentForm] = {}  # unsaved work survives a look at another agent
        self._may_discard = True  # there is nothing to lose until the agents have loaded
        spawn(self, self._load((context.chat.info.agent or DEFAULT_AGENT).lower()))

    async def _load(self, first: str) -> None:
        await self._library.load()
        add = icon_text_button("plus", "New agent", lambda: self._choose(""), "wide")
        buttons = row(self.remark, STRETCH, button("Save agent", lambda: self.form.save(), "primary"))
        buttons.setStretch(0, 100)
        self.setLayout(split(column(self.list, add), column(self._area, self.footer(buttons), spacing=0)))
        self.list.chosen.connect(self._choose)
        self._library.changed.connect(self._renew)
        agents = self._library.current.agents
        self._open(first if first in agents else next(iter(agents), ""))
        self._may_discard = False

    def may_close(self) -> bool:
        if self._edited and not self.form.is_edited():
            self._choose(next(iter(self._edited)))
        if self._may_discard or not self.form.is_edited():
            return True

        def discard() -> None:
            self._may_discard = True
            self.close_wanted.emit()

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
            taken = set(self._library.current.agents)
            self.form = AgentForm(self._services, agent, self._project, taken, self.remark)
            self.form.saved.connect(lambda saved: spawn(self, self._reopen(key, saved)))
        self._area.setWidget(self.form)
        self._show_list()

    async def _reopen(self, opened_as: str, key: str) -> None:
        """The user may have typed on, or chosen another agent, since the save began."""
        await self._library.load()
        if self._key not in (opened_as, key):
            return
        self._key = key if key in self._library.current.agents else ""
        if self.form.is_edited():
            self._show_list()
        else:
            self._open(self._key)

    def _renew(self) -> None:
        is_outdated = self._key and self._library.current.agents.get(self._key) != self.form.agent
        if is_outdated and not self.form.is_edited():
            self._open(self._key)
        self._show_list()

    def _show_list(self) -> None:
        self.list.show_rows([row_for(*item) for item in self._library.current.agents.items()], self._key)
