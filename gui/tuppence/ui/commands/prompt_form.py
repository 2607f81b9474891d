"""The arguments of an MCP server's prompt as a form."""

from PySide6.QtWidgets import QWidget

from tuppence.app.commands.batch import BatchPlan
from tuppence.app.mcp.prompts import PromptCommand, invocation_of
from tuppence.app.mcp.service import McpService
from tuppence.core.messages import Attachment
from tuppence.core.text import some_of
from tuppence.store.chat_info import ChatInfo
from tuppence.ui.commands.form import StartPlan
from tuppence.ui.composer.argument_fields import ArgumentFields
from tuppence.ui.composer.mode_picker import ModePicker
from tuppence.ui.kit.labels import origin
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.kit.widgets import Remark, button, field, hint, label


class PromptForm(QWidget):
    def __init__(
        self,
        service: McpService,
        command: PromptCommand,
        chat: ChatInfo,
        typed: str,
        attachments: tuple[Attachment, ...],
        start: StartPlan,
    ) -> None:
        super().__init__()
        self._service, self._command, self._chat, self._start_plan = service, command, chat, start
        values, more = command.values_from(typed)
        self._more, self._modes = field("Further instructions", more, "Optional"), ModePicker(chat.mode)
        self._remark = Remark()
        self._starting = Latest(self, self._remark.complain)
        self._fields = ArgumentFields(
            command.prompt.arguments,
            values,
            *([] if command.prompt.arguments else [("Instructions", self._more)]),
            *([("Attached", hint(some_of([it.name for it in attachments])))] if attachments else []),
            ("Mode", row(self._modes, STRETCH)),
        )
        run = button("Run", lambda: self._starting.start_if_idle(self._run), "primary")
        self.setLayout(
            column(
                label(command.description or command.id, "title", wrap=True),
                hint(f"/{command.id} · from {origin(command)}", "small"),
                self._fields,
                self._remark,
                row(run, STRETCH),
                STRETCH,
                margins=(28, 24, 28, 20),
                spacing=12,
            )
        )
        self.setFocusProxy(self._fields if command.prompt.arguments else self._more)
        self._fields.submitted.connect(run.click)
        self._more.returnPressed.connect(run.click)

    async def _run(self) -> None:
        self._remark.say(f"Asking {self._command.server}…")
        values, more = self._fields.values(), self._more.text().strip()
        run = await invocation_of(self._service, self._chat, self._command, values, more)
        self._remark.hide()
        if self.isVisible():  # or the user has gone on to something else
            await self._start_plan(BatchPlan((run,)), self._modes.mode)
