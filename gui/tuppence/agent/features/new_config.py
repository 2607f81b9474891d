"""Tells the user what the sandbox had to do about a command."""

from tuppence.agent.pipeline import Feature
from tuppence.core.messages import AssistantMessage, Notice


class NewConfigWarningFeature(Feature):
    def __init__(self, news: list[str | Notice]) -> None:
        """`news` is the shell's list."""
        self._news = news

    async def after_step(self, answer: AssistantMessage) -> bool:
        for it in dict.fromkeys(self._news):
            self.add(Notice(it) if isinstance(it, str) else it)
        self._news.clear()
        return False
