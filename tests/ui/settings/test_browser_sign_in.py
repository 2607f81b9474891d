import threading

import pytest
from keyring.errors import KeyringLocked, NoKeyringError
from PySide6.QtGui import QDesktopServices, QGuiApplication

from tests.fakes.openrouter import FREE, ISSUED, SONNET, FakeOpenRouter, visit
from tests.fakes.wire import Raw
from tests.ui.chatting import editor
from tests.ui.looking import click, see, shown
from tests.ui.settings.visiting import KEY, nowhere_on_disk
from tests.waiting import PATIENCE, tasks_finished, until
from tuppence.app.providers import browser_sign_in


@pytest.fixture
def router(server, config):
    return FakeOpenRouter(server, config)


@pytest.fixture
def links(monkeypatch):
    opened = []
    monkeypatch.setattr(
        QDesktopServices, "openUrl", lambda url: opened.append(url.toEncoded().toStdString()) or True
    )
    return opened


async def begin(links):
    await click("Sign in with OpenRouter")
    await see("Finish in your browser")
    return links.pop()


async def test_a_new_user_reaches_an_answer_with_their_draft(open_window, router, links, server, vault, home):
    window = await open_window()
    editor(window).text = "My draft"
    await visit(router.approve(await begin(links)))
    await until(window.chat_page.isVisible)
    server.script("First answer")
    await click("Send")
    await see("First answer")
    [call], [exchange] = server.requests, router.asked("/auth/keys")
    assert (call.body["model"], call.headers["authorization"]) == (SONNET, f"Bearer {ISSUED}")
    assert "My draft" in str(call.body["messages"][-1])
    assert set(exchange.body) == {"code", "code_verifier", "code_challenge_method"}
    assert "authorization" not in exchange.headers
    assert vault.entries == {("tuppence", "openrouter/Default"): ISSUED}
    assert all(
        nowhere_on_disk(home, it) for it in (ISSUED, exchange.body["code"], exchange.body["code_verifier"])
    )


async def test_an_account_without_credit_is_offered_a_free_model(open_window, router, links):
    router.key["is_free_tier"] = True
    window = await open_window()
    await visit(router.approve(await begin(links)))
    await see("may keep your prompts")
    await click("Add credit")
    assert links == ["https://openrouter.ai/settings/credits"]
    await click("Start with the free model")
    assert window.bridge.current.chat.info.model == f"openrouter/{FREE}"


async def test_a_key_saved_meanwhile_is_not_replaced(open_window, router, links, vault, config):
    window = await open_window()
    window.open_settings("openrouter")
    link = await begin(links)
    vault.entries["tuppence", "openrouter/Default"] = KEY
    config.write_text(config.read_text() + 'keys = ["Default"]\n')
    await visit(router.approve(link))
    await see("The new key is “Key 2”. “Default” is still the default.")
    assert list(vault.entries.values()) == [KEY, ISSUED]
    await until(lambda: window.app.settings.config.default_model == f"openrouter/{SONNET}")


async def test_the_welcome_page_starts_with_the_new_key_and_keeps_the_old(
    open_window, router, links, vault, config
):
    vault.entries["tuppence", "openrouter/Default"] = KEY
    config.write_text(config.read_text() + 'keys = ["Default"]\n')
    window = await open_window()
    window.welcome()
    await visit(router.approve(await begin(links)))
    await until(window.chat_page.isVisible)
    assert window.app.settings.config.provider("openrouter").default_key == "Key 2"
    assert list(vault.entries.values()) == [KEY, ISSUED]


@pytest.mark.parametrize("button", ["Cancel", "Close"])
async def test_cancelling_stops_listening(open_window, router, monkeypatch, button):
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: False)
    (await open_window()).open_settings("openrouter")
    async with tasks_finished():
        await click("Sign in with OpenRouter")
        await see("No browser opened")
        await click("Copy the link")
        await click(button)
    with pytest.raises(ConnectionError):
        await visit(router.approve(QGuiApplication.clipboard().text()))


async def test_each_failure_says_why_and_the_next_try_works(
    open_window, router, links, vault, config, monkeypatch
):
    window = await open_window()
    await visit(router.approve(await begin(links)).replace("code=", "error="))
    await see("The sign-in was refused")
    back = router.approve(await begin(links))
    router.expire_codes()
    await visit(back)
    await see("may have expired")
    with monkeypatch.context() as patch:
        patch.setattr(browser_sign_in, "WAIT_MINUTES", 0.0001)
        await click("Sign in with OpenRouter")
        await see("was not finished in")
    back, settings = router.approve(await begin(links)), config.read_text()
    config.write_text(settings.replace("/api/v1", "/gateway"))
    await visit(back)
    await see("address changed during the sign-in")
    await click("Sign in with OpenRouter")
    await see("has no sign-in page")
    assert not vault.entries
    assert len(router.asked("/auth/keys")) == 1
    config.write_text(settings)
    await visit(router.approve(await begin(links)))
    await until(window.chat_page.isVisible)


@pytest.mark.parametrize(
    "answer",
    [{"key": None}, {"key": "a b"}, Raw("[]"), Raw("<html>"), Raw(f'{{"key": "{ISSUED}'), Raw("", 500)],
)
async def test_an_odd_answer_saves_and_shows_no_key(open_window, router, links, vault, server, answer):
    server.pages["/api/v1/auth/keys"] = answer
    await open_window()
    await visit(router.approve(await begin(links)))
    await see("Sign in again, or paste")
    assert not vault.entries
    assert not shown(ISSUED[:20])


@pytest.mark.parametrize(
    ("error", "button", "saved"),
    [(NoKeyringError(), "Keep it until Tuppence closes", 0), (KeyringLocked(), "Try again", 1)],
)
async def test_the_key_outlasts_a_keyring_that_fails(
    open_window, router, links, vault, home, error, button, saved
):
    vault.error = error
    window = await open_window()
    await visit(router.approve(await begin(links)))
    await see("the key is not saved")
    vault.error = None
    await click(button)
    await until(window.chat_page.isVisible)
    assert len(vault.entries) == saved
    assert router.asked("/key")[0].headers["authorization"] == f"Bearer {ISSUED}"
    assert nowhere_on_disk(home, ISSUED)


async def test_a_key_on_its_way_is_saved_though_settings_closes(open_window, router, links, vault, server):
    release, exchange = threading.Event(), server.pages["/api/v1/auth/keys"]
    server.pages["/api/v1/auth/keys"] = lambda request: release.wait(PATIENCE) and exchange(request)
    window = await open_window()
    window.open_settings("openrouter")
    await visit(router.approve(await begin(links)))
    await until(lambda: router.asked("/auth/keys"))
    await click("Close")
    window.open_settings()
    release.set()
    await until(lambda: window.app.settings.config.provider("openrouter").keys)
    assert list(vault.entries.values()) == [ISSUED]
