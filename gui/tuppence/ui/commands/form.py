"""A command's options as a form, with the number of runs and their likely cost."""

import asyncio
from collections.abc import Awaitable, Callable
from decimal import Decimal

from PySide6.QtWidgets import QLayout, QWidget

from tuppence.app.commands.batch import BatchPlan
from tuppence.app.commands.commands import invocations, likely_cost
from tuppence.app.display.figures import cost_text
from tuppence.app.runs.blueprint import model_for
from tuppence.app.services.services import Services
from tuppence.app.spending.caps import Allowance
from tuppence.core.actions import Mode
from tuppence.core.errors import SettingsError
from tuppence.core.messages import Attachment, Invocation
from tuppence.core.text import counted, shortened, some_of
from tuppence.definitions.kinds import MOST_PARALLEL, CommandDefinition, Library
from tuppence.llm import pricing
from tuppence.llm.calls import sizes
from tuppence.store.chat_info import ChatInfo
from tuppence.ui.commands.option_fields import field_for
from tuppence.ui.composer.mode_picker import ModePicker
from tuppence.ui.kit.forms import form, number_in
from tuppence.ui.kit.labels import origin
from tuppence.ui.kit.layouts import STRETCH, column, frame, row
from tuppence.ui.kit.tasks import Latest, Timer
from tuppence.ui.kit.theme import zoomed
from tuppence.ui.kit.widgets import Remark, button, field, hint, label

# A form waits for it, so that a second click on Run cannot start a second batch.
StartPlan = Callable[[BatchPlan, Mode], Awaitable[None]]


class CommandForm(QWidget):
    def __init__(
        self,
        services: Services,
        library: Library,
        command: CommandDefinition,
        chat: ChatInfo,
        arguments: str,
        attachments: tuple[Attachment, ...],
        start: StartPlan,
    ) -> None:
        super().__init__()
        self._services, self._library, self._command, self._chat = services, library, command, chat
        self._attachments, self._start_plan = attachments, start
        self._counted = 0  # the number of runs that the summary shows
        self._starting = Latest(self, lambda error: self.summary.complain(error))
        self._counting = Latest(self, lambda error: self.summary.say(str(error)))
        self._fields = {name: field_for(name, option, chat.path) for name, option in command.options.items()}
        self._arguments = field("Further instructions", arguments, command.argument_hint or "Optional")
        self._modes = ModePicker(chat.mode)
        limit = Allowance.of(services.settings.config.budget.run).limit
        self._parallel = field("At a time", str(command.parallel))
        self._cap = field("Cap for the batch", f"{limit.normalize():f}" if limit.is_finite() else "", "None")
        for box in (self._parallel, self._cap):
            box.setFixedWidth(zoomed(56))
        self._batch = frame(row(self._parallel, label("at a time, cap $", tone="muted"), self._cap, STRETCH))
        self.summary = Remark()
        self._lines = lines = form(
            *((name.capitalize(), self._described(name)) for name in self._fields),
            ("Instructions", self._arguments),
            *([("Attached", hint(some_of([it.name for it in attachments])))] if attachments else []),
            ("Mode", row(self._modes, STRETCH)),
            ("Batch", self._batch),
        )
        run = button("Run", self._start, "primary")
        prompt = hint(shortened(command.body, 600))
        self.setLayout(
            column(
                label(shortened(command.description, 200) or command.id, "title", wrap=True),
                hint(f"/{command.id} · {origin(command)}", "small"),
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
        lines.setRowVisible(self._batch, False)
        self._pause = Timer(self, 200, self._recount)
        for option in self._fields.values():
            option.changed.connect(self._pause.start)
        self._arguments.returnPressed.connect(run.click)
        self._recount()

    def _described(self, name: str) -> QLayout:
        about = self._command.options[name].description
        return column(self._fields[name], *([hint(about, "small")] if about else []), spacing=3)

    async def _runs(self) -> list[Invocation]:
        given = {name: option.values() for name, option in self._fields.items()}
        arguments = self._arguments.text().strip()
        return await asyncio.to_thread(invocations, self._command, given, arguments, self._chat.path)

    def _recount(self) -> None:
        self._counting.start(self._count())

    async def _count(self) -> None:
        runs = await self._runs()
        agent = self._library.agent_for(self._command, self._chat.agent)
        model, news = model_for(self._services.catalog, self._chat, agent, self._command)
        if pricing.needs_table(model):
            await self._services.prices.load()
        self._counted = len(runs)
        self._lines.setRowVisible(self._batch, len(runs) > 1)
        cost = cost_text(likely_cost(model, runs, sizes.weight(self._attachments)), 2)
        self.summary.say(f"{counted(len(runs), 'run')} on {model.id} · {cost}\n{news}".strip(), "")

    def _start(self) -> None:
        self._starting.start_if_idle(self._run)

    async def _run(self) -> None:
        parallel, cap = number_in(self._parallel, int) or 0, number_in(self._cap, float)
        if not 1 <= parallel <= MOST_PARALLEL:
            raise SettingsError(f"A batch runs 1 to {MOST_PARALLEL} items at a time.")
        runs = await self._runs()
        if len(runs) not in (1, self._counted):  # no batch starts before its size and cost have been shown
            await self._count()
            return
        limit = Decimal("inf" if cap is None else str(cap))
        await self._start_plan(BatchPlan(tuple(runs), parallel, limit, self._attachments), self._modes.mode)
