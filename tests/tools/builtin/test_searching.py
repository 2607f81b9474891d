import random
import subprocess

import pytest

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.patterns import line_pattern
from tuppence.workspace.search.lines import matching_lines

RUSSIAN = "# Итоговая сумма заказа считается без учёта доставки\n"


def git(project, *arguments):
    subprocess.run(["git", *arguments], cwd=project.root, check=True, capture_output=True)


async def test_context_shows_each_nearby_line_once(project):
    project.add("a", "1\nhit\n3\nhit\n5\n6\n7\nhit")
    lines = ["a-1-1", "a:2:hit", "a-3-3", "a:4:hit", "a-5-5", "--", "a-7-7", "a:8:hit"]
    output = await (await project.prepare("grep", pattern="hit", context=1)).run()
    assert (output.text.split("\n"), output.summary) == (lines, "3 matches")


@pytest.mark.parametrize("seed", range(5))
def test_context_is_right_wherever_the_blocks_end(seed):
    chance = random.Random(seed)
    for _ in range(200):
        lines = chance.choices([b"x\n", b"a\n", b"bb\n", b"\n"], [1, 3, 3, 2], k=chance.randint(1, 25))
        lines += [b"x"] * chance.randint(0, 1)
        cuts = sorted({0, len(lines), *chance.choices(range(len(lines)), k=chance.randint(0, 9))})
        blocks = [b"".join(lines[cuts[at] : cuts[at + 1]]) for at in range(len(cuts) - 1)]
        around, hits = chance.randint(0, 4), [at for at, line in enumerate(lines) if b"x" in line]
        near = [at for at in range(len(lines)) if any(abs(at - hit) <= around for hit in hits)]
        found = matching_lines(blocks, line_pattern("x"), around)
        assert [(it.number, it.content, it.match_at == 0) for it in found] == [
            (at + 1, lines[at].rstrip(), at in hits) for at in near
        ]


async def test_a_secret_near_a_match_is_masked(project):
    project.add("a.py", f'# deploy\ntoken = "ghp_{"a1B2c3D4e5F6" * 3}"\n')
    text = await project.run("grep", pattern="deploy", context=1)
    assert "a.py-2-token" in text
    assert "a1B2c3D4e5F6" not in text


async def test_one_match_with_too_much_context_is_cut_and_says_so(project):
    project.add("a", f"{'x' * 290}\n" * 50 + "hit\n" + f"{'x' * 290}\n" * 50)
    text = await project.run("grep", pattern="hit", context=1000)
    assert text.endswith("Ask for less context.]")
    assert len(text) < 25_100


async def test_files_only_names_each_file_once(project):
    for name, text in {"a": "hit\nhit\n", "b": "miss\n", "c/d": "hit"}.items():
        project.add(name, text)
    assert await project.run("grep", pattern="hit", files_only=True, context=2) == "a\nc/d"


@pytest.mark.parametrize(
    ("file", "rules"),
    [
        (".gitignore", it)
        for it in ("out/", "out/*", "out/**", "/out/*\n!/out/README", "out/*.txt\nout/README")
    ]
    + [("out/.gitignore", "*\n!.gitignore")],
)
async def test_an_ignored_folder_is_searched_only_when_named(project, file, rules):
    project.add(file, rules)
    project.add("out/README")
    project.add("out/a.txt", "needle\n")
    assert await project.run("grep", pattern="needle", path="out") == "out/a.txt:1:needle"
    assert await project.run("glob", pattern="out/*.txt") == "out/a.txt"
    assert (await project.run("grep", pattern="needle")).startswith("No matches")


async def test_naming_an_ordinary_folder_still_skips_what_is_ignored_in_it(project):
    project.add(".gitignore", "*.log")
    project.add("src/a.log", "needle\n")
    project.add("src/a.py", "needle\n")
    assert await project.run("grep", pattern="needle", path="src") == "src/a.py:1:needle"


async def test_a_tracked_file_is_found_though_it_is_ignored(project):
    project.add(".gitignore", "*.cfg\nbuild/\n")
    for name in ("base.cfg", "mine.cfg", "build/deep/kept.txt", "build/deep/made.txt", "build/made.txt"):
        project.add(name, "needle\n")
    git(project, "init")
    git(project, "add", "-f", "base.cfg", "build/deep/kept.txt")
    assert await project.run("grep", pattern="needle", files_only=True) == "base.cfg\nbuild/deep/kept.txt"
    assert await project.run("glob", pattern="*.{cfg,txt}") == "base.cfg\nbuild/deep/kept.txt"


@pytest.mark.parametrize("folder", ["[slug]", "[post-id]", "[...all]", "[[...all]]", "(shop)/[a]/[b]"])
async def test_brackets_match_themselves_and_as_a_class(project, folder):
    project.add(name := f"app/{folder}/page.tsx", "needle\n")
    project.add("app/other/page.tsx", "needle\n")
    for pattern in (f"app/{folder}/*.tsx", f"**/{folder}/*.[jt]sx", name):
        assert await project.run("glob", pattern=pattern) == name
        assert await project.run("grep", pattern="needle", include=pattern) == f"{name}:1:needle"


async def test_grep_names_an_unknown_encoding_and_takes_one(project):
    project.add("old.py", RUSSIAN.encode("cp1251"))
    project.add("new.py", RUSSIAN)
    assert "Not UTF-8, so searched as Windows-1252: old.py." in await project.run("grep", pattern="сумма")
    assert "UTF-8" not in await project.run("grep", pattern="absent")
    both = f"new.py:1:{RUSSIAN}old.py:1:{RUSSIAN.strip()}"
    assert await project.run("grep", pattern="сумма", encoding="cp1251") == both
    await project.run("read", path="old.py", encoding="cp1251")
    assert await project.run("grep", pattern="сумма") == both
    with pytest.raises(ToolError, match="is no encoding"):
        await project.run("grep", pattern="сумма", encoding="base64")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
async def test_utf16_without_a_mark_points_to_encoding(project, encoding):
    project.add("app.ini", "port=8080\r\n".encode(encoding))
    project.add("plain.ini", "port=80\n")
    for tool, arguments in (("read", {}), ("grep", {"pattern": "port"})):
        with pytest.raises(ToolError, match=f"`encoding`.*{encoding}"):
            await project.run(tool, path="app.ini", **arguments)
    found = await project.run("grep", pattern="port", encoding=encoding)
    assert found == "app.ini:1:port=8080\nplain.ini:1:port=80"
    assert await project.run("read", path="app.ini", encoding=encoding) == "port=8080\n"
