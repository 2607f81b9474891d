from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from tests.app.money import cached, set_budget
from tests.fakes.wire import Answer, call
from tests.ui.chatting import editor, idle, send
from tests.ui.looking import click, fill, find, see, shown
from tests.ui.pressing import choose
from tests.ui.settings.visiting import back_to_chat, use
from tests.waiting import until
from tuppence.app.runs.options import RunOptions


async def give_price():
    await fill("Input", "2")
    await fill("Output", "10")


def cells(item):
    return [item.text(column) for column in range(6)]


def click_cell(table, item, column):
    box = table.visualRect(table.indexFromItem(item, column))
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=box.center())


async def test_a_cap_set_in_settings_pauses_on_a_card_that_raises_it(open_window, config, server):
    server.script("Hello")
    window = await open_window()
    await click("Change")
    await fill("Each day", "0.001")
    await back_to_chat(window)
    await see("$0.00 of $0.001")
    send(window, "Go")
    await see("Paused at the $0.001 cap for today")
    assert (editor(window).hasFocus(), server.requests) == (True, [])
    await fill("New cap in dollars", "2")
    await click("Raise and continue")
    await see("Hello")
    assert not shown("Paused at")
    assert "day = 2.0" in config.read_text()


async def test_the_card_can_stop_instead(open_window, config, server):
    set_budget(config, "run = 0")
    send(await open_window(), "Go")
    await click("Stop")
    await see("Stopped.")
    await until(lambda: not shown("Paused at"))


async def test_an_unpriced_model_is_asked_about_once(open_window, config, server):
    use(config, "lab/zeta")
    server.script("One", "Two", "Three")
    window = await open_window()
    send(window, "a")
    await see("has no known price")
    await click("Go on without a price")
    await see("zeta · price unknown")
    await idle(window)
    send(window, "b")
    await see("Two")
    await idle(window)
    await click("Set a price…")
    await give_price()
    await click("Save price")
    await until(lambda: window.metrics.chat.figures.values["Cost"].text() == "$0.0006")
    await until(lambda: window.metrics.run.cost.text() == "$0.0003")


async def test_a_price_given_on_the_card_counts_at_once(open_window, config, server):
    use(config, "lab/zeta")
    server.script("One")
    send(await open_window(), "a")
    await give_price()
    await click("Save and continue")
    await see("zeta · $0.0003")


async def test_the_panel_the_composer_and_the_picker_show_their_figures(open_window, config, server):
    config.write_text(config.read_text() + "context_length = 100000")
    server.script(Answer("First\n\n" + "long\n\n" * 200), cached(10_000, 8000, 500))
    window = await open_window()
    for text in "ab":
        send(window, text)
        await idle(window)
    await click("More figures")
    for text in (
        "Caching saved $0.0144",
        "10,500 of 100,000",
        "10,100",
        "m · $0.0106",
        "next call ≈ $0.007",
        "$0.01 today",
    ):
        await see(text)
    await click("What fills it")
    await see("Tool results")
    chart = window.metrics.chat.chart
    assert (len(chart.bars), shown("First\n")) == (2, [])
    QTest.mouseClick(chart, Qt.MouseButton.LeftButton, pos=chart.place_of(0).center().toPoint())
    await see("First\n")
    await click("Model: m")
    await see("next call ≈ $0.0070")


async def test_the_usage_page_groups_sorts_opens_prices_and_exports(open_window, lab, server, tmp_path):
    server.script(cached(100_000, 50_000, 10_000), "Hi", "Hi")
    await lab.send("Dear chat")
    lab.use(lab.app.chats.new(lab.project))
    for text in "ab":
        await lab.send(text, model="lab/zeta")
    window = await open_window()
    await click("Usage")
    await see("plus 2 unpriced calls")
    page, table = window.usage, window.usage.table
    assert [card.figure.text() for card in page.cards] == ["$0.21", "$0.09", "$0.21", "$0.21"]
    assert cells(table.topLevelItem(0)) == ["lab/m", "1", "100K", "50%", "10,000", "$0.21"]
    assert (len(page.chart.bars), page.chart.bars[-1].tip.splitlines()[1]) == (30, "lab/m: $0.2100")
    table.header().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
    assert cells(table.topLevelItem(0))[::5] == ["lab/zeta", "Set a price…"]
    click_cell(table, table.topLevelItem(0), 5)
    await give_price()
    await click("Save price")
    await see("in 3 calls")
    await click("Export CSV")
    dialog = page.findChild(QFileDialog)
    dialog.selectFile(str(tmp_path / "out.csv"))
    dialog.accept()
    await see("Exported to")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 4
    await click("Grouping: By model")
    await click("By chat")
    await until(lambda: table.topLevelItem(1).text(0) == "Dear chat")
    click_cell(table, table.topLevelItem(1), 0)
    single = await until(lambda: table.topLevelItem(1).child(0))
    assert cells(single)[5] == "$0.2100"
    click_cell(table, single, 0)
    assert window.chat_page.header.title.text() == "Dear chat"
    await click("Usage")
    await click("Period: Last 30 days")
    await click("Last month")
    await see("in 0 calls")


async def test_a_cap_raised_in_settings_lets_the_paused_run_go_on(open_window, config, server):
    set_budget(config, "day = 0.001")
    server.script("Hello")
    window = await open_window()
    send(window, "Go")
    await see("Paused at")
    await click("Change")
    await fill("Each day", "50")
    await back_to_chat(window)
    await see("Hello")
    assert not shown("Paused at")


async def test_the_panel_prices_the_model_of_the_run_whichever_is_chosen_now(open_window, config, server):
    use(config, "lab/zeta")
    server.script("One")
    window = await open_window()
    send(window, "a")
    await click("Go on without a price")
    await idle(window)
    window.chat_page.composer.choose_model("lab/m")
    await click("Set a price…")
    await give_price()
    await click("Save price")
    await until(lambda: window.metrics.run.cost.text() == "$0.0003")


async def test_a_small_total_with_unpriced_calls_is_a_plain_lower_bound(open_window, lab, server):
    server.script("One", "Two")
    await lab.send()
    await lab.send(model="lab/zeta")
    (await open_window()).open_usage()
    await see("≥ $0.0003")
    assert not shown("≥ <")


async def test_the_estimate_follows_a_run_under_way(open_window, config, server):
    server.script(Answer("", [call("write", path="b", content="b")], usage=(100_000, 0)))
    window = await open_window()
    await see("next call ≈ $0.006")
    window.bridge.current.chat.send("Go", RunOptions())
    await see("Apply")
    await see("next call ≈ $0.204")


async def test_a_run_shows_what_all_its_cache_misses_cost(open_window, config, server):
    misses = [cached(10_000, 1000, 0) for _ in range(3)]
    for limit, answer in enumerate(misses[:2], 1):
        answer.calls = [call("read", path="a.txt", limit=limit)]
    server.script(*misses)
    send(await open_window(), "Go")
    await see("Cache miss ($0.0324 extra)")


async def test_the_usage_table_shows_its_names_in_a_small_window(open_window, lab, server):
    server.script(cached(100_000, 50_000, 10_000))
    await lab.send()
    window = await open_window()
    window.resize(800, 600)
    window.open_usage()
    table = window.usage.table
    await until(table.topLevelItemCount)
    assert window.width() == 800
    await until(lambda: table.columnWidth(0) > 140)


async def test_a_gateways_own_cost_is_shown_as_reported(open_window, config, server):
    use(config, "lab/acme/zeta")
    server.script(Answer("Hi", extra_usage={"cost": 0.042}))
    window = await open_window()
    send(window, "Go")
    await click("Go on without a price")
    await see("As the provider reported")
    assert window.metrics.run.cost.text() == "$0.0420"


async def test_the_panel_tells_the_context_from_the_tokens_sent(open_window, config, server):
    config.write_text(config.read_text() + "context_length = 200000")
    steps = (Answer(calls=[call("read", path="a.txt", limit=n)], usage=(50_000, 0)) for n in range(1, 20))
    server.script(*steps, Answer("Done.", usage=(50_000, 0)))
    window = await open_window()
    send(window, "Go")
    await idle(window)
    await until(lambda: window.metrics.chat.figures.values["Tokens sent"].text() == "1,000,000")
    await click("More figures")
    for text in ("Tokens sent", "CONTEXT", "50,000 of 200,000"):
        await see(text)


async def test_the_gauge_does_not_count_an_unpriced_run_as_free(open_window, config, server):
    use(config, "lab/zeta")
    server.script("One")
    window = await open_window()
    send(window, "a")
    await click("Go on without a price")
    await idle(window)
    await see("at a stand-in price")
    assert not shown("$0.00 of")


async def test_a_run_whose_cap_was_raised_is_not_shown_as_over_it(open_window, config, server):
    set_budget(config, "run = 0.001")
    server.script(cached(10_000, 0, 100))
    window = await open_window()
    await see("once you send a message")
    assert not shown("Tokens sent")
    send(window, "Go")
    await fill("New cap in dollars", "2")
    await click("Raise and continue")
    await idle(window)
    await see("of $2")
    assert not shown("of $0.001") + shown("once you send")


async def test_a_period_without_calls_says_so(open_window, config):
    (await open_window()).open_usage()
    await see("No calls to a model in this period.")
    assert not shown("Cost per day")
    assert not (await find("Export CSV"))[0].isEnabled()


async def test_costs_are_exported_from_the_file_menu(open_window, lab, server, tmp_path):
    server.script("Hi")
    await lab.send()
    window = await open_window()
    await choose(window, "File", "Export costs as CSV…")
    dialog = window.usage.findChild(QFileDialog)
    dialog.selectFile(str(tmp_path / "out"))
    dialog.accept()
    await see("Exported to")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 2
