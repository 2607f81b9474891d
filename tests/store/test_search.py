import asyncio
import random

import pytest

from tuppence.core.actions import Label
from tuppence.core.errors import StoreError
from tuppence.core.messages import AssistantMessage, ToolResult, UserMessage
from tuppence.store.chat_info import ChatInfo
from tuppence.store.chats import ChatIndex
from tuppence.store.database import Database
from tuppence.store.messages import MessageLog
from tuppence.store.search import SearchIndex


class Store:
    def __init__(self, folder):
        self.database = Database(folder / "tuppence.db")
        self.chats, self.index = ChatIndex(self.database), SearchIndex(self.database.path)

    async def add(self, id, *messages):
        self.chats.save(ChatInfo(id, "/p"))
        log = MessageLog(self.database, id)
        for message in messages:
            log.append(UserMessage(message) if isinstance(message, str) else message)
        await self.database.committed()

    async def find(self, query, chats=100):
        while await self.index.catch_up():
            pass
        return sorted((hit.chat, hit.position) for hit in await self.index.find(query, chats))


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    yield store
    store.index.close()
    store.database.close()


@pytest.mark.parametrize(
    "query",
    [
        "get_total(",
        "_tot",
        "->",
        '"',
        'a "b',
        "100%",
        "NOT x",
        "C++",
        "合",
        "合计",
        "計算する",
        "éCOLE",
        "😀",
        "*",
    ],
)
async def test_text_is_found_as_typed(store, query):
    await store.add(
        "a", "get total c - > 100 x", 'get_total() -> a "b 100% NOT x c++ 的合计 計算する École * 😀'
    )
    assert await store.find(query) == [("a", 1)]


async def test_the_index_agrees_with_a_plain_scan(store):
    pick = random.Random(1)
    text = lambda most: "".join(pick.choices('aB "*合\n😀\x01', k=pick.randint(1, most)))  # noqa: E731
    texts = [text(12) for _ in range(60)]
    for number, each in enumerate(texts):
        await store.add(f"c{number:02}", each)
    for query in (text(4) for _ in range(200)):
        expected = [(f"c{n:02}", 0) for n, each in enumerate(texts) if query.lower() in each.lower()]
        assert await store.find(query) == expected, query


async def test_answers_thinking_and_tool_output_are_searched_as_read_and_as_written(store):
    answer = AssistantMessage("m", "The **total** of `a * b`", thinking="Hmm")
    await store.add("a.1", answer, ToolResult("1", "shell", "3 passed\0 today", Label("Run", "pytest")))
    for position, queries in enumerate(
        [("the total of a", "**total**", "a * b", "hmm"), ("today", "pytest")]
    ):
        for query in queries:
            assert await store.find(query) == [("a.1", position)]


async def test_a_chat_full_of_hits_does_not_crowd_out_the_others(store):
    await store.add("a", "penny")
    await store.add("b", *["penny"] * 300)
    assert await store.find("penny", chats=2) == [("a", 0), ("b", 297), ("b", 298), ("b", 299)]


async def test_copied_erased_and_restored_chats_stay_right(store):
    await store.add("a", "penny one", "penny two")
    await store.add("a.1", "penny child")
    assert len(await store.find("penny")) == 3
    await store.chats.copy("a", ChatInfo("b", "/p"), 1)
    await store.add("b", "pound")
    erased = await store.chats.erase("a")
    assert await store.index.find("two", 9) == []  # even before the index has followed
    assert (await store.find("penny"), await store.find("u")) == ([("b", 0)], [("b", 1)])
    await store.chats.put_back(erased)
    assert await store.find("penny") == [("a", 0), ("a", 1), ("a.1", 0), ("b", 0)]
    await store.chats.erase("b")
    await store.add("b", "shilling", "florin")
    assert await store.find("shilling") == [("b", 0)]


async def test_erased_text_leaves_the_index_file(store):
    await store.add("a", "hunter2-secret")
    await store.find("secret")
    await store.chats.erase("a")
    await store.find("secret")
    store.index.close()
    assert b"hunter2" not in store.index.path.read_bytes()
    assert store.index.path.stat().st_mode & 0o077 == 0


async def test_two_windows_share_the_index(store):
    await store.add("a", *(f"penny {n}." for n in range(2000)))
    other = Store(store.database.path.parent)
    assert await asyncio.gather(store.find("y 7."), other.find("y 1999.")) == [[("a", 7)], [("a", 1999)]]
    other.index.close()
    other.database.close()


async def test_a_damaged_index_is_built_anew(store):
    await store.add("a", "penny")
    store.index.path.write_bytes(b"junk" * 999)
    with pytest.raises(StoreError, match="Search again"):
        await store.find("penny")
    assert await store.find("penny") == [("a", 0)]
