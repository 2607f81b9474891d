"""While a provider has a chat cached, each request repeats the last one byte for byte, and changes still apply."""

import json
from datetime import date, timedelta

import msgspec
import pytest
from msgspec.structs import replace

from tests.fakes.mcp import FakeMcp, add_server
from tests.fakes.wire import Answer, Raw, call
from tests.harness import lab_config
from tuppence.app.chats.branching import branch
from tuppence.app.runs import facts
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.messages import ToolResult, ToolStatus

PROTOCOLS = ["anthropic", "openai-chat", "openai-responses", "gemini"]
HISTORIES = ("messages", "input", "contents")
PREFIXES = ("tools", "system", "instructions", "systemInstruction", "thinking", "output_config", "reasoning")
CLAUDE = "[providers.lab.models.{}]\nprice = {{ input = 2.0, cache_read = 0.2, output = 10.0 }}\n"


def cached(text="Ok", *calls):
    return Answer(text, list(calls), thinking="Hm", usage=(5000, 10))


def pieces(request):
    """The bytes that a cache depends on, in order."""
    fields = msgspec.json.decode(request.content, type=dict[str, msgspec.Raw])
    [history] = (fields[name] for name in HISTORIES if name in fields)
    messages = msgspec.json.decode(history, type=list[msgspec.Raw])
    return [*(bytes(fields.get(name, b"")) for name in PREFIXES), *map(bytes, messages)]


def added(server, later=-1):
    """What a request adds to the one before it, all of which it must repeat."""
    before, after = pieces(server.requests[later - 1]), pieces(server.requests[later])
    assert after[: len(before)] == before
    return b"".join(after[len(before) :]).decode()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def let_the_cache_expire(lab):
    last = lab.chat.info.last_counted
    lab.chat.info.last_counted = replace(last, started=last.started - 301)


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_no_change_breaks_the_prefix_even_across_restarts(
    lab, server, config, project, monkeypatch, protocol
):
    config.write_text(lab_config(server, protocol))
    write(project / "AGENTS.md", "Use tabs.")
    write(config.parent / "agents/poet.md", "---\ntools: read, task\n---\nRhyme.")

    async def send(mode=Mode.AUTO, **options):
        server.script(cached())
        assert (await lab.send("Go on", mode, **options)).text == "Ok"
        await lab.restart()
        return len(server.requests) > 1 and added(server)

    class Tomorrow(date):
        today = staticmethod(lambda: date.today() + timedelta(1))

    await send()
    assert "Plan mode" in await send(Mode.PLAN)
    write(project / "AGENTS.md", "Use spaces.")
    assert "Use spaces." in await send()
    assert "From Tuppence" not in await send()
    write(project / ".tuppence/skills/a/SKILL.md", "---\nname: deploy\ndescription: Ships it\n---\nA")
    assert "Ships it" in await send()
    config.write_text(f'{config.read_text()}[search]\nsearxng = "{server.url}"\n')
    assert "web_search" in await send()
    assert "are refused: question" in await send(can_ask=False)
    monkeypatch.setattr(facts, "date", Tomorrow)
    assert f"It is now {Tomorrow.today()}" in await send()
    lab.chat.choose(agent="poet")
    assert "Rhyme." in await send()
    lab.chat.choose(agent="code")
    assert "Rhyme." not in await send()
    lab.use(await branch(lab.app, lab.app.chats, lab.chat, len(lab.chat.messages)))
    assert "From Tuppence" not in await send()


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_late_mcp_tool_works_at_once_and_a_stopped_one_is_refused(
    lab, server, config, tmp_path, protocol
):
    config.write_text(without := lab_config(server, protocol) + '[permission]\n"fake__*" = "allow"\n')
    relayed = {"agent": "tool:fake__say", "prompt": '{"_words": "hi"}'}
    server.script(cached(), cached("", call("task", **relayed)), cached())
    await lab.send()
    add_server(config, command=FakeMcp(tmp_path).command())
    await lab.send()
    assert "fake__say" in added(server, 1)
    result = lab.messages(ToolResult)[-1]
    assert (result.label.verb, result.output) == ("Call", 'say {"$words": "hi"}')
    assert lab.chat.messages[-1].receipt.has_acted

    let_the_cache_expire(lab)
    server.script(
        cached(), cached("", call("fake__say", _words="hi")), cached("", call("task", **relayed)), cached()
    )
    await lab.send()
    assert "fake__say" in json.dumps(server.requests[-1].body["tools"])
    config.write_text(without)
    await lab.restart()
    await lab.send()
    assert "are refused" in added(server, -3)
    assert all("There is no tool" in it.output for it in lab.messages(ToolResult)[-2:])


async def test_a_tool_that_is_taken_away_is_refused_through_the_relay_too(lab, server, config, project):
    write(config.parent / "agents/poet.md", "---\ntools: read\n---\nRhyme.")
    writing = {"path": "new", "content": "x"}
    calls = (
        call("write", **writing),
        call("task", agent="tool:write", prompt=writing),
        call("task", prompt="Go"),
    )
    server.script(cached(), cached("", *calls), cached())
    await lab.send()
    lab.chat.choose(agent="poet")
    await lab.send()
    assert "Rhyme." in added(server, 1)
    assert [it.status for it in lab.messages(ToolResult)] == [ToolStatus.FAILED] * 3
    assert not (project / "new").exists()


async def test_tools_that_change_files_are_worth_a_new_prefix(lab, server, config):
    write(config.parent / "agents/poet.md", "---\ntools: read, task\n---\nRhyme.")
    server.script(cached(), cached())
    lab.chat.choose(agent="poet")
    await lab.send()
    lab.chat.choose(agent="code")
    await lab.send()
    assert "edit" in [it["function"]["name"] for it in server.requests[1].body["tools"]]
    assert b"Rhyme." not in server.requests[1].content


@pytest.mark.parametrize("cause", ["idle", "summary", "model"])
async def test_the_prefix_is_renewed_once_the_cache_is_lost_anyway(lab, server, project, cause):
    server.script(*[cached()] * 4)
    for rule in "Use tabs.", "Use spaces.":
        write(project / "AGENTS.md", rule)
        await lab.send()
    write(project / "AGENTS.md", "Use both.")
    if cause == "idle":
        let_the_cache_expire(lab)
    elif cause == "summary":
        await lab.chat.compact(RunOptions())
        assert "Write the summary" in added(server)
    await lab.send(model="lab/other" if cause == "model" else None)
    system, *rest = server.requests[-1].texts
    assert ("Use both." in system, "Use tabs." in system) == (True, False)
    notes = [it for it in rest if "From Tuppence" in it]
    assert not notes if cause == "summary" else notes[-1].endswith("no longer hold.")


async def test_a_new_effort_goes_among_the_messages_for_a_model_that_takes_it(lab, server, config):
    config.write_text(lab_config(server, "anthropic") + CLAUDE.format("claude-opus-5-5"))
    server.script(cached(), cached("", call("list")), cached(), cached())
    lab.chat.choose("lab/claude-opus-5-5", effort="high")
    await lab.send()
    lab.chat.choose(effort="low")
    await lab.send()
    await lab.restart()
    await lab.send()
    assert added(server, 1).endswith('{"role":"system","content":[],"output_config":{"effort":"low"}}')
    assert "output_config" not in added(server, 2) + added(server, 3)
    assert ["anthropic-beta" in it.headers for it in server.requests] == [False, True, True, True]

    server.script(
        Raw({"error": {"message": "messages.3.output_config: Extra inputs are not permitted"}}, 400), cached()
    )
    assert (await lab.send()).text == "Ok"
    assert server.requests[-1].body["output_config"] == {"effort": "low"}
    assert server.requests[-1].content.count(b"output_config") == 1


async def test_other_models_get_a_new_effort_in_its_own_field(lab, server, config):
    config.write_text(lab_config(server, "openai-responses") + CLAUDE.format("gpt-5"))
    server.script(cached(), cached())
    for effort in "high", "low":
        lab.chat.choose("lab/gpt-5", effort=effort)
        await lab.send()
    first, second = (it.body for it in server.requests)
    assert second["reasoning"]["effort"] == "low"
    assert (second["tools"], second["input"][:1]) == (first["tools"], first["input"])


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_summary_repeats_the_cached_request_thinking_budget_and_all(
    lab, server, config, project, protocol
):
    config.write_text(lab_config(server, protocol) + CLAUDE.format("claude-haiku-4-5"))
    server.script(cached("", call("list")), cached(), cached("In short"))
    lab.chat.choose("lab/claude-haiku-4-5", effort="high")
    await lab.send()
    write(project / "AGENTS.md", "Use tabs.")
    lab.chat.choose(effort="low")
    await lab.restart()
    await lab.chat.compact(RunOptions())
    assert "Write the summary" in added(server)
    assert b"tool_choice" not in server.requests[-1].content


async def test_a_filling_context_does_not_change_the_thinking_budget_at_each_call(lab, server, config):
    config.write_text(
        f"summarise_at = 0\n{lab_config(server, 'anthropic')}{CLAUDE.format('claude-haiku-4-5')}"
    )
    steps = (Answer(calls=[call("read", path=f"{it}")], usage=(130_000 + it * 2000, 10)) for it in range(3))
    server.script(*steps, "Done.")
    lab.chat.choose("lab/claude-haiku-4-5", effort="high")
    await lab.send()
    assert len({it.body["max_tokens"] for it in server.requests[1:]}) == 3
    assert {it.body["thinking"]["budget_tokens"] for it in server.requests[1:]} == {12_288}
