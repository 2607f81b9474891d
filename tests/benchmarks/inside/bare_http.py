"""The floor for requests, an httpx loop that parses each event: URL FILE_OF_BODIES SECONDS_UNTIL_STOP."""

import asyncio
import json
import sys
import time

import httpx


async def post_all(client, url, bodies):
    for body in bodies:
        async with client.stream("POST", url, content=body) as response:
            response.raise_for_status()
            async for line in response.aiter_lines():
                if line.startswith("data: {"):
                    json.loads(line[6:])


async def main(url, path, stop_after):
    with open(path, "rb") as file:
        bodies = file.read().split(b"\n")
    async with httpx.AsyncClient(timeout=None) as client:
        posting = asyncio.create_task(post_all(client, url, bodies))
        if not float(stop_after):
            return await posting
        due = time.perf_counter() + float(stop_after)
        await asyncio.sleep(float(stop_after))
        assert posting.cancel()
        await asyncio.wait([posting])
        return (time.perf_counter() - due) * 1000


print(json.dumps(asyncio.run(main(*sys.argv[1:]))))
