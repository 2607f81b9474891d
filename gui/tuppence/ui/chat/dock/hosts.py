"""The cards that ask which hosts a sandboxed command may reach."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox

from tuppence.core.requests import HostChoice, HostReply, HostRequest, WantedHost
from tuppence.core.text import shortened, some_of
from tuppence.ui.chat.dock.card import Card, words
from tuppence.ui.kit.layouts import Grow, column, row
from tuppence.ui.kit.theme import code_font
from tuppence.ui.kit.widgets import button, checkbox, named


class HostCard(Card):
    def __init__(self, request: HostRequest, answer: Callable[[HostReply], None]) -> None:
        first, *others = request.hosts
        super().__init__("globe", f"Let a command reach {'these hosts' if others else first.name}?")
        self._answer = answer
        self._hosts: dict[str, QCheckBox] = {}
        self._sign_ins: dict[str, QCheckBox] = {}
        lines = column(spacing=4)
        for host in request.hosts:
            if others:
                self._hosts[host.name] = box = named(checkbox("", checked=True), host.name)
                text = " · ".join(filter(None, (host.name, _about(host))))
                lines.addLayout(row(box, Grow(words(text, tone=""))))
            elif about := _about(host):
                lines.addWidget(words(about[0].upper() + about[1:], tone=""))
            if host.sign_in:
                text = f"Let commands use your sign-in for {host.name}, from {host.sign_in}. It is masked."
                self._sign_ins[host.name] = box = named(checkbox(""), text)
                lines.addLayout(row(box, Grow(words(text, tone="")), margins=(24 * bool(others), 0, 0, 0)))
        once = button("Allow once", partial(self._choose, HostChoice.ONCE), "primary")
        project = button("Always in this project", partial(self._choose, HostChoice.PROJECT))
        everywhere = button("Always everywhere", partial(self._choose, HostChoice.EVERYWHERE))
        refuse = button("Refuse", partial(self._choose, HostChoice.REFUSE))
        self.setFocusProxy(once)
        self.answers.offer(once, project, everywhere, refuse)
        self.add(command := words(shortened(request.command, 200), "code"))
        command.setFont(code_font())
        if lines.count():
            self.add_controls(lines)
        self.add(
            words(
                "Commands can send an allowed host what they can read. “Allow once” covers this run and its jobs."
            )
        )

    def _choose(self, choice: HostChoice) -> None:
        left_out = frozenset(name for name, box in self._hosts.items() if not box.isChecked())
        signed_in = frozenset(name for name, box in self._sign_ins.items() if box.isChecked())
        self._answer(HostReply(choice, left_out, signed_in))


class NewSecretCard(Card):
    """For a command that wants the network while it can read a secret file that is newer than it."""

    def __init__(self, request: HostRequest, answer: Callable[[HostReply], None]) -> None:
        files = some_of(request.secret_files)
        super().__init__("globe", f"Let a command that can read {files} use the network?", is_risky=True)
        allow = button("Allow this command", partial(answer, HostReply(HostChoice.ONCE)))
        refuse = button("Refuse", partial(answer, HostReply(HostChoice.REFUSE)))
        self.setFocusProxy(refuse)
        self.answers.offer(allow, refuse)
        self.add(command := words(shortened(request.command, 200), "code"))
        command.setFont(code_font())
        self.add(
            words(
                f"{files} appeared while it ran, and it now wants to reach {request.hosts[0].name}. "
                "Allow it if the command made the file. Refuse if you saved it: a new command cannot read it."
            )
        )


def _about(host: WantedHost) -> str:
    facts = [f"named in {some_of(list(host.sources), 2)}"] if host.sources else []
    if host.is_private:
        address = f"it leads to {host.leads_to}, " if host.leads_to else ""
        facts.append(f"{address}a private address: this computer or its local network")
    return " · ".join(facts)
