import asyncio
import re
import threading

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog, QPlainTextEdit

from tests.fakes.wire import Answer, Raw, call
from tests.ui.chatting import editor, idle, send
from tests.ui.looking import click, fill, find, see, shown
from tests.ui.pressing import press
from tests.waiting import until
from tuppence.app.commands import registry
from tuppence.app.commands.batch import BATCH_PLAN

NOTE = """---
description: Write a note
parallel: 2
options:
  name: {multiple: true}
  tone: {choices: [warm, dry], default: warm}
---
Note {{name}}, {{tone}}.
"""
ASK, AUTO = "Ask", "Auto"


@pytest.fixture
def define(home, config):
    def define(name, text):
        (home / "commands").mkdir(exist_ok=True)
        (home / f"commands/{name}.md").write_text(text)

    define("note", NOTE)
    return define


@pytest.fixture
def model(server):
    """It writes NAME.txt and then says so. A name in `instead` gets that answer."""
    instead = {}

    def answer(request):
        messages = request.body["messages"]
        name = re.search(r"Note (\w+),", str(messages))[1]
        if name in instead:
            return instead[name]
        if any(message["role"] == "tool" for message in messages):
            return f"Noted {name}."
        return Answer(calls=[call("write", path=f"{name}.txt", content=name)])

    server.script(*[answer] * 100)
    return instead


def prompts(server):
    return [request.texts[1] for request in server.requests]


def notes(project):
    return sorted(path.stem for path in project.glob("*.txt") if path.name != "a.txt")


async def choose_mode(now, wanted):
    await click(f"Mode: {now}")
    await click(next(text for text in await see(f"{wanted}: ") if text.startswith(wanted)))


async def open_form(names):
    await click("Commands")
    await click("/note")
    await see("needs a value")
    box, _ = await find("name", QPlainTextEdit)
    box.setPlainText("\n".join(names))


async def start_batch(names, mode=AUTO, cap=None):
    await open_form(names)
    await see(f"{len(names)} runs on m")
    await choose_mode(ASK, mode)
    if cap:
        await fill("Cap for the batch", cap)
    await click("Run")
    await see(f"of {len(names)} done")


async def test_the_gallery_searches_and_shows_a_broken_file_last_with_its_problem(open_window, define):
    define("bad", "---\npermission: {edit: deny\n---\nx")
    window = await open_window()
    await click("All commands…")
    await click("/bad")
    await see("bad.md cannot be used. “permission” cannot be read")
    gallery = window.starter.gallery
    assert gallery.list.rows[-1].title == "/bad"
    await fill("Search commands", "A NOTE")
    assert [row.title for row in gallery.list.rows] == ["/note"]
    await fill("Search commands", "no such thing")
    await see("Nothing matches")


async def test_without_a_model_the_commands_lead_to_the_composers_list_of_models(open_window):
    window = await open_window()
    await click("Commands")
    await see("No models yet")
    assert window.chat_page.isVisible()


async def test_a_button_of_the_empty_chat_runs_its_command_with_its_rules(open_window, config, server):
    server.script("It is a shop.")
    await open_window()
    await click("Explain this project")
    await see("1 run on m")
    await click("Run")
    await see("It is a shop.")
    body = server.requests[0].body
    assert "new to it" in body["messages"][-1]["content"]
    assert not {"edit", "shell"} & {tool["function"]["name"] for tool in body["tools"]}


async def test_a_slash_completes_a_command_and_runs_it_with_its_arguments(open_window, define, server):
    define("greet", "---\ntemperature: 0.3\n---\nGreet $ARGUMENTS!")
    server.script("Hello.")
    window = await open_window()
    QTest.keyClicks(editor(window), "/gre")
    await click("/greet")
    send(window, "the world")
    await see("Hello.")
    assert (prompts(server), server.requests[0].body["temperature"]) == (["Greet the world!"], 0.3)
    assert editor(window).text == ""


async def test_a_path_after_a_slash_is_a_plain_message(open_window, config, server):
    server.script("Yes.")
    send(await open_window(), "/etc/hosts is a file")
    await see("Yes.")
    assert prompts(server) == ["/etc/hosts is a file"]


async def test_a_slash_command_with_options_opens_its_form(open_window, define, server):
    server.script("Fine.")
    send(await open_window(), "/note")
    await see("The option “name” needs a value.")
    (await find("name", QPlainTextEdit))[0].setPlainText("ann")
    await click("tone: warm")
    await click("dry")
    await fill("Further instructions", "Be brief.")
    await click("Run")
    await see("Fine.")
    assert prompts(server) == ["Note ann, dry.\n\nBe brief."]


async def test_a_form_keeps_what_was_typed_over_a_look_at_another_page(open_window, define):
    window = await open_window()
    await open_form(["ann", "bob"])
    await click("Usage")
    await click("Commands")
    await until(window.starter.gallery.isVisible)
    assert (await find("name", QPlainTextEdit))[0].toPlainText() == "ann\nbob"


async def test_files_come_from_a_picker_or_a_pattern(open_window, config, project):
    for name in ("one.py", "two.py"):
        (project / name).touch()
    window = await open_window()
    await click("Write tests")
    await click("Add files…")
    dialog = await until(lambda: window.findChild(QFileDialog))
    dialog.filesSelected.emit([str(project / "a.txt")])
    dialog.reject()
    box, _ = await find("file", QPlainTextEdit)
    assert box.toPlainText() == "a.txt"
    box.appendPlainText("*.py")
    await see("3 runs on m · ≈ $0.")
    box.appendPlainText("*.rs")
    await see("Nothing in shop matches “*.rs”")


async def test_a_snippet_waits_for_approval(open_window, define, server, project):
    define("mark", "Look: !`touch marked`")
    send(await open_window(), "/mark now")
    await see("waiting for your approval: shell")
    assert (server.requests, (project / "marked").exists()) == ([], False)


async def test_a_batch_starts_once_and_only_after_its_size_was_shown(open_window, define, model):
    window = await open_window()
    await open_form(["ann", "bob"])
    await click("Run")
    await see("2 runs on m")
    assert not list(window.app.batches)
    await fill("At a time", "33")
    await click("Run")
    await see("A batch runs 1 to 32 items at a time.")
    await fill("At a time", "2")
    await click("Run")
    await click("Run")
    await see("2 waiting for you")
    assert len(list(window.app.batches)) == 1


async def test_the_window_goes_on_while_a_batch_is_masked_and_starts_no_second_one(
    open_window, define, model, monkeypatch
):
    key, cleaned, threads, may_end = "saved-4f9c2b7e1d8a6035c0de", registry.cleaned, [], threading.Event()

    def slowly(*arguments):
        threads.append(threading.current_thread())
        may_end.wait(10)
        return cleaned(*arguments)

    monkeypatch.setattr(registry, "cleaned", slowly)
    window = await open_window()
    window.app.masking.recognise_value("lab", key)
    await open_form(["ann", "bob"])
    await fill("Further instructions", f"Use {key}")
    await see("2 runs on m")
    await click("Run")
    await until(lambda: threads)
    await click("Run")
    may_end.set()
    await see("2 waiting for you")
    [batch], [thread] = window.app.batches, threads
    assert thread is not threading.main_thread()
    stored = repr(window.app.state.get(BATCH_PLAN.of(batch.info.id)))
    assert key not in stored
    assert "Use [hidden key ...c0de]" in stored


async def test_one_failure_does_not_end_the_rest_and_only_it_is_retried(
    open_window, define, model, server, project
):
    model["ann"] = Raw({"error": {"message": "Not this one"}}, 400)
    await open_window()
    await start_batch(["ann", "bob", "cy"])
    await see("2 of 3 done · 1 failed · $0.0012 of $5")
    assert "Not this one" in shown("ann – ")[0]
    assert notes(project) == ["bob", "cy"]
    model.clear()
    server.requests.clear()
    await click("Retry unfinished")
    await see("3 of 3 done")
    assert prompts(server) == ["Note ann, warm."] * 2


async def test_an_item_says_when_its_server_stalls_or_fails(open_window, define, model, monkeypatch):
    monkeypatch.setattr("tuppence.llm.clients.watchdog.NAMED_STALLED_AFTER", 0.1)
    model["ann"] = Answer(["Half", "never"], hold_after=1)
    model["bob"] = Raw({"error": {"message": "Slow down"}}, 429, headers={"retry-after": "20"})
    await open_window()
    await start_batch(["ann", "bob"])
    await see("no data: stalled")
    await see("retrying")
    assert "limiting requests" in shown("bob – ")[0]


async def test_an_item_retried_in_its_own_chat_counts_as_done(open_window, define, model):
    model["ann"] = Raw({"error": {"message": "Not this one"}}, 400)
    window = await open_window()
    await start_batch(["ann", "bob"])
    await see("1 of 2 done · 1 failed")
    window = await open_window()
    await click("/note × 2")
    await see("1 of 2 done · 1 failed")
    [failed] = shown("ann – ")
    assert "Not this one" in failed
    assert not shown("$0.0000")
    model.clear()
    await click(failed)
    await click("Retry")
    await see("Noted ann.")
    await idle(window)
    await click("Back")
    await see("2 of 2 done")
    assert not shown("Retry unfinished")


async def test_stop_ends_those_at_work_and_begins_no_more(open_window, define, model, server):
    model.update(dict.fromkeys(("ann", "bob"), Answer("…", hold_after=1)))
    await open_window()
    await start_batch(["ann", "bob", "cy"])
    await until(lambda: len(server.requests) == 2)
    await click("Stop")
    await see("0 of 3 done · 2 stopped")
    assert (len(server.requests), shown("not finished")) == (2, ["not finished"])
    model.clear()
    await click("Retry unfinished")
    await see("3 of 3 done")


async def test_a_click_on_an_item_survives_the_tables_renewal(open_window, define, model):
    release = threading.Event()
    model.update(ann=Answer("Early.", hold_after=1, release=release), bob=Answer("…", hold_after=1))
    await open_window()
    await start_batch(["ann", "bob"])
    table, point = await find("ann")
    QTest.mousePress(table, Qt.MouseButton.LeftButton, pos=point)
    release.set()
    await see("1 of 2 done")
    QTest.mouseRelease(table, Qt.MouseButton.LeftButton, pos=point)
    await see("Early.")


async def test_one_item_is_undone_and_then_all(open_window, define, model, project):
    await open_window()
    await start_batch(["ann", "bob", "cy"])
    await see("3 of 3 done")
    table, point = await find("bob")
    QTest.mouseClick(table, Qt.MouseButton.LeftButton, pos=QPoint(table.width() - 10, point.y()))
    await click("Undo this item…")
    await see("Undo will change 1 file: bob.txt.")
    await click("Undo")
    await until(lambda: notes(project) == ["ann", "cy"] and not shown("Restoring"))
    await see("2 of 3 done · 1 undone")
    await open_window()
    await click("/note × 3")
    await see("2 of 3 done · 1 undone")
    await click("Undo all…")
    await see("Undo will change 2 files")
    await click("Undo")
    await until(lambda: not notes(project) and not shown("Restoring"))
    await click("Undo all…")
    await see("There is nothing to undo.")


async def test_an_open_batch_shows_its_new_title(open_window, define, model):
    window = await open_window()
    await start_batch(["ann", "bob"])
    page = window.starter.batch_page
    window.sidebar.chat_actions.rename(page.batch.info)
    window.findChild(QInputDialog).setTextValue("Thank-you notes")
    await click("Rename")
    assert page.title.text() == "Thank-you notes"


async def test_one_cap_holds_the_whole_batch_until_it_is_raised(open_window, define, model, server):
    names = [f"n{number}" for number in range(8)]
    model.update(dict.fromkeys(names, Answer("Noted.", usage=(1000, 800))))  # a cent each
    window = await open_window()
    await start_batch(names, cap="0.04")
    await see("Paused at the $0.04 cap for this batch")
    await until(lambda: len(server.requests) >= 2 and shown(f"{len(server.requests)} of 8 done"))
    assert 2 <= len(server.requests) <= 4
    window.activateWindow()
    await until(window.isActiveWindow)
    press("Ctrl+R")
    assert QApplication.focusWidget().accessibleName() == "New cap in dollars"
    await fill("New cap in dollars", "1")
    await click("Raise and continue")
    await see("8 of 8 done · $0.0800 of $1")


async def test_an_approval_is_for_one_item_or_for_all_that_wait(open_window, define, model, project):
    await open_window()
    await start_batch(["ann", "bob", "cy", "di"], ASK)
    await see("2 waiting for you")
    await click("ann")
    await click("Apply")
    await click("Back")
    await see("1 of 4 done · 2 waiting for you")
    assert notes(project) == ["ann"]
    await click("bob")
    await click("Apply, and allow edits in this chat")
    await click("Back")
    await see("4 of 4 done")


async def test_an_item_that_is_opened_midway_keeps_its_clock(open_window, define, model):
    window = await open_window()
    await start_batch(["ann", "bob"], ASK)
    await see("2 waiting for you")
    await asyncio.sleep(1)  # the clock shows whole seconds, so one has to pass
    await click("ann")
    await see("Apply")
    assert window.chat_page.status_line.elapsed.text() != "0:00"


async def test_a_new_mode_holds_for_items_that_wait_and_for_those_to_come(
    open_window, define, model, project
):
    await open_window()
    await start_batch(["ann", "bob", "cy"], ASK)
    await see("2 waiting for you")
    await choose_mode(ASK, AUTO)
    await see("3 of 3 done")
    assert notes(project) == ["ann", "bob", "cy"]


async def test_a_command_file_shows_and_changes_without_a_restart(open_window, define, home):
    await open_window()
    await click("Commands")
    define("fresh", "---\ndescription: First words\n---\nOne")
    await click("/fresh")
    define("fresh", "---\ndescription: First words\n---\nSecond prompt")
    await see("Second prompt")
    (home / "commands/fresh.md").unlink()
    await until(lambda: not shown("/fresh"))
