"""The Build button that follows a plan."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from tuppence.app.chats import planning
from tuppence.app.chats.chat import Chat
from tuppence.app.services.services import Services
from tuppence.core.actions import Mode
from tuppence.ui.composer.composer import Composer
from tuppence.ui.kit.labels import MODES
from tuppence.ui.kit.layouts import Grow, row
from tuppence.ui.kit.pickers import Picker
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import ElidedLabel, button, label, tooltip
from tuppence.ui.live.bridge import Bridge


class BuildBar(QFrame):
    def __init__(
        self,
        services: Services,
        bridge: Bridge,
        composer: Composer,
        start: Callable[[Callable[[], object]], object],
    ) -> None:
        """`start` begins a run, and shows why if it cannot."""
        super().__init__()
        self._services, self._bridge, self._composer, self._start = services, bridge, composer, start
        self._models: dict[str, str] = {}  # by chat; the chat keeps its own until Build is clicked
        self._words = ElidedLabel(tone="muted")
        self._model = Picker("Model to build with")
        self._model.clicked.connect(self._pick_model)
        self._build = button("Build", self._begin, "primary")
        words = label("Plan ready", "strong"), Grow(self._words)
        self.setLayout(row(*words, self._model, self._build, margins=(14, 8, 8, 8)))
        self.setFocusProxy(self._build)
        styled(self, "card").hide()
        # The composer's choices change whenever the mode or the model does.
        for change in (bridge.switched, bridge.message_added, bridge.chat_changed, composer.choices_changed):
            change.connect(lambda *_: self.refresh())

    @property
    def _chat(self) -> Chat:
        return self._bridge.current.chat

    @property
    def _mode(self) -> Mode:
        return planning.building_mode(self._chat, self._services.settings.config.default_mode)

    def refresh(self) -> None:
        if has_plan := planning.has_plan(self._chat):
            name, meaning = MODES[self._mode]
            self._words.setText(f"Build carries it out in {name} mode")
            self._build.setToolTip(tooltip(f"{name} mode {meaning}."))
            ref = self._models.get(self._chat.info.id) or self._composer.model_ref
            self._model.show_choice(ref.partition("/")[2], ref)
        self.setVisible(has_plan)

    def _pick_model(self) -> None:
        from tuppence.ui.composer.model_picker import ModelPicker

        def choose(ref: str) -> None:
            self._models[self._chat.info.id] = ref
            self.refresh()

        picker = ModelPicker(self._services, self._chat, self._model)
        picker.chosen.connect(choose)
        picker.show()

    def _begin(self) -> None:
        chat = self._chat
        if self._start(lambda: planning.build(chat, self._mode, self._models.get(chat.info.id) or None)):
            self._models.pop(chat.info.id, None)
        self._composer.choices_changed.emit()
