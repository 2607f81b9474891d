from PySide6.QtCore import QObject

from tuppence.ui.kit.tasks import PacedTimer


def test_the_first_change_shows_soon_and_the_next_waits_for_the_pace(qtbot):
    owner, shown = QObject(), []
    timer = PacedTimer(owner, 1, 600_000, lambda: shown.append(True))
    timer.schedule()
    qtbot.waitUntil(lambda: shown == [True])
    timer.schedule()
    assert timer.interval() > 500_000
