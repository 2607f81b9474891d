"""Headers and secret addresses, as they are edited in Settings."""

import keyring
import pytest
from keyring.backends import fail

from tests.fakes.wire import Raw
from tests.ui.chatting import idle, send
from tests.ui.looking import click, fill, see, shown
from tests.ui.settings.visiting import back_to_chat, nowhere_on_disk
from tests.waiting import until
from tuppence.ui.settings.providers.headers_form import HeadersForm

SECRET = "gw-7f3a-91bc-44de-a0b1-c2d3"


def headers_form(window):
    return next(it for it in window.findChildren(HeadersForm) if it.isVisible())


async def add_header(window, name, value):
    await click("Add a header")
    row = headers_form(window).rows[-1]
    row.name.setText(name)
    row.value.setText(value)
    return row


async def test_headers_are_added_kept_and_removed(open_window, config, server, vault, home):
    window = await open_window()
    await click("Settings")
    await add_header(window, "anthropic-workspace-id", "wrkspc_01JwQvzr7rXLA5AGx3HKfFUJ")
    forced = await add_header(window, "x-gateway-key", SECRET)
    assert (forced.secret.isChecked(), forced.secret.isEnabled()) == (True, False)
    (await add_header(window, "x-team:", "blue-7-door")).secret.click()
    await add_header(window, "x-other-key", "${OTHER:-}")
    await click("Save headers")
    await see("Saved.")
    assert vault.entries == {
        ("tuppence", "providers/lab/x-gateway-key"): SECRET,
        ("tuppence", "providers/lab/x-team"): "blue-7-door",
    }
    assert "wrkspc_01" in config.read_text()
    assert "${OTHER:-}" in config.read_text()

    window = await open_window()
    server.script("Hello")
    send(window, f"Is {SECRET} mine?")
    await idle(window)
    [request] = server.requests
    assert (request.headers["x-gateway-key"], request.headers["x-team"]) == (SECRET, "blue-7-door")
    assert SECRET.encode() not in request.content
    assert nowhere_on_disk(home, SECRET)

    await click("Settings")
    await see("HEADERS")
    next(it for it in headers_form(window).rows if it.name.text() == "x-team").remove.click()
    await click("Save headers")
    await see("Saved.")
    assert list(vault.entries.values()) == [SECRET]
    await click("Remove server…")
    await click("Remove")
    await until(lambda: "[providers.lab" not in config.read_text())
    assert not vault.entries


async def test_a_built_in_provider_takes_the_header_that_it_asked_for(
    open_window, config, server, monkeypatch
):
    def needs_workspace(request):
        refusal = Raw({"error": {"message": "anthropic-workspace-id is required when using this key"}}, 400)
        return "Hello" if request.headers.get("anthropic-workspace-id") == "wrkspc_01" else refusal

    config.write_text('default_model = "anthropic/claude-sonnet-5-6"')
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-0123456789")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    server.script(needs_workspace, needs_workspace)
    window = await open_window()
    send(window, "Hi")
    await click("Open settings")
    await add_header(window, "anthropic-workspace-id", "wrkspc_01")
    await click("Save headers")
    await see("Saved.")
    await back_to_chat(window)
    await click("Retry")
    await until(lambda: len(server.requests) == 2)
    await idle(window)
    assert server.requests[1].headers["anthropic-workspace-id"] == "wrkspc_01"


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("x team", "a", "cannot hold ' '"), ("x-team", "", "has no value"), ("x-team", "café", "U+00E9")],
)
async def test_a_bad_header_is_explained_and_stays_in_the_form(open_window, config, name, value, words):
    before, window = config.read_text(), await open_window()
    await click("Settings")
    row = await add_header(window, name, value)
    await click("Save headers")
    await see(words)
    assert (row.isVisible(), row.value.text(), config.read_text()) == (True, value, before)


async def test_without_a_keyring_a_secret_header_is_not_saved(open_window, config, home):
    keyring.set_keyring(fail.Keyring())
    window = await open_window()
    await click("Settings")
    await add_header(window, "Authorization", f"Bearer {SECRET}")
    await click("Save headers")
    await see("write ${NAME} as the value")
    assert nowhere_on_disk(home, SECRET)


async def test_the_secret_in_an_address_goes_to_the_keyring(open_window, config, server, vault, home):
    window = await open_window()
    await click("Settings")
    await fill("Address", f"{server.url}/v1?api-version=1&key={SECRET}")
    await click("Save address")
    await see("Saved.")
    assert not shown(SECRET)
    await click("Save address")  # as it is now shown
    await see("Saved.")

    window = await open_window()
    server.script("Hello")
    send(window, "Hi")
    await idle(window)
    assert server.requests[0].path.endswith(f"?api-version=1&key={SECRET}")
    assert "secret_1" not in server.requests[0].headers
    assert nowhere_on_disk(home, SECRET)
    await click("Settings")
    await fill("Address", f"{server.url}/v1")
    await click("Save address")
    await until(lambda: not vault.entries)
