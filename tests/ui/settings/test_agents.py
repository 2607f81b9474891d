import json
import threading

import pytest
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from tests.fakes.wire import Answer, call
from tests.ui.chatting import idle, send
from tests.ui.looking import click, fill, find, see, shown
from tests.waiting import PATIENCE, tasks_finished, until
from tuppence.definitions.library import Librarian


@pytest.fixture
def agents(home, config):
    (home / "agents").mkdir()
    return home / "agents"


async def open_form():
    await click("Agent: Code")
    await click("Create and edit agents…")
    await find("Save agent")


async def pick(name):
    await click("Agent: Code")
    await click((await see(name))[0])


def tools_in(request):
    return [tool["function"]["name"] for tool in request.body["tools"]]


async def test_an_agent_made_in_the_form_is_markdown_and_answers_as_set(open_window, agents, config, server):
    server.script("Tested.")
    config.write_text(
        f"{config.read_text()}[providers.lab.models.other]\nprice = {{ input = 1, output = 1 }}\n"
    )
    window = await open_window()
    await open_form()
    await click("New agent")
    for name, text in (("Agent's name", "tester"), ("Description", "Tests: all"), ("Temperature", "0,5")):
        await fill(name, text)
    await fill("Model", "lab/other")
    (await find("System prompt", QPlainTextEdit))[0].setPlainText("You test.")
    await click("fetch")
    await click("Add a rule")
    await fill("Pattern", "pytest *")
    await click("Decision: ask")
    await click("allow")
    await click("Save agent")
    await click("Delete…")
    await click("Keep")
    text = (agents / "tester.md").read_text()
    assert text.startswith("---\ndescription: 'Tests: all'\nmodel: lab/other\ntemperature: 0.5\n")
    assert text.endswith("- '*__*'\npermission:\n  shell:\n    pytest *: allow\n---\nYou test.\n")
    await click("Close")
    await pick("tester: Tests: all")
    send(window, "Go")
    await see("Tested.")
    [request] = server.requests
    assert (request.body["model"], request.body["temperature"]) == ("other", 0.5)
    assert request.body["messages"][0]["content"].startswith("You test.")
    assert {"fetch", "shell"} & set(tools_in(request)) == {"shell"}


async def test_saving_a_bundled_agent_makes_a_copy_and_deleting_it_brings_it_back(open_window, agents, home):
    before = Librarian(home).load(None).agent("review")
    await open_window()
    await open_form()
    await click("review")
    await fill("Description", "Mine")
    await click("Save agent")
    await find("Delete…")
    copy = Librarian(home).load(None).agent("review")
    assert (copy.path, copy.body, copy.restrictions) == (
        agents / "review.md",
        before.body,
        before.restrictions,
    )
    await click("Delete…")
    await click("Delete")
    await see(before.description)
    assert not copy.path.exists()


async def test_a_mistake_is_named_and_keeps_what_was_typed(open_window, agents):
    await open_window()
    await open_form()
    await click("New agent")
    name = await fill("Agent's name", "Review")
    await click("Save agent")
    await see("that no other agent has")
    await fill("Agent's name", "hot")
    await fill("Temperature", "3")
    await click("Save agent")
    await see("A temperature must be from 0 to 2")
    await click("review")
    await click("New agent")
    assert (name.isVisible(), name.text(), list(agents.iterdir())) == (True, "hot", [])


async def test_closing_over_an_unsaved_agent_asks_first(open_window, agents):
    await open_window()
    await open_form()
    box = await fill("Description", "Half a thought")
    await click("review")
    await click("Close")
    await see("This agent is not saved.")
    assert box.isVisible()
    await click("Discard and close")
    assert (shown("Save agent"), list(agents.iterdir())) == ([], [])


async def test_saving_keeps_other_keys_and_never_overwrites_an_editors_change(open_window, agents):
    path = agents / "mine.md"
    path.write_text("---\ndescription: One\nsteps: 7\n---\nBody")
    await open_window()
    await open_form()
    await click("mine")
    await fill("Description", "Two")
    await click("Save agent")
    await until(lambda: "Two" in shown("Two"))
    assert path.read_text() == "---\ndescription: Two\nsteps: 7\n---\nBody\n"
    box = await fill("Description", "Three")
    path.write_text("---\ndescription: From an editor\n---\nBody")
    await see("From an editor")
    await click("Save agent")
    await see("has changed on disk")
    assert (box.text(), "From an editor" in path.read_text()) == ("Three", True)


@pytest.mark.parametrize("agent", ["mine", "New agent"])
async def test_what_is_typed_while_a_save_ends_is_kept(open_window, agents, monkeypatch, agent):
    (agents / "mine.md").write_text("Body")
    await open_window()
    await open_form()
    await click(agent)
    if agent == "New agent":
        await fill("Agent's name", "fresh")
    has_typed, load = threading.Event(), Librarian.load
    monkeypatch.setattr(Librarian, "load", lambda *given: has_typed.wait(PATIENCE) and load(*given))
    await fill("Description", "One")
    async with tasks_finished():
        await click("Save agent")
        await see("Saved.")
        await fill("Description", "Two")
        has_typed.set()
    assert (await find("Description", QLineEdit))[0].text() == "Two"
    await click("Save agent")
    await until(lambda: "Two" in shown("Two"))


async def test_files_show_live_even_in_a_folder_that_was_not_there(open_window, agents, project):
    await open_window()
    await open_form()
    path = project / ".claude/agents/sql.md"
    path.parent.mkdir(parents=True)
    path.write_text("---\ndescription: Checks SQL: joins first\n---\nFirst prompt")
    await click("sql")
    path.write_text("---\npermission: {edit: never}\n---\nSecond prompt")
    await see("sql.md cannot be used. A permission must be allow, ask or deny")
    await click("Close")
    await click("Agent: Code")
    menu, point = await find((await see("sql: A permission"))[0])
    assert not menu.actionAt(point).isEnabled()
    menu.close()


@pytest.mark.parametrize("wanted", ["sonnet", "anthropic/claude-sonnet-5-6"])
async def test_a_model_that_is_not_set_up_gives_way_and_the_window_says_so(
    open_window, agents, server, wanted
):
    (agents / "picky.md").write_text(f"---\nmodel: {wanted}\n---\nBody")
    server.script("Here.")
    window = await open_window()
    await pick("picky")
    send(window, "Go")
    await see("Here.")
    assert shown(f"asks for the model “{wanted}”, which is not set up here, so lab/m answers.")
    assert server.requests[0].body["model"] == "m"


async def test_the_dialog_shows_exactly_what_is_sent(open_window, config, server, project):
    (project / "AGENTS.md").write_text("Use <b>tabs</b>.")
    server.script("Hi.")
    window = await open_window()
    send(window, "Go")
    await see("Hi.")
    await click("More actions")
    await click("What this chat sends…")
    await click("AGENTS.md")
    await see("tokens in every request to m")
    box, _ = await find("Text as sent")
    assert box.toPlainText().endswith("Use <b>tabs</b>.")
    dialog, texts = box.window(), []
    for row in (row for row in dialog.choices.rows if row.key):
        dialog.choices.chosen.emit(row.key)
        texts.append(box.toPlainText())
    body = server.requests[0].body
    parts, tools = texts[: -len(body["tools"])], texts[-len(body["tools"]) :]
    assert "\n\n".join(parts) == body["messages"][0]["content"]
    assert [json.loads(it)["description"] for it in tools] == [
        it["function"]["description"] for it in body["tools"]
    ]
    await click("Close")


async def test_a_sub_agents_transcript_opens_and_leads_back(open_window, config, server):
    server.script(Answer(calls=[call("task", prompt="Count the files")]), "There is one.", "Just one.")
    window = await open_window()
    send(window, "How many?")
    await see("Just one.")
    await idle(window)
    await click("Show its transcript")
    await see("There is one.")
    assert (window.chat_page.composer.isVisible(), shown("Just one.")) == (False, [])
    await click("Back")
    await see("Just one.")
    assert window.chat_page.composer.isVisible()
