"""Takes a key, tests it, and saves it in the keyring."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from tuppence.app.providers.key_checks import Check
from tuppence.app.services.services import Services
from tuppence.core.errors import KeyringError, SettingsError
from tuppence.llm.models.providers import Provider
from tuppence.settings.api_keys import MAX_KEY_LENGTH, Key, KeySource, clean_secret, key_variables
from tuppence.ui.kit.layouts import column, row
from tuppence.ui.kit.tasks import Latest, spawn
from tuppence.ui.kit.widgets import Remark, button, field


class KeyForm(QWidget):
    saved = Signal(object)  # the provider

    def __init__(self, services: Services, leading: QWidget, verb: str = "Test and save") -> None:
        """`leading` is placed before the key's field. If it is a text field, it holds the key's name."""
        super().__init__()
        self._services, self._leading = services, leading
        self.provider: Provider | None = None
        self.replacing = ""
        self._testing = Latest(self, lambda error: self.remark.complain(error))
        self.secret = field("Key", placeholder="Paste a key")
        self.secret.setEchoMode(QLineEdit.EchoMode.Password)
        self.secret.setMaxLength(2 * MAX_KEY_LENGTH)
        self.submit = button(verb, self._submit, "primary")
        self.remark = Remark()
        self.setLayout(column(row(leading, self.secret, self.submit), self.remark))
        self.secret.returnPressed.connect(self.submit.click)
        self.secret.textEdited.connect(self.remark.hide)

    def _submit(self) -> None:
        self._testing.start_if_idle(self._test)

    async def _test(self) -> None:
        secret, provider = clean_secret(self.secret.text()), self.provider
        if provider is None:
            raise SettingsError("Choose the provider that this key is from.")
        key = Key(provider.id, self._name(provider), KeySource.KEYRING)
        self.remark.say(f"Testing the key with {provider.name}…")
        check = await self._services.checks.try_secret(provider, key, secret)

        def save() -> None:
            spawn(self, self._save(provider, key.name, secret, check), self.remark.complain)

        if check.problem:
            advice = (
                "Copy it again from the provider's page."
                if check.key_rejected
                else "The key is not tested. Try again, or save it anyway."
            )
            self.remark.say(f"{check.problem} {advice}", "bad", {"Save anyway": save})
        else:
            await self._save(provider, key.name, secret, check)

    async def _save(self, provider: Provider, name: str, secret: str, check: Check) -> None:
        def finish() -> None:
            self.secret.clear()
            self.remark.hide()
            self.saved.emit(provider)

        def keep_in_memory() -> None:
            key = self._services.credentials.hold(provider, name, secret)
            self._services.checks.remember(provider, key, check)
            finish()

        self.remark.say("Saving. If your keyring asks for its password, answer it.")
        try:
            await self._services.checks.save(provider, name, secret, check)
            finish()
        except KeyringError as error:
            why = f"{error} The variable for this key is {key_variables(provider)[0]}."
            self.remark.say(why, "bad", {"Keep it until Tuppence closes": keep_in_memory})

    def _name(self, provider: Provider) -> str:
        taken = {key.name for key in self._services.credentials.keys(provider)}
        typed = self._leading.text().strip() if isinstance(self._leading, QLineEdit) else ""
        if typed and typed == self.secret.text().strip():
            raise SettingsError(
                "The name is stored in a file, so it cannot be the key itself. Choose another."
            )
        if typed in taken and typed != self.replacing:
            raise SettingsError(
                f"There is a key named “{typed}”. Choose another name, or Replace in its menu."
            )
        return typed or self._services.credentials.free_name(provider)
