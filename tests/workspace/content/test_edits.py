import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuppence.core.errors import ToolError
from tuppence.workspace.content.diffs import file_diff, without
from tuppence.workspace.content.edits import replaced, rewritten, with_lf
from tuppence.workspace.disk.textfile import TextFile

texts = st.lists(st.sampled_from(["a", "b", " ", "é", "\n", "\r\n"]), max_size=25).map("".join)


@given(texts, texts, texts, texts)
def test_text_around_a_replacement_keeps_its_bytes(before, middle, new, after):
    old = f"<{middle}>"
    result = replaced(before + old + after, with_lf(old), new)
    assert result.startswith(before)
    assert result.endswith(after)
    assert with_lf(result) == with_lf(before + new + after)


@given(texts)
def test_writing_back_what_was_read_changes_nothing(text):
    assert rewritten(text, with_lf(text)) == text


@given(
    st.binary() | st.text().map(lambda text: text.encode("utf-16")), st.sampled_from([b"", b"\xef\xbb\xbf"])
)
def test_any_bytes_survive_decoding(body, mark):
    try:
        file = TextFile.decode(mark + body)
    except ToolError:
        assert body[:2] in (b"\xff\xfe", b"\xfe\xff")
    else:
        assert file.encode(file.text) == mark + body


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (
            "\tif a:\n\t\tb\n",
            "    if a:\n        b\n",
            "    if a:\n        if c:\n            b\n",
            "\tif a:\n\t\tif c:\n\t\t\tb\n",
        ),
        ("    a\n    b\n", "a\nb", "a\nif c:\n    b", "    a\n    if c:\n        b\n"),
        ("\ta\n\tb\n", "a\nb", "a\nif c:\n  b", "\ta\n\tif c:\n\t\tb\n"),
        ("a  \r\n \r\nb\r\n", "a\n\nb\n", "a\n\nc\n", "a  \r\n \r\nc\r\n"),
        ("a\n\tb\nc\n", "  b\n", "", "a\nc\n"),
        ("a\nb", "b\n", "c\n", "a\nc"),
        ("\ta\n\n\tb\nc\n", "  a\n\n  b\n", "  a\n", "\ta\nc\n"),
        ("\ta\n \nc\n", "  a\n\n", "  b\n", "\tb\nc\n"),
    ],
)
def test_a_loose_match_keeps_the_files_whitespace(text, old, new, expected):
    assert replaced(text, old, new) == expected


@pytest.mark.parametrize(
    ("text", "old", "new", "words"),
    [
        ("a\nb\na\n", "a", "c", r"2 places \(lines 1, 3\)"),
        ("aaa", "aa", "b", "2 places"),
        ("\tx\n\t\tx\n", "  x", "  y", r"Apart from whitespace.*lines 1, 2"),
        ("total = 1\n", "totel = 1", "", "not in the file"),
        ("a\n\nb\n", "  ", "c", "not in the file"),
        ("a\n  b\n", "a\nb", "a\nc", "indented unlike"),
    ],
)
def test_a_doubtful_match_is_refused(text, old, new, words):
    with pytest.raises(ToolError, match=words):
        replaced(text, old, new)


lines = st.lists(st.integers(0, 40).map(str), max_size=30).map(lambda part: part * 4)


@given(lines, lines, lines, lines)
def test_a_diff_turns_the_old_text_into_the_new(a, b, c, d):
    old, new = a + b + c, d + a + c + b[:5]
    diff = file_diff("f", *("".join(f"{line}\n" for line in side) for side in (old, new)))
    patched, position = [], 0
    for hunk in diff.hunks:
        patched += old[position : hunk.old_start - 1]
        assert len(patched) == hunk.new_start - 1
        taken = [line[1:] for line in hunk.lines if line[0] != "+"]
        position = hunk.old_start - 1 + len(taken)
        assert old[hunk.old_start - 1 : position] == taken
        patched += [line[1:] for line in hunk.lines if line[0] != "-"]
    assert patched + old[position:] == new
    assert diff.added == sum(line[0] == "+" for hunk in diff.hunks for line in hunk.lines)


@pytest.mark.parametrize("line", ["{}\n", "same\n"])
def test_distant_changes_in_a_large_file_stay_small(line):
    body = "".join(line.format(number) for number in range(50_000))
    diff = file_diff("f", f"a\n{body}b\n{body}c\n", f"A\nA\n{body}B\n{body}C\n")
    assert (len(diff.hunks), diff.added, diff.removed) == (3, 4, 3)


@given(
    st.lists(st.sampled_from(["keep", "tick", "skip"]), max_size=8),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_an_unticked_change_leaves_its_lines_as_they_were(fates, end, has_tail):
    def text(*changed):
        parts = ((f"new{n}{end}" * (n % 3) if it in changed else f"old{n}\n") for n, it in enumerate(fates))
        gaps = ("".join(f"gap{n}.{line}\n" for line in range(7)) for n in range(len(fates)))
        return "".join(map(str.__add__, gaps, parts)) + "end" * has_tail

    before, after = text(), text("tick", "skip")
    skipped = {n for n, it in enumerate(it for it in fates if it != "keep") if it == "skip"}
    assert without(skipped, file_diff("a", before, after), before, after) == text("tick")
