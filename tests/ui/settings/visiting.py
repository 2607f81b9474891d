"""What a user does in Settings."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.ui.looking import click
from tests.waiting import until

KEY = "sk-test-0123456789abcd"


async def open_tab(open_window):
    window = await open_window()
    await click("Settings")
    tabs = await until(lambda: window.settings and window.settings.tabs)
    [index] = [at for at in range(tabs.count()) if tabs.tabText(at) == "MCP servers"]
    QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(index).center())
    return window


def use(config, ref):
    config.write_text(
        f'default_model = "{ref}"\n' + config.read_text().replace('default_model = "lab/m"', "")
    )


def nowhere_on_disk(home, secret):
    return not any(secret.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def back_to_chat(window):
    await click("Close")
    window.activateWindow()
    await until(window.isActiveWindow)
