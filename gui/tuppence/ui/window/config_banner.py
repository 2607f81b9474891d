"""The banner above every page while config.toml cannot be used."""

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices

from tuppence.app.services.services import Services
from tuppence.core.errors import SettingsError
from tuppence.ui.kit.widgets import Remark


class ConfigBanner(Remark):
    reloaded = Signal()  # the file was changed from outside, and can be used

    def __init__(self, services: Services) -> None:
        super().__init__("banner")
        self._settings, self._known = services.settings, services.settings.config
        self._settings.listeners.listen(self._note)

    def check(self) -> None:
        try:
            config = self._settings.load()
        except SettingsError as error:
            self.say(str(error), "bad", {"Open config.toml": self._open, "Check again": self.check})
            return
        self.hide()
        if config != self._known:
            self._note()
            self.reloaded.emit()

    def _note(self) -> None:
        self._known = self._settings.config

    def _open(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._settings.path))
