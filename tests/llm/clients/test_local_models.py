import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fakes.server import FakeServer
from tests.fakes.wire import Answer, call
from tests.harness import lab_config
from tests.waiting import PATIENCE, until
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.events import MetricsChanged, Outcome
from tuppence.core.messages import AssistantMessage, ToolResult
from tuppence.core.usage import Cost, CostBasis
from tuppence.llm.calls.think_tags import ThinkTags
from tuppence.llm.clients import watchdog

READ = '{"name":"read","arguments":{"path":"a.txt"}}'


def shows(server, *abilities, context=262_144):
    server.pages["/api/show"] = {"capabilities": abilities, "model_info": {"qwen3.context_length": context}}


async def test_the_context_is_modest_stable_and_editable(lab, server, config):
    shows(server, "completion", "tools")
    server.script("1", "2", "3")
    await lab.send("short", model="ollama/m")
    await lab.send("long " * 5000)
    config.write_text("[providers.ollama.models.m]\ncontext_length = 65536")
    await lab.send("more")
    assert [request.body["options"]["num_ctx"] for request in server.requests] == [32_768, 32_768, 65_536]
    assert all(request.body["truncate"] is False for request in server.requests)
    assert lab.seen(MetricsChanged)[-1].metrics.cost == Cost(0, CostBasis.LOCAL)


async def test_a_large_result_is_paged_visibly_to_fit_a_small_context(lab, server):
    shows(server, "completion", "tools", context=4096)
    (lab.project / "big.py").write_text("value = compute(1, 2)\n" * 1500)
    server.script(Answer(calls=[call("read", path="big.py"), call("grep", pattern="value")]), "Seen.")
    assert (await lab.send(model="ollama/m")).outcome is Outcome.DONE
    read, found = lab.messages(ToolResult)
    assert (read.summary, found.summary[:4]) == ("lines 1–186", "over")
    assert "Continue with offset=187" in read.output
    assert max(len(read.output), len(found.output)) < 4300
    assert {(it.path, it.body["options"]["num_ctx"]) for it in server.requests} == {("/api/chat", 4096)}
    assert len(server.requests[-1].content) // 4 < 4096


async def test_a_model_without_tools_still_chats(lab, server):
    shows(server, "completion")
    server.script(READ)
    assert (await lab.send("hi", model="ollama/m")).text == READ
    assert "tools" not in server.requests[0].body


async def test_loading_is_named_and_never_timed_out(lab, server, config, monkeypatch):
    monkeypatch.setattr(watchdog, "TICK", 0.01)
    config.write_text("[providers.ollama]\nstall_seconds = 0.02")
    loaded, answering = {"models": []}, threading.Event()
    server.pages["/api/ps"] = loaded
    server.script(lambda _: answering.wait(PATIENCE) and "Hello")
    run = lab.send(model="ollama/m")
    await until(lambda: lab.statuses()[-1] == "loading_model")
    loaded["models"].append({"name": "m:latest"})
    await until(lambda: lab.statuses()[-1] == "calling_model")
    answering.set()
    assert (await run).text == "Hello"


async def test_a_model_that_ollama_relays_to_its_cloud_is_not_free(lab, server):
    server.pages["/api/show"] = {"remote_host": "https://ollama.com"}
    server.script("Hi")
    await lab.send(model="ollama/big")
    assert lab.seen(MetricsChanged)[-1].metrics.cost == Cost(None, CostBasis.UNKNOWN)


async def test_a_local_chat_sends_nothing_to_the_cloud(lab, server, config):
    with FakeServer() as cloud:
        config.write_text(lab_config(cloud))
        server.script(Answer(calls=[call("task", prompt="Look")]), "Found.", "Hi", "In short.")
        await lab.send("Private words", model="ollama/m")
        await lab.chat.compact(RunOptions())
        assert len(server.requests) == 4
        assert (lab.chat.info.title, cloud.requests, cloud.lookups) == ("Private words", [], [])


@pytest.mark.parametrize(
    "answer",
    [
        Answer(READ),
        Answer(f"```json\n{READ}\n```\n"),
        Answer(f"<tool_call>\n{READ}\n</tool_call>"),
        Answer(f"[TOOL_CALLS][{READ}]"),
        Answer(json.dumps({"name": "read", "parameters": '{"path": "a.txt"}'})),
        Answer(
            "<tool_call><function=read>\n<parameter=path>\na.txt\n</parameter><parameter=limit>5</parameter></function>"
        ),
        Answer(thinking=f"I should read it.\n<tool_call>{READ}</tool_call>"),
        Answer(f"<think>Hm</think>{READ}"),
        Answer('{"name": "read_file", "arguments": {"file_path": "a.txt"}}'),
        Answer(f"I will read it.\n\n{READ}"),
        Answer(f"Try:\n```json\n{READ}\n```"),
    ],
)
async def test_a_call_written_as_text_is_recovered(lab, server, answer):
    server.script(answer, "Done.")
    assert (await lab.send(model="ollama/m")).text == "Done."
    assert lab.messages(ToolResult)[0].output == "alpha\n"


@pytest.mark.parametrize(
    "text",
    [
        f"You could call {READ} next.",
        'Like this:\n{"name": "delete", "arguments": {"paths": ["a.txt"]}}',
        f"{READ}\nis how a call looks.",
        f"For example:\n<tool_call>{READ}</tool_call>",
        f"<tool_call>{READ}</tool_call> is the format.",
        '{"name": "shop", "arguments": {}}',
        '{"name": "read", "description": "Reads", "parameters": {}}',
        "[]",
    ],
)
async def test_an_example_in_prose_never_runs(lab, server, text):
    server.script(text)
    assert (await lab.send(model="ollama/m")).text == text


async def test_a_recovered_call_asks_like_any_other(lab, server):
    server.script('{"name": "write", "arguments": {"path": "b", "content": "b"}}')
    lab.send(mode=Mode.ASK, model="ollama/m")
    await until(lambda: lab.asked())
    assert not (lab.project / "b").exists()


async def test_inline_think_becomes_thinking(lab, server):
    server.script(Answer(["\n<thi", "nk>Let me see</th", "ink>\n\nUse the <think> tag."]))
    await lab.send()
    [answer] = lab.messages(AssistantMessage)
    assert (answer.thinking, answer.text) == ("Let me see", "Use the <think> tag.")


@pytest.mark.parametrize("model", [{}, {"model": "ollama/m"}])
async def test_a_lone_closing_tag_ends_the_thinking(lab, server, model):
    server.script(Answer(["Add them.\n```\n2+2\n```\n</th", "ink>\n\nFour."]))
    assert (await lab.send(**model)).text == "Four."
    assert lab.messages(AssistantMessage)[0].thinking == "Add them.\n```\n2+2\n```"


@pytest.mark.parametrize(
    ("text", "thinking"),
    [
        ("It ends in </think>\nas usual.", ""),
        ("So:\n````\n```\n</think>\n````", ""),
        ("So:\n\n    </think>\n", ""),
        ("The tags:\n<think>\n</think>\nThat is all.", ""),
        ("The tag:\n</think>\nThat is all.", "It sent its reasoning."),
    ],
)
async def test_any_other_closing_tag_is_text(lab, server, text, thinking):
    server.script(Answer(text, thinking=thinking))
    await lab.send(model="ollama/m")
    assert lab.messages(AssistantMessage)[0].text == text


async def test_a_big_providers_closing_tag_is_text(lab, server, config, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "a-key-for-this-test")
    config.write_text(f'{config.read_text()}\n[providers.mistral]\nbase_url = "{server.url}/v1"\n')
    server.script(text := "The tag:\n</think>\nThat is all.")
    assert (await lab.send(model="mistral/m", max_cost=None)).text == text


@given(
    st.lists(st.sampled_from(["<think>", "</think>", "<", "</", "think>", "a", " ", "\n"])), st.integers(1, 9)
)
def test_think_tags_read_the_same_in_any_slices(pieces, size):
    text, thinking, answer = "".join(pieces), [], []
    tags = ThinkTags(thinking.append, answer.append)
    for start in range(0, len(text), size):
        tags.feed(text[start : start + size])
    tags.close()
    inside, _, after = text.lstrip().removeprefix("<think>").partition("</think>")
    expected = (inside, after.lstrip()) if text.lstrip().startswith("<think>") else ("", text)
    assert ("".join(thinking), "".join(answer)) == expected
