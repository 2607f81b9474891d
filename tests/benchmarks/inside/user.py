"""A user's hands and eyes. Input joins Qt's queue, and so waits its turn as real input does."""

import asyncio
import time

from PySide6 import QtCore, QtGui, QtWidgets  # by module, since naming a class is what makes PySide build it


def milliseconds_since(moment):
    return (time.perf_counter() - moment) * 1000


def press(window, key, text="", on=None):
    """`key` is the name of a Qt.Key, without its prefix."""
    code, plain = QtCore.Qt.Key[f"Key_{key}"], QtCore.Qt.KeyboardModifier.NoModifier
    for kind in (QtCore.QEvent.Type.KeyPress, QtCore.QEvent.Type.KeyRelease):
        QtWidgets.QApplication.postEvent(on or window.focusWidget(), QtGui.QKeyEvent(kind, code, plain, text))


async def type_text(window, text):
    for letter in text:
        press(window, letter.upper(), letter)
        await asyncio.sleep(0.08)


def turn_wheel(widget, notches):
    place, qt = QtCore.QPointF(50, 50), QtCore.Qt
    turn = QtCore.QPoint(), QtCore.QPoint(0, 120 * notches)
    state = qt.MouseButton.NoButton, qt.KeyboardModifier.NoModifier, qt.ScrollPhase.NoScrollPhase, False
    QtWidgets.QApplication.postEvent(widget, QtGui.QWheelEvent(place, place, *turn, *state))


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.001)


class _PaintWatch(QtCore.QObject):
    def __init__(self, condition):
        super().__init__()
        self.seen, self._condition = asyncio.Event(), condition

    def eventFilter(self, watched, event):
        if event.type() == QtCore.QEvent.Type.Paint and self._condition():
            self.seen.set()
        return False


async def painted(widget, condition):
    """Returns after the first frame that draws `widget` while `condition` holds."""
    watch = _PaintWatch(condition)
    widget.installEventFilter(watch)
    await asyncio.wait_for(watch.seen.wait(), 30)
    widget.removeEventFilter(watch)


async def transcript_painted(window, chat_id):
    await until(lambda: window.chat_page.transcript)
    view = window.chat_page.transcript.viewport()

    def has_rows():
        rows = view.findChildren(QtWidgets.QWidget)
        return window.bridge.current.chat.info.id == chat_id and any(row.isVisible() for row in rows)

    view.update()  # in case the frame came first: this errs towards a longer time
    await painted(view, has_rows)


async def settled(window):
    """The window has loaded all that it loads unasked, and has the keyboard."""
    await window.painted.wait()
    window.activateWindow()
    await until(lambda: window.isActiveWindow() and window.chat_page.transcript and window.sidebar.list.rows)
    await asyncio.sleep(0.2)


async def send(window):
    """Press Enter, and give the run."""
    chat = window.bridge.current.chat
    press(window, "Return")
    await until(lambda: chat.run)
    return chat.run.task


async def ended(run, outcome="done"):
    end = await run
    assert end.outcome.name.lower() == outcome, end


async def ask(window):
    await type_text(window, "go")
    await ended(await send(window))


class Stalls:
    """Within the block, `gaps` collects the milliseconds between the ticks of a 1 ms timer."""

    def __enter__(self):
        self.gaps, self._last = [], time.perf_counter()
        self._timer = QtCore.QTimer(interval=1, timerType=QtCore.Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        return self

    def __exit__(self, *_):
        self._timer.stop()
        self._tick()

    def _tick(self):
        self.gaps.append(milliseconds_since(self._last))
        self._last = time.perf_counter()
