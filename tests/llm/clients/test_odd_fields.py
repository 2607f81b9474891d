"""Any one field of an answer, of any wrong type, harms at most that answer."""

import json

import pytest

from tests.fakes.wire import Answer, Anthropic, Chat, Gemini, Ollama, Raw, Responses, call, sse
from tests.harness import lab_config
from tuppence.core.events import Outcome
from tuppence.core.messages import ToolResult
from tuppence.llm.calls.failures import ModelError

WIRES = {
    "openai-chat": Chat(),
    "ollama": Ollama(),
    "anthropic": Anthropic(),
    "openai-responses": Responses(),
    "gemini": Gemini(),
}


def each_spoilt(value, odd, path=""):
    """Copies of `value` with `odd` in one place, and the names of those places."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for place, inner in [(f"{path}/{key}", odd), *each_spoilt(value[key], odd, f"{path}/{key}")]:
            copy = value.copy()
            copy[key] = inner
            yield place, copy


def spoilt_answers(wire, stream, odd):
    answer = Answer("Hi", [call("list", path=".")], "Hm", model="m")
    if not stream:
        return [(place, Raw(it)) for place, it in each_spoilt(wire.whole(answer), odd)]
    sent = [it for it in wire.events(answer) if b"[DONE]" not in it]
    framed = sse if sent[0].startswith(b"data") else lambda event: json.dumps(event) + "\n"
    events = [json.loads(it.removeprefix(b"data: ")) for it in sent]
    return [
        (place, Raw([*map(framed, it)], content_type=wire.content_type))
        for place, it in each_spoilt(events, odd)
    ]


@pytest.mark.parametrize("odd", [7, {"a": [1]}], ids=str)
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("protocol", WIRES)
async def test_the_chat_goes_on_and_is_saved(lab, server, config, caplog, protocol, stream, odd):
    config.write_text(lab_config(server, protocol))
    harmed = {}
    for place, answer in spoilt_answers(WIRES[protocol], stream, odd):
        lab.use(lab.app.chats.new(lab.project))
        server.answers.clear()
        caplog.clear()
        server.script(answer, "Done", "Done")
        first = second = await lab.send(stream=stream)
        if (
            first.outcome is not Outcome.DONE or len(server.answers) == 2
        ):  # the answer has not been sent back yet
            second = await lab.send(stream=stream)
        crashed = "Traceback" in caplog.text and not isinstance(first.error, ModelError)
        echoed = f'"type": {json.dumps(odd)}' in json.dumps(server.requests[-1].body)
        ran = [it for it in lab.messages(ToolResult) if "a.txt" in it.output]
        if crashed or echoed or len(ran) > 1 or second.outcome is not Outcome.DONE:
            harmed[place] = first.error, second.error
    assert not harmed, "\n".join(map(str, harmed.items()))
    before = list(lab.chat.messages)
    await lab.restart()
    assert list(lab.chat.messages) == before
