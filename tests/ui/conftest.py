import pytest

from tests.waiting import until
from tuppence.app.application import Application
from tuppence.ui.window.launch import close_window, show_window


@pytest.fixture
def open_window(home, project, closers):
    """Opens the real window. Opening it again is a restart."""
    opened = []

    async def close():
        for app, window in opened:
            window.close()
            await close_window(app, window)
        opened.clear()

    async def open_window(folder=project):
        await close()
        app = Application()
        window = show_window(app, folder)
        window.resize(1360, 860)
        opened.append((app, window))
        await window.load()
        await until(window.isActiveWindow)
        return window

    closers.append(close)
    return open_window
