import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tuppence.ui.transcript.markup import markdown
from tuppence.ui.transcript.markup.blocks import leaves
from tuppence.ui.transcript.markup.inline import fragments_in
from tuppence.ui.transcript.markup.markdown import MarkdownStream
from tuppence.ui.transcript.rows import Code, Prose, Table, chunks

FRAGMENTS = [
    "\n",
    "\n\n",
    "Some **bold** and `code`.\n",
    "no line end ",
    "windows\r\n",
    "# Title\n",
    "===\n",
    "---\n",
    "- item\n",
    "-\n",
    "  - nested\n",
    "1. one\n",
    "7. seven\n",
    "   more of the item\n",
    "> quoted\n",
    "> - in a quote\n",
    "```python\n",
    "```\n",
    "   ```\n",
    "~~~\n",
    "    indented\n",
    "| a | b |\n|---|--:|\n",
    "| 1 | 2 |\n",
    "[1]: https://example.com\n",
    "```md\n",
    "- [x] done\n",
    "  - [ ] to do\n",
    "| `x|y` | z |\n",
    "$$\n",
    "\\[\n",
    "\\]\n",
    "so $$ a\n",
]
LONG_FRAGMENTS = [
    "".join(f"x = {n}\n" for n in range(140)),
    "".join(f"   y = {n}\n" for n in range(100)),
    "".join(f"| {n} | b |\n" for n in range(30)),
    "".join(f"    - deep {n}\n" for n in range(140)),
    "".join(f"> - quoted {n}\n" for n in range(140)),
    "1. again\n" * 50,
    "word " * 900,
    "z" * 19_000,
    "text\n```sh\nls\npwd\n```\n" * 40,
]


def documents(fragments, most):
    return st.lists(st.sampled_from(fragments), max_size=most).map("".join)


def rendered(*slices):
    stream = MarkdownStream()
    for text in (*slices, None):
        stream.end() if text is None else stream.feed(text)
        while stream.busy:
            stream.step()
    return stream.rows


def flattened(rows):
    return [part for row in rows for part in (row.paragraphs if isinstance(row, Prose) else [row])]


def sliced(text, random):
    cuts = sorted(random.sample(range(len(text) + 1), min(len(text), 60)))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


@given(documents(FRAGMENTS + LONG_FRAGMENTS, 14), st.randoms(use_true_random=True))
@settings(max_examples=40, phases=[Phase.generate])  # shrinking such long texts takes minutes
def test_any_slicing_gives_the_rows_of_the_whole_text(text, random):
    assert rendered(*sliced(text, random)) == rendered(text)


@given(documents(FRAGMENTS, 30), st.randoms(use_true_random=True))
def test_streamed_rows_are_those_of_a_single_parse(text, random):
    whole = [leaf.row for leaf in leaves(text.removesuffix("\n") + "\n", "", None)]
    assert flattened(rendered(*sliced(text, random))) == flattened(whole)


@pytest.mark.parametrize(
    "text",
    [
        "```python\n" + "".join(f"x = {n}\n" for n in range(2000)) + "```\nafter\n",
        "1. Run:\n   ```sh\n" + "".join(f"   echo {n}\n" for n in range(500)) + "   ```\n1. Next\n",
        "| a | b |\n|---|---|\n" + "".join(f"| {n} | x |\n" for n in range(500)),
        "1. same number\n" * 500,
        "- top\n" + "".join(f"  {n}. inner\n" for n in range(1, 500)),
        "```md\n" + "".join("text\n```sh\n" + "ls\n" * n + "```\n" for n in range(70)) + "```\nafter\n",
        "$$\n" + "- x\n" * 500 + "$$\nafter\n",
    ],
    ids=["code", "code in a list", "table", "list", "nested list", "nested fences", "formula"],
)
def test_a_long_block_is_right_although_only_its_tail_is_ever_parsed(text, monkeypatch):
    parsed = []
    monkeypatch.setattr(
        markdown, "leaves", lambda source, *rest: parsed.append(source) or leaves(source, *rest)
    )
    assert flattened(rendered(text)) == flattened(leaf.row for leaf in leaves(text, "", None))
    assert max(source.count("\n") for source in parsed) <= 128


def test_a_huge_line_of_code_comes_back_whole_from_small_rows():
    line = "ab cd" * 20_000
    rows = rendered(f"- item\n  ```\n  {line}\n  end\n  ```")[1:]
    assert all(isinstance(row, Code) and len(row.text) <= 4000 for row in rows)
    assert "".join(row.lead + row.text for row in rows) == f"\n\n{line}\nend"


def test_text_nested_past_any_use_is_kept():
    text = "".join(f"{'  ' * depth}- level{depth}\n" for depth in range(60)) + "\n" + ">" * 300 + " bottom"
    shown = repr(rendered(text))
    assert all(word in shown for word in ["bottom", *(f"level{depth}" for depth in range(60))])


def test_half_a_closing_fence_is_not_shown_as_code():
    stream = MarkdownStream()
    stream.feed("```\nx\n``")
    stream.step()
    assert [row.text for row in stream.rows] == ["x"]


def test_columns_keep_their_widths_down_a_long_table():
    rows = rendered("| a | b |\n|---|--:|\n" + "| 1 | 2 |\n" * 20 + "| a much longer cell | 2 |\n")
    assert len(rows) > 1
    assert {(type(row), row.weights, row.alignments) for row in rows} == {(Table, (8, 8), ("left", "right"))}


@given(documents(["\n", "a", " ", "b" * 900, "c\n" * 20], 30))
def test_chunks_join_back_into_their_text(text):
    assert "".join(lead + piece for lead, piece, _ in chunks(text)) == "\n" + text


def test_a_bare_address_is_a_link_without_the_punctuation_after_it():
    runs = fragments_in("See (https://example.com/a_(b)), or http://example.org.")
    assert [style.link for _, style in runs if style.link] == [
        "https://example.com/a_(b)",
        "http://example.org",
    ]


def outline(text):
    rows = flattened(rendered(text))
    assert flattened(rendered(*text)) == rows
    return [
        row.text
        if isinstance(row, Code)
        else row.cells
        if isinstance(row, Table)
        else (row.marker, row.source)
        for row in rows
    ]


def test_tasks_have_boxes():
    assert outline("- [ ] one\n  - [x] two\n\n    more\n- [link](a)\n\n1. [X] three\n") == [
        ("☐", "one"),
        ("☑", "two"),
        ("", "more"),
        ("•", "[link](a)"),
        ("1. ☑", "three"),
    ]


@pytest.mark.parametrize("opening", ["```md", "```markdown", "``` Markdown title"])
@pytest.mark.parametrize(
    "inner",
    [
        "# Use\n```sh\nls\n```\nthen\n```py\nx\n```",
        "1. Run\n   ```sh\n   ls\n   ```",
        "```md\n```sh\nls\n```\n```",
        "````text\n```\n````",
        "~~~sh\nls",
    ],
)
def test_a_markdown_block_holds_other_blocks(opening, inner):
    text = f"{opening}\n{inner}\n```\nAfter"
    assert outline(text) == [inner, ("", "After")]
    assert outline("> " + text.replace("\n", "\n> ")) == [inner, ("", "After")]


@pytest.mark.parametrize(("opening", "end"), [("```text", "```"), ("```", "```"), ("````md", "````")])
def test_other_fences_end_as_in_commonmark(opening, end):
    assert outline(f"{opening}\n```sh\nls\n{end}\nAfter") == ["```sh\nls", ("", "After")]


@pytest.mark.parametrize("formula", ["$$\na\n=\n- b\n> c\n$$", "\\[\n+ a \\\\\n# b\n\\]", "$$ a = b\n- c $$"])
def test_a_formula_on_its_own_lines_keeps_every_character(formula):
    assert outline(f"So:\n{formula}\nAfter") == [("", "So:"), formula, ("", "After")]


@pytest.mark.parametrize("text", ["$$ is the shell's id\nand more", "So $$\na\n$$\nmore", "$$a$$ and\nmore"])
def test_other_dollar_signs_start_no_block(text):
    assert outline(text) == [("", text)]


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `x|y` | z |", ("`x|y`", "z")),
        ("`a || b` | ``c`|d``", ("`a || b`", "``c`|d``")),
        (r"| `x\|y` | a\|b |", ("`x|y`", "a|b")),
        (r"| $|x|$ | \(\|y\|\) |", ("$|x|$", r"\(\|y\|\)")),
        ("| ` | a tick, ` |", ("`", "a tick, `")),
        ("| $5 | $10 |", ("$5", "$10")),
    ],
)
def test_a_pipe_inside_a_cell_does_not_split_it(row, cells):
    assert outline(f"Before\n{row}\n|---|---|\n{row}\n") == [("", "Before"), (cells, cells)]


def test_surplus_cells_join_the_last():
    assert outline("|a|b|\n|-|-|\n| 1 | 2 | 3 |\n") == [(("a", "b"), ("1", "2 | 3"))]


@pytest.mark.parametrize(
    ("text", "level"), [("a\nb\n===", 1), ("> a\n> -- ", 2), ("- a\n  =", 1), ("a\n\n=", 0)]
)
def test_an_underline_makes_a_heading(text, level):
    assert flattened(rendered(text))[0].heading == level
