import pytest

from tests.fakes.wire import Answer, call
from tuppence.core.messages import Notice, ToolResult


@pytest.fixture
def local(config):
    config.write_text(config.read_text().replace("local = false", "local = true").partition("price")[0])


@pytest.mark.parametrize(
    "talk",
    [
        "Let me read a.txt first.",
        "Could you paste it?",
        "I can't access your files.",
        "Call the `edit` tool.",
    ],
)
async def test_a_local_model_that_only_talks_is_reminded(local, lab, server, talk):
    server.script(
        talk, Answer(calls=[call("read", path="a.txt")]), "It says alpha. Let me know what else.", "Yes"
    )
    assert (await lab.send()).text.startswith("It says alpha")
    assert "alpha" in lab.messages(ToolResult)[0].output
    assert "was reminded" in lab.messages(Notice)[0].text
    await lab.restart()
    await lab.send("More")
    reminded, later = (server.requests[at].body["messages"] for at in (1, -1))
    assert reminded[-1]["role"] == "user"
    assert "Make the call now" in reminded[-1]["content"]
    assert later[: len(reminded)] == reminded


async def test_reminders_end(local, lab, server):
    server.script(*["I will read it."] * 3)
    assert ((await lab.send()).text, len(server.requests)) == ("I will read it.", 3)


async def test_a_paid_model_is_not_called_again(lab, server):
    server.script("I will read it.")
    assert ((await lab.send()).text, len(server.requests)) == ("I will read it.", 1)
