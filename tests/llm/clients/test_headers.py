"""A provider's own headers, and the secrets within its address."""

import os
from base64 import b64encode
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fakes.server import FakeServer
from tests.fakes.wire import Answer, Raw, call
from tests.harness import Harness, lab_config
from tuppence.app.providers.editor import HeaderLine
from tuppence.core.errors import Remedy, SettingsError
from tuppence.core.events import Outcome
from tuppence.core.messages import ToolResult
from tuppence.llm.calls.failures import Failure
from tuppence.llm.models.destination import public_address
from tuppence.llm.models.providers import Protocol
from tuppence.settings.addresses import secrets_in, with_secrets_lifted
from tuppence.settings.config_file import ConfigFile
from tuppence.settings.destinations import destination_of
from tuppence.workspace.processes.environment import child_environment

SECRET = "gw-7f3a-91bc-44de-a0b1-c2d3"
BOTH = 'headers = { X-Team = "shop", x-gateway-key = "${GW}" }'


def on_disk(home, text):
    return [it.name for it in home.rglob("*") if it.is_file() and text.encode() in it.read_bytes()]


@pytest.fixture(autouse=True)
def gateway_key(monkeypatch):
    monkeypatch.setenv("GW", SECRET)


@pytest.mark.parametrize("protocol", Protocol)
async def test_headers_go_with_every_request(lab, server, config, protocol):
    config.write_text(lab_config(server, protocol, BOTH))
    server.script("Hi")
    assert (await lab.send()).outcome is Outcome.DONE
    await lab.app.checks.test(lab.app.catalog.providers()["lab"], None)
    assert server.lookups
    for request in server.requests + server.lookups:
        assert (request.headers["x-team"], request.headers["x-gateway-key"]) == ("shop", SECRET)


async def test_headers_go_with_a_download(lab, server, config):
    config.write_text(lab_config(server, "ollama", BOTH))
    lab.app.settings.load()
    server.pages["/api/pull"] = Raw('{"status": "success"}\n')
    client = await lab.app.connections.client_for(lab.app.catalog.providers()["lab"])
    assert [step async for step in client.pull("m")] == []
    assert server.lookups[0].headers["x-gateway-key"] == SECRET


async def test_headers_reach_no_other_provider_and_follow_no_redirect(lab, server, config):
    with FakeServer() as other:
        table = f'[providers.other]\nprotocol = "openai-chat"\nbase_url = "{other.url}/v1"\nlocal = true'
        config.write_text(lab_config(server, extra=BOTH) + table)
        server.script(Raw("", 307, headers={"location": f"{other.url}/v1/chat/completions?key=abc"}))
        error = (await lab.send()).error
        assert (error.failure, other.requests, "abc" in str(error)) == (Failure.WEB_PAGE, [], False)
        other.script("Hi")
        await lab.send(model="other/m")
        assert not {"x-team", "x-gateway-key"} & other.requests[0].headers.keys()


async def test_a_run_under_way_does_not_get_the_headers_of_a_new_address(lab, server, config):
    def move(_):
        config.write_text(lab_config(server, extra='headers = { x-team = "new" }').replace("/v1", "/v2"))
        lab.app.settings.load()
        return Answer(calls=[call("read", path="a.txt")])

    config.write_text(lab_config(server, extra=BOTH))
    server.script(move, "Done", "Again")
    await lab.send()
    await lab.send()
    sent = [(it.path[:3], it.headers["x-team"]) for it in server.requests]
    assert sent == [("/v1", "shop"), ("/v1", "shop"), ("/v2", "new")]


async def test_a_header_replaces_ours_and_can_use_a_keys_variable(lab, server, config, monkeypatch):
    monkeypatch.setenv("TUPPENCE_LAB_API_KEY", "key-0123456789")
    config.write_text(lab_config(server, extra='headers = { Authorization = "Key ${TUPPENCE_LAB_API_KEY}" }'))
    server.script("Hi", "Hi")
    await lab.send()
    await lab.send()
    assert [it.headers["authorization"] for it in server.requests] == ["Key key-0123456789"] * 2


@pytest.mark.parametrize("value", ["", "  ", "${EMPTY}", "Bearer ${EMPTY}", "${NOT_SET:-}"])
async def test_an_empty_value_is_never_sent(lab, server, config, monkeypatch, value):
    monkeypatch.setenv("EMPTY", "")
    config.write_text(lab_config(server, extra=f'headers = {{ x-a = "{value}", x-b = "${{NOT_SET:-b}}" }}'))
    server.script("Hi")
    await lab.send()
    assert ("x-a" in server.requests[0].headers, server.requests[0].headers["x-b"]) == (False, "b")


@pytest.mark.parametrize(
    ("variable", "words"), [("NOT_SET", "x-a needs the variable NOT_SET"), ("LINES", "x-a holds U+000A")]
)
async def test_a_variable_that_cannot_be_sent_is_named(lab, server, config, monkeypatch, variable, words):
    monkeypatch.setenv("LINES", "first\nx-b: second")
    config.write_text(lab_config(server, extra=f'headers = {{ x-a = "${{{variable}}}" }}'))
    error = (await lab.send()).error
    assert (words in str(error), Remedy.OPEN_SETTINGS in error.remedies, server.requests) == (True, True, [])


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ('"x team" = "a"', "cannot hold ' '"),
        ('"x-key: hunter2" = "a"', "begins “x-key”"),
        ('"" = "a"', "needs a name"),
        ('Host = "a"', "cannot be set"),
        ('content-length = "1"', "cannot be set"),
        ('x-a = "a", X-A = "b"', "given twice"),
        ('x-a = "hunter2\\r\\nx-b: c"', "U+000D at place 8"),
        ('x-a = "hunter2é"', "U+00E9"),
        ('x-a = "${hunter2"', "not closed"),
        ("x-a = 1", "providers.lab.headers"),
    ],
)
def test_a_bad_header_is_explained_without_its_value(config, server, headers, words):
    config.write_text(lab_config(server, extra=f"headers = {{ {headers} }}"), "utf-8")
    with pytest.raises(SettingsError) as caught:
        ConfigFile(config).load()
    assert words in str(caught.value)
    assert "hunter2" not in str(caught.value)


async def test_a_secret_header_is_masked_and_kept_from_commands(
    config, server, project, home, closers, monkeypatch
):
    """Also that of a provider which is never called."""
    monkeypatch.setenv("COPY", f"x{SECRET}")
    monkeypatch.setenv("TEAM", "shop-2027-blue")
    headers = 'headers = { x-gateway-key = "${GW}", x-team = "${TEAM}" }'
    config.write_text(lab_config(server) + f"[providers.groq]\n{headers}")
    lab = Harness(project)
    closers.append(lab.app.close)
    assert "GW" not in os.environ
    passed = child_environment(lab.app.credentials.known_secrets())
    assert ("COPY" in passed, passed["TEAM"]) == (False, "shop-2027-blue")
    (project / "a.txt").write_text(f"{SECRET} shop-2027-blue")
    server.script(Answer(calls=[call("read", path="a.txt")]), "Done")
    await lab.send()
    assert "shop-2027-blue" in lab.messages(ToolResult)[0].output
    assert SECRET.encode() not in server.requests[1].content
    assert not on_disk(home, SECRET)


async def test_a_header_in_the_keyring_does_not_follow_the_environments_address(lab, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-0123456789")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    editor = lab.app.provider_editor("anthropic")
    await editor.save_headers([HeaderLine("x-gateway-key", SECRET)])
    error = (await lab.send(model="anthropic/claude-sonnet-5-6")).error
    assert ("ANTHROPIC_BASE_URL" in str(error), server.requests) == (True, [])
    await editor.save_address(server.url, {})
    server.script("Hi")
    await lab.send()
    assert server.requests[0].headers["x-gateway-key"] == SECRET


@pytest.mark.parametrize(
    ("status", "message", "failure"),
    [
        (400, "anthropic-workspace-id is required when authenticating with this key", Failure.HEADER),
        (400, "This API key is not scoped to a workspace", Failure.HEADER),
        (401, "Missing `Helicone-Auth` header", Failure.HEADER),
        (400, "Either header x-portkey-config or another is required", Failure.HEADER),
        (403, f"x-gateway-key {SECRET} is not valid", Failure.HEADER),
        (401, "x-api-key header is required", Failure.BAD_KEY),
        (401, "Missing Authorization header", Failure.BAD_KEY),
        (400, "The well-known parameter is wrong", Failure.REJECTED),
    ],
)
async def test_an_error_that_names_a_header_points_to_the_setting(
    lab, server, config, status, message, failure
):
    config.write_text(lab_config(server, "anthropic", BOTH))
    server.script(Raw({"error": {"type": "invalid_request_error", "message": message}}, status))
    error = (await lab.send()).error
    assert (error.failure, len(server.requests), SECRET in str(error)) == (failure, 1, False)
    assert ("`headers` under [providers.lab]" in str(error)) == (failure is Failure.HEADER)


def with_secret_address(server, config, form):
    address = form.format(host=server.url.removeprefix("http://"), secret=SECRET)
    config.write_text(lab_config(server).replace(f"{server.url}/v1", address))


ADDRESSES = pytest.mark.parametrize(
    "form",
    [
        "http://{host}/v1?api-version=1&key={secret}",
        "http://{host}/v1/chat/completions?api-version=1&key=${{GW}}",
        "http://me:{secret}@{host}/v1",
        "http://me:${{GW}}@{host}/v1/",
    ],
)


@ADDRESSES
async def test_an_address_with_a_secret_works(lab, server, config, form):
    with_secret_address(server, config, form)
    server.script("Hi")
    assert (await lab.send()).outcome is Outcome.DONE
    [request] = server.requests
    if "?" in form:
        assert request.path == f"/v1/chat/completions?api-version=1&key={SECRET}"
    else:
        assert request.headers["authorization"] == "Basic " + b64encode(f"me:{SECRET}".encode()).decode()


@ADDRESSES
@pytest.mark.parametrize("is_down", [True, False])
async def test_an_address_never_shows_its_secret(lab, server, config, home, form, is_down):
    with FakeServer() as gone:
        pass
    with_secret_address(gone if is_down else server, config, form)
    server.script(lambda it: Raw(f"Cannot POST {it.path} as {it.headers.get('authorization')}", 404))
    server.pages[f"/v1/models?api-version=1&key={SECRET}"] = server.pages["/v1/models"]
    error = (await lab.send()).error
    check = await lab.app.checks.test(lab.app.catalog.providers()["lab"], None)
    assert (bool(check.problem), "127.0.0.1" in str(error)) == (is_down, True)
    await lab.restart()
    for secret in (SECRET, b64encode(f"me:{SECRET}".encode()).decode()):
        assert secret not in f"{error} {check}"
        assert set(on_disk(home, secret)) <= {"config.toml"}


def test_a_broken_address_is_refused_without_its_password(config, server):
    with_secret_address(server, config, "http://me:hunter2/x@{host}/v1")
    with pytest.raises(SettingsError, match="must start with http") as caught:
        ConfigFile(config).load()
    assert "hunter2" not in str(caught.value)


@given(st.text(min_size=1), st.text(min_size=1))
def test_lifted_secrets_come_back_as_they_were(password, key):
    password, key = (f"s3{quote(it, safe='')}" for it in (password, key))
    address = f"https://me:{password}@lab.test:8/v1?api-version=2027-01-01&key={key}"
    template, stored = with_secrets_lifted(address, ["SECRET_1"])
    assert template == "https://me:${SECRET_3}@lab.test:8/v1?api-version=2027-01-01&key=${SECRET_2}"
    destination = destination_of("lab", template, {}, stored)
    assert (destination.address, destination.headers) == (address, {})
    assert {password, key} <= set(secrets_in(address))
    assert public_address(address) == "https://lab.test:8/v1"
    assert "s3" not in repr(destination)
