"""Choosing a stored chat in the sidebar, and sending in it. Floor: the same in a chat of 20 messages."""

from functools import partial

from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure, typical
from tests.benchmarks.samples import LENGTHS

_ROWS = (
    ("open", "Open {} messages from disk, first chat after launch", 50),
    ("switch", "Switch back to {} messages", 50),
    ("send", "Send to request, {} messages", None),
    ("stall", "Longest stall in that send, {} messages", 33),
)


def measure(bench):
    taken = typical(3, **{chat_id: partial(_visit, bench, chat_id) for chat_id in LENGTHS})
    for field, name, limit in _ROWS:
        for chat_id in ("long", "longest"):
            value, floor = taken[chat_id][field], taken["short"][field]
            yield Figure(name.format(f"{LENGTHS[chat_id]:,}"), value, floor, at_most=limit)


def _visit(bench, chat_id):
    exchange = Exchange(bench.server, ["Done."])
    taken = bench.window("long_chats.open_and_send", chat_id)
    return taken | {"send": (exchange.received[0] - taken["sent"]) * 1000}
