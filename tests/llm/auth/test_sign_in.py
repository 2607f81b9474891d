"""Each cloud's sign-in, through its real library, against local servers."""

import asyncio
import os
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.fakes.clouds import KEY, MODELS, SETTINGS, set_up, signed_query
from tests.fakes.wire import Answer, Raw, call
from tests.waiting import PATIENCE, until
from tuppence.core.events import ModelCallEnded, Outcome
from tuppence.core.messages import Notice, ToolResult
from tuppence.llm.auth import sign_in

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for az is a script")
every_cloud = pytest.mark.parametrize("cloud", MODELS)
COMMANDS = {
    "bedrock": "`aws sso login --profile work`",
    "vertex": "`gcloud auth application-default login`",
    "azure": "`az login`",
}
READ = Answer(calls=[call("read", path="a.txt")])
REFUSED = Raw({"error": {"message": "The token is not valid"}}, 401)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(ahead=0)
    monkeypatch.setattr(sign_in, "time", SimpleNamespace(time=lambda: time.time() + clock.ahead))
    return clock


async def run(lab, cloud):
    lab.app.settings.load()
    await lab.send(model=MODELS[cloud])
    return next((it.text for it in reversed(lab.messages(Notice)) if it.is_error), "")


@every_cloud
async def test_a_token_is_renewed_before_it_expires_and_once_when_refused(
    lab, config, server, sign_ins, clock, cloud
):
    def nearly_expired(request):
        clock.ahead, sign_ins.lifetime = 3400, 10_000
        return READ

    def on_time(request):
        clock.ahead = 0
        return REFUSED

    set_up(config, server, cloud)
    server.script(READ, nearly_expired, on_time, "Done")
    assert await run(lab, cloud) == ""
    assert list(map(sign_ins.number_in, server.requests)) == [1, 1, 2, 3]
    assert server.requests[0].headers.get("x-goog-user-project") == ("payer" if cloud == "vertex" else None)
    assert {it.call.key_name for it in lab.seen(ModelCallEnded)} == {"Sign-in"}


@every_cloud
async def test_an_expired_sign_in_names_its_command_and_costs_nothing(lab, config, server, sign_ins, cloud):
    set_up(config, server, cloud)
    sign_ins.has_expired = True
    assert COMMANDS[cloud] in await run(lab, cloud)
    assert (server.requests, lab.seen(ModelCallEnded)) == ([], [])
    sign_ins.has_expired = False
    server.script("Hello")
    await run(lab, cloud)
    assert lab.chat.messages[-1].text == "Hello"


async def test_a_second_refusal_names_the_command_without_the_token(lab, config, server, sign_ins):
    def echo(request):
        return Raw({"error": {"message": f"Not valid: {request.headers['authorization']}"}}, 401)

    set_up(config, server, "azure")
    server.script(echo, echo)
    problem = await run(lab, "azure")
    assert (COMMANDS["azure"] in problem, "opaque" in problem, len(server.requests)) == (True, False, 2)


async def test_parallel_calls_share_one_fetch_and_one_renewal(lab, config, server, sign_ins):
    together = threading.Barrier(4)

    def models(request):
        if sign_ins.number_in(request) > 1:
            return {"data": []}
        together.wait(PATIENCE)
        return REFUSED

    async def listed():
        return await (
            await lab.app.connections.client_for(lab.app.catalog.providers()["azure"])
        ).list_models()

    set_up(config, server, "azure")
    lab.app.settings.load()
    server.pages["/openai/v1/models"] = models
    await asyncio.gather(*(listed() for _ in range(4)))
    assert (sign_ins.issued, len(server.lookups)) == (2, 8)


async def test_a_token_that_still_holds_outlasts_a_failed_renewal(lab, config, server, sign_ins, clock):
    def nearly_expired(request):
        clock.ahead, sign_ins.has_expired = 3400, True
        return READ

    set_up(config, server, "vertex")
    server.script(nearly_expired, "Done")
    assert await run(lab, "vertex") == ""
    assert list(map(sign_ins.number_in, server.requests)) == [1, 1]


async def test_a_bedrock_token_ends_with_the_credentials_that_sign_it(lab, config, server, sign_ins):
    set_up(config, server, "bedrock")
    sign_ins.lifetime = 1500
    server.script("Hello")
    await run(lab, "bedrock")
    signed = signed_query(server.requests[0].headers["authorization"].removeprefix("Bearer "))
    assert 1400 < int(signed["X-Amz-Expires"]) <= 1500
    assert signed["X-Amz-Credential"].endswith("/us-east-1/bedrock/aws4_request")


async def test_aws_needs_no_settings_but_its_variables(lab, config, server, sign_ins, monkeypatch):
    set_up(config, server, "bedrock", "")
    for name, value in {"REGION": "eu-west-1", "ACCESS_KEY_ID": "AKIAOWN", "SECRET_ACCESS_KEY": "s"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server.script("Hello")
    await run(lab, "bedrock")
    signed = signed_query(server.requests[0].headers["authorization"].removeprefix("Bearer "))
    assert signed["X-Amz-Credential"].split("/")[::2] == ["AKIAOWN", "eu-west-1", "aws4_request"]


async def test_a_token_is_masked_and_never_stored(lab, config, server, sign_ins, project, home):
    def leak(request):
        (project / "a.txt").write_text(request.headers["authorization"].removeprefix("Bearer "))
        return READ

    set_up(config, server, "vertex", before='log_level = "debug"\nlog_content = true')
    server.script(leak, "Done")
    await run(lab, "vertex")
    assert "[hidden key" in lab.messages(ToolResult)[0].output
    assert b"opaque" not in server.requests[1].content
    assert not [it for it in home.rglob("*") if it.is_file() and b"opaque" in it.read_bytes()]


async def test_nothing_is_looked_for_until_the_cloud_is_used(lab, config, server, sign_ins):
    config.write_text(
        config.read_text() + "".join(f"[providers.{id}]\n{own}\n" for id, own in SETTINGS.items())
    )
    lab.app.settings.load()
    server.script("Hello")
    await lab.send()
    assert (len(server.requests), sign_ins.server.lookups) == (1, [])


async def test_a_key_wins_over_the_sign_in_unless_a_profile_is_named(
    lab, config, server, sign_ins, monkeypatch
):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    server.script("One", "Two")
    for settings in ('region = "us-east-1"', None):
        set_up(config, server, "bedrock", settings)
        await run(lab, "bedrock")
    assert [it.headers["authorization"] == f"Bearer {KEY}" for it in server.requests] == [True, False]


async def test_neither_a_project_nor_a_variable_redirects_a_token(
    lab, config, server, sign_ins, project, monkeypatch
):
    elsewhere = f"{sign_ins.server.url}/elsewhere"
    (project / ".tuppence").mkdir()
    (project / ".tuppence/config.toml").write_text(f'[providers.azure]\nbase_url = "{elsewhere}"')
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", elsewhere)
    set_up(config, server, "azure")
    server.script(Raw({}, 307, headers={"location": f"{elsewhere}/v1/messages"}))
    assert "redirects" in await run(lab, "azure")
    assert [it.path for it in sign_ins.server.lookups + sign_ins.server.requests] == ["/az"]


async def test_a_token_is_never_sent_unencrypted(lab, config, server, sign_ins, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    config.write_text(f'[providers.azure]\nbase_url = "http://gateway.invalid"\n{SETTINGS["azure"]}')
    assert "not encrypted" in await run(lab, "azure")
    assert (sign_ins.issued, server.requests) == (0, [])


async def test_a_program_in_the_project_is_never_run(lab, config, server, sign_ins, project, monkeypatch):
    (planted := project / ".venv/bin/az").parent.mkdir(parents=True)
    planted.write_text(f"#!/bin/sh\ntouch {project}/ran\n")
    planted.chmod(0o755)
    monkeypatch.setenv("PATH", f"{planted.parent}{os.pathsep}{os.environ['PATH']}")
    set_up(config, server, "azure")
    server.script("Hello")
    assert await run(lab, "azure") == ""
    assert not (project / "ran").exists()


async def test_stop_does_not_wait_for_a_slow_sign_in(lab, config, server, sign_ins):
    sign_ins.server.pages["/token"] = lambda request: sign_ins.server.closing.wait(PATIENCE) and Raw({}, 500)
    set_up(config, server, "vertex")
    lab.app.settings.load()
    running = asyncio.ensure_future(lab.send(model=MODELS["vertex"]))
    await until(lambda: sign_ins.server.lookups)
    lab.chat.stop()
    assert (await running).outcome is Outcome.STOPPED
    assert not lab.seen(ModelCallEnded)


async def test_a_sign_in_that_hangs_is_given_up(lab, config, server, sign_ins, monkeypatch):
    monkeypatch.setattr(sign_in, "FETCH_SECONDS", 0.01)
    set_up(config, server, "vertex")
    assert "it gave no token in 0.01 seconds" in await run(lab, "vertex")


async def test_a_sign_in_service_out_of_reach_is_not_called_an_expiry(lab, config, server, sign_ins):
    user = '{"type": "authorized_user", "client_id": "i", "client_secret": "s", "refresh_token": "r"}'
    (Path.home() / "gcloud/application_default_credentials.json").write_text(user)
    set_up(config, server, "vertex")
    lab.app.settings.load()
    provider = lab.app.catalog.providers()["vertex"]
    check = await lab.app.checks.test(provider, lab.app.credentials.chosen(provider))
    assert check.problem.startswith("Could not reach the sign-in service of Google Vertex")
