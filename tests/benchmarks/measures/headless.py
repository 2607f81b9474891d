"""`tuppence run`. Floor: a script that imports asyncio and httpx, posts, and parses each event."""

from functools import partial

from tests.benchmarks.exchange import EMPTY_BODY, Exchange
from tests.benchmarks.figures import Figure, typical
from tests.fakes.wire import Answer, Chat, Raw, call


def measure(bench):
    start = typical(
        7,
        floor=partial(_first_request, bench, partial(bench.bare_http, [EMPTY_BODY])),
        own=partial(_first_request, bench, bench.run),
        table=partial(_first_request, bench, partial(bench.run, price_table=True)),
    )
    yield Figure("`tuppence run` to first request, the user's price", start["own"], start["floor"])
    yield Figure("`tuppence run` to first request, the price table", start["table"], start["floor"])

    # Encoded beforehand, so that the server keeps ahead. The call's result marks the end.
    (bench.project / "a.txt").write_text("alpha\n")
    events = Chat().events(Answer(["word "] * 20_000, [call("read", path="a.txt")]))
    flood = Raw(list(events), content_type=Chat.content_type)
    taken = typical(
        5,
        floor=partial(_drain, bench, flood, partial(bench.bare_http, [EMPTY_BODY] * 2)),
        real=partial(_drain, bench, flood, bench.run),
    )
    yield Figure("`tuppence run`, 20,000 stream events", taken["real"], taken["floor"])


def _first_request(bench, client):
    exchange = Exchange(bench.server, ["Done."])
    client()
    return bench.since_start(exchange.received[0])


def _drain(bench, flood, client):
    exchange = Exchange(bench.server, [flood, "Done."])
    client()
    return exchange.steps()[0]
