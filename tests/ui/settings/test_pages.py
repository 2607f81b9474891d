import sys
from types import SimpleNamespace

from tests.ui.looking import click, see
from tests.waiting import until
from tuppence.ui.kit.widgets import checkbox, label
from tuppence.ui.settings.dialog import PAGES
from tuppence.ui.settings.page import SettingsPage


class TrialPage(SettingsPage):
    def __init__(self, context):
        super().__init__()
        self.saved = checkbox("It is saved")
        self.lay_out(label(f"Trial in {context.chat.project.name}"), self.saved, spacing=12)

    def may_close(self):
        return self.saved.isChecked()


async def test_a_new_page_is_one_class_and_one_line(open_window, config, monkeypatch):
    monkeypatch.setitem(sys.modules, "tuppence.ui.settings.trial", SimpleNamespace(TrialPage=TrialPage))
    monkeypatch.setitem(PAGES, "Trial", "trial:TrialPage")
    window = await open_window()
    await click("Settings")
    window.settings.show_tab("Trial")
    await see("Trial in shop")
    window.settings.show_tab("General")
    await click("Close")
    await see("Trial in shop")
    await click("It is saved")
    await click("Close")
    await until(window.settings.isHidden)
