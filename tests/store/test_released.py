"""A data folder that the first release wrote. `released/write.py` says how it was made."""

from decimal import Decimal
from pathlib import Path

import pytest

from tests.harness import Harness
from tests.store.released_data import (
    BATCH,
    EDITING,
    FORK,
    released_folder,  # noqa: F401
)
from tuppence.app.chats.drafts import DRAFT_ATTACHMENTS, DRAFT_TEXT
from tuppence.app.runs.options import RunOptions
from tuppence.core.events import Outcome
from tuppence.core.messages import Attachment, Notice, UserMessage
from tuppence.store.messages import Landmark
from tuppence.store.search import SearchIndex
from tuppence.store.totals import Grouping, Period

WRITTEN_IN = Path("/tmp/released-data/shop")
KEY = "made-up-key-0123456789abcdefghij"


@pytest.fixture
def lab(released, project, closers, vault):
    vault.set_password("tuppence", "lab/work", KEY)
    lab = Harness(project)
    closers.append(lambda: lab.app.close())
    return lab


async def test_chats_of_every_kind_open_whole(lab):
    app = lab.app
    assert [it.title for it in await app.index.all()] == [
        "/explain × 2",
        "↳ Edit the files",
        "Edit the files",
    ]
    lengths = {EDITING: 11, f"{EDITING}.9": 2, FORK: 9, f"{BATCH}.0": 2, f"{BATCH}.1": 2}
    for id, length in lengths.items():
        chat = app.chats.open(id)
        assert len(messages := await chat.messages.load()) == length
        assert not [it for it in messages if isinstance(it, Notice) and it.is_error]
        assert chat.info.outcome is Outcome.DONE
        assert chat.info.last_run.model_calls
    first = app.chats.open(EDITING)
    assert first.info.pinned
    assert first.info.last_counted.usage.input == 100
    assert first.messages[1].thinking == "Look first."
    assert first.messages[5].diffs[0].hunks[0].lines == ("-alpha", "+beta")
    assert first.messages[7].attachments == (Attachment("notes.txt", "Some notes"),)
    assert first.messages[10].receipt.cost.usd
    assert app.chats.open(f"{EDITING}.9").info.is_subagent
    assert app.chats.open(FORK).messages[-1].summary.text.endswith("A summary.")
    batch = await app.batches.open(app.index.find(BATCH))
    assert ([it.title for it in batch.plan.items], batch.unfinished()) == (["a.txt", "new.txt"], [])


async def test_the_ledger_settings_approvals_and_fingerprints_are_kept(lab):
    app = lab.app
    total = (await app.reports.report(Period(), Grouping.MODEL)).total
    assert (total.calls, total.usd) == (11, Decimal("0.0033"))
    assert len((await app.reports.of_chat(EDITING, 100))[1]) == 6
    assert app.settings.load().budget.day == 3
    assert [it.project for it in app.approvals.grants] == [str(WRITTEN_IN)]
    assert app.approvals.trusts(WRITTEN_IN)
    assert KEY not in app.masking.clean(f"It is {KEY}.")


async def test_the_search_index_still_answers(lab):
    search = SearchIndex(lab.app.database.path)
    assert [hit.chat for hit in await search.find("some notes", 9)] == [EDITING]
    search.close()


async def test_a_run_can_be_undone_and_its_chat_goes_on(lab, server, project):
    await lab.app.housekeeping.relocate(WRITTEN_IN, project)
    chat = lab.app.chats.open(EDITING)
    await chat.restore(await lab.app.undo.runs(EDITING))
    assert (project / "a.txt").read_text() == "alpha\n"
    assert not (project / "new.txt").exists()
    assert chat.queue.take(UserMessage("Queued words"))
    server.key = KEY
    server.script("Still here.")
    assert (await chat.send("Hello", RunOptions())).text == "Still here."
    assert b"Some notes" in server.requests[0].content


async def test_drafts_are_kept(lab):
    assert lab.app.state.get(DRAFT_TEXT.of(EDITING)) == "Unsent words"
    assert lab.app.state.get(DRAFT_TEXT.of(WRITTEN_IN)) == "A new idea"
    [attached] = lab.app.state.get(DRAFT_ATTACHMENTS.of(EDITING))
    assert attached.text == "Unsent paste"


@pytest.mark.parametrize("kind", Landmark)
async def test_the_upgrade_indexes_what_is_looked_for_from_a_chats_end(lab, kind, monkeypatch):
    database, plans = lab.app.database, []
    messages, read = lab.app.chats.open(FORK).messages, database.read

    def explained(sql, *values):
        plans.extend(step[-1] for step in read(f"EXPLAIN QUERY PLAN {sql}", *values) if "GLOB" in sql)
        return read(sql, *values)

    monkeypatch.setattr(database, "read", explained)
    assert [position for position, _ in messages.landmarks(kind)] == [8] * (kind is Landmark.SUMMARY)
    assert plans
    assert not [it for it in plans if "autoindex" in it]
