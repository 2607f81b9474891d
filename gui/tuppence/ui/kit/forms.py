"""What the settings forms share."""

import re
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtWidgets import QFormLayout, QFrame, QLayout, QLineEdit, QScrollArea, QWidget

from tuppence.core.errors import KeyringError, SettingsError, TuppenceError
from tuppence.ui.kit.layouts import Item, frame, row
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import label, named

Number = TypeVar("Number", int, float)


def form(*lines: tuple[str, QWidget | QLayout]) -> QFormLayout:
    layout = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
    layout.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
    layout.setContentsMargins(0, 0, 0, 0)
    for name, control in lines:
        layout.addRow(label(name, "caption"), control)
    return layout


def number_in(box: QLineEdit, kind: type[Number]) -> Number | None:
    """None when the box is empty."""
    text = box.text().strip().removeprefix("$")
    if kind is int:
        text = re.sub(r"[,. ](?=\d{3}\b)", "", text)
    elif re.fullmatch(r"\d*,\d{1,2}|0,\d+", text):  # 1,500 could mean either, and is refused
        text = text.replace(",", ".")
    if text and not re.fullmatch(r"\d+" if kind is int else r"\d+\.?\d*|\.\d+", text):
        example = "a whole number, such as 50" if kind is int else "a number, such as 1.5"
        raise SettingsError(f"{box.accessibleName()} must be {example}, not “{box.text()}”.")
    return kind(text) if text else None


def on_edited(box: QLineEdit, action: Callable[[], object]) -> None:
    """Call `action` when the user changes the box, then presses Enter or leaves it."""

    def finished() -> None:
        if box.isModified():
            box.setModified(False)
            action()

    box.editingFinished.connect(finished)


def keyring_advice(error: TuppenceError) -> str:
    """The error's text. If it advises an environment variable, add how to write one."""
    has_hint = isinstance(error, KeyringError) and "environment variable" in str(error)
    return f"{error} For that, write ${{NAME}} as the value." if has_hint else str(error)


def number_text(value: object) -> str:
    return "" if value is None else str(value)


def footer(*items: Item) -> QFrame:
    """A dialog's buttons, which stay while its page scrolls."""
    return frame(row(*items, margins=(28, 12, 28, 12)), "divided")


def scrolled(page: QWidget) -> QScrollArea:
    area = named(QScrollArea(widgetResizable=True), "Page")
    area.setWidget(page)
    return styled(area, "bare")
