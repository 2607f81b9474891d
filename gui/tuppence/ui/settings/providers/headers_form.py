"""The headers that go with every request to one provider."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from tuppence.app.providers.editor import HeaderLine, ProviderEditor
from tuppence.core.errors import SettingsError
from tuppence.settings.headers import needs_keyring
from tuppence.ui.kit.forms import keyring_advice
from tuppence.ui.kit.icons import icon_button, icon_text_button
from tuppence.ui.kit.layouts import STRETCH, clear, column, row
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.kit.widgets import Remark, button, checkbox, field, hint, label

_ABOUT = "Sent with every request to this provider. A secret value is kept in your keyring; ${NAME} reads a variable."


class HeaderRow(QWidget):
    def __init__(self, line: HeaderLine, on_enter: Callable[[], object]) -> None:
        super().__init__()
        self._stored_as = line.name if line.value is None else None
        self.name = field("Header", line.name, "Name")
        placeholder = "Kept as it is" if self._stored_as else "Value"
        self.value = field("Header's value", line.value or "", placeholder)
        self.secret = checkbox("Secret", line.is_secret)
        self._is_ticked_by_user = line.is_secret
        self.remove = icon_button("x", "Remove header", self.hide)
        self.setLayout(row(self.name, self.value, self.secret, self.remove))
        for box in (self.name, self.value):
            box.textChanged.connect(self._show_secrecy)
            box.returnPressed.connect(on_enter)
        self.secret.clicked.connect(self._ticked)
        self._show_secrecy()

    def line(self) -> HeaderLine | None:
        """None for a row that is blank or removed."""
        name, value = self._typed()
        if self.isHidden() or not (name or value):
            return None
        if value or not self._stored_as:
            return HeaderLine(name, value, self._is_ticked_by_user)
        if name != self._stored_as:
            raise SettingsError(f"Enter the value of {self._stored_as} again, as its name has changed.")
        return HeaderLine(name, None)

    def _typed(self) -> tuple[str, str]:
        return self.name.text().strip().removesuffix(":"), self.value.text().strip()

    def _ticked(self) -> None:
        self._is_ticked_by_user = self.secret.isChecked()
        self._show_secrecy()

    def _show_secrecy(self) -> None:
        name, value = self._typed()
        must_be = needs_keyring(name, value) or bool(self._stored_as and not value)
        self.secret.setChecked(must_be or self._is_ticked_by_user)
        self.secret.setEnabled(not must_be)
        modes = QLineEdit.EchoMode
        self.value.setEchoMode(modes.Password if self.secret.isChecked() else modes.Normal)


class HeadersForm(QWidget):
    saved = Signal()

    def __init__(self, editor: ProviderEditor) -> None:
        super().__init__()
        self._editor = editor
        self._saving = Latest(self, lambda error: self.remark.say(keyring_advice(error), "bad"))
        self.rows: list[HeaderRow] = []
        self._lines, self.remark = column(), Remark()
        self._about = hint(_ABOUT)
        self.add = icon_text_button(
            "plus", "Add a header", lambda: self._add(HeaderLine("", "")).name.setFocus(), "link"
        )
        self.save = button("Save headers", self._submit)
        buttons = row(self.add, STRETCH, self.save)
        self.setLayout(column(label("HEADERS", "heading"), self._about, self._lines, buttons, self.remark))
        self._show_saved()

    def _show_saved(self) -> None:
        clear(self._lines)
        self.rows = []
        self._about.hide()
        self.save.hide()
        for line in self._editor.headers():
            self._add(line)

    def _add(self, line: HeaderLine) -> HeaderRow:
        self.rows.append(added := HeaderRow(line, self._submit))
        self._lines.addWidget(added)
        for widget in (added, self._about, self.save):
            widget.show()
        return added

    def _submit(self) -> None:
        self._saving.start_if_idle(self._save)

    async def _save(self) -> None:
        lines = [line for it in self.rows if (line := it.line())]
        self.remark.say("Saving. If your keyring asks for its password, answer it.")
        await self._editor.save_headers(lines)
        self._show_saved()
        self.remark.say("Saved.", "good")
        self.saved.emit()
