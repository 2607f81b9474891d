import threading

import pytest

from tests.fakes.openrouter import FakeOpenRouter
from tests.fakes.wire import Raw
from tests.ui.chatting import ended, send
from tests.ui.looking import click, fill, see, shown
from tests.ui.settings.visiting import KEY, back_to_chat, nowhere_on_disk, use
from tests.waiting import PATIENCE, until


@pytest.fixture
def router(server, config, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    router = FakeOpenRouter(server, config)
    use(config, "openrouter/anthropic/claude-sonnet-5.6")
    return router


async def test_a_balance_is_fetched_only_when_settings_opens_and_on_request(open_window, router, server):
    await open_window()
    assert not router.asked("/key")
    await click("Settings")
    await see(
        "12.50 USD left of this key's monthly limit of 20.00 USD. The account's credit may be less. As of today"
    )
    await click("DeepSeek")
    assert not shown("Check balance")
    await click("OpenRouter")
    await see("12.50 USD")
    router.key["limit_remaining"] = 3
    await click("Check balance")
    await see("3.00 USD left")
    assert [it.headers["authorization"] for it in router.asked("/key")] == [f"Bearer {KEY}"] * 2


async def test_a_slow_balance_holds_nothing_up_and_is_not_shown_for_the_next_key(
    open_window, router, server, vault
):
    release = threading.Event()
    server.pages["/api/v1/key"] = lambda it: (
        (KEY not in it.headers["authorization"] or release.wait(PATIENCE)) and {"data": router.key}
    )
    vault.entries["tuppence", "openrouter/Old"] = KEY
    router.config.write_text(router.config.read_text() + 'keys = ["Old"]\n')
    window = await open_window()
    await click("Settings")
    await until(lambda: len(router.asked("/key")) == 2)
    await see("Asking for the balance")
    await click("More for Old")
    await click("Replace…")
    await fill("Key", "sk-or-new-0123456789wxyz")
    await click("Test and save")
    await see("••••wxyz")
    release.set()
    await until(lambda: not shown("Asking for the balance"))
    assert len(shown("12.50 USD")) == 1  # the environment's
    assert window.settings.isVisible()


async def test_the_last_error_shows_until_a_success(open_window, router, server, home):
    server.script(Raw({"error": {"message": f"<b>No credit</b> on {KEY}"}}, 402), "Hello")
    window = await open_window()
    send(window, "Go")
    await see("used up")
    await ended(window)
    await click("Settings")
    [error] = await see("Last error, today")
    assert "<b>No credit</b>" in error
    assert KEY not in error
    assert nowhere_on_disk(home, KEY)
    await back_to_chat(window)
    await click("Retry")
    await see("Hello")
    await click("Settings")
    await see("last used today")
    assert not shown("Last error")
