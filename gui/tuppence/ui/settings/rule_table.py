"""An agent's permission rules and external directories, as a table to edit."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from tuppence.ui.kit.file_dialogs import ask_for_folder
from tuppence.ui.kit.labels import home_relative
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.pickers import Picker
from tuppence.ui.kit.widgets import button, field
from tuppence.workspace.permissions.rules import ANY, EXTERNAL, KEYS, Decision, Rule


class _Line(QWidget):
    def __init__(self, rule: Rule) -> None:
        super().__init__()
        self._tool = Picker.among("Tool", dict.fromkeys((*KEYS, rule.tool)), rule.tool)
        self._tool.setMinimumWidth(110)
        self._pattern = field("Pattern", "" if rule.pattern == ANY else rule.pattern, "Everything")
        self._decision = Picker.among("Decision", Decision, rule.decision)
        self.remove = button("Remove", lambda: None, "flat", "muted")
        self.setLayout(row(self._tool, self._pattern, self._decision, self.remove))
        self.setFocusProxy(self._pattern)

    def rule(self) -> Rule:
        return Rule(self._tool.choice, self._pattern.text().strip() or ANY, Decision(self._decision.choice))


class RuleTable(QWidget):
    def __init__(self, rules: tuple[Rule, ...]) -> None:
        super().__init__()
        self._lines: list[_Line] = []
        self._rows = column(spacing=6)
        add = button("Add a rule", lambda: self._add(Rule("shell", ANY, Decision.ASK)).setFocus())
        browse = button("Add an external directory…", self._browse)
        self.setLayout(column(self._rows, row(add, browse, STRETCH)))
        for rule in rules:
            self._add(rule)

    def rules(self) -> tuple[Rule, ...]:
        return tuple(line.rule() for line in self._lines)

    def _add(self, rule: Rule) -> QWidget:
        self._lines.append(line := _Line(rule))
        line.remove.clicked.connect(partial(self._remove, line))
        self._rows.addWidget(line)
        return line

    def _remove(self, line: _Line, *_: object) -> None:
        self._lines.remove(line)
        line.deleteLater()

    def _browse(self) -> None:
        def allow(folder: Path) -> None:
            self._add(Rule(EXTERNAL, f"{home_relative(folder)}/*", Decision.ALLOW))

        ask_for_folder(self, "Let this agent use a folder", Path.home(), allow)
