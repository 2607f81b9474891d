"""Memory after a long day. Floor: the same process after 20 turns."""

from tests.benchmarks import samples
from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure

_TURNS, _CHATS = 2000, 200


def measure(bench):
    Exchange(bench.server, [samples.mixed(n) for n in range(_TURNS)])
    early, late = bench.window("memory.long_use", _TURNS, _TURNS // _CHATS)
    yield Figure(
        f"Memory (PSS) after {_TURNS:,} turns and {_CHATS} chat switches", late, early, "MiB", times=1.5
    )
