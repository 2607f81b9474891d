"""The text box with its pickers."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QSizePolicy

from tuppence.app.chats.chat import Chat
from tuppence.app.projects.files import FileFinder
from tuppence.app.services.services import Services
from tuppence.core.actions import DEFAULT_AGENT, Mode, names_plan
from tuppence.core.errors import SettingsError, TuppenceError
from tuppence.core.messages import Attachment
from tuppence.core.text import shortened
from tuppence.ui.composer.check_picker import CheckPicker
from tuppence.ui.composer.editor import Editor
from tuppence.ui.composer.estimate import Estimate
from tuppence.ui.composer.file_picker import FilePicker
from tuppence.ui.composer.mode_picker import ModePicker
from tuppence.ui.composer.send_button import SendButton
from tuppence.ui.composer.tray import Tray
from tuppence.ui.kit.icons import icon_button
from tuppence.ui.kit.labels import home_relative
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.pickers import Menu, Picker, open_menu
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.theme import styled, zoomed
from tuppence.ui.live.bridge import Bridge
from tuppence.ui.live.live_library import LiveLibrary

if TYPE_CHECKING:
    from tuppence.core.attempts import AttemptPlan

_ROOM_FOR_PROJECT, _ROOM_FOR_CHECK, _ROOM_FOR_EFFORT = 700, 560, 460
_READABLE_MODEL = 160
_DESCRIBE = "Describe a task. @ attaches a file, / lists commands, ! runs in the shell"
_STEER = "Steer the task, or add to it. @ attaches a file"
_CHOOSE = "Choose an attempt to go on from it"


class Composer(QFrame):
    submitted = Signal()
    project_chosen = Signal(Path)
    choices_changed = Signal()
    failed = Signal(TuppenceError)
    agents_wanted = Signal()
    several_wanted = Signal()
    welcome_wanted = Signal()

    def __init__(
        self,
        services: Services,
        bridge: Bridge,
        library: LiveLibrary,
        recent_projects: Callable[[], Iterable[str]],
    ) -> None:
        super().__init__()
        self._services = services
        self._bridge = bridge
        self._library = library
        self._recent_projects = recent_projects
        self._plans: dict[str, AttemptPlan] = {}  # by chat; never stored, so that none runs by surprise
        self._boards_plan: AttemptPlan | None = None
        self.editor = Editor()
        self.tray = Tray(services, bridge, self.editor)
        self.files = FilePicker(FileFinder(services.folders), bridge, self.editor, library)
        self.attach = icon_button("paperclip", "Attach", lambda: open_menu(self.attach, self._attachables))
        self.attach.setToolTip("Attach files or images. You can also drop or paste them.")
        self._waiting: Chat | None = None  # its message is sent once its attachments are read
        self.project = Picker("Project", self._projects)
        self.agent = Picker("Agent", self._agents)
        self.model = Picker("Model")
        self.model.setSizePolicy(
            QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed
        )  # a cloud's ids are long
        self.effort = Picker("Thinking effort", self._efforts)
        self.mode = ModePicker(self._chat.info.mode, "flat")
        self.mode.chosen.connect(self._choose_mode)
        self.check = CheckPicker(services, bridge)
        self.check.chosen.connect(self.choices_changed)
        self._shown_model, self._has_efforts = "", False
        self._room: list[bool] = []
        self.estimate = Estimate(services, bridge, self.editor, self.tray.draft, lambda: self.model_ref)
        self.send = SendButton(bridge, self._submit)
        pickers = self.project, self.agent, self.model, self.effort, self.mode, self.check
        bar = row(self.attach, *pickers, STRETCH, self.estimate, 8, self.send, spacing=2)
        self.setLayout(column(self.files, self.tray, self.editor, bar, margins=(10, 10, 12, 8), spacing=4))
        self.setFocusProxy(self.editor)
        styled(self, "composer")
        self.model.clicked.connect(self.pick_model)
        self.editor.submitted.connect(self._submit)
        self.editor.textChanged.connect(self._enable_send)
        self.choices_changed.connect(self.show_choices)
        self.tray.draft.changed.connect(self._enable_send)
        self.tray.draft.changed.connect(self._invite)
        self.tray.settled.connect(self._submit_waiting)
        self.tray.take_drops_on(self)
        self.files.file_chosen.connect(lambda path: self.tray.attach_files([path]))
        self.files.resource_chosen.connect(lambda it: self.tray.attach_resource(library.servers, it))
        bridge.switched.connect(self.show_choices)
        bridge.message_added.connect(self._follow_model)
        bridge.status_changed.connect(self._invite)
        library.changed.connect(self.show_choices)
        self.show_choices()

    @property
    def _chat(self) -> Chat:
        return self._bridge.current.chat

    @property
    def model_ref(self) -> str:
        """The model that would answer, which may be the agent's own."""
        info = self._chat.info
        if not self._library.loaded.is_set():
            return info.model
        from tuppence.app.runs.blueprint import model_for

        try:
            return model_for(self._services.catalog, info, self._library.current.agent(info.agent))[0].ref
        except SettingsError:
            return info.model

    @property
    def plan(self) -> "AttemptPlan | None":
        """The attempts that sending starts, if the user has chosen any."""
        return self._plans.get(self._chat.info.id)

    def choose_plan(self, chat: Chat, plan: "AttemptPlan | None") -> None:
        self._plans.pop(chat.info.id, None)
        if plan:
            self._plans[chat.info.id] = plan
        self.choices_changed.emit()

    def show_attempts(self, plan: "AttemptPlan | None") -> None:
        """The plan of the board that is shown. Its choices are fixed."""
        if plan != self._boards_plan:
            self._boards_plan = plan
            self.choices_changed.emit()

    @property
    def _agent_name(self) -> str:
        name = self._chat.info.agent
        is_mode = self._library.loaded.is_set() and self._library.current.means_plan(name)
        return name if name and not is_mode else DEFAULT_AGENT

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return self.tray.draft.current

    def set_attachments(self, attachments: tuple[Attachment, ...]) -> None:
        self.tray.draft.keep(self._chat, attachments)

    def clear_attachments(self) -> None:
        self.set_attachments(())

    def _follow_model(self) -> None:
        """The model changes during a run if the user refuses the one that a project's file names."""
        if self._shown_model != self.model_ref:
            self.show_choices()

    def show_choices(self) -> None:
        info, project = self._chat.info, self._chat.project
        name = (project.name or str(project)) if project else "Choose a project"
        self.project.show_choice(name, info.project)
        if names_plan(info.agent) and info.mode is not Mode.PLAN:
            spawn(self, self._follow_agent(self._chat))
        self.agent.show_choice(self._agent_name.capitalize())
        self._shown_model = ref = self.model_ref
        if plan := self._boards_plan or self.plan:
            self.model.show_choice(_plan_text(plan), ", ".join(it.name for it in plan.entrants))
        else:
            self.model.show_choice(ref.partition("/")[2] or "Choose a model", ref)
        self.mode.show_mode(Mode.AUTO if plan else info.mode)
        self.mode.setDisabled(bool(plan))
        for picker in (self.agent, self.check):
            picker.setDisabled(bool(self._boards_plan))
        levels = self._effort_levels()
        self.effort.show_choice(info.effort.capitalize() if info.effort in levels else "Effort")
        self._has_efforts = bool(levels) and not plan
        self._fit()
        self._enable_send()
        self._invite()
        self.estimate.renew()

    def pick_model(self) -> None:
        from tuppence.ui.composer.model_picker import ModelPicker

        picker = ModelPicker(
            self._services, self._chat, self.model, offers_several=not self._chat.info.has_attempts
        )
        picker.several_wanted.connect(self.several_wanted)
        picker.chosen.connect(self.choose_model)
        picker.welcome_wanted.connect(self.welcome_wanted)
        picker.show()

    def choose_model(self, ref: str) -> None:
        if not ref:
            return
        self._plans.pop(self._chat.info.id, None)
        self._choose(model=ref)
        self.tray.dismiss()
        spawn(self, self._services.settings.change({("default_model",): ref}), self.failed.emit)

    def pick_project(self, then: Callable[[], object] | None = None) -> None:
        from tuppence.ui.kit.file_dialogs import ask_for_folder

        def choose(folder: Path) -> None:
            self.project_chosen.emit(folder)
            if then:
                then()

        ask_for_folder(self, "Choose the project's folder", self._chat.project or Path.home(), choose)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._room != self._room_now():
            self._fit()

    def _room_now(self) -> list[bool]:
        return [self.width() < zoomed(it) for it in (_ROOM_FOR_PROJECT, _ROOM_FOR_CHECK, _ROOM_FOR_EFFORT)]

    def _fit(self) -> None:
        """Hide the project picker in a narrow window: the header names the project too."""
        self._room = is_narrow, is_brief, is_tight = self._room_now()
        # Beside a wide Changes tab, the model's name matters more than the estimate or an effort that is not set.
        self.estimate.setHidden(is_tight or bool(self._boards_plan or self.plan))
        self.effort.setVisible(self._has_efforts and not (is_tight and self.effort.choice == "Effort"))
        self.project.setHidden(bool(self._chat.project) and is_narrow)
        self.check.show_check(is_brief)
        self.model.setMinimumWidth(
            0 if is_narrow else min(self.model.sizeHint().width(), zoomed(_READABLE_MODEL))
        )

    def _attachables(self, menu: Menu) -> None:
        menu.add("A file of the project (@)", self.files.begin).setEnabled(bool(self._chat.project))
        menu.add("Files or images…", self.tray.browse)
        if servers := self._library.servers:
            menu.add("A resource of an MCP server…", lambda: self.tray.attach_resource(servers))

    def _submit(self) -> None:
        self._bridge.draft_wanted.emit()
        self.tray.place_comments()
        self._submit_once_read()

    def _submit_once_read(self) -> None:
        if self.tray.reading:
            self._waiting = self._chat
        elif self._sends_images and (blind := self._blind_model()):
            why = f"{blind} cannot see images. Choose a model with vision, or remove the images."
            self.tray.refuse(why, {"Choose another model": self.pick_model})
        else:
            self.tray.dismiss()
            self.submitted.emit()

    def _submit_waiting(self, all_attached: bool) -> None:
        waiting, self._waiting = self._waiting, None
        if all_attached and waiting is self._chat:
            self._submit_once_read()

    @property
    def _sends_images(self) -> bool:
        is_for_model = not (self.editor.is_shell_command or self.editor.text.strip() == "/model")
        return is_for_model and any(it.image for it in self.attachments)

    def _blind_model(self) -> str:
        refs = [str(it.model) for it in self.plan.entrants] if self.plan else [self.model_ref]
        try:
            return next((it for it in refs if not self._services.catalog.model(it).sees), "")
        except SettingsError:
            return ""  # sending asks for a model

    def _choose(self, **choices: Any) -> None:
        self._chat.choose(**choices)
        self.choices_changed.emit()

    def _choose_mode(self, mode: Mode) -> None:
        from tuppence.app.chats import planning

        planning.choose_mode(
            self._chat, self._library.current if self._library.loaded.is_set() else None, mode
        )
        self.choices_changed.emit()

    async def _follow_agent(self, chat: Chat) -> None:
        from tuppence.app.chats import planning

        planning.follow_names(chat, await self._services.library.load(chat.project))
        if chat.info.mode is Mode.PLAN:
            self.choices_changed.emit()

    def _invite(self) -> None:
        text = _STEER if self._bridge.current.spinner.status else _DESCRIBE
        if any(it.comment for it in self.attachments):
            text = "Add a note, or just send"
        if self._boards_plan:
            text = _CHOOSE
        if text != self.editor.placeholderText():
            self.editor.setPlaceholderText(text)

    def _enable_send(self) -> None:
        self.send.follow_draft(bool(self.attachments) or not self.editor.document().isEmpty())

    def _projects(self, menu: Menu) -> None:
        for folder in map(Path, list(self._recent_projects())[:12]):
            choose = partial(self.project_chosen.emit, folder)
            menu.add(home_relative(folder), choose, folder == self._chat.project)
        menu.addSeparator()
        menu.add("Open a folder…", self.pick_project)

    def _agents(self, menu: Menu) -> None:
        for agent in self._library.current.agents.values() if self._library.loaded.is_set() else ():
            if agent.in_picker:
                text = f"{agent.id}: {shortened(agent.problem or agent.description, 70)}".removesuffix(": ")
                is_current = agent.id.lower() == self._agent_name.lower()
                item = menu.add(text, partial(self._choose, agent=agent.id), is_current and not agent.problem)
                item.setEnabled(not agent.problem)
        menu.addSeparator()
        menu.add("Create and edit agents…", self.agents_wanted.emit)

    def _efforts(self, menu: Menu) -> None:
        levels = self._effort_levels()
        current = self._chat.info.effort if self._chat.info.effort in levels else ""
        for level in ("", *levels):
            text = level.capitalize() or "The model's default"
            menu.add(text, partial(self._choose, effort=level), level == current)

    def _effort_levels(self) -> tuple[str, ...]:
        try:
            return self._services.catalog.model(self.model_ref).traits.efforts
        except SettingsError:
            return ()


def _plan_text(plan: "AttemptPlan") -> str:
    return f"{len(plan.entrants)} attempts, {'a race' if plan.is_race else 'cheapest first'}"
