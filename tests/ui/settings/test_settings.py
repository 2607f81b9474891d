import keyring
import pytest
from keyring.backends import fail
from keyring.errors import InitError, KeyringLocked
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.fakes.wire import Answer, Raw
from tests.ui.chatting import editor, idle, send
from tests.ui.looking import click, fill, find, see, settled, shown
from tests.ui.settings.visiting import KEY, back_to_chat, nowhere_on_disk
from tests.waiting import PATIENCE, tasks_finished, until
from tuppence.settings import system_keyring


async def paste_key(secret, name=None):
    if name:
        await fill("Name", name)
    await fill("Key", secret)
    await click("Test and save")


@pytest.fixture
def with_saved_key(config, vault, server):
    config.write_text(config.read_text().replace("local = false", 'keys = ["Work"]'))
    vault.entries["tuppence", "lab/Work"] = server.key = KEY


async def test_a_key_is_added_tested_replaced_and_removed(open_window, config, server, vault, home):
    server.key = KEY
    server.script("Hello")
    window = await open_window()
    await click("Settings")
    await paste_key(f" {KEY}\n", "Work")
    await see("Works · 2 models")
    assert shown("••••abcd")
    assert vault.entries == {("tuppence", "lab/Work"): KEY}
    server.key = "sk-new-98765"
    await click("Test")
    await see("Key rejected")
    assert not shown(KEY)
    await click("More for Work")
    await click("Replace…")
    await paste_key(server.key)
    await see("••••8765")
    await back_to_chat(window)
    send(window, "Go")
    await see("Hello")
    assert server.requests[0].headers["authorization"] == "Bearer sk-new-98765"
    await click("Settings")
    await click("More for Work")
    await click("Remove…")
    await click("Remove")
    await until(lambda: "Work" not in config.read_text())
    assert vault.entries == {}
    assert nowhere_on_disk(home, KEY)
    assert nowhere_on_disk(home, server.key)


async def test_a_rejected_key_is_not_saved_or_echoed(open_window, config, server, vault):
    server.key = KEY
    await open_window()
    await click("Settings")
    await paste_key(" fake-123\n")
    await see("rejected the key")
    assert server.lookups[-1].headers["authorization"] == "Bearer fake-123"
    assert not shown("fake-123")
    assert vault.entries == {}


async def test_an_invisible_character_is_named_and_nothing_is_sent(open_window, config, server):
    await open_window()
    await click("Settings")
    await paste_key("fake\u200b-123")
    await see("invisible character (U+200B, zero width space) at place 5")
    assert not server.lookups


@pytest.mark.parametrize("fault", ["no back end", "no collection"])
async def test_without_a_keyring_the_key_can_be_kept_in_memory(
    open_window, config, server, vault, home, fault
):
    vault.error = InitError("Failed to create the collection")
    if fault == "no back end":
        keyring.set_keyring(fail.Keyring())
    server.key = KEY
    server.script("Hello")
    window = await open_window()
    await click("Settings")
    await paste_key(KEY)
    [explanation] = await see("never writes a key to a file")
    assert "TUPPENCE_LAB_API_KEY" in explanation
    await click("Keep it until Tuppence closes")
    await back_to_chat(window)
    send(window, "Go")
    await see("Hello")
    assert nowhere_on_disk(home, KEY)


async def test_a_keyring_that_hangs_never_freezes_the_window(
    open_window, with_saved_key, server, vault, monkeypatch
):
    monkeypatch.setattr(system_keyring, "DEADLINE_SECONDS", 0.3)
    vault.unlocked.clear()
    server.script("Hello")
    window = await open_window()
    send(window, "Go")
    await until(lambda: vault.reads)
    editor(window).text = "still typing"
    await see("not answering, and is probably locked")
    await idle(window)
    monkeypatch.setattr(system_keyring, "DEADLINE_SECONDS", PATIENCE)
    vault.unlocked.set()
    await click("Retry")
    await see("Hello")
    assert vault.reads == 1


async def test_locked_differs_from_missing(open_window, with_saved_key, server, vault, monkeypatch):
    monkeypatch.setenv("TUPPENCE_LAB_API_KEY", "another-account-1")
    vault.error = KeyringLocked()
    window = await open_window()
    send(window, "Go")
    await see("keyring is locked")
    vault.error, vault.entries = None, {}
    await click("Retry")
    await see("no longer in the system keyring")
    assert not server.requests


async def test_a_server_is_added_with_its_address_and_a_price(open_window, config, server):
    window = await open_window()
    await click("Settings")
    await click("Add a server")
    await fill("Name", "My box")
    await fill("Address", "ftp://127.0.0.1")
    await click("Add server")
    await see("must start with http")
    await fill("Address", f"127.0.0.1:{server.server_port}/v1/chat/completions")
    await click("Add server")
    await see("Works · 2 models")
    await fill("Model", "m")
    await fill("Input", "0,5")
    QTest.keyClick(await fill("Output", "$1"), Qt.Key.Key_Return)
    await see("It holds from the next message")
    await back_to_chat(window)
    server.script(Answer("Hi", usage=(1_000_000, 1_000_000)))
    window.chat_page.composer.choose_model("my-box/m")
    send(window, "Go")
    await idle(window)
    assert window.metrics.run.cost.text() == "$1.5000"


async def test_a_new_server_that_wants_a_key_asks_for_one_until_it_has_it(open_window, server, vault):
    server.key = KEY
    window = await open_window()
    window.open_settings("+")
    await fill("Name", "gateway")
    await fill("Address", f"{server.url}/v1")
    await click("Add server")
    await see("This server wants a key")
    assert shown("Needs a key")
    assert not shown("rejected")
    assert window.settings.focusWidget().accessibleName() == "Key"
    await paste_key(KEY)
    await see("Works · 2 models")
    assert not shown("wants a key")


async def test_the_welcome_page_comes_back_while_no_model_is_chosen(open_window, home, server, vault):
    (home / "config.toml").write_text(f'[providers.groq]\nbase_url = "{server.url}/v1"')
    window = await open_window()
    window.chat_page.new_chat()
    assert not shown("Welcome to Tuppence")
    send(window, "Go")
    await click("Set up a provider…")
    await see("Welcome to Tuppence")
    await fill("Key", "gsk_0123456789")
    await click("Test and start")
    await find("Model: m")
    assert editor(window).text == "Go"


async def test_the_first_start_finds_ollama_and_needs_no_keyring(open_window, server, vault):
    keyring.set_keyring(fail.Keyring())
    abilities = {"a-chat": ["completion"], "b-tools": ["completion", "tools"], "c-embed": ["embedding"]}
    server.pages["/api/tags"] = {"models": [{"name": name} for name in abilities]}
    server.pages["/api/show"] = lambda request: {"capabilities": abilities[request.body["model"]]}
    server.script("Hello")
    window = await open_window()
    await see("Running, with 2 models")
    await click("Use Ollama")
    await until(editor(window).hasFocus)
    send(window, "Go")
    await see("Hello")
    assert server.requests[0].body["model"] == "b-tools"


async def test_the_first_start_finds_a_key_in_the_environment(open_window, home, server, monkeypatch):
    (home / "config.toml").write_text(f'[providers.mistral]\nbase_url = "{server.url}/v1"')
    monkeypatch.setenv("MISTRAL_API_KEY", KEY)
    await open_window()
    await see("Key found: MISTRAL_API_KEY")
    await see("Not running")
    assert not any(KEY in str(request.headers) for request in server.lookups)
    await click("Use Mistral")
    await find("Model: m")


async def test_the_first_start_recognises_a_pasted_key(open_window, home, server, vault):
    (home / "config.toml").write_text(f'[providers.groq]\nbase_url = "{server.url}/v1"')
    await open_window()
    await fill("Key", "gsk_0123456789")
    await click("Test and start")
    await find("Model: m")
    assert vault.entries == {("tuppence", "groq/Default"): "gsk_0123456789"}


async def test_a_good_key_takes_over_from_one_that_a_run_saw_rejected(open_window, with_saved_key, server):
    server.key = "sk-fresh-12345"
    server.script("Hello")
    window = await open_window()
    send(window, "Go")
    await click("Open settings")
    await see("Key rejected")
    await paste_key(server.key)
    await see("••••2345")
    await back_to_chat(window)
    await click("Retry")
    await see("Hello")


async def test_a_key_that_works_again_is_no_longer_called_rejected(open_window, with_saved_key, server):
    server.script(Raw({"error": {"message": "Incorrect API key"}}, 401), "Hello")
    window = await open_window()
    send(window, "Go")
    await click("Retry")
    await see("Hello")
    await idle(window)
    await click("Settings")
    await see("••••")
    assert not shown("ey rejected")


async def test_a_key_that_could_not_be_tested_says_what_to_do(open_window, config, server, vault):
    server.pages["/v1/models"] = Raw("down", 500)
    await open_window()
    await click("Settings")
    await paste_key(KEY)
    await see("Try again, or save it anyway.")


async def test_a_key_is_saved_though_its_dialog_closes_during_the_keyrings_prompt(open_window, config, vault):
    vault.unlocked.clear()
    window = await open_window()
    await click("Settings")
    await paste_key(KEY, "Work")
    await see("Saving.")
    await back_to_chat(window)
    await click("Settings")
    await settled()
    vault.unlocked.set()
    await until(lambda: 'keys = ["Work"]' in config.read_text())


async def test_the_picker_does_not_ask_a_keyring_that_said_no(open_window, with_saved_key, vault):
    vault.error = KeyringLocked()
    window = await open_window()
    for _ in range(3):
        async with tasks_finished():
            window.chat_page.composer.pick_model()
        QApplication.activePopupWidget().close()
    assert vault.reads == 1


async def test_a_key_typed_into_a_draft_is_not_stored(open_window, config, home, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    editor(await open_window()).text = f"Use {KEY}"
    assert editor(await open_window()).text.startswith("Use [hidden key")
    assert nowhere_on_disk(home, KEY)


async def test_launch_settings_and_five_turns_ask_the_keyring_once(
    open_window, with_saved_key, server, vault
):
    server.script(*"12345")
    window = await open_window()
    await click("Settings")
    await see("Work")
    assert vault.reads == 0
    await back_to_chat(window)
    for text in "abcde":
        send(window, text)
        await idle(window)
    await click("Settings")
    await click("Test")
    await see("Works")
    assert (len(server.requests), vault.reads) == (5, 1)


async def test_settings_show_where_each_key_is_from_and_which_is_used(
    open_window, with_saved_key, monkeypatch
):
    monkeypatch.setenv("TUPPENCE_LAB_API_KEY", "another-account-1")
    await open_window()
    await click("Settings")
    await see("TUPPENCE_LAB_API_KEY")
    assert {"keyring", "environment"} <= {*shown("keyring"), *shown("environment")}
    radios = [await find(f"Use {name} by default") for name in ("Work", "TUPPENCE_LAB_API_KEY")]
    assert [radio.isChecked() for radio, _ in radios] == [True, False]


async def test_the_first_start_leads_to_a_providers_keys_and_does_not_blame_an_absent_ollama(
    open_window, monkeypatch
):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    window = await open_window()
    await see("Not running")
    await click("Provider: Provider")
    await click("Mistral")
    await click("Get a key")
    assert [url.toString() for url in opened] == [window.app.catalog.providers()["mistral"].key_page]
    await click("Settings")
    await see("not running")
    assert not shown("test failed")
