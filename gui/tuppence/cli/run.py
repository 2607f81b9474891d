"""`tuppence run`: one prompt or command, one answer; or a batch of them."""

import argparse
import asyncio
import signal
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tuppence.app.application import Application
from tuppence.app.chats import planning
from tuppence.app.chats.chat import Chat
from tuppence.app.commands.batch import BatchPlan
from tuppence.app.projects.files import read_attachment
from tuppence.app.runs.options import RunOptions
from tuppence.app.runs.turns import MAX_MESSAGE_LENGTH, checked
from tuppence.cli.json_lines import JsonLines
from tuppence.cli.printer import Printer
from tuppence.cli.terminal import Terminal, remark
from tuppence.cli.values import named_chat
from tuppence.core.actions import Mode
from tuppence.core.checks import USUAL_ROUNDS
from tuppence.core.errors import SettingsError, ToolError, TuppenceError
from tuppence.core.events import Event, Outcome, RunEnded
from tuppence.core.messages import Attachment
from tuppence.core.text import some_of

if TYPE_CHECKING:
    from tuppence.definitions.kinds import CommandDefinition

_EXIT_STATUSES = {
    Outcome.DONE: 0,
    Outcome.FAILED: 1,
    Outcome.CHECK_FAILED: 1,
    Outcome.ITERATION_LIMIT: 3,
    Outcome.BUDGET: 3,
    Outcome.STOPPED: 130,
}


async def run(app: Application, options: argparse.Namespace) -> int:
    limits = RunOptions(
        options.temperature,
        options.max_iterations,
        options.max_retries,
        options.max_cost,
        not options.no_stream,
        can_ask=False,
        allowed_hosts=tuple(options.allow_host or ()),
        check_rounds=USUAL_ROUNDS if options.check_rounds is None else options.check_rounds,
        check_timeout=options.check_timeout,
    )
    if options.check is not None and not options.check.strip():
        raise SettingsError("--check is empty. Give the command that says when the task is done.")
    if not (options.check or options.resume) and (options.check_rounds is not None or options.check_timeout):
        raise SettingsError("--check-rounds and --check-timeout belong to a check. Give --check too.")
    if options.attempt or options.resume:
        return await _run_attempts(app, limits, options)
    if options.race or options.apply:
        raise SettingsError("--race and --apply belong to attempts. Give --attempt PROVIDER/MODEL too.")
    text, chat = _prompt(options), await _chat(app, options)
    await chat.warm_up()
    attached = await _attachments(app, chat, options)
    async with _place(app, chat, text or options.command, options) as place:
        return await _run_in(app, chat, text, attached, limits, options, place)


async def _run_attempts(app: Application, limits: RunOptions, options: argparse.Namespace) -> int:
    from tuppence.cli import attempts  # a plain run starts without it

    attempts.refuse_bad_combinations(options)
    text, chat = "" if options.resume else _prompt(options), await attempts.chat_for(app, options)
    attached = await _attachments(app, chat, options)
    run = attempts.AttemptsRun(app, chat, limits, options)
    board = await run.start(text, attached)
    _on_interrupt(chat.stop)
    return _exit_status(await run.finish(board))


@asynccontextmanager
async def _place(
    app: Application, chat: Chat, title: str, options: argparse.Namespace
) -> AsyncIterator[dict[str, str]]:
    """Makes the chat's own copy, if one is wanted. Gives the fields that tell a script where the chat works."""
    is_new = options.worktree and not chat.info.folder
    copy = await app.copies.make(chat, title) if is_new else chat.info.folder and app.copies.of(chat.info)
    if not copy:
        yield {}
        return
    if is_new and not options.json:
        remark(f"Working in {copy.path}{f', on the branch {copy.branch}' if copy.branch else ''}.")
    if is_new and copy.too_large:
        remark(f"The copy lacks {some_of(copy.too_large)}: ignored, and too large to copy.")
    try:
        yield {"folder": str(copy.path), **({"branch": copy.own_branch} if copy.own_branch else {})}
    except TuppenceError:
        if is_new:  # the run was refused
            with suppress(TuppenceError):
                await app.copies.remove(copy)
        raise


async def _run_in(
    app: Application,
    chat: Chat,
    text: str,
    attached: tuple[Attachment, ...],
    limits: RunOptions,
    options: argparse.Namespace,
    place: dict[str, str],
) -> int:
    plan = await _plan(app, chat, text, options) if options.command else None
    if plan and len(plan.items) > 1:
        if options.check:
            raise SettingsError("A batch takes no check. Leave out --check, or run one item.")
        if attached:
            raise SettingsError("A batch takes no attachments. Leave out --attach, or run one item.")
        return await _run_batch(app, chat, plan, limits, options.json, place)
    printer = JsonLines(place) if options.json else Terminal()
    printer.follow(chat)
    running = (
        chat.invoke(plan.items[0], limits, attached)
        if plan
        else chat.send(text, limits, attachments=attached)
    )
    _on_interrupt(chat.stop)
    ended = await running
    printer.raise_any_fault()
    return _exit_status(ended)


async def _run_batch(
    app: Application, like: Chat, plan: BatchPlan, limits: RunOptions, as_json: bool, place: dict[str, str]
) -> int:
    batch, statuses = await app.batches.new(like.info, plan), dict[int, int]()

    @cache
    def printer(index: int) -> Printer:
        item = plan.items[index]
        if as_json:
            return JsonLines(place, item=index, options=item.values)
        return Terminal(f"[{index + 1}/{len(plan.items)}] {item.title}")

    def follow(index: int, chat: Chat) -> None:
        def note(event: Event) -> None:
            if isinstance(event, RunEnded):
                statuses[index] = _exit_status(event)

        printer(index).follow(chat)
        chat.listeners.listen(note)

    batch.on_begin.listen(follow)
    _on_interrupt(batch.stop)
    await batch.start(limits)
    for index in statuses:
        printer(index).raise_any_fault()
    for index in (index for index in range(len(plan.items)) if index not in statuses):  # never begun
        problem = batch.problems.get(index)
        ended = (
            RunEnded(Outcome.FAILED, error=TuppenceError(problem)) if problem else RunEnded(Outcome.STOPPED)
        )
        statuses[index] = _exit_status(ended)
        if as_json:
            printer(index).on_event(ended)
        elif problem:
            remark(f"{plan.items[index].title}: {problem}")
    return max(statuses.values(), key=(0, 3, 1, 2, 130).index)


async def _attachments(app: Application, chat: Chat, options: argparse.Namespace) -> tuple[Attachment, ...]:
    return tuple([await asyncio.to_thread(_attachment, app, chat, it) for it in options.attach or ()])


def _attachment(app: Application, chat: Chat, name: str) -> Attachment:
    try:
        attachment, is_secret = read_attachment(
            Path(name).absolute(), name, chat.folder, app.masking.masker()
        )
    except ToolError as error:
        raise SettingsError(str(error)) from None
    except OSError as error:
        raise SettingsError(f"{name} cannot be attached: {error.strerror}. Check its path.") from None
    if is_secret:
        raise SettingsError(f"{name} may hold secrets, so it is not attached. Attach a copy without them.")
    return attachment


def _exit_status(ended: RunEnded) -> int:
    return 2 if isinstance(ended.error, SettingsError) else _EXIT_STATUSES[ended.outcome]


def _on_interrupt(stop: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    for interrupt in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interrupt, lambda *_: loop.call_soon_threadsafe(stop))


async def _chat(app: Application, options: argparse.Namespace) -> Chat:
    from tuppence.cli.models import choose_model  # the other commands start without it

    config = app.settings.load()
    app.log.start(options.log_level or config.log_level)
    chat = named_chat(app, options.chat) if options.chat else app.chats.new(Path.cwd())
    chat.info.model = chat.info.model or config.default_model
    library = await app.library.load(Path(chat.info.project))
    if options.agent:  # refuse an unknown agent before the chat stores it
        library.agent(options.agent)
    command = await _command(app, chat, options.command) if options.command else None
    agent = library.agent_for(command, options.agent or chat.info.agent)
    model = await choose_model(app, chat.info, options, agent, command)
    # A script's rights are those on its command line, not those that the window last had.
    mode = Mode(options.mode or Mode.ASK)
    chat.choose(
        model.ref if options.model else None, mode, options.effort, options.agent, options.check or ""
    )
    planning.follow_names(chat, library, command)
    if options.check and chat.info.mode is Mode.PLAN:
        raise SettingsError("A check does not run in Plan mode. Leave out --check, or use --mode auto.")
    if options.mode and chat.info.mode is not mode:
        remark(f"The agent name plan selects Plan mode, so --mode {mode} does not apply.")
    return chat


async def _command(app: Application, chat: Chat, name: str) -> "CommandDefinition":
    from tuppence.app.mcp.prompts import named_command

    project = Path(chat.info.project)
    return await named_command(app.mcp, await app.library.load(project), project, name.removeprefix("/"))


async def _plan(app: Application, chat: Chat, arguments: str, options: argparse.Namespace) -> BatchPlan:
    from tuppence.app.commands.commands import invocations
    from tuppence.app.mcp.prompts import PromptCommand, invocation_of

    command = await _command(app, chat, options.command)
    given = dict[str, list[str]]()
    for name, value in options.option or ():
        given.setdefault(name, []).append(value)
    if isinstance(command, PromptCommand):
        if twice := [name for name, values in given.items() if len(values) > 1]:
            raise SettingsError(f"The argument “{twice[0]}” takes one value.")
        values, more = command.values_from(arguments, dict(options.option or ()))
        return BatchPlan((await invocation_of(app.mcp, chat.info, command, values, more),))
    items = tuple(invocations(command, given, arguments, chat.info.path))
    if options.chat and len(items) > 1:
        raise SettingsError(
            "A batch makes a chat for each item, so it cannot continue one. Leave out --chat."
        )
    return BatchPlan(items, options.parallel or command.parallel, options.max_cost)


def _prompt(options: argparse.Namespace) -> str:
    parts = [" ".join(options.prompt)] if options.prompt else []
    if (name := options.prompt_file) is not None:
        if name == "-" and sys.stdin is None:
            raise SettingsError("Standard input is closed. Pipe the prompt in, or name a file.")
        try:
            with open(sys.stdin.fileno() if name == "-" else name, encoding="utf-8-sig") as file:
                parts.append(file.read(MAX_MESSAGE_LENGTH + 1))
        except UnicodeDecodeError:
            raise SettingsError(f"The prompt file {name} is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise SettingsError(
                f"The prompt file {name} cannot be read: {error.strerror}. Check its path."
            ) from None
    if (options.option or options.parallel) and not options.command:
        raise SettingsError("--option and --parallel belong to a command. Give --command too.")
    if not (parts or options.command):
        raise SettingsError("Give a prompt, --prompt-file PATH (- for standard input) or --command ID.")
    try:
        return checked("\n\n".join(parts)).strip("\n") if parts else ""
    except TuppenceError as error:
        raise SettingsError(str(error)) from None
