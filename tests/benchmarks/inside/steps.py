from tests.benchmarks.inside import user


async def one_run(window):
    await user.settled(window)
    await user.ask(window)
