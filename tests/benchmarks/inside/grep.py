from tests.benchmarks.inside import user


async def longest_stall(window):
    await user.settled(window)
    await user.type_text(window, "search")
    with user.Stalls() as stalls:
        await user.ended(await user.send(window))
    return max(stalls.gaps)
