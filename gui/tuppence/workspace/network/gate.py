"""Decides which hosts one command may reach, asks the user, and keeps a record for the model."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from pathlib import Path

from tuppence.core.channel import Requests
from tuppence.core.errors import ToolRefusedError
from tuppence.core.requests import HostChoice, HostReply, HostRequest, WantedHost
from tuppence.core.text import some_of, well_formed
from tuppence.workspace.disk.paths import shown
from tuppence.workspace.disk.threads import in_background
from tuppence.workspace.network.hosts import Host, local_port, names_a_host
from tuppence.workspace.network.installers import Installers
from tuppence.workspace.network.sign_ins import sign_ins
from tuppence.workspace.permissions.grants import Grant, GrantScope, RunAnswers
from tuppence.workspace.permissions.permissions import Permissions
from tuppence.workspace.permissions.rules import NETWORK, Decision, Rule
from tuppence.workspace.processes.environment import child_environment

_MOST_ON_A_CARD = 12
_MOST_RECORDED = 20


class HostGate:
    """Make it on the event loop. Only its coroutines and `close` need to be used there."""

    def __init__(
        self,
        permissions: Permissions,
        answers: RunAnswers,
        requests: Requests | None,
        command: str,
        ahead: Sequence[Host] = (),
    ) -> None:
        """`requests` is None where nobody can be asked. `ahead` are the hosts that the model named."""
        self.record: list[tuple[str, str]] = []  # each for the model, and for the call's row
        self._permissions, self._answers, self._requests = permissions, answers, requests
        self._command, self._ahead = command, ahead
        self._loop = asyncio.get_running_loop()
        self._waiting: set[asyncio.Task[object]] = set()
        self._waited, self._waiting_since = 0.0, 0.0
        self._is_closed = self._is_cut_off = False
        self._runs_on: Callable[[], bool] = lambda: True
        self._exposed: Sequence[Path] = ()
        self._neighbours: Callable[[], Iterable[HostGate]] = tuple
        self._cleared = 0  # so many of those files the user has agreed to

    @property
    def seconds_paused(self) -> float:
        return self._waited + (time.monotonic() - self._waiting_since if self._waiting else 0)

    def record_in(self, record: list[tuple[str, str]]) -> None:
        record += self.record
        self.record = record

    def guard(
        self,
        runs_on: Callable[[], bool],
        exposed: Sequence[Path],
        neighbours: Callable[[], Iterable["HostGate"]],
    ) -> None:
        """`runs_on` looks for new secret files. It stops the command for each, or adds it to `exposed`.

        `neighbours` gives the gates of the chat's other running commands.
        """
        self._runs_on, self._exposed, self._neighbours = runs_on, exposed, neighbours

    def local_ports(self) -> set[int]:
        """The ports of the user's machine that are allowed by number."""
        rules = (it.pattern for it in self._permissions.rules.exceptions(NETWORK))
        granted = (it.subject for it in self._grants() if it.scope is GrantScope.PRIVATE_NETWORK)
        ports = filter(None, map(local_port, (*rules, *granted, *self._answers.allowed_hosts)))
        return {it for it in ports if self._judge(Host.parse(str(it))) is Decision.ALLOW}

    def signed_in(self) -> set[str]:
        return {it.subject for it in self._grants() if it.scope is GrantScope.SIGN_IN}

    def admits(self, host: Host, leads_to: str = "") -> bool:
        """For a connection's thread, which waits here for the user. `leads_to` is a private address."""
        if not self._runs_on():  # a host's name can carry a secret too
            return False
        is_allowed = self._judge(host, leads_to) is Decision.ALLOW
        return (is_allowed or self._wait_for(partial(self._admit, host, leads_to))) and self.may_send(host)

    def may_send(self, host: Host) -> bool:
        """For a connection's thread, with the bytes in hand. It waits if the user has to be asked.

        A chat's commands share one loopback, so the bytes may come from any of them.
        """
        return all(gate._may_send(host) for gate in (self, *self._neighbours()))

    def _may_send(self, host: Host) -> bool:
        while self._runs_on():
            if self._cleared == len(self._exposed):
                return True
            if not self._wait_for(partial(self._clear, host)):
                break
        return False

    async def ask_ahead(self) -> None:
        """Raises `ToolRefusedError` unless all that the model named are allowed."""
        if not (hosts := self._ahead):
            return
        await self._settle(hosts, is_ahead=True)
        if refused := [it for it in hosts if self._judge(it) is not Decision.ALLOW]:
            raise ToolRefusedError(" ".join(["The command did not run.", *map(self._why_not, refused)]))

    async def outlast_questions(self) -> None:
        """For a command that gave up waiting. The user's answer still counts, and the model hears it."""
        if self._waiting:
            await asyncio.wait(self._waiting)
            if not any(row for _, row in self.record) and not self._is_closed:
                self.note(
                    "It ended while the user was asked about a host, which is now allowed. Run it again."
                )

    def note_failure(self, host: Host, error: OSError) -> str:
        text = f"{host} is allowed, but could not be reached: {error.strerror or error}."
        self.note(text, f"could not reach {host}")
        return text

    def note(self, for_model: str, for_row: str = "") -> None:
        if (for_model, for_row) not in self.record and len(self.record) < _MOST_RECORDED:
            self.record.append((for_model, for_row))

    def close(self) -> None:
        """Withdraw its questions."""
        self._is_closed = True
        for task in self._waiting:
            task.cancel()

    def _wait_for(self, question: Callable[[], Awaitable[bool]]) -> bool:
        with suppress(CancelledError, RuntimeError):  # the command has ended, or Tuppence has
            return asyncio.run_coroutine_threadsafe(self._timed(question), self._loop).result()
        return False

    async def _timed(self, question: Callable[[], Awaitable[bool]]) -> bool:
        task = asyncio.current_task()
        if self._is_closed or not task:
            return False
        if not self._waiting:
            self._waiting_since = time.monotonic()
        self._waiting.add(task)
        try:
            return await question()
        finally:
            self._waited, self._waiting_since = self.seconds_paused, time.monotonic()
            self._waiting.remove(task)

    async def _clear(self, host: Host) -> bool:
        """Ask whether the command may stay on the network, now that it can read new secret files."""
        async with self._answers.turn:
            while files := self._exposed[self._cleared :]:
                names = tuple(well_formed(shown(it, self._permissions.folder)) for it in dict.fromkeys(files))
                if not self._requests or self._is_cut_off:
                    why = "The user refused it the network" if self._requests else "It got no more network"
                    self.note(
                        f"{why}, as it can read the new secret file {some_of(names)}. "
                        "Run the rest as a new command, which cannot.",
                        f"offline after {some_of(names, 2)}",
                    )
                    return False
                request = HostRequest(self._command, (WantedHost(str(host)),), names)
                if reply := await self._requests.ask(request):
                    self._is_cut_off = reply.choice is HostChoice.REFUSE
                    self._cleared += 0 if self._is_cut_off else len(files)
        return True

    async def _admit(self, host: Host, leads_to: str) -> bool:
        await self._settle([host], leads_to)
        if not (is_allowed := self._judge(host, leads_to) is Decision.ALLOW):
            self.note(self._why_not(host, leads_to), f"refused {host}")
        return is_allowed

    async def _settle(self, hosts: Sequence[Host], leads_to: str = "", is_ahead: bool = False) -> None:
        """Ask about those that are open. Connections take turns, so that one answer serves them all."""
        if not self._requests or any(self._judge(it, leads_to) is Decision.DENY for it in hosts):
            return
        async with self._answers.turn:
            while offers := await in_background(lambda: self._offers(hosts, leads_to, is_ahead)):
                request = HostRequest(self._command, tuple(offers.values()))
                if reply := await self._requests.ask(request):
                    self._keep(reply, offers, is_ahead)
                    break

    def _offers(self, hosts: Sequence[Host], leads_to: str, is_ahead: bool) -> dict[Grant, WantedHost]:
        wanted = [it for it in hosts if self._judge(it, leads_to) is Decision.ASK]
        if not (wanted or is_ahead):
            return {}
        environment = child_environment()
        saved = self._saved_sign_ins(environment)
        wanted += [it for it in hosts if is_ahead and str(it) in saved and it not in wanted]
        installers = Installers(self._permissions.folder, environment)
        sources: dict[Grant, dict[str, None]] = {_grant(it, leads_to): {} for it in wanted}
        for it in installers.along_with(wanted, self._command) if wanted and not leads_to else ():
            has_room = len(sources) < _MOST_ON_A_CARD and self._judge(it.host) is Decision.ASK
            if has_room or _grant(it.host) in sources:
                sources.setdefault(_grant(it.host), {})[it.source] = None
        return {
            grant: WantedHost(
                grant.subject,
                tuple(named_in),
                is_private=grant.scope is GrantScope.PRIVATE_NETWORK,
                leads_to=leads_to,
                sign_in=saved.get(grant.subject, ""),
            )
            for grant, named_in in sources.items()
        }

    def _saved_sign_ins(self, environment: Mapping[str, str]) -> dict[str, str]:
        """By host, where one is saved that the user has neither allowed nor refused."""
        settled = {*self._grants(), *self._answers.refused}
        found = sign_ins(environment)
        return {it.host: it.source for it in found if Grant(GrantScope.SIGN_IN, it.host) not in settled}

    def _keep(self, reply: HostReply, offers: Mapping[Grant, WantedHost], is_ahead: bool) -> None:
        for index, (grant, host) in enumerate(offers.items()):
            sign_in = Grant(GrantScope.SIGN_IN, host.name)
            if reply.choice is HostChoice.REFUSE or host.name in reply.left_out:
                self._answers.refused.update((grant, sign_in))
                continue
            self._give(grant, reply.choice)
            if host.sign_in and host.name in reply.signed_in:
                self._give(sign_in, reply.choice)
                if not is_ahead:
                    self.note(
                        f"Later commands get the user's sign-in for {host.name}. If this failed, run it again."
                    )
            elif host.sign_in and is_ahead:
                self._answers.refused.add(sign_in)
            elif host.sign_in and index == 0:
                self.note(f"The user's sign-in for {host.name} was withheld. To ask for it, pass hosts.")

    def _give(self, grant: Grant, choice: HostChoice) -> None:
        self._answers.granted += (grant,)
        if choice is not HostChoice.ONCE:
            self._permissions.grants.give(grant, always=True, everywhere=choice is HostChoice.EVERYWHERE)

    def _grants(self) -> tuple[Grant, ...]:
        return (*self._permissions.grants.given(), *self._answers.granted)

    def _rule(self, host: Host) -> Rule | None:
        # A rule that allows every tool does not open the network.
        rules = self._permissions.rules.for_tool(NETWORK, host.fits)
        return next((it for it in rules if it.restricts or it.tool == NETWORK), None)

    def _judge(self, host: Host, leads_to: str = "") -> Decision:
        rule, grant, answers = self._rule(host), _grant(host, leads_to), self._answers
        if rule and rule.decision is Decision.DENY:
            return Decision.DENY
        patterns = [
            *filter(host.fits, answers.allowed_hosts),
            *([rule.pattern] if rule and not rule.restricts else []),
        ]
        always_asks = rule and rule.restricts and not rule.is_blanket
        is_granted = grant in (answers.granted if always_asks else self._grants())
        if is_granted or any(grant.scope is GrantScope.NETWORK or names_a_host(it) for it in patterns):
            return Decision.ALLOW
        return Decision.DENY if grant in answers.refused else Decision.ASK

    def _why_not(self, host: Host, leads_to: str = "") -> str:
        if (rule := self._rule(host)) and rule.decision is Decision.DENY:
            return f"The rule {rule} forbids reaching {host}. Do not try it another way."
        name = f"{host}, which leads to the private address {leads_to}" if leads_to else str(host)
        if not self._requests:
            return f"The sandbox refused {name}: nobody can be asked here. --allow-host {host} allows it."
        if self._judge(host, leads_to) is Decision.ASK:
            return f"{host} is not allowed yet."
        return f"The user refused {name}. Do not try it another way."


def _grant(host: Host, leads_to: str = "") -> Grant:
    return Grant(GrantScope.PRIVATE_NETWORK if leads_to or host.is_private else GrantScope.NETWORK, str(host))
