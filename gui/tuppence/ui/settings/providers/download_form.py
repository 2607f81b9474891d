"""Downloads a model into Ollama."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from tuppence.app.providers.downloads import Downloads
from tuppence.core.text import size_in_words
from tuppence.llm.models.providers import Provider
from tuppence.ui.kit.layouts import column, row
from tuppence.ui.kit.tasks import Timer
from tuppence.ui.kit.widgets import Remark, button, field, label, named


class DownloadForm(QWidget):
    finished = Signal()

    def __init__(self, downloads: Downloads, provider: Provider, wanted: str) -> None:
        super().__init__()
        self._downloads, self._provider = downloads, provider
        self.name = field("Model to download", wanted, "A name from ollama.com/library, such as qwen3:8b")
        self._start = button("Download", self._begin, "primary")
        self._cancel = button("Cancel", lambda: downloads.latest[provider.id].task.cancel())
        self.bar = named(QProgressBar(textVisible=False), "Download progress")
        self.remark = Remark()
        controls = row(self.name, self._start, self._cancel)
        self.setLayout(column(label("DOWNLOAD A MODEL", "heading"), controls, self.bar, self.remark))
        self.name.returnPressed.connect(self._start.click)
        self._poll = Timer(self, 100, self._show, repeats=True)
        self._show()

    def _begin(self) -> None:
        # People paste the whole command from a model's page.
        if words := self.name.text().split():
            self._downloads.start(self._provider, words[-1])
            self._show()
        else:
            self.remark.say("Type the name of a model, such as qwen3:8b.", "bad")

    def _show(self) -> None:
        download = self._downloads.latest.get(self._provider.id)
        was_active, is_active = self._poll.isActive(), bool(download and not download.task.done())
        self._start.setVisible(not is_active)
        self._start.setEnabled(not is_active)
        self._cancel.setVisible(is_active)
        self.bar.setVisible(is_active)
        if download and is_active:
            self._poll.start()
            self.bar.setValue(100 * download.done // (download.total or 1))
            amount = f": {size_in_words(download.done)} of {size_in_words(download.total)}"
            self.remark.say(f"Downloading {download.name}{amount if download.total else '…'}")
        elif download:
            self._poll.stop()
            if download.task.cancelled():
                self.remark.say(
                    f"Cancelled. Downloading {download.name} again goes on from where it stopped."
                )
            elif download.problem:
                self.remark.say(download.problem, "bad")
            else:
                self.remark.say(f"{download.name} is ready.", "good")
            if was_active:
                self.finished.emit()
