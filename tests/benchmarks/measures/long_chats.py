"""Choosing a stored chat in the sidebar, and sending in it. Floor: the same in a chat of 20 messages.

A real chat of that length has summaries. One without any is sent whole, and its floor is bare httpx with the same bytes.
"""

from functools import partial
from statistics import median

from tests.benchmarks import samples
from tests.benchmarks.exchange import Exchange, bare_steps
from tests.benchmarks.figures import Figure, typical
from tests.benchmarks.samples import LENGTHS

_LONG = "long", "longest"
_SENDS = 4
_ROWS = (
    ("open", "Open {} messages from disk, first chat after launch", 50),
    ("switch", "Switch back to {} messages", 50),
    ("first", "Send to request, {} messages, first after opening", 50),
    ("later", "Send to request, {} messages, later", 50),
    ("stall", "Longest stall in those sends, {} messages", 33),
)


def measure(bench):
    home = samples.store_chats(bench.project.with_name("summarised"), bench.project, "lab/m", summarised=True)
    taken = typical(3, **{id: partial(_visit, bench, id, home / "tuppence.db") for id in LENGTHS})
    for field, name, limit in _ROWS:
        for id in _LONG:
            yield Figure(
                name.format(f"{LENGTHS[id]:,}"), taken[id][field], taken["short"][field], at_most=limit
            )
    for id in _LONG:
        whole, name = _visit(bench, id), f"Send all of {LENGTHS[id]:,} messages, with no summary"
        yield Figure(f"{name}, first after opening", whole["first"], whole["bare"])
        yield Figure(f"{name}, later", whole["later"], whole["bare"])
        yield Figure(f"{name}: longest stall", whole["stall"], taken["short"]["stall"], at_most=33)


def _visit(bench, chat_id, database=None):
    answers = ["Done."] * _SENDS
    exchange = Exchange(bench.server, answers, keep=range(_SENDS))
    taken = bench.window("long_chats.open_and_send", chat_id, _SENDS, database=database)
    first, *later = (
        (end - start) * 1000 for start, end in zip(taken.pop("sent"), exchange.received, strict=True)
    )
    floor = {} if database else {"bare": median(bare_steps(bench, answers, exchange.bodies))}
    return taken | floor | {"first": first, "later": median(later)}
