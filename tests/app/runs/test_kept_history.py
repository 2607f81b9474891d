"""A send handles only what the model gets, and a later send only what is new."""

import json
import random

import pytest

from tests.fakes.wire import Answer, Raw, call
from tests.harness import lab_config
from tuppence.app.runs import kept_history
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Label
from tuppence.core.messages import AssistantMessage, Notice, Summary, ToolResult, UserMessage
from tuppence.core.secrets import mask_from_now_on
from tuppence.llm.clients.openai_chat import ChatClient
from tuppence.store import messages as stored


async def reopened_with(lab, messages):
    lab.app.index.save(lab.chat.info)
    for message in messages:
        lab.chat.messages.append(message)
    await lab.restart()


def turns(count):
    for n in range(count):
        yield from (UserMessage(f"Question {n}"), AssistantMessage("lab/m", f"Answer {n}"))


def calls_to(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or real(*given))
    return calls


@pytest.mark.parametrize("check", ["", "true"])
async def test_nothing_that_a_summary_replaces_is_read_or_counted(lab, server, monkeypatch, check):
    await reopened_with(lab, [*turns(2000), Notice("", summary=Summary(3998, "So far")), *turns(1)])
    lab.chat.choose(check=check)
    decoded = calls_to(monkeypatch, stored, "decode")
    server.script("Done.")
    assert lab.chat.messages.latest_checklist() is None
    assert (await lab.send()).text == "Done."
    said = [it["content"].split("\n")[0] for it in server.requests[0].body["messages"][1:]]
    assert said == ["So far", "Question 1999", "Answer 1999", "Question 0", "Answer 0", "Go"]
    assert len(decoded) < 50
    assert lab.chat.info.last_counted.size.messages < 1000
    assert isinstance(lab.chat.messages[lab.chat.info.last_counted.position], AssistantMessage)


async def test_a_command_before_the_cut_still_goes_with_its_message(lab, server):
    ran = UserMessage("!ls", is_direct=True), ToolResult("c", "shell", "a.txt", Label("Run"), is_direct=True)
    kept = UserMessage("And this?"), AssistantMessage("lab/m", "A file.")
    await reopened_with(lab, [*turns(1), *ran, *kept, Notice("", summary=Summary(4, "So far"))])
    server.script("Done.")
    await lab.send()
    assert "$ ls\na.txt" in server.requests[0].body["messages"][2]["content"]


async def test_a_later_send_reads_masks_and_encodes_only_what_is_new(lab, server, monkeypatch):
    await reopened_with(lab, turns(300))
    server.script("One.", "Two.")
    await lab.send()
    decoded = calls_to(monkeypatch, stored, "decode")
    shaped = calls_to(monkeypatch, ChatClient, "shape")
    masked = calls_to(monkeypatch, kept_history, "masked_history")
    await lab.send("Again")
    assert (len(decoded), len(shaped), [len(messages) for messages, _ in masked]) == (0, 2, [1])
    assert len(server.requests[1].body["messages"]) == 604


async def test_what_was_read_while_typing_is_not_read_again(lab, server, monkeypatch):
    await reopened_with(lab, turns(300))
    await lab.chat.prepare()
    assert not server.requests
    decoded = calls_to(monkeypatch, stored, "decode")
    server.script("Done.")
    await lab.send()
    assert len(decoded) <= 16  # the last page, which tells how the chat ends


async def test_a_secret_that_is_learned_between_runs_is_masked_in_the_kept_history(lab, server):
    server.script("One.", "Two.")
    await lab.send("The word is kept-history-word")
    mask_from_now_on(["kept-history-word"])
    await lab.send("Again")
    assert b"kept-history-word" in server.requests[0].content
    assert b"kept-history-word" not in server.requests[1].content


@pytest.mark.parametrize(
    ("seed", "protocol"), [(1, "openai-chat"), (2, "anthropic"), (3, "openai-responses")]
)
async def test_a_kept_history_is_sent_as_a_fresh_one_would_be(config, lab, server, project, seed, protocol):
    config.write_text(
        lab_config(server, protocol) + "[providers.lab.models.n]\nprice = {input=1, output=1}\n"
    )
    (project / "a.txt").write_text("alpha\n")
    dice, chat = random.Random(seed), lab.chat

    def answer(text):
        server.script(Answer(calls=[call("read", path="a.txt")]), text)
        return lab.send(text, model=dice.choice(["lab/m", "lab/m", "lab/n"]))

    async def replace_a_failure(text):
        server.script(Raw({"error": {"message": "No"}}, 403))
        await lab.send(f"Withdrawn {text}")
        await chat.prepare()
        server.script(text)
        await chat.send(text, RunOptions(), replacing=True)

    def summarise(text):
        server.script(text)
        return chat.compact(RunOptions())

    def command(text):
        return chat.run_command(f"!echo {text}", RunOptions())

    await answer("First")
    for number, act in enumerate(dice.sample([answer, replace_a_failure, summarise, command] * 2, 8)):
        await act(f"Step {number}")
        server.answers.clear()
        if dice.random() < 0.5:
            await chat.prepare()
        # A refused request leaves the message unanswered, so its retry sends the same from the store.
        server.script(Raw({"error": {"message": "No"}}, 403), "Done.")
        await lab.send(f"Probe {number}")
        await lab.send(f"Probe {number}")
        kept, fresh = (json.loads(it.content) for it in server.requests[-2:])
        assert kept.get("messages", kept.get("input")) == fresh.get("messages", fresh.get("input"))


async def test_a_long_chat_holds_only_its_latest_messages_in_memory(lab, server, monkeypatch):
    monkeypatch.setattr(stored, "_KEPT", 3)
    server.script(*(f"Answer {n}" for n in range(5)))
    for n in range(5):
        await lab.send(f"Question {n}")
        assert [it.text for it in lab.chat.messages] == [it.text for it in turns(n + 1)]
    assert len(lab.chat.messages._loaded) == 3
