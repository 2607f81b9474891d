"""From the start of the process, with 1,000 chats stored. Floor: a bare window's first paint."""

from tests.benchmarks.figures import Figure, typical


def measure(bench):
    taken = typical(
        9,
        floor=lambda: bench.since_start(bench.bare_window("launch.bare")),
        folder=lambda: bench.since_start(bench.window("launch.typed")),
        reopen=lambda: bench.since_start(bench.window("launch.typed", reopen=True)),
        transcript=lambda: bench.since_start(bench.window("launch.transcript", reopen=True)),
    )
    floor = taken["floor"]
    yield Figure("Launch in a folder, to a typed key painted", taken["folder"], floor, times=2.2)
    yield Figure(
        "Launch into a 10,000-message chat, to a typed key painted", taken["reopen"], floor, times=2.2
    )
    yield Figure("Launch into that chat, to its transcript painted", taken["transcript"], floor)
