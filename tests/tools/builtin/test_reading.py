import codecs
import os
import re

import pytest

from tuppence.core.errors import ToolError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_files_read_and_search_alike_however_they_were_saved(project, encoding, line_end):
    project.add("a", f"one{line_end}two café, end{line_end}".encode(encoding))
    assert (await project.run("read", path="a")).startswith("one\ntwo café, end\n")
    assert await project.run("grep", pattern="^one$|end$") == "a:1:one\na:2:two café, end"


@pytest.mark.parametrize("width", [1, 200])
async def test_following_the_offsets_gives_the_whole_file(project, width):
    text = "".join(f"{number}{'é' * width}\n" for number in range(4500)) + "last"
    project.add("a", text)
    pages, offset = [], 1
    while offset:
        page = await project.run("read", path="a", offset=offset)
        assert len(page.encode()) < 50_200
        assert page.count("\n") <= 2000
        more = re.search(r"\[Lines .* offset=(\d+)\.\]$", page)
        pages.append(page[: more.start()] if more else page)
        offset = more and int(more[1])
    assert "".join(pages) == text


async def test_a_long_line_is_cut_and_can_still_be_reached(project):
    project.add("a", "é" * 1_000_000 + "needle" + "x" * 1000 + "\nnext\n")
    page = await project.run("read", path="a")
    assert len(page) < 2100
    assert page.endswith("offset=1 limit=1 shows more]\nnext\n")
    assert 14_000 < len(await project.run("read", path="a", limit=1)) < 16_000
    assert re.fullmatch("a:1:…é{100}needlex{194}…", await project.run("grep", pattern="needle"))


async def test_a_huge_file_is_read_by_the_page_but_not_changed(project):
    project.add("log", codecs.BOM_UTF8 + b"".join(b"%099d\r\n" % number for number in range(1, 210_001)))
    assert await project.run("read", path="log", offset=200_000, limit=1) == (
        f"{200_000:099}\n[Lines 200000-200000 of a file of 21.2 MB. Continue with offset=200001.]"
    )
    assert await project.run("grep", pattern="^0*(7|123456)$") == f"log:7:{7:099}\nlog:123456:{123456:099}"
    with pytest.raises(ToolError, match="over 20 MB"):
        await project.edit("log", "1", "2")


async def test_what_is_not_text_is_named(project):
    project.add("image", b"\x89PNG\0\0needle")
    project.add("empty", "")
    os.mkfifo(project / "pipe")
    os.mkfifo(project / ".gitignore")
    for path, words in [("image", "binary"), ("pipe", "pipe, socket"), (".", "is a folder")]:
        with pytest.raises(ToolError, match=words):
            await project.run("read", path=path)
        with pytest.raises(ToolError, match=words):
            await project.run("write", path=path, content="")
    assert await project.run("read", path="empty") == "[The file is empty.]"
    assert await project.run("grep", pattern="needle") == "No matches found."
    with pytest.raises(ToolError, match="past the end of 0 lines"):
        await project.run("read", path="empty", offset=5)


async def test_list_shows_a_tree_or_one_file(project):
    for name in ("src/a.py", "src/deep/b.py", "build/out", ".env"):
        project.add(name)
    project.add(".gitignore", "build\n")
    assert (await project.run("list")).splitlines() == [
        f"{project.root}/",
        " .env 2 B (secret)",
        " .gitignore 6 B",
        " build/ (ignored)",
        " src/",
        "   a.py 2 B",
        "   deep/",
    ]
    assert (await project.run("list", path="src/a.py")).startswith("src/a.py: 2 B, -rw")


async def test_crowded_results_are_cut_and_say_so(project):
    for number in range(600):
        project.add(f"many/{number}")
    project.add("src/a.py")
    tree = await project.run("list")
    assert "many/ (600 entries)\n src/\n   a.py" in tree
    for text, lines in [
        (await project.run("list", path="many"), 401),
        (await project.run("glob", pattern="*"), 500),
        (await project.run("grep", pattern="x"), 200),
    ]:
        assert text.count("\n") == lines
        assert re.search(r"\[.*(subfolder|Narrow).*\]$", text)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"pattern": "*.py"}, "a.py src/b.py src/deep/c.py"),
        ({"pattern": "./*.py"}, "a.py"),
        ({"pattern": "src/*.py"}, "src/b.py"),
        ({"pattern": "src/**/*.{py,ts}"}, "src/b.py src/é.ts src/deep/c.py"),
        ({"pattern": "**/deep/*"}, "src/deep/c.py"),
        ({"pattern": "src/deep/"}, "src/deep/c.py"),
        ({"pattern": "?.ts", "path": "src"}, "src/é.ts"),
        ({"pattern": "*.py", "path": "vendor"}, "vendor/lib/d.py"),
    ],
)
async def test_glob_patterns(project, arguments, expected):
    for name in ("a.py", "src/b.py", "src/é.ts", "src/deep/c.py", "vendor/lib/d.py"):
        project.add(name)
    project.add(".gitignore", "vendor/\n")
    assert (await project.run("glob", **arguments)).split() == expected.split()


@pytest.mark.parametrize(
    ("include", "expected"),
    [("*.py", "b.py"), ("src/*.py", "b.py"), ("*.py, *.ts", "b.py c.ts"), ("!*.{py,ts}", "d.md")],
)
async def test_grep_includes(project, include, expected):
    for name in ("a.py", "src/b.py", "src/c.ts", "src/d.md"):
        project.add(name)
    found = await project.run("grep", pattern="x", path="src", include=include)
    assert found.split() == [f"src/{name}:1:x" for name in expected.split()]


async def test_grep_reports_each_line_once_and_stays_within_it(project):
    project.add("a", "aa a\n\nb\na")
    assert await project.run("grep", pattern="a") == "a:1:aa a\na:4:a"
    assert await project.run("grep", pattern="^$") == "a:2:"
    assert await project.run("grep", pattern=r"b\s+a") == "No matches found."


async def test_a_name_that_is_not_utf8_comes_out_well_formed(project):
    project.add(os.fsdecode(b"caf\xe9.txt"))
    assert await project.run("glob", pattern="*.txt") == "caf\ufffd.txt"
    assert await project.run("grep", pattern="x") == "caf\ufffd.txt:1:x"


async def test_a_read_that_awaits_approval_has_not_seen_the_file(project):
    file = project.add(".env", "A=1\n")
    action = await project.prepare("read", path=".env")
    assert project.context.memory.first_unread_line(file) == 1
    file.write_text("A=2\n")
    assert (await action.run()).text == "A=2\n"
