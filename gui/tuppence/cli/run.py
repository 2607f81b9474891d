"""`tuppence run`: one prompt, one answer."""

import argparse
import asyncio
import signal
import sys
from pathlib import Path

from tuppence.app.application import Application
from tuppence.app.chat import Chat
from tuppence.app.run_options import RunOptions
from tuppence.app.turns import MAX_MESSAGE_LENGTH, checked
from tuppence.cli.json_lines import JsonLines
from tuppence.cli.terminal import Terminal
from tuppence.core.actions import Mode
from tuppence.core.errors import SettingsError, TuppenceError
from tuppence.core.events import Outcome, RunEnded

_EXIT_STATUSES = {
    Outcome.DONE: 0,
    Outcome.FAILED: 1,
    Outcome.ITERATION_LIMIT: 3,
    Outcome.BUDGET: 3,
    Outcome.STOPPED: 130,
}


async def run(app: Application, options: argparse.Namespace) -> int:
    front = JsonLines() if options.json else Terminal()
    try:
        text = _prompt(options)
        chat = _chat(app, options)
        front.follow(chat)
        limits = (options.temperature, options.max_iterations, options.max_retries, options.max_cost)
        running = chat.send(text, RunOptions(*limits, stream=not options.no_stream, can_ask=False))
    except TuppenceError as error:
        if options.json:
            front.on_event(RunEnded(Outcome.FAILED, error=error))
        raise
    loop = asyncio.get_running_loop()
    for interrupt in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interrupt, lambda *_: loop.call_soon_threadsafe(chat.stop))
    ended = await running
    return 2 if isinstance(ended.error, SettingsError) else _EXIT_STATUSES[ended.outcome]


def _chat(app: Application, options: argparse.Namespace) -> Chat:
    config = app.settings.load()
    chat = app.open_chat(options.chat) if options.chat else app.new_chat(Path.cwd())
    model = app.catalog.model(options.model or chat.info.model or config.default_model)
    app.log.start(options.log_level or config.log_level)
    if options.effort and options.effort not in (levels := model.traits.efforts) and levels:
        raise SettingsError(f"{model.ref} takes the efforts {', '.join(levels)}.")
    # A script's rights are those on its command line, not those that the window last had.
    chat.choose(model.ref, Mode(options.mode or Mode.ASK), options.effort)
    return chat


def _prompt(options: argparse.Namespace) -> str:
    parts = [" ".join(options.prompt)] if options.prompt else []
    if name := options.prompt_file:
        try:
            with open(sys.stdin.fileno() if name == "-" else name, encoding="utf-8-sig") as file:
                parts.append(file.read(MAX_MESSAGE_LENGTH + 1))
        except UnicodeDecodeError:
            raise SettingsError(f"The prompt file {name} is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise SettingsError(f"The prompt file {name} cannot be read: {error.strerror}.") from None
    if not parts:
        raise SettingsError("Give a prompt, or --prompt-file PATH (- for standard input).")
    try:
        return checked("\n\n".join(parts)).strip("\n")
    except TuppenceError as error:
        raise SettingsError(str(error)) from None
