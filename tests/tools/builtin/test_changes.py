import subprocess
import sys
from pathlib import PurePath

import pytest

from tuppence.core.errors import ToolError
from tuppence.workspace.content import syntax

CODE = "".join(f"def step_{n}(value):\n    return value + {n}\n\n" for n in range(3000))
KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
SOUND_AND_BROKEN = {
    "a.py": ("x = '\\d'\ny = (1)\n", "x = '\\d'\ny = (1\n"),
    "a.JSON": ('{"a": 1,\n"b": 2}', '{"a": 1,\n"b" 2}'),
    "a.toml": ("a = 1\r\nb = 2\r\n", "a = 1\r\nb = \r\n"),
    "a.yml": ("a: !Ref b\nc: d\n---\ne: f\n", "a: !Ref b\nc: d: e\n"),
    "a.js": ("let a = <b/>;\nf(1);\n", "let a = <b/>;\nf(1;\n"),
    "a.ts": ("let a = <number>b;\nf(1);\n", "let a = <number>b;\nf(1;\n"),
    "a.tsx": ("let a: B = <b/>;\nf(1);\n", "let a: B = <b/>;\nf(1;\n"),
    "a.go": ("package a\nfunc f() {}", "package a\nfunc f( {}"),
    "a.rs": ("use a;\nfn f() { g(); }\n", "use a;\nfn f() { g(; }\n"),
    "a.sh": ("ls\nif a; then b; fi\n", "ls\nif a; then b\n"),
}


async def refusal(project, path, old):
    with pytest.raises(ToolError) as error:
        await project.edit(path, old, "new")
    return str(error.value)


@pytest.mark.parametrize("old", ["def step_2500(val):\n    return val + 2500", "return valeu + 2500"])
async def test_a_failed_edit_shows_the_nearest_lines_and_applies_nothing(project, old):
    file = project.add("a.py", CODE.replace("\n", "\r\n"))
    assert "\ndef step_2500(value):\n    return value + 2500\n" in await refusal(project, "a.py", old)
    assert file.read_text() == CODE


async def test_a_failed_hunk_shows_the_nearest_lines(project):
    project.add("a.py", CODE)
    patch = "*** Begin Patch\n*** Update File: a.py\n-def step_7(val):\n+x\n*** End Patch"
    with pytest.raises(ToolError, match=r"lines 21-23:\n\ndef step_7\(value\)"):
        await project.run("apply_patch", input=patch)


async def test_no_lines_are_shown_for_text_that_is_like_none(project):
    project.add("a.py", CODE)
    assert "nearest" not in await refusal(project, "a.py", "SELECT * FROM orders")


async def test_the_nearest_lines_keep_secrets(project):
    for name in "a.txt", ".env":
        project.add(name, f"COLOUR=green\nTOKEN={KEY}\n")
    ordinary, protected = [await refusal(project, it, "COLOUR=grey") for it in ("a.txt", ".env")]
    assert "COLOUR=green\nTOKEN=" in ordinary
    assert KEY not in ordinary
    assert "green" not in protected


@pytest.mark.parametrize("name", SOUND_AND_BROKEN)
async def test_only_a_new_syntax_error_is_named(project, name, recwarn):
    sound, broken = SOUND_AND_BROKEN[name]
    assert "syntax" not in await project.run("write", path=name, content=sound)
    assert "syntax error at line 2" in await project.run("write", path=name, content=broken)
    assert "syntax" not in await project.run("write", path=name, content=f"\n{broken}")


async def test_an_edit_and_a_patch_name_a_syntax_error(project):
    project.add("a.py", "x = (1)\n")
    project.add("b.py", "x = (1)\n")
    patch = "*** Begin Patch\n*** Update File: b.py\n-x = (1)\n+x = (1\n*** End Patch"
    for text in await project.edit("a.py", ")", ""), await project.run("apply_patch", input=patch):
        assert "syntax error at line 1: '(' was never closed" in text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tsconfig.json", "// ours\n{}"),
        ("a.json", "[" * 100_000),
        ("a.py", "(" + " " * 300_000),
        ("a.txt", "("),
    ],
    ids=["comments", "deep", "long", "prose"],
)
async def test_what_cannot_be_checked_is_written_without_a_warning(project, name, content):
    assert (await project.run("write", path=name, content=content)).endswith("lines).")


@pytest.mark.parametrize("name", ["a.yml", "a.rs"])
def test_a_check_that_runs_out_of_time_says_nothing(monkeypatch, name):
    monkeypatch.setattr(syntax, "_SECONDS", 0)
    assert syntax.new_flaw(PurePath(name), *SOUND_AND_BROKEN[name]) is None


def test_no_grammar_loads_with_the_tools():
    code = "import sys, tuppence.tools.registry; print([it for it in sys.modules if 'tree_sitter' in it])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
