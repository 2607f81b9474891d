"""The exact system prompt and tools that a chat sends, with their sources and sizes."""

import json
from pathlib import Path

import msgspec
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from tuppence.app.chats.chat import Chat
from tuppence.app.providers.catalog import Catalog
from tuppence.app.runs.blueprint import model_for
from tuppence.core.resources import resource
from tuppence.llm.calls.sizes import USUAL_BYTES_PER_TOKEN
from tuppence.ui.kit.labels import home_relative
from tuppence.ui.kit.layouts import Grow, column, row
from tuppence.ui.kit.list_dialog import ListDialog
from tuppence.ui.kit.row_list import ListRow
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.text_box import TextBox
from tuppence.ui.kit.theme import code_font, styled
from tuppence.ui.kit.widgets import Remark, button


class PromptDialog(ListDialog):
    def __init__(self, catalog: Catalog, chat: Chat, parent: QWidget) -> None:
        super().__init__("What this chat sends", "Parts", parent)
        self._texts: list[str] = []
        self.text, self._remark = styled(TextBox(read_only=True), "field"), Remark()
        self.text.setAccessibleName("Text as sent")
        self.text.setFont(code_font())
        buttons = row(Grow(self._remark), button("Close", self.reject))
        self.lay_out(column(self.text), buttons, QSize(900, 600))
        self.choices.chosen.connect(lambda key: self.text.setPlainText(self._texts[int(key)]))
        spawn(self, self._load(catalog, chat), self._remark.complain)

    async def _load(self, catalog: Catalog, chat: Chat) -> None:
        factory = await chat.new_factory()  # the chat's own may be in use by a run
        blueprint = await factory.read()
        model, _ = model_for(catalog, chat.info, blueprint.agent, blueprint.command)
        parts, tools, _ = await factory.offer(blueprint, model, lambda _: None, is_only_chance=False)
        rows, total = [ListRow("", "System prompt")], 0

        def add(title: str, source: str, text: str, size: int) -> None:
            nonlocal total
            tokens = size // USUAL_BYTES_PER_TOKEN
            total += tokens
            rows.append(ListRow(str(len(self._texts)), title, f"≈ {tokens:,}", source, tip=source))
            self._texts.append(text)

        for part in parts:
            path = Path(part.source)
            is_own = path.is_relative_to(resource("")) or not path.is_absolute()
            source = "Built in" if is_own else home_relative(path.parent)
            add(path.name, source, part.text, len(part.text.encode()))
        rows.append(ListRow("", "Tools"))
        for tool in tools:
            source = f"MCP server {tool.name.partition('__')[0]}" if "__" in tool.name else "Built in"
            text = json.dumps(msgspec.to_builtins(tool), indent=2, ensure_ascii=False)
            add(tool.name, source, text, len(msgspec.json.encode(tool)))
        self.choices.show_rows(rows, "0")
        self.text.setPlainText(self._texts[0])
        self._remark.say(
            f"About {total:,} tokens in every request to {model.id}, counted at four bytes each."
        )
