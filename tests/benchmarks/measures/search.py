"""Searching all chats, and finding in one. Floor: the same with no work to do."""

from tests.benchmarks.figures import Figure


def measure(bench):
    taken = bench.window("search.look", reopen=True)
    yield Figure("Index 114,000 messages from nothing", taken["indexing"] / 1000, 0, "s")
    yield Figure("Longest stall while indexing", taken["indexing_stall"], taken["idle_stall"], at_most=33)
    for query, milliseconds in taken["queries"].items():
        yield Figure(f"Search 114,000 messages for `{query}`", milliseconds, taken["nothing"], at_most=50)
    for field, name in (("first", "first hit"), ("all", "full count"), ("again", "full count, next query")):
        yield Figure(f"Find in 10,000 messages: {name}", taken[field], 0)
    yield Figure("Longest stall while finding", taken["finding_stall"], taken["idle_stall"], at_most=33)
