"""The command line's grammar and exit statuses."""

import argparse
import asyncio
import io
import os
import sys
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import TypeVar, get_args

from tuppence.app.application import Application
from tuppence.cli.listing import KINDS, list_things
from tuppence.cli.run import run
from tuppence.cli.terminal import printable
from tuppence.cli.undo import undo
from tuppence.cli.usage import usage
from tuppence.core.actions import Mode
from tuppence.core.errors import SettingsError, TuppenceError
from tuppence.settings.schema import LogLevel
from tuppence.store.reports import Grouping

Number = TypeVar("Number", int, float)


def run_command(arguments: list[str]) -> int:
    parser = _parser()
    options, rest = parser.parse_known_args(arguments)
    if rest and ("prompt" not in options or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # a prompt's words may stand on both sides of an option
        options.prompt += rest
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        return asyncio.run(_with_application(options))
    except TuppenceError as error:
        print(f"tuppence: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, SettingsError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


async def _with_application(options: argparse.Namespace) -> int:
    app = Application()
    try:
        status: int = await options.handler(app, options)
        return status
    finally:
        await app.close()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "tuppence",
        usage="tuppence [FOLDER]\n       tuppence COMMAND [OPTIONS]",
        description="A coding agent. With no command it opens its window: a new chat in FOLDER, or the last chat.",
    )
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND", prog="tuppence")
    command = commands.add_parser("run", help="answer one prompt in the current folder")
    command.set_defaults(handler=run)
    add = command.add_argument
    add("prompt", nargs="*", metavar="PROMPT")
    add("--prompt-file", metavar="PATH", help="read the prompt from a file, or with - from standard input")
    add("--model", metavar="PROVIDER/MODEL")
    add("--agent", metavar="ID")
    add("--command", metavar="ID", help="run a command; the prompt becomes its arguments")
    add(
        "--option",
        action="append",
        type=_pair,
        default=[],
        metavar="NAME=VALUE",
        help="of the command; repeatable",
    )
    add("--parallel", type=_between(int, 1, 32), metavar="N", help="items of a batch at a time")
    add("--chat", metavar="ID", help="continue this chat")
    add("--mode", type=str.lower, choices=[mode.value for mode in Mode], help="whatever would ask is refused")
    add("--temperature", type=_between(float, 0, 2), metavar="T")
    add("--max-iterations", type=_between(int, 1, 10**6), metavar="N", help="model calls (default 50)")
    add("--max-retries", type=_between(int, 0, 100), default=4, metavar="N", help="for each call (default 4)")
    add("--effort", type=str.lower, metavar="LEVEL", help="how hard the model thinks, such as low or high")
    add("--log-level", type=str.lower, choices=get_args(LogLevel), help="for the log file")
    add(
        "--max-cost",
        type=_dollars,
        metavar="USD",
        help="this run's spending cap (default: the setting, else 5)",
    )
    add("--no-stream", action="store_true", help="ask for each answer in one piece")
    add("--json", action="store_true", help="print events, one JSON object a line")
    command = commands.add_parser("usage", help="show what has been spent")
    command.set_defaults(handler=usage)
    command.add_argument("--from", dest="first", type=date.fromisoformat, metavar="YYYY-MM-DD")
    command.add_argument("--to", dest="last", type=date.fromisoformat, metavar="YYYY-MM-DD")
    command.add_argument("--by", type=str.lower, choices=[it.value for it in Grouping], default="model")
    form = command.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="every call, and the total")
    form.add_argument("--csv", action="store_true", help="every call, for a spreadsheet")
    command = commands.add_parser("undo", help="undo the file changes of a chat's last run")
    command.set_defaults(handler=undo)
    add = command.add_argument
    add("--chat", required=True, metavar="ID")
    add("--run", type=_between(int, 1, 10**6), metavar="N", help="another run, by its number in --list")
    add("--list", action="store_true", help="list the chat's runs that may have changed files")
    add("--redo", action="store_true", help="make the changes again")
    add("--dry-run", action="store_true", help="show what would change, and change nothing")
    command = commands.add_parser("list", help="show what is available here")
    command.set_defaults(handler=list_things)
    command.add_argument("kind", type=str.lower, choices=KINDS)
    command.add_argument("--json", action="store_true")
    return parser


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("must be NAME=VALUE")
    return name, value


def _dollars(text: str) -> Decimal:
    if not float(text.removeprefix("$")) >= 0:
        raise argparse.ArgumentTypeError("must be zero or more")
    return Decimal(text.removeprefix("$"))


def _between(kind: type[Number], lowest: int, highest: int) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        if not lowest <= kind(text) <= highest:
            raise argparse.ArgumentTypeError(f"must be from {lowest} to {highest:,}")
        return kind(text)

    return number
