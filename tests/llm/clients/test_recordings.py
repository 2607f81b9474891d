"""Real providers' responses, replayed over a socket, whole and in random slices."""

import json
import os
import random
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import pytest
from msgspec.structs import asdict, replace

from tests.fakes.wire import Raw
from tuppence.core.events import TextDelta
from tuppence.llm import pricing
from tuppence.llm.calls.failures import Failure, ModelError
from tuppence.llm.calls.prompt import Prompt, arguments_of
from tuppence.llm.calls.reply import Reply
from tuppence.llm.clients.connect import client_with_key, open_pool
from tuppence.llm.models.model import Model
from tuppence.llm.models.providers import BUILT_IN, Protocol, Provider
from tuppence.llm.prices.price_table import PriceTable

FOLDER = os.environ.get("TUPPENCE_RECORDINGS")
RECORDINGS = sorted(Path(FOLDER).glob("*/*.json")) if FOLDER else []
PRICED_AT = datetime(2027, 1, 2, 12, tzinfo=UTC).timestamp()
FAILURES = {
    "anthropic-json-error-400": Failure.OVERFLOW,
    "anthropic-json-error-400-2": Failure.REJECTED,
    "deepseek-json-error-400": Failure.OVERFLOW,
    "google-json-error-400": Failure.BAD_KEY,
    "google-json-error-429": Failure.RATE_LIMITED,
    "groq-stream-stream-error-thinking": Failure.SERVER_FAULT,
    "llamacpp-json-error-500": Failure.REJECTED,
    "mistral-json-error-401": Failure.BAD_KEY,
    "openai-json-error-400": Failure.OVERFLOW,
    "openai-json-error-400-2": Failure.STALE_REASONING,
    "openrouter-json-error-429": Failure.RATE_LIMITED,
    "openrouter-stream-stream-error-thinking-length": Failure.REJECTED,
    "xai-json-error-400": Failure.BAD_KEY,
}

pytestmark = pytest.mark.skipif(not FOLDER, reason="TUPPENCE_RECORDINGS does not name the recordings' folder")


def squeezed(text):
    return "".join(text.split())


def sliced(body, seed):
    chance = random.Random(seed)
    cuts = (
        sorted(chance.sample(range(len(body)), min(len(body), chance.choice([3, 40, 600])))) if seed else []
    )
    return [body[start:stop] for start, stop in pairwise([0, *cuts, None])]


@pytest.mark.parametrize("path", RECORDINGS or [None], ids=lambda path: path and path.stem)
async def test_a_recording_reads_as_the_official_sdk_reads_it(server, path, tmp_path):
    recording = json.loads(path.read_text("utf-8"))
    expected, protocol = recording["expected"], Protocol(recording["protocol"])
    known = BUILT_IN.get(recording["provider"], Provider("other", "Other", protocol, ""))
    provider = replace(known, protocol=protocol, base_url=server.url)
    prompt = Prompt(Model(provider, recording["model"], PriceTable(tmp_path), stream=recording["stream"]), "")
    async with open_pool() as pool:
        for seed in range(5):
            body = sliced(recording["body"].encode(), seed)
            server.script(Raw(body, recording["status"], recording["content_type"]))
            events, error = [], None
            reply = Reply(prompt, events.append)
            try:
                await client_with_key(pool, provider, None, "", "").complete(reply)
            except ModelError as failure:
                error = failure
            message = reply.message()
            # The SDKs leave thinking that ends in a lone tag in the text.
            thinking, _, text = expected["text"].rpartition("\n</think>\n\n")
            assert message.text == text
            assert squeezed(message.thinking) == squeezed(expected["reasoning"] or thinking)
            calls = [(call.name, arguments_of(call)) for call in message.tool_calls]
            assert calls == [(call["name"], call["arguments"]) for call in expected["tool_calls"]]
            usage = reply.usage and {
                name: it for name, it in asdict(reply.usage).items() if "long" not in name
            }
            assert usage == expected["usage"]
            assert (error and error.failure) == FAILURES.get(path.stem)
            assert squeezed(expected["error"] or "") in squeezed(str(error))
            if recording["stream"] and not error:
                assert "".join(it.text for it in events if isinstance(it, TextDelta)) == expected["text"]
    reported = expected.get("reported_cost_usd")
    assert (None if reply.reported_usd is None else float(reply.reported_usd)) == reported
    if expected["cost_usd"] is not None:
        reply.reported_usd = None
        assert float(pricing.cost_of(reply, None, PRICED_AT)[0].usd) == pytest.approx(
            expected["cost_usd"], rel=1e-9
        )
