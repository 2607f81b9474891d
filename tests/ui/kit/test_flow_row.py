from PySide6.QtWidgets import QPushButton

from tuppence.ui.kit.flow_row import FlowRow


def test_a_crowded_row_shortens_a_text_before_it_wraps_and_leaves_no_button_alone(qapp, qtbot):
    first, long, third, last = map(QPushButton, ["One", "A rather long text for a button", "Three", "Last"])
    qtbot.addWidget(row := FlowRow(first, long, third))
    row.add(last, at_the_right=True)
    row.allow_shorter(long, "Short")
    row.show()
    seen = []
    for width in range(900, 200, -10):
        row.resize(width, row.height())
        seen.append((long.text() == "Short", last.y() > first.y()))
        assert third.y() == last.y()
    assert list(dict.fromkeys(seen)) == [(False, False), (True, False), (True, True)]
    assert long.accessibleName() == "A rather long text for a button"
