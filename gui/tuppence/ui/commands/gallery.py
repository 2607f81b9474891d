"""Every command that applies here, beside the form of the chosen one."""

from PySide6.QtWidgets import QWidget

from tuppence.app.mcp.prompts import PromptCommand
from tuppence.app.services.services import Services
from tuppence.core.messages import Attachment
from tuppence.definitions.kinds import CommandDefinition, Definition
from tuppence.ui.commands.form import CommandForm, StartPlan
from tuppence.ui.commands.prompt_form import PromptForm
from tuppence.ui.kit.file_dialogs import folder_link
from tuppence.ui.kit.forms import scrolled
from tuppence.ui.kit.labels import origin, row_for
from tuppence.ui.kit.layouts import STRETCH, column, frame, page_header, row, split
from tuppence.ui.kit.row_list import ListRow, RowList
from tuppence.ui.kit.widgets import field, label
from tuppence.ui.live.bridge import Bridge
from tuppence.ui.live.live_library import LiveLibrary


class Gallery(QWidget):
    def __init__(self, services: Services, bridge: Bridge, library: LiveLibrary, start: StartPlan) -> None:
        super().__init__()
        self._services, self._bridge, self._library, self._start = services, bridge, library, start
        self._chosen = ""
        self._shown: Definition | None = None
        self._made_for: tuple[object, ...] = ()
        self.attachments: tuple[Attachment, ...] = ()  # the composer's, which go with the command
        self.search = field("Search commands", placeholder="Search")
        self.list = RowList("Commands", two_lines=True)
        self._area = scrolled(QWidget())
        own = folder_link(services.folders.config / "commands", "My commands")
        panes = split(column(self.search, self.list, row(own, STRETCH)), column(self._area), "list")
        self.setLayout(column(page_header(label("Commands", "strong")), panes, spacing=0))
        self.search.textChanged.connect(self._show_list)
        self.list.chosen.connect(self.choose)
        library.changed.connect(self._renew)

    def choose(self, key: str = "", arguments: str = "") -> None:
        library = self._library.current
        first = next((id for id, it in library.commands.items() if not it.problem), "")
        self._chosen = key or self._chosen or first
        command, info = library.commands.get(self._chosen), self._bridge.current.chat.info
        made_for = info.id, info.model, info.agent, info.mode, self.attachments
        if arguments or (command, made_for) != (self._shown, self._made_for):  # otherwise keep the form
            self._shown, self._made_for = command, made_for
            self._area.setWidget(self._page_for(command, arguments))
        if page := self._area.widget():
            page.setFocus()
        self._show_list()

    def _page_for(self, command: CommandDefinition | None, arguments: str) -> QWidget:
        if not command or command.problem:
            return _without_form(command)
        info = self._bridge.current.chat.info
        given = info, arguments, self.attachments, self._start
        if isinstance(command, PromptCommand):
            return PromptForm(self._services.mcp, command, *given)
        return CommandForm(self._services, self._library.current, command, *given)

    def _renew(self) -> None:
        if self.isVisible() and self._library.current.commands.get(self._chosen) != self._shown:
            self.choose()
        self._show_list()

    def _show_list(self) -> None:
        words = self.search.text().lower().split()
        commands = self._library.current.commands
        found = [
            row_for(key, it, "/")
            for key, it in commands.items()
            if all(w in f"{key} {it.description}".lower() for w in words)
        ]
        found.sort(key=lambda it: bool(commands[it.key].problem))
        self.list.show_rows(found or [ListRow("", "Nothing matches")], self._chosen)


def _without_form(broken: Definition | None) -> QWidget:
    lines = column(margins=(28, 24, 28, 20), spacing=12)
    if broken:
        lines.addWidget(label(f"/{broken.id}", "title", wrap=True))
        lines.addWidget(label(f"{origin(broken)} cannot be used. {broken.problem}", tone="bad", wrap=True))
        lines.addLayout(row(folder_link(broken.path.parent, "Show its folder"), STRETCH))
    else:
        lines.addWidget(label("Choose a command.", tone="muted"))
    lines.addStretch()
    return frame(lines)
