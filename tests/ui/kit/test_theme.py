from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from tuppence.ui.kit.theme import apply_theme


def test_a_widget_that_is_let_go_during_a_restyle_lives_until_its_end(qapp):
    class LetsGo(QWidget):
        def changeEvent(self, event):
            if event.type() == QEvent.Type.PaletteChange and spare:
                spare.clear()
                freed_at_once.append(bool(freed))

    apply_theme("dark")
    spare, freed, freed_at_once = [], [], []
    widget = LetsGo()
    widget.ensurePolished()
    spare.append(QLineEdit())
    spare[0].destroyed.connect(lambda: freed.append(True))
    apply_theme("light")
    assert (freed_at_once, freed) == ([False], [True])
