import json
import re
import threading

from PySide6.QtGui import QDesktopServices

from tests.fakes.wire import Answer, Raw
from tests.llm.serving import point_at
from tests.ui.chatting import idle, send
from tests.ui.looking import click, fill, find, see, shown
from tests.ui.settings.visiting import KEY, back_to_chat, use
from tests.waiting import PATIENCE, until
from tuppence.llm.clients import watchdog


async def test_the_picker_shows_price_context_and_abilities_and_takes_any_id(open_window, config, server):
    server.pages["/api/tags"] = {"models": [{"name": "plain"}]}
    server.pages["/api/show"] = {"capabilities": ["completion"], "model_info": {"x.context_length": 8192}}
    await open_window()
    await click("Model: m")
    await see("Ollama · 8K context · chat only, no tools")
    await see("$2 in · $10 out")
    await fill("Search models", "lab/brand-new")
    await click("lab/brand-new")
    await find("Model: brand-new")


async def test_an_effort_is_offered_only_where_the_model_has_one(open_window, config, server, monkeypatch):
    point_at(server, config, monkeypatch, "anthropic")
    use(config, "anthropic/claude-sonnet-5-6")
    server.script(Answer("Hi", thinking="Pondering"))
    window = await open_window()
    await click("Thinking effort: Effort")
    await click("Low")
    send(window, "Go")
    await see("Thought")
    assert server.requests[0].body["output_config"] == {"effort": "low"}
    window.chat_page.composer.choose_model("ollama/plain")
    assert not shown("Thinking effort")


async def test_a_retry_counts_down(open_window, config, server):
    server.script(Raw({"error": "slow down"}, 429, headers={"retry-after": "99"}))
    send(await open_window(), "Go")

    def seconds_left():
        return int(re.search(r"retrying in (\d+) s: lab is limiting requests", shown("retrying in")[0])[1])

    await see("retrying in")
    first = seconds_left()
    await until(lambda: seconds_left() < first <= 99)


async def test_a_stall_is_shown_with_retry(open_window, config, server, monkeypatch):
    monkeypatch.setattr(watchdog, "NAMED_STALLED_AFTER", 0.1)
    server.script(Answer(["One", "never"], hold_after=1), "two")
    send(await open_window(), "Go")
    await see("stalled")
    await click("Retry")
    await see("two")


async def test_spent_credit_leads_to_the_billing_page(open_window, config, server, monkeypatch):
    point_at(server, config, monkeypatch, "deepseek")
    use(config, "deepseek/deepseek-flash")
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    server.script(Raw({"error": {"message": "Insufficient Balance"}}, 402))
    send(await open_window(), "Go")
    await click("Open billing")
    assert opened[0].host() == "platform.deepseek.com"


async def test_a_smaller_context_is_offered_when_memory_runs_out(open_window, config, server):
    def answer(request):
        too_large = request.body["options"]["num_ctx"] > 16_384
        return Raw({"error": "model requires more system memory (9 GiB)"}, 500) if too_large else "Fits."

    use(config, "ollama/big")
    server.pages["/api/show"] = {"model_info": {"x.context_length": 262_144}}
    server.script(answer, answer)
    send(await open_window(), "Go")
    await click("Halve the context")
    await see("Fits.")
    assert "context_length = 16384" in config.read_text()


async def test_a_missing_model_is_downloaded_with_progress_and_cancel(open_window, config, server):
    resumed = threading.Event()

    def steps():
        yield (
            json.dumps({"status": "pulling", "digest": "a", "total": 4_000_000, "completed": 1_000_000})
            + "\n"
        )
        resumed.wait(PATIENCE)
        server.pages["/api/tags"] = {"models": [{"name": "qwen3:latest"}]}
        yield '{"status": "success"}\n'

    use(config, "ollama/qwen3")
    server.pages["/api/pull"] = lambda _: Raw(steps())
    server.script(Raw({"error": "model 'qwen3' not found"}, 404))
    window = await open_window()
    send(window, "Go")
    await idle(window)
    await click("Download model")
    await click("Download")
    bar, _ = await find("Download progress")
    await until(lambda: bar.value() == 25)
    await back_to_chat(window)
    await click("Settings")
    await see("Downloading qwen3: 1")
    await click("Cancel")
    await see("Cancelled.")
    resumed.set()
    await click("Download")
    await see("qwen3 is ready.")
    await see("Works · 1 model")


async def test_found_keys_are_offered_to_the_keyring(
    open_window, config, server, vault, tmp_path, monkeypatch
):
    knosh = tmp_path / ".config/knosh/knosh.json"
    knosh.parent.mkdir(parents=True)
    knosh.write_bytes(b"\xef\xbb\xbf" + json.dumps({"openAiApiKey": "sk-knosh-7777"}).encode())
    monkeypatch.setenv("TUPPENCE_LAB_API_KEY", KEY)
    await open_window()
    await click("Settings")
    await click("Save in the keyring")
    await see("remove TUPPENCE_LAB_API_KEY from your shell's profile")
    await click("OpenAI")
    await see("••••7777")
    await click("Save in the keyring")
    await until(lambda: not shown("Save in the keyring"))
    assert vault.entries == {
        ("tuppence", "lab/Default"): KEY,
        ("tuppence", "openai/Default"): "sk-knosh-7777",
    }


async def test_a_default_and_a_projects_key_are_chosen_by_mouse(open_window, config, server, vault, project):
    config.write_text(config.read_text().replace("local = false", 'keys = ["A", "B", "C"]'))
    window = await open_window()
    chosen = lambda *place: window.app.credentials.chosen(window.app.catalog.providers()["lab"], *place).name  # noqa: E731
    await click("Settings")
    await click("Use B by default")
    await until(lambda: chosen() == "B" and not shown("Working"))
    await click("More for C")
    await click("Use for shop")
    await see("used for shop")
    assert (chosen(), chosen(project), vault.reads) == ("B", "C", 0)


async def test_a_long_load_shows_its_time_outlasts_the_stall_limit_and_can_be_stopped(
    open_window, config, server
):
    config.write_text('default_model = "ollama/m"\n[providers.ollama]\nstall_seconds = 0.05')
    server.pages["/api/ps"] = {"models": []}
    server.script(lambda _: server.closing.wait(60) and "Too late")
    window = await open_window()
    line = window.chat_page.status_line
    send(window, "Go")
    await see("loading model")
    await until(lambda: line.elapsed.text() >= "0:02")
    assert line.status.text().startswith("loading model")
    await click("Stop  Esc")
    await see("Stopped.")
