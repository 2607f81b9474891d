import pytest
from PySide6.QtGui import QFontMetrics

from tuppence.core.actions import Label
from tuppence.core.messages import ToolResult
from tuppence.ui.kit.theme import set_zoom
from tuppence.ui.transcript.model import TranscriptModel
from tuppence.ui.transcript.view import Transcript
from tuppence.ui.transcript.widgets.disclosure import DisclosureWidget


@pytest.fixture
def words_for(qtbot):
    def words_for(subject):
        view = Transcript()
        qtbot.addWidget(view)
        view.set_model(TranscriptModel([ToolResult("c1", "read", "text", Label("Read", subject))]))
        view.resize(900, 600)
        view.show()
        view.grab()
        return view.findChild(DisclosureWidget).controls()[0].words

    yield words_for
    set_zoom(100)


def test_a_name_cannot_reorder_itself_to_pass_for_another(words_for):
    assert words_for("a\u202etxt.exe")[-1].text.text() == "a\ufffdtxt.exe"


def test_the_room_for_the_icon_grows_with_the_zoom(words_for):
    usual = words_for("a.py")[0].box.left()
    set_zoom(200)
    assert words_for("a.py")[0].box.left() == 2 * usual


def test_the_verb_and_the_subject_stand_on_one_line(words_for):
    assert len({it.box.top() + QFontMetrics(it.font).ascent() for it in words_for("a.py")}) == 1
