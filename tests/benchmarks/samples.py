"""The text that is streamed and the chats that are stored."""

import json
import time
from decimal import Decimal
from itertools import count, islice

from tests.fakes.wire import Answer
from tuppence.app.chats.registry import LAST_CHAT
from tuppence.core.actions import Label
from tuppence.core.messages import AssistantMessage, Notice, Summary, ToolCall, ToolResult, UserMessage
from tuppence.core.usage import Cost, CostBasis, ModelCall, Price, Usage
from tuppence.store import entries
from tuppence.store.chat_info import ChatInfo
from tuppence.store.chats import ChatIndex
from tuppence.store.database import Database
from tuppence.store.messages import MessageLog
from tuppence.store.state import StateStore

CHATS = 1000
LENGTHS = {"short": 20, "long": 10_000, "longest": 100_000}  # by the chat's id
_TURNS_TO_A_SUMMARY = 250  # about 90,000 tokens
_DELTA = 16  # characters


def prose(n):
    sentence = f"The **total** of order {n} comes from `price()`, which *rounds* each line before it adds. "
    return f"{sentence * 3}See [the guide](https://example.com/{n}).\n\n"


def code(n):
    return (
        f'def total_{n}(order):\n    """Sum the lines."""\n    return sum(it.price * {n} for it in order)\n\n'
    )


def table_row(n):
    return f"| `order_{n}.py` | {n * 7} | Rounds **each** line |\n"


def list_item(n):
    return f"- Check `order_{n}.py` for **rounding**\n  - and its test, number {n}\n"


def mixed(n):
    return (
        f"## Part {n}\n\n{prose(n)}{list_item(n)}\n{_TABLE_HEAD}{table_row(n)}\n```python\n{code(n)}```\n\n"
    )


_TABLE_HEAD = "| File | Lines | Note |\n|---|--:|---|\n"
_KINDS = {
    "mixed": ("", mixed, ""),
    "prose": ("", prose, ""),
    "code": ("```python\n", code, "\n```\n"),
    "table": (_TABLE_HEAD, table_row, ""),
    "list": ("", list_item, ""),
}


def stream(kind, deltas):
    """An answer that comes at 1,000 deltas a second. Code, a table or a list is one unbroken block."""
    head, part, tail = _KINDS[kind]
    characters = (character for n in count() for character in part(n))
    pieces = ["".join(islice(characters, _DELTA)) for _ in range(deltas)]
    return Answer([head, *pieces, tail], interval=0.001)


def store_chats(home, project, model, summarised=False):
    """The long chat is the one that was open last. A summarised one is just short of its next summary."""
    database = Database(home / "tuppence.db")
    lengths = LENGTHS | {f"other-{n}": 4 for n in range(CHATS - len(LENGTHS))}
    for rank, (id, length) in enumerate(lengths.items()):
        folder = project if id in LENGTHS else project.with_name(f"project-{rank % 20}")
        ChatIndex(database).save(
            ChatInfo(id, str(folder), f"Mend the totals, {id}", 1.7e9 - rank, model=model)
        )
        log = MessageLog(database, id)
        for turn in range(length // 4):
            if summarised and turn and turn % _TURNS_TO_A_SUMMARY == 0:
                text = "".join(map(prose, range(60)))
                log.append(Notice("Summarised.", resets_reasoning=True, summary=Summary(len(log) - 8, text)))
            for message in _turn(turn, model):
                log.append(message)
    StateStore(database).set(LAST_CHAT, "long")
    database.close()
    return home


def store_calls(path, count):
    """A year's calls up to now, in chats of 50, over 8 models, 3 keys and 20 projects."""
    database, now = Database(path), time.time()
    usage, rates = Usage(9000, 8000, 0, 400), Price(Decimal(2), Decimal(10), Decimal("0.2"))
    for n in range(count):
        call = ModelCall(
            started=now - 365 * 86_400 * (1 - n / count),
            provider="lab",
            model=f"model-{n % 8}",
            key_name=f"key-{n % 3}",
            usage=usage,
            rates=rates,
            cost=Cost(rates.of(usage), CostBasis.PRICED),
        )
        database.write(
            entries.INSERT,
            *entries.to_row(entries.LedgerEntry(f"other-{n // 50}", f"/p{n // 50 % 20}", call), None),
        )
    database.close()
    return path


def large_tree(root):
    source = "".join(map(code, range(40)))
    for package in range(300):
        folder = root / f"package_{package}"
        folder.mkdir(parents=True)
        for module in range(100):
            (folder / f"module_{module}.py").write_text(source)
    return root


def _turn(n, model):
    path = f"order_{n}.py"
    yield UserMessage(f"Why is the total in {path} a penny out?")
    yield AssistantMessage(model, tool_calls=(ToolCall(f"old_{n}", "read", json.dumps({"path": path})),))
    yield ToolResult(f"old_{n}", "read", code(n) * 3, Label("Read", path), summary="12 lines")
    yield AssistantMessage(model, mixed(n))
