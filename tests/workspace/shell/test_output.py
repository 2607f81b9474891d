import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuppence.core.secrets import Fingerprint, placeholder
from tuppence.workspace.shell.output import Capture, Cleaner

KEY = "sk-made-up-0123456789"
PIECES = [KEY, "sk-", "é€", "text", "\n", "\r", "\r\n", "\x1b[1;31m", "\x1b[G", "\x1b]0;title\x07", "\0"]


def cleaned(*chunks):
    cleaner = Cleaner([KEY])
    return "".join(map(cleaner.feed, chunks)) + cleaner.feed(b"", final=True)


@pytest.mark.parametrize(
    ("printed", "text"),
    [
        (b"\x1b[1;31mred\x1b(B\x1b[m\r\n", "red\n"),
        (b" 1%\r50%\r\x1b[K100%\r\ndone\r", "100%\ndone"),
        (b"1/2\x1b[2K\x1b[1G2/2\n", "2/2\n"),
        (b"\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\", "link"),
        (b"a\xff\0\tb", "a\ufffd\tb"),
        (f"\x1b[31m{KEY[:5]}\x1b[0m{KEY[5:]}".encode(), placeholder(KEY)),
    ],
)
def test_output_becomes_plain_text(printed, text):
    assert cleaned(printed) == text


@given(st.lists(st.sampled_from(PIECES)), st.integers(1, 9))
def test_it_does_not_matter_where_chunks_are_cut(pieces, size):
    data = "".join(pieces).encode()
    text = cleaned(*(data[at : at + size] for at in range(0, len(data), size)))
    assert text == cleaned(data)
    assert KEY not in text


@pytest.mark.parametrize("cut", range(len(KEY) + 1))
def test_a_key_is_masked_in_a_line_too_long_to_hold(cut):
    start = "x" * 70_000
    assert cleaned((start + KEY[:cut]).encode(), KEY[cut:].encode()) == start + placeholder(KEY)


def test_a_progress_bar_shows_live_as_it_began_and_ended(tmp_path):
    capture, live = Capture(tmp_path / "out", []), ""
    for chunk in (b"get 1%", b"\rget 2%", b"\rget 50%", b"\rget 100%\n", b"done"):
        capture.add(chunk)
        live += capture.news()
    assert live == "get 1%\nget 100%\ndone"


@pytest.mark.parametrize("start", ["key=", "x" * 70_000], ids=["short", "long"])
@pytest.mark.parametrize("cut", range(len(KEY) + 1))
def test_a_key_known_only_by_its_fingerprint_is_neither_shown_nor_saved(tmp_path, start, cut):
    capture, live = Capture(tmp_path / "out", [], [Fingerprint.of(KEY)]), ""
    for chunk in (start + KEY[:cut], KEY[cut:], "\n"):
        capture.add(chunk.encode())
        live += capture.news()
    assert live.endswith(f"{start[-4:]}{placeholder(KEY)}\n")
    assert "sk-" not in live
    assert capture.path.read_text() == f"{start}{placeholder(KEY)}\n"
