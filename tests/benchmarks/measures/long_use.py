"""Memory after a long day, and how it grows once the caches have filled. Floor: the same process after 20 turns."""

from statistics import linear_regression

from tests.benchmarks import samples
from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure

_TURNS, _CHATS = 2000, 200
_IN_A_CHAT = _TURNS // _CHATS


def measure(bench):
    Exchange(bench.server, [samples.mixed(n) for n in range(_TURNS)])
    pss, own = zip(*bench.window("memory.long_use", _TURNS, _IN_A_CHAT), strict=True)
    name = f"Memory (PSS) after {_TURNS:,} turns and {_CHATS} chat switches"
    yield Figure(name, pss[-1], pss[20 // _IN_A_CHAT - 1], "MiB", times=1.5)
    # PSS also moves when another program loads the same libraries, so the slope is that of anonymous memory.
    later = own[_CHATS // 2 :]
    growth = linear_regression(range(len(later)), later).slope * 1000 / _IN_A_CHAT
    yield Figure("Growth of memory in 1,000 runs, after the first 1,000", growth, 0, "MiB", at_most=1)
