from tests.app.money import set_budget
from tests.fakes.wire import Answer, Raw, call
from tests.llm.serving import point_at
from tests.ui.chatting import idle, send
from tests.ui.looking import click, fill, see, shown
from tests.ui.settings.visiting import back_to_chat, use


async def test_a_cap_raised_on_the_card_holds_for_the_retry(open_window, config, server):
    set_budget(config, "run = 0.001")
    server.script(Raw("no", 400), "Hello")
    window = await open_window()
    send(window, "Go")
    await fill("New cap in dollars", "1")
    await click("Raise and continue")
    await click("Retry")
    await see("Hello")
    await idle(window)
    send(window, "More")
    await see("Paused at the $0.001 cap for this run")


async def test_the_days_cap_can_be_raised_for_today_only(open_window, config, server):
    set_budget(config, "day = 0.001")
    saved = config.read_text()
    server.script("Hello", "Again")
    send(await open_window(), "Go")
    await fill("New cap in dollars", "2")
    await click("Raise for today only")
    await see("Hello")
    window = await open_window()
    send(window, "More")
    await see("Again")
    await see(" of $2")
    await click("Change")
    await see("raised to $2 for today")
    assert config.read_text() == saved


async def test_a_model_without_a_price_pauses_at_the_stand_in_price(open_window, config, server):
    use(config, "lab/zeta")
    server.script(Answer(calls=[call("list")], usage=(200_000, 1000)), "Done")
    send(await open_window(), "Go")
    await click("Go on without a price")
    await see("Calls without a price count as $3.0750")
    assert shown("local = true")
    await see("stand-in: $3.08 of $5")
    await click("Raise and continue")
    await see("Done")


async def test_a_service_tier_is_picked_in_settings(open_window, config, server, monkeypatch):
    point_at(server, config, monkeypatch, "openai")
    config.write_text(f'default_model = "openai/gpt-6.2-sol"\n{config.read_text()}\n')
    server.script("Hello")
    window = await open_window()
    await click("Settings")
    await click("Address, streaming and model overrides")
    await click("Service tier: default")
    await click("flex")
    await see("Saved.")
    await back_to_chat(window)
    send(window, "Go")
    await see("Hello")
    assert server.requests[0].body["service_tier"] == "flex"


async def test_an_ended_run_shows_the_cap_that_it_was_given(open_window, config, server):
    set_budget(config, "run = 0.001")
    server.script("Hello")
    window = await open_window()
    send(window, "Go")
    await fill("New cap in dollars", "11")
    await click("Raise and continue")
    await idle(window)
    window.metrics.refresh()
    assert shown(" of $11")
