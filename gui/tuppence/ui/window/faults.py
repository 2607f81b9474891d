"""Catches the exceptions that nothing else did, and shows them as a report."""

import asyncio
import logging
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import shiboken6
from PySide6.QtCore import QObject, Qt, Signal

from tuppence.app.providers.masking import Masking
from tuppence.core.text import well_formed

if TYPE_CHECKING:
    from tuppence.ui.kit.notices import FaultReport

_QUIET_SECONDS = 3
_LONGEST_REPORT = 20_000


@contextmanager
def reporting_faults(masking: Masking) -> Iterator[None]:
    """Report uncaught exceptions from slots, tasks and threads."""
    reporter, loop = _Reporter(masking), asyncio.get_running_loop()

    def from_loop(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            reporter.raised.emit(error)
        else:
            loop.default_exception_handler(context)

    before = sys.excepthook, threading.excepthook
    sys.excepthook = lambda _kind, error, _trace: reporter.raised.emit(error)
    threading.excepthook = lambda caught: reporter.raised.emit(caught.exc_value)
    loop.set_exception_handler(from_loop)
    try:
        yield
    finally:
        sys.excepthook, threading.excepthook = before
        loop.set_exception_handler(None)
        shiboken6.delete(reporter)


class _Reporter(QObject):
    raised = Signal(object)

    def __init__(self, masking: Masking) -> None:
        super().__init__()
        self._masking = masking
        self._dialog: FaultReport | None = None
        self._last_seen: dict[str, float] = {}
        # Queued: it may come from another thread, or from the middle of a paint.
        self.raised.connect(self._report, Qt.ConnectionType.QueuedConnection)

    def _report(self, error: BaseException) -> None:
        if self._is_repeating(error):
            return
        from tuppence.ui.kit.notices import FaultReport

        text = well_formed("".join(traceback.format_exception(error)))
        text = self._masking.clean(text)[:_LONGEST_REPORT]
        logging.getLogger("tuppence").error("Unexpected exception\n%s", text)
        print(text, file=sys.stderr)
        if not (self._dialog and shiboken6.isValid(self._dialog) and self._dialog.isVisible()):
            self._dialog = FaultReport()
        self._dialog.text.appendPlainText(f"\n{text}")
        self._dialog.show()

    def _is_repeating(self, error: BaseException) -> bool:
        """A fault in a timer or a paint would otherwise reopen the report as fast as it is closed."""
        place, now = "".join(traceback.format_tb(error.__traceback__)), time.monotonic()
        before, self._last_seen[place] = self._last_seen.get(place), now
        return before is not None and now - before < _QUIET_SECONDS
