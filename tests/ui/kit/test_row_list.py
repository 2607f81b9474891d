import pytest

from tuppence.ui.kit import row_list
from tuppence.ui.kit.layouts import column, frame
from tuppence.ui.kit.row_list import ListRow, RowList
from tuppence.ui.kit.theme import apply_theme

ROWS = [
    ListRow("", "Projects"),
    ListRow("shop", "shop", folded=False),
    *(ListRow(str(n), f"Mend the totals of order {n}", "$0.02", dot="good") for n in range(60)),
]


@pytest.fixture
def shown(qtbot):
    apply_theme("light")
    rows = RowList("Chats", backdrop="panel")
    rows.show_rows(ROWS, "1")
    panel = frame(column(rows), "panel")
    qtbot.addWidget(panel)
    panel.resize(240, 400)
    with qtbot.waitExposed(panel):
        panel.show()
    yield rows
    apply_theme("light")


def test_rows_at_rest_are_drawn_once(shown, monkeypatch):
    shown.window().grab()
    written = []
    monkeypatch.setattr(row_list, "_write", lambda _, box, text, *rest: written.append(text) or 0)
    shown.window().grab()
    assert written == ["$0.02", "Mend the totals of order 1"]


@pytest.mark.parametrize(
    "change",
    [
        lambda _: apply_theme("dark"),
        lambda rows: rows.window().resize(150, 400),
        lambda rows: rows.show_rows([ListRow("1", "Renamed"), *ROWS[4:]], "3"),
        lambda rows: rows.verticalScrollBar().setValue(100),
        lambda rows: rows.setStyleSheet("font-size: 20pt"),
    ],
)
def test_kept_rows_look_as_if_drawn_afresh(shown, change):
    shown.window().grab()
    change(shown)
    kept = shown.window().grab().toImage()
    shown.backdrop = ""
    assert kept == shown.window().grab().toImage()
