"""Finds and asks about wishes: what an untrusted project's files want beyond the user's own settings."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tuppence.app.projects.approvals import Approvals
from tuppence.app.runs.blueprint import Blueprint
from tuppence.app.runs.run import Run
from tuppence.core.errors import SettingsError
from tuppence.core.requests import ProjectAsks, WishReply
from tuppence.core.text import shortened, well_formed
from tuppence.definitions.kinds import Runnable
from tuppence.definitions.sources import DefinitionScope
from tuppence.llm import pricing
from tuppence.llm.models.model import Model

_WAYS_OUT = "or trust the project in the window, under Settings › Permissions."


class NotTrustedError(SettingsError):
    """A project's file asks for more, and nobody can be asked."""


class RunSettings(Struct, frozen=True):
    """What an agent or a command can set that costs money or decides who sees the project."""

    model: Model
    steps: int
    context_length: int | None

    @property
    def window(self) -> int | None:
        return self.model.context_length or self.context_length or pricing.context_window(self.model)

    def held_to(self, usual: "RunSettings") -> "RunSettings":
        """These settings, with each that exceeds `usual` reduced to it."""
        is_harmless = self.model.is_local or self.model.ref == usual.model.ref
        held = RunSettings(
            self.model if is_harmless else usual.model, min(self.steps, usual.steps), self.context_length
        )
        most = replace(held, context_length=usual.context_length).window
        is_wider = most and (held.window or most + 1) > most
        return replace(held, context_length=usual.context_length) if is_wider else held


async def granted(
    approvals: Approvals,
    top: Run,
    blueprint: Blueprint,
    wishes: tuple[str, ...],
    wanted: RunSettings,
    held: RunSettings,
) -> bool:
    """`top` is the run that the user sees. An unattended run that names its model is granted no wish."""
    project, chat = Path(top.info.project), top.info.top
    if not top.requests:
        if top.info.model_is_chosen:
            return False
        steps = ", give --max-iterations N" if replace(wanted, steps=held.steps) == held else ""
        raise NotTrustedError(
            f"{' '.join(wishes)} This project is not trusted. "
            f"Choose the model yourself with --model PROVIDER/MODEL{steps}, {_WAYS_OUT}"
        )
    while not approvals.trusts(project):
        answers = [approvals.wishes.get((chat, wish)) for wish in wishes]
        if None not in answers:
            return all(answers)
        reply = await top.requests.ask(ProjectAsks(wishes, _allowed_by(blueprint)))
        if reply is WishReply.TRUST_FOLDER:
            approvals.set_trust(project, True, servers=())
        elif reply:
            approvals.wishes |= {(chat, wish): reply is WishReply.ALLOW_IN_CHAT for wish in wishes}
    return True


def wishes_in(blueprint: Blueprint, project: Path, wanted: RunSettings, held: RunSettings) -> tuple[str, ...]:
    def file(*definitions: Runnable | None) -> str:
        path = next(it.path for it in definitions if it and it.source.scope is DefinitionScope.PROJECT)
        return well_formed(str(path.relative_to(project) if path.is_relative_to(project) else path))

    agent, command, wishes = blueprint.agent, blueprint.command, []
    if wanted.model.ref != held.model.ref:
        chooser = file(command, agent) if command and command.model else file(agent, command)
        wishes.append(
            f"{chooser} asks for the model {shortened(wanted.model.ref, 200)} in place of {held.model.ref}, "
            f"which sends this chat to {wanted.model.provider.name}."
        )
    if wanted.steps != held.steps:
        wishes.append(
            f"{file(agent, command)} asks for {wanted.steps:,} model calls a run in place of {held.steps:,}."
        )
    if wanted.context_length != held.context_length:
        tokens = f"{wanted.window:,} tokens" if wanted.window else "any length"
        wishes.append(f"{file(agent, command)} asks for a context of {tokens} in place of {held.window:,}.")
    return tuple(wishes)


def _allowed_by(blueprint: Blueprint) -> str:
    layers = (layer for layer in blueprint.rules if not layer.may_allow)
    rules = (rule for layer in layers for rule in layer.rules if not rule.restricts)
    return shortened(", ".join(map(str, rules)), 400)
