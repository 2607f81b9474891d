"""Wrote `data.zip`: a data folder of the first release, with its project.

It runs against that release alone. In a checkout of commit dad48ce:

    PYTHONPATH=gui:. python PATH/TO/write.py PATH/TO/data.zip
"""

import asyncio
import os
import shutil
import sqlite3
import sys
from pathlib import Path

import keyring
from tuppence.app.approvals import Standing
from tuppence.app.batch import Plan
from tuppence.app.run_options import RunOptions
from tuppence.workspace.grants import Grant, Scope

from tests.fakes.keyrings import MemoryKeyring
from tests.fakes.server import FakeServer
from tests.fakes.wire import Answer, call
from tests.harness import Harness, lab_config
from tuppence.app import branching, housekeeping
from tuppence.core.messages import Attachment, Invocation, UserMessage
from tuppence.store.search import SearchIndex

ROOT = Path("/tmp/released-data")
KEY = "made-up-key-0123456789abcdefghij"


def connect_as_most_builds_do(*args, connect=sqlite3.connect, **options):
    """Debian's SQLite blanks deleted rows by default. Others leave them."""
    connection = connect(*args, **options)
    connection.execute("PRAGMA secure_delete = OFF")
    return connection


async def write(server, project):
    lab = Harness(project)
    app, first = lab.app, lab.chat
    app.masking.recognise(await app.credentials.save(app.catalog.providers()["lab"], "work", KEY), KEY)
    edits = [
        call("write", path="new.txt", content="new\n"),
        call("edit", path="a.txt", edits=[{"old": "alpha", "new": "beta"}]),
    ]
    server.script(
        Answer(calls=[call("read", path="a.txt")], thinking="Look first."), Answer(calls=edits), "Edited."
    )
    await lab.send("Edit the files")
    server.script(Answer(calls=[call("task", prompt="Look around")]), "Nothing to see.", "Delegated.")
    await first.send("Delegate", RunOptions(), attachments=(Attachment("notes.txt", "Some notes"),))
    app.index.change(first.info, pinned=1.0)
    first.queue.add(UserMessage("Queued words"))
    app.state.set(f"draft/{first.info.id}", "Unsent words")
    app.state.set(f"attached/draft/{first.info.id}", (Attachment("paste.txt", "Unsent paste"),))
    app.state.set(f"draft/{project}", "A new idea")
    app.approvals.add(Standing(Grant(Scope.EDITS), str(project)))
    app.approvals.set_trust(project, True)

    lab.use(await branching.branch(app, first, 7))
    server.script("A summary.")
    await lab.chat.compact(RunOptions())

    items = tuple(Invocation("explain", name, f"Explain {name}") for name in ("a.txt", "new.txt"))
    server.script("One.", "Two.")
    await app.new_batch(first.info, Plan(items)).start(RunOptions())

    lab.use(app.new_chat(project))
    server.script(Answer(calls=[call("write", path="other.txt", content="other\n")]), "Zanzibar it is.")
    await lab.send("Zanzibar is my secret plan")
    search = SearchIndex(app.database.path)
    while await search.catch_up():
        pass
    search.close()
    await housekeeping.delete(app, lab.chat.info)
    await app.close()


if __name__ == "__main__":
    (home := ROOT / "home").mkdir(parents=True)
    (project := ROOT / "shop").mkdir()
    (project / "a.txt").write_text("alpha\n")
    os.environ["HOME"], os.environ["TUPPENCE_HOME"] = str(ROOT), str(home)
    keyring.set_keyring(MemoryKeyring())
    sqlite3.connect = connect_as_most_builds_do
    with FakeServer() as server:
        (home / "config.toml").write_text(f"log_content = true\n{lab_config(server)}[budget]\nday = 3.0\n")
        asyncio.run(write(server, project))
    for cache in home.glob("prices-*.cache"):
        cache.unlink()
    shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", ROOT)
    shutil.rmtree(ROOT)
