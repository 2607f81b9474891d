"""A real model, through each protocol that Ollama speaks."""

import pytest

from tests.harness import lab_config
from tuppence.core.events import Outcome
from tuppence.core.messages import Notice, ToolResult
from tuppence.llm.calls.failures import Failure

pytestmark = pytest.mark.timeout(600)


@pytest.mark.parametrize("protocol", ["ollama", "openai-chat", "openai-responses", "anthropic"])
async def test_a_tool_conversation_of_two_turns(lab, config, ollama, protocol):
    config.write_text(lab_config(ollama, protocol))
    for name, word, stream in (("notes.txt", "marmalade", True), ("todo.txt", "lantern", False)):
        (lab.project / name).write_text(f"The secret word is {word}.")
        ended = await lab.send(f"Read the file {name}", model=f"lab/{ollama.tool_model}", stream=stream)
        assert (ended.outcome, ended.error) == (Outcome.DONE, None)
        assert word in ended.text
        assert lab.chat.info.last_run.usage.output > 0
    assert [result.label.subject for result in lab.messages(ToolResult)] == ["notes.txt", "todo.txt"]


@pytest.mark.parametrize("protocol", ["ollama", "openai-chat"])
async def test_a_model_without_tools_chats(lab, config, ollama, protocol):
    config.write_text(lab_config(ollama, protocol))
    assert (await lab.send("Hi", model=f"lab/{ollama.plain_model}")).text
    assert any("no tools" in notice.text for notice in lab.messages(Notice)) == (protocol != "ollama")


async def test_an_overflow_and_an_unknown_model_are_named(lab, config, ollama):
    config.write_text(lab_config(ollama, "ollama"))
    assert (await lab.send(model="lab/nothing")).error.failure is Failure.NOT_DOWNLOADED
    error = (await lab.send("1 " * 9000, model=f"lab/{ollama.plain_model}")).error
    assert (error.failure, error.detail) == (Failure.OVERFLOW, "the input length exceeds the context length")
