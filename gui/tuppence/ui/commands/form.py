"""A command's options as a form, with the number of runs and their likely cost."""

import asyncio
from decimal import Decimal
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from tuppence.app.application import Application
from tuppence.app.batch import Plan
from tuppence.app.blueprint import model_for
from tuppence.app.commands import invocations, likely_cost
from tuppence.app.figures import cost_text
from tuppence.app.spending.caps import Allowance
from tuppence.core.actions import Mode
from tuppence.core.errors import SettingsError
from tuppence.core.messages import Invocation
from tuppence.core.text import counted, shortened
from tuppence.definitions.kinds import MOST_PARALLEL, CommandDefinition, Definition
from tuppence.definitions.library import Library
from tuppence.definitions.sources import Scope
from tuppence.llm import pricing
from tuppence.store.chats import ChatInfo
from tuppence.ui.commands.option_fields import field_for
from tuppence.ui.composer.composer import MODES
from tuppence.ui.settings.forms import form, number_in
from tuppence.ui.tasks import spawn
from tuppence.ui.widgets import (
    STRETCH,
    Menu,
    Picker,
    Remark,
    button,
    column,
    field,
    frame,
    home_relative,
    label,
    row,
)


class CommandForm(QWidget):
    run_wanted = Signal(Plan, Mode)

    def __init__(
        self, app: Application, library: Library, command: CommandDefinition, chat: ChatInfo, arguments: str
    ) -> None:
        super().__init__()
        self._app, self._library, self._command, self._chat = app, library, command, chat
        self._mode = chat.mode
        self._counting: asyncio.Task[None] | None = None
        self._fields = {
            name: field_for(name, option, Path(chat.project)) for name, option in command.options.items()
        }
        self._arguments = field("Further instructions", arguments, command.argument_hint or "Optional")
        self._modes = Picker("Mode", self._fill_modes, "")
        self._modes.show_choice(*MODES[self._mode])
        limit = Allowance.of(app.settings.config.budget.run).limit
        self._parallel = field("At a time", str(command.parallel))
        self._cap = field("Cap for the batch", f"{limit.normalize():f}" if limit.is_finite() else "", "None")
        for box in (self._parallel, self._cap):
            box.setFixedWidth(80)
        self._batch = frame(
            row(
                self._parallel,
                label("at a time, for at most $", tone="muted"),
                self._cap,
                label("in all", tone="muted"),
                STRETCH,
            )
        )
        self.summary = Remark()
        lines = form(
            *(
                (f"{name}\n{command.options[name].description}".strip(), it)
                for name, it in self._fields.items()
            ),
            ("Add", self._arguments),
            ("Mode", row(self._modes, STRETCH)),
            ("", self._batch),
        )
        run = button("Run", lambda: spawn(self, self._run(), self.summary.complain), "primary")
        prompt = label(shortened(command.body, 600), tone="muted", wrap=True)
        self.setLayout(
            column(
                label(shortened(command.description, 200) or command.id, "title", wrap=True),
                label(
                    f"/{command.id} · {command.source.flavour} · {origin(command)}",
                    "small",
                    "muted",
                    wrap=True,
                ),
                frame(column(prompt, margins=(12, 10, 12, 10)), "card"),
                lines,
                self.summary,
                row(run, STRETCH),
                STRETCH,
                margins=(28, 24, 28, 20),
                spacing=12,
            )
        )
        self.setFocusProxy(next(iter(self._fields.values()), self._arguments))
        self._batch.hide()
        self._pause = QTimer(self, singleShot=True, interval=200)
        self._pause.timeout.connect(self._recount)
        for option in self._fields.values():
            option.changed.connect(self._pause.start)
        self._arguments.returnPressed.connect(run.click)
        self._recount()

    async def _runs(self) -> list[Invocation]:
        given = {name: option.values() for name, option in self._fields.items()}
        return await asyncio.to_thread(
            invocations, self._command, given, self._arguments.text().strip(), Path(self._chat.project)
        )

    def _recount(self) -> None:
        if self._counting:
            self._counting.cancel()
        self._counting = spawn(self, self._count(), lambda error: self.summary.say(str(error)))

    async def _count(self) -> None:
        runs = await self._runs()
        agent = self._library.agent(self._command.agent or self._chat.agent)
        model, _ = model_for(self._app.catalog, self._chat, agent, self._command)
        if pricing.needs_table(model):
            await self._app.prices.load()
        self._batch.setVisible(len(runs) > 1)
        self.summary.say(
            f"{counted(len(runs), 'run')} on {model.id} · {cost_text(likely_cost(model, runs), 2)}", ""
        )

    async def _run(self) -> None:
        parallel, cap = number_in(self._parallel, int) or 0, number_in(self._cap, float)
        if not 1 <= parallel <= MOST_PARALLEL:
            raise SettingsError(f"A batch runs 1 to {MOST_PARALLEL} items at a time.")
        self.run_wanted.emit(
            Plan(tuple(await self._runs()), parallel, Decimal("inf" if cap is None else str(cap))), self._mode
        )

    def _fill_modes(self, menu: Menu) -> None:
        for mode, (name, meaning) in MODES.items():
            menu.add(f"{name}: {meaning}", partial(self._choose, mode), mode is self._mode)

    def _choose(self, mode: Mode) -> None:
        self._mode = mode
        self._modes.show_choice(*MODES[mode])


def origin(definition: Definition) -> str:
    return "bundled" if definition.source.scope is Scope.BUNDLED else home_relative(definition.path)
