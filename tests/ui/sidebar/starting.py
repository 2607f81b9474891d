"""Starts chats and batches for the sidebar to list."""

from tests.fakes.wire import call
from tests.waiting import until
from tuppence.app.commands.batch import BatchPlan
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.messages import Invocation

EDIT = call("edit", path="a.txt", edits=[{"old": "alpha", "new": "beta"}])


def titles(window):
    return [row.title for row in window.sidebar.list.rows]


def start(window, text, mode=Mode.AUTO):
    window.chat_page.new_chat()
    chat = window.bridge.current.chat
    chat.choose(mode=mode)
    chat.send(text, RunOptions())
    window.chat_page.drafts.sent()
    return chat


async def talk(window, text):
    chat = start(window, text)
    await chat.run.task
    await until(lambda: chat.info.title in titles(window))
    return chat


async def start_batch(window, count=2):
    plan = BatchPlan(tuple(Invocation("", f"Item {n}", f"Do {n}") for n in range(count)))
    batch = await window.app.batches.new(window.bridge.current.chat.info, plan)
    batch.info.title = "The batch"
    batch.start(RunOptions())
    window.bridge.follow_batch(batch)
    return batch
