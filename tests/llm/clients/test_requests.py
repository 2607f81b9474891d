"""What is sent: valid by each vendor's own SDK, and portable between models."""

import gc
from itertools import permutations

import pytest

from tests.fakes.wire import SIGNATURE, Answer, Call, Raw, call, sse
from tests.harness import lab_config
from tests.llm.serving import (
    adapter,  # noqa: F401
    point_at,
    validate,
)
from tuppence.core.events import Outcome
from tuppence.core.messages import AssistantMessage, Notice
from tuppence.llm.models.providers import Protocol


def conversation(server, thinking="Hm."):
    calls = [call("read", path="a.txt"), call("read", path="missing")]
    server.script(Answer(["Let me ", "look."], calls, thinking), "Done.", "Bye.")


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("kind", "ref"),
    [
        ("anthropic", "anthropic/claude-sonnet-5-6"),
        ("anthropic", "anthropic/claude-haiku-4-5"),
        ("openai-responses", "openai/gpt-6.2-sol"),
        ("openai-responses", "xai/grok-4.7"),
        ("openai-chat", "groq/openai/gpt-oss-120b"),
        ("mistral", "mistral/mistral-large-4"),
        ("gemini", "google/gemini-4-neon"),
        ("gemini", "google/gemini-2.5-pro"),
        ("ollama", "ollama/qwen3"),
    ],
)
async def test_requests_are_valid_by_the_official_sdk(lab, server, config, monkeypatch, kind, ref, stream):
    point_at(server, config, monkeypatch, ref.partition("/")[0])
    server.pages["/api/show"] = {"capabilities": ["completion", "tools", "thinking"]}
    conversation(server, thinking="" if kind == "mistral" else "Hm.")
    lab.chat.choose(effort="on" if kind == "ollama" else "high")
    for text in ("Go", "More"):
        assert (await lab.send(text, model=ref, stream=stream, temperature=0.3)).outcome is Outcome.DONE
    for request in server.requests:
        validate(kind, request.body)
    assert server.requests[2].content.startswith(server.requests[1].content[:-2])


@pytest.mark.parametrize(
    ("ref", "effort", "present", "absent"),
    [
        (
            "anthropic/claude-opus-5-6",
            "max",
            ['"adaptive"', '"effort":"max"', "cache_control"],
            ["temperature", "budget"],
        ),
        ("anthropic/claude-haiku-4-5", "low", ['"budget_tokens":2048'], ["adaptive", "effort"]),
        ("anthropic/claude-haiku-4-5", "xhigh", ['"max_tokens":64000'], ["thinking", "effort"]),
        (
            "openai/gpt-6.3-astra",
            "none",
            ['"store":false', "prompt_cache_key", "summary"],
            ["temperature", "effort"],
        ),
        ("openai/gpt-4o", "high", ['"temperature":0.3'], ["reasoning"]),
        ("google/gemini-4-carbon", "minimal", ["includeThoughts"], ["thinkingLevel"]),
        ("google/gemini-2.0-flash", "high", ["temperature"], ["thinkingConfig"]),
        ("mistral/mistral-large-4", "high", ["prompt_cache_key"], ["stream_options", "effort"]),
        ("openrouter/anthropic/claude-sonnet-5.6", "", ["cache_control", "include_usage"], []),
        ("ollama/qwen3", "", ['"truncate":false', '"num_ctx":32768'], ['"think"']),
    ],
)
async def test_a_model_gets_only_parameters_that_it_takes(
    lab, server, config, monkeypatch, ref, effort, present, absent
):
    point_at(server, config, monkeypatch, ref.partition("/")[0])
    server.script("Hi")
    lab.chat.choose(effort=effort)
    await lab.send(model=ref, temperature=0.3)
    sent = server.requests[0].content.decode()
    assert [part for part in present if part not in sent] + [part for part in absent if part in sent] == []


@pytest.mark.parametrize(("first", "second"), list(permutations(Protocol, 2)))
async def test_reasoning_goes_back_to_its_own_model_and_to_no_other(lab, server, config, first, second):
    other = lab_config(server, second).partition("\n")[2].replace("lab", "other")
    config.write_text(lab_config(server, first) + other)
    odd = [Call("read", {"path": "a.txt"}, "functions.read:0"), Call("no.such tool", {}, "x" * 80)]
    server.script(
        Answer("", odd, "Private thought"), Answer("", odd[:1], "Private thought"), "Done.", "Hi", "Back"
    )
    for model in ("lab/m", "other/m", "lab/m"):
        assert (await lab.send("Go", model=model)).outcome is Outcome.DONE
    *_, own, foreign, own_again = (request.content.decode() for request in server.requests)
    for sent in (own, own_again):
        assert "Private thought" in sent
        assert (SIGNATURE in sent) == (first not in ("ollama", "openai-chat"))
        assert '"partial"' not in sent
    assert [
        it
        for it in ("Private thought", SIGNATURE, "functions.read:0", '"no.such tool"', "x" * 41)
        if it in foreign
    ] == (['"no.such tool"'] if second == "ollama" else [])
    assert "alpha" in foreign


async def test_a_message_too_long_for_the_model_is_not_sent(lab, server, config):
    config.write_text(config.read_text() + "[providers.lab.models.tiny]\ncontext_length = 1000")
    assert "is set to take 1,000" in str((await lab.send("word " * 2000, model="lab/tiny")).error)
    assert not server.requests


def streamed(*deltas):
    events = [sse({"choices": [{"delta": delta}]}) for delta in deltas]
    return Raw([*events, sse("[DONE]")], content_type="text/event-stream")


async def echoed(lab, server, ref, *deltas):
    server.script(streamed(*deltas), "Bye")
    await lab.send(model=ref)
    await lab.restart()
    await lab.send("More", model=ref)
    return server.requests[-1].body["messages"][-2]


async def test_openrouter_gets_its_details_back_whole_with_their_late_signature(
    lab, server, config, monkeypatch
):
    point_at(server, config, monkeypatch, "openrouter")
    detail = {"type": "reasoning.text", "index": 0}
    pieces = [{"reasoning": it, "reasoning_details": [detail | {"text": it}]} for it in "ab"]
    late = {"reasoning_details": [detail | {"signature": "s"}]}
    message = await echoed(lab, server, "openrouter/x/y", *pieces, late, {"content": "Hi"})
    assert message == {
        "role": "assistant",
        "content": "Hi",
        "reasoning_details": [detail | {"text": "ab", "signature": "s"}],
    }


async def test_mistral_gets_its_thinking_chunks_back(lab, server, config, monkeypatch):
    point_at(server, config, monkeypatch, "mistral")
    chunk = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
    message = await echoed(lab, server, "mistral/m", {"content": [chunk]}, {"content": "Hi"})
    assert message["content"] == [chunk, {"type": "text", "text": "Hi"}]
    validate("mistral", server.requests[-1].body)


@pytest.mark.parametrize("thinking", ["Hm", ""])
async def test_deepseek_gets_reasoning_content_on_every_turn(lab, server, config, monkeypatch, thinking):
    point_at(server, config, monkeypatch, "deepseek")
    message = await echoed(lab, server, "deepseek/m", {"reasoning_content": thinking}, {"content": "Hi"})
    assert message["reasoning_content"] == thinking


async def test_mistral_gets_short_ids_and_no_user_straight_after_a_tool(lab, server, config, monkeypatch):
    point_at(server, config, monkeypatch, "mistral")
    server.script(Answer(calls=[call("list")]), "Hi")
    await lab.send(model="mistral/m", max_iterations=1)
    await lab.send("More")
    messages = server.requests[-1].body["messages"]
    assert [message["role"] for message in messages[-3:]] == ["tool", "assistant", "user"]
    assert len(messages[-3]["tool_call_id"]) == 9


@pytest.mark.parametrize("index", [{}, {"index": 0}])
async def test_parallel_calls_stay_apart_when_a_server_does_not_number_them(lab, server, index):
    calls = [
        {"id": name, "function": {"name": "glob", "arguments": f'{{"pattern": "{name}"}}'}, **index}
        for name in "ab"
    ]
    server.script(streamed(*({"tool_calls": [it]} for it in calls)), "Done.")
    await lab.send()
    assert [it.arguments for it in lab.messages(AssistantMessage)[0].tool_calls] == [
        '{"pattern": "a"}',
        '{"pattern": "b"}',
    ]


async def test_thinking_bound_to_changed_instructions_is_dropped_for_good(lab, server, config):
    config.write_text(lab_config(server, "anthropic"))
    bound = Raw(
        {"type": "error", "error": {"message": "thinking block is bound to a different conversation"}}, 400
    )
    server.script(Answer("One", thinking="Old"), bound, Answer("Two", thinking="New"), "Three")
    await lab.send()
    (lab.project / "AGENTS.md").write_text("A new rule.")
    assert (await lab.send("More")).text == "Two"
    await lab.restart()
    await lab.send("Again")
    retried, later = (request.content for request in server.requests[2:])
    assert later.startswith(retried[:-2])
    assert (b'"Old"' in later, b'"New"' in later) == (False, True)


@pytest.mark.parametrize(
    ("field", "refusal"),
    [
        ("temperature", {"error": {"message": "Unsupported value: 'temperature' does not support 0.3"}}),
        (
            "stream_options",
            {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]},
        ),
        ("tools", {"error": {"message": "smol does not support tools"}}),
    ],
)
async def test_a_refused_parameter_is_left_out_from_then_on(lab, server, field, refusal):
    server.script(Raw(refusal, 400), "One", "Two")
    for text in ("Go", "More"):
        assert (await lab.send(text, temperature=0.3)).outcome is Outcome.DONE
    assert [field in request.body for request in server.requests] == [True, False, False]
    assert len(lab.messages(Notice)) == (field != "stream_options")


async def test_a_sent_body_does_not_wait_for_the_cycle_collector(lab, server):
    server.script("Hi")
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        assert (await lab.send("word " * 10_000)).text == "Hi"
        gc.collect()
        held = [len(it) for it in gc.get_referents(*gc.garbage) if isinstance(it, bytes)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert max(held, default=0) < 50_000
