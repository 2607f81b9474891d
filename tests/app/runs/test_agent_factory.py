import time

import pytest

from tests.fakes.wire import Answer, call
from tuppence.core.actions import Mode
from tuppence.core.errors import SettingsError


def system_prompt(server):
    return server.requests[-1].body["messages"][0]["content"]


async def test_the_system_prompt_is_the_agents_then_the_users_then_the_projects(lab, server, home):
    (home / "AGENTS.md").write_text("My rule.")
    (lab.project / "AGENTS.md").write_text("The project's rule.")
    server.script("Hi")
    await lab.send()
    places = [
        system_prompt(server).index(part) for part in ("You are Tuppence", "My rule.", "project's rule.")
    ]
    assert places == sorted(places)


async def test_a_temperature_is_sent_only_when_the_user_chose_one(lab, server, config):
    server.script("1", "2", "3")
    await lab.send("a")
    config.write_text("temperature = 0.5\n" + config.read_text())
    await lab.send("b")
    await lab.send("c", temperature=0)
    assert [request.body.get("temperature") for request in server.requests] == [None, 0.5, 0]


@pytest.fixture
def move_to_zone():
    """Unlike a patched clock, it changes the date for every way of asking."""
    with pytest.MonkeyPatch.context() as patch:
        yield lambda zone: (patch.setenv("TZ", zone), time.tzset())
    time.tzset()


async def test_each_request_extends_the_last_across_midnight_and_a_mode_switch(lab, server, move_to_zone):
    move_to_zone("WEST+12")
    server.script(Answer(calls=[call("read", path="a.txt")]), "A plan.", "Done.")
    await lab.send("Plan it", Mode.PLAN)
    await lab.restart()
    move_to_zone("EAST-12")
    await lab.send("Do it", Mode.AUTO)
    first, second, third = (request.content for request in server.requests)
    assert second.startswith(first[:-2])
    assert third.startswith(second[:-2])
    assert b"Plan mode is over" in third


async def test_a_missing_project_or_key_says_what_to_do(lab):
    error = (await lab.send(model="mistral/any")).error
    assert isinstance(error, SettingsError)
    assert "MISTRAL_API_KEY" in str(error)
    lab.project.rename(lab.project.with_name("moved"))
    assert "is gone" in str((await lab.send()).error)
