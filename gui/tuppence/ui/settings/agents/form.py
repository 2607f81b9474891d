"""Edits an agent, and saves it as Markdown."""

import re
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from tuppence.app.services.agent_files import AgentFiles
from tuppence.app.services.services import Services
from tuppence.core.errors import SettingsError
from tuppence.definitions.kinds import AgentDefinition
from tuppence.definitions.restrictions import TOOLS, Restrictions
from tuppence.ui.kit.file_dialogs import folder_link
from tuppence.ui.kit.forms import form, number_in, number_text
from tuppence.ui.kit.labels import origin
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.pickers import Menu, Picker
from tuppence.ui.kit.tasks import spawned
from tuppence.ui.kit.text_box import TextBox
from tuppence.ui.kit.theme import styled, zoomed
from tuppence.ui.kit.widgets import Remark, button, checkbox, field, label, named
from tuppence.ui.settings.page import MARGINS
from tuppence.ui.settings.rule_table import RuleTable

_IN_PROJECT = {"All my projects": False, "This project": True}
_MCP_TOOLS = "*__*"


class AgentForm(QWidget):
    saved = Signal(str)  # the agent's key

    def __init__(
        self,
        services: Services,
        agent: AgentDefinition | None,
        project: Path | None,
        taken: set[str],
        remark: Remark,
    ) -> None:
        super().__init__()
        self._catalog, self.agent, self._taken, self.remark = services.catalog, agent, taken, remark
        self._files = AgentFiles(services.folders.config, services.approvals, project)
        shown = agent or self._files.new("", in_project=False)
        self._is_own = bool(agent and agent.is_editable)
        self._name = field("Agent's name", shown.id, "Such as tester")
        self._description = field("Description", shown.description)
        places = list(_IN_PROJECT)[: 2 if project else 1]
        self._place = Picker.among("Saved for", places, places[0])
        self._model = field("Model", shown.model, "The chat's model")
        known = Picker("Known models", self._models, "", "Choose")
        self._temperature = field("Temperature", number_text(shown.temperature), "The model's own")
        self._context = field("Context length", number_text(shown.context_length), "The model's own")
        self._prompt = named(styled(TextBox(shown.body), "field"), "System prompt")
        self._prompt.setFixedHeight(zoomed(160))
        offered = shown.restrictions.tools
        self._tools = {
            name: checkbox("MCP tools" if name == _MCP_TOOLS else name, offered is None or name in offered)
            for name in dict.fromkeys((*TOOLS, _MCP_TOOLS, *(offered or ())))
        }
        ticks = QGridLayout()
        ticks.setSpacing(6)
        for index, box in enumerate(self._tools.values()):
            ticks.addWidget(box, *divmod(index, 3))
        self._rules = RuleTable(shown.restrictions.rules)
        lines = form(
            *([] if agent else [("Name", row(self._name, self._place))]),
            ("Description", self._description),
            ("Model", row(self._model, known)),
            ("Temperature", row(self._temperature, label("Context"), self._context)),
            ("Prompt", self._prompt),
            ("Tools", ticks),
            ("Permissions", self._rules),
        )
        title = row(label(shown.id or "New agent", "title"), STRETCH)
        if agent and not agent.is_bundled:
            title.addWidget(folder_link(agent.path.parent, "Show its folder"))
        if self._is_own:
            title.addWidget(button("Delete…", self._confirm_deletion, "flat", "bad"))
        about = label(self._about(), "small", "bad" if shown.problem else "muted", wrap=True)
        self.setLayout(column(title, about, *([] if shown.problem else [lines]), STRETCH, margins=MARGINS))
        self._as_opened = self._texts()

    def is_edited(self) -> bool:
        return self._texts() != self._as_opened

    def _about(self) -> str:
        if not self.agent:
            return "It is saved as ordinary Markdown. Of the rules that match a call, the last wins."
        if self.agent.problem:
            return f"{origin(self.agent)} cannot be used. {self.agent.problem}"
        return origin(self.agent) + ("" if self._is_own else " · Saving makes your own copy.")

    def _texts(self) -> tuple[object, ...]:
        boxes = (self._name, self._description, self._model, self._temperature, self._context)
        return *(box.text() for box in boxes), self._prompt.toPlainText(), self._restrictions()

    def _restrictions(self) -> Restrictions:
        ticked = tuple(name for name, box in self._tools.items() if box.isChecked())
        was_all = not self.agent or self.agent.restrictions.tools is None
        tools = None if was_all and len(ticked) == len(self._tools) else ticked
        return Restrictions(tools, self._rules.rules())

    @spawned
    async def save(self) -> None:
        agent, name = self.agent, re.sub(r"\s+", "-", self._name.text().strip())
        if agent and agent.problem:
            raise SettingsError("Mend this file in an editor. Its change shows here at once.")
        if not agent and (not re.fullmatch(r"\w[\w.-]*", name) or name.lower() in self._taken):
            raise SettingsError("Give it a name of letters, digits and hyphens that no other agent has.")
        if not (agent and self._is_own):
            in_project = agent.is_from_project if agent else _IN_PROJECT[self._place.choice]
            agent = self._files.new(name, in_project, like=agent)
        edited = replace(
            agent,
            description=self._description.text().strip(),
            model=self._model.text().strip(),
            temperature=number_in(self._temperature, float),
            context_length=number_in(self._context, int),
            body=self._prompt.toPlainText(),
            restrictions=self._restrictions(),
        )
        texts = self._texts()
        self.agent = await self._files.save(edited, self.agent if self._is_own else None)
        self._is_own, self._as_opened = True, texts
        self.remark.say("Saved.", "good")
        self.saved.emit(self.agent.id.lower())

    def _models(self, menu: Menu) -> None:
        menu.add("The chat's model", self._model.clear)
        for provider in self._catalog.usable_providers():
            for model in self._catalog.models(provider):
                menu.add(model.ref, partial(self._model.setText, model.ref))

    def _confirm_deletion(self) -> None:
        self.remark.confirm("Delete this agent's file?", "Delete", self._delete)

    @spawned
    async def _delete(self) -> None:
        assert self.agent
        await self._files.delete(self.agent)
        self._as_opened = self._texts()  # nothing is left to save
        self.remark.hide()
        self.saved.emit(self.agent.id.lower())
