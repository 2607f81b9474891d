"""The card that asks about what an untrusted project's files want."""

from collections.abc import Callable

from tuppence.core.requests import ProjectAsks, WishReply
from tuppence.ui.chat.dock.card import Card, words
from tuppence.ui.kit.widgets import button


class ProjectCard(Card):
    def __init__(
        self, request: ProjectAsks, answer: Callable[[WishReply], None], stop: Callable[[], object]
    ) -> None:
        super().__init__("folder-cog", "This project asks for more than your settings give")
        rules = f", such as {request.allows}" if request.allows else ""
        trusting = f"If you trust the project, its files are obeyed from now on, with what they allow{rules}."
        self.add(words("\n".join(request.wishes), tone=""), words(trusting))
        keep = button("Keep my settings", lambda: answer(WishReply.KEEP_MY_SETTINGS), "primary")
        allow = button("Allow in this chat", lambda: answer(WishReply.ALLOW_IN_CHAT))
        trust = button("Trust this project", lambda: answer(WishReply.TRUST_FOLDER))
        self.answers.offer(keep, allow, trust, button("Stop", stop))
        self.setFocusProxy(keep)
