"""A control for each kind of option."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from tuppence.definitions.kinds import Option
from tuppence.ui.kit.file_dialogs import ask_for_files, ask_for_folder
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.pickers import Picker
from tuppence.ui.kit.text_box import TextBox
from tuppence.ui.kit.theme import follow_zoom, styled
from tuppence.ui.kit.widgets import button, checkbox, field, named


class OptionField(QWidget):
    changed = Signal()

    def values(self) -> list[str]:
        raise NotImplementedError


def field_for(name: str, option: Option, project: Path) -> OptionField:
    if option.choices:
        return (_Ticks if option.multiple else _Choice)(name, option.choices, option.defaults)
    return _Typed(name, option, option.defaults, project)


class _Choice(OptionField):
    def __init__(self, name: str, choices: tuple[str, ...], default: list[str]) -> None:
        super().__init__()
        self._picker = Picker.among(name, choices, (default or choices)[0], lambda _: self.changed.emit())
        self.setLayout(row(self._picker, STRETCH))

    def values(self) -> list[str]:
        return [self._picker.choice]


class _Ticks(OptionField):
    def __init__(self, name: str, choices: tuple[str, ...], default: list[str]) -> None:
        super().__init__()
        self._boxes = {choice: checkbox(choice, choice in default) for choice in choices}
        for box in self._boxes.values():
            box.toggled.connect(self.changed)
        self.setLayout(column(*self._boxes.values(), spacing=4))

    def values(self) -> list[str]:
        return [choice for choice, box in self._boxes.items() if box.isChecked()]


class _Typed(OptionField):
    def __init__(self, name: str, option: Option, default: list[str], project: Path) -> None:
        super().__init__()
        self._option, self._project = option, project
        self._line = field(name, "".join(default[:1]), " ")
        self._lines = named(TextBox("\n".join(default)), name)
        self._lines.setPlaceholderText(
            "One on each line" + (", or a pattern such as src/**/*.py" if option.type == "file" else "")
        )
        follow_zoom(self, lambda: self._lines.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 16))
        box = styled(self._lines, "field") if option.multiple else self._line
        box.textChanged.connect(self.changed)
        layout = column(box, spacing=6) if option.multiple else row(box)
        if option.type != "text":
            verb = "Add" if option.multiple else "Choose"
            what = "files" if option.multiple and option.type == "file" else f"a {option.type}"
            browse = button(f"{verb} {what}…", self._browse)
            layout.addWidget(browse, alignment=Qt.AlignmentFlag.AlignLeft)
        self.setLayout(layout)
        self.setFocusProxy(box)

    def values(self) -> list[str]:
        text = self._lines.toPlainText() if self._option.multiple else self._line.text()
        return [*filter(None, map(str.strip, text.split("\n")))]

    def _browse(self) -> None:
        if self._option.type == "folder":
            ask_for_folder(self, "Choose a folder", self._project, lambda folder: self._add([folder]))
        else:
            ask_for_files(self, "Choose from the project", self._project, self._add, self._option.multiple)

    def _add(self, paths: list[Path]) -> None:
        names = [
            (path.relative_to(self._project) if path.is_relative_to(self._project) else path).as_posix()
            for path in paths
        ]
        if self._option.multiple:
            self._lines.setPlainText("\n".join(dict.fromkeys([*self.values(), *names])))
        else:
            self._line.setText(names[0])
