from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from tuppence.llm.wire.framing import Lines, ServerSentEvents

payloads = st.lists(st.text('ab{}": é\u2028\x0b\x85', min_size=1).map(lambda text: f"[{text}]".encode()))
line_ends = st.sampled_from([b"\n", b"\r\n", b"\r"])
cuts = st.lists(st.integers(0, 300))


def read(framing, stream, cuts):
    pieces = [stream[start:stop] for start, stop in pairwise([0, *sorted(cuts), None])]
    return [payload for piece in filter(None, pieces) for payload in framing.feed(piece)] + framing.close()


@given(payloads, line_ends, cuts)
def test_events_survive_any_slicing_and_line_end(payloads, end, cuts):
    stream = b"".join(b": ping" + end + b"event: x" + end + b"data: " + it + end + end for it in payloads)
    assert read(ServerSentEvents(), stream, cuts) == payloads


@given(payloads, line_ends, cuts)
def test_lines_survive_any_slicing_and_a_missing_last_end(payloads, end, cuts):
    assert read(Lines(), end.join(payloads), cuts) == payloads


def test_data_lines_join_and_unframed_text_is_kept():
    framing = ServerSentEvents()
    assert read(framing, b'data:[1,\ndata:2]\n\n{\n "error": 1\n}', []) == [b"[1,\n2]"]
    assert framing.stray == b'{\n "error": 1\n}'


@given(
    st.lists(st.sampled_from([b"data: {1}\n\n", b"data: {2", b"}\n", b"event: x\n", b"\n", b"\r", b"}\n\n"]))
)
def test_a_whole_event_in_one_piece_reads_as_it_does_byte_by_byte(pieces):
    stream = b"".join(pieces)
    expected = read(ServerSentEvents(), stream, range(len(stream)))
    assert read(ServerSentEvents(), stream, accumulate(map(len, pieces))) == expected
    assert read(ServerSentEvents(), stream, []) == expected
