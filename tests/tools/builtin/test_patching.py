import codecs
import json
import random

import pytest
from msgspec.structs import replace

from tuppence.core.actions import DiffKind
from tuppence.core.errors import ToolError
from tuppence.core.messages import ToolCall
from tuppence.tools.registry import ToolRegistry
from tuppence.workspace.content.patches import patched, sections_in
from tuppence.workspace.permissions.rules import Decision, Rules

UPDATE = "*** Update File: a.txt\n@@\n-alpha\n+beta"
ADD = "*** Add File: new/b.txt\n+one\n+two"
DELETE = "*** Delete File: c.txt"
MOVE = "*** Update File: d.txt\n*** Move to: far/e.txt\n-x\n+y"
TWINS = "class A:\n    def run(self):\n        return 1\nclass B:\n    def run(self):\n        return 1\n"
KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def patch(*sections):
    return "\n".join(["*** Begin Patch", *sections, "*** End Patch"])


def applied(text, hunks):
    return patched(text, sections_in(patch("*** Update File: a", hunks))[0].hunks)


def tree(folder):
    return {it.relative_to(folder).as_posix(): it.is_file() and it.read_text() for it in folder.rglob("*")}


@pytest.fixture
def files(project):
    project.add("a.txt", "alpha\n")
    project.add("c.txt")
    project.add("d.txt").chmod(0o755)
    return tree(project.root)


async def test_one_patch_updates_adds_deletes_and_moves(project, files):
    output = await (await project.prepare("apply_patch", input=patch(UPDATE, ADD, DELETE, MOVE))).run()
    made = {"a.txt": "beta\n", "new": False, "new/b.txt": "one\ntwo\n", "far": False, "far/e.txt": "y\n"}
    assert tree(project.root) == made
    assert (project / "far/e.txt").stat().st_mode & 0o111
    assert [it.kind for it in output.diffs] == list(DiffKind)


@pytest.mark.parametrize(
    ("last", "why"),
    [
        ("*** Update File: f.txt\n-absent\n+y", "f.txt: Hunk 1"),
        ("*** Update File: f.txt\n-x\n+y", "read-only"),
        ("*** Update File: missing\n-x\n+y", "does not exist"),
        ("*** Add File: f.txt\n+y", "have not read"),
        ("*** Add File: new/b.txt/under\n+y", "b.txt"),
        ("*** Update File: f.txt\n*** Move to: a.txt", "already exists"),
        ("*** Delete File: ./a.txt", "twice"),
        ("*** Delete File: .", "folder"),
        ("stray words", "out of place"),
    ],
)
async def test_a_patch_that_fails_anywhere_changes_nothing(project, files, last, why):
    project.add("f.txt").chmod(0o444)
    with pytest.raises(ToolError, match=why):
        await project.run("apply_patch", input=patch(UPDATE, ADD, DELETE, MOVE, last))
    assert tree(project.root) == files | {"f.txt": "x\n"}


async def test_a_file_that_changes_during_approval_stops_the_whole_patch(project, files):
    prepared = await project.prepare("apply_patch", input=patch(ADD, UPDATE))
    project.add("a.txt", "mine\n")
    with pytest.raises(ToolError, match="changed"):
        await prepared.run()
    assert tree(project.root) == files | {"a.txt": "mine\n"}


async def test_hunks_and_files_can_be_left_out(project, files):
    project.add("long.txt", "top\n" + "-\n" * 20 + "end\n")
    long = "*** Update File: long.txt\n@@\n-top\n+TOP\n@@\n-end\n+END"
    prepared = await project.prepare("apply_patch", input=patch(ADD, long, DELETE, UPDATE))
    await prepared.leave_out(frozenset({(0, 0), (1, 1), (2, 0)}))
    text = (await prepared.run()).text
    assert tree(project.root) == files | {"a.txt": "beta\n", "long.txt": "TOP\n" + "-\n" * 20 + "end\n"}
    assert "NOT applied: change 2" in text
    assert "left out c.txt (deleted)" in text


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("apply_patch", patch(UPDATE)),
        ("apply_patch", json.dumps(patch(UPDATE))),
        ("apply_patch", {"patchText": patch(UPDATE).replace("\n", "\r\n")}),
        ("apply_patch", {"input": f"apply_patch <<'EOF'\n{patch(UPDATE)}\nEOF\n"}),
        ("apply_patch", {"command": ["apply_patch", patch(UPDATE)]}),
        ("shell", {"command": ["apply_patch", patch(UPDATE)]}),
        ("shell", {"command": f"apply_patch '{patch(UPDATE)}'"}),
        ("shell", {"command": ["bash", "-lc", f'apply_patch <<"P"\n{patch(UPDATE)}\nP']}),
        ("shell", {"command": f"cd sub && apply_patch <<EOF\n{patch(UPDATE.replace('a.txt', '../a.txt'))}\nEOF"}),
        ("exec_command", {"cmd": f"apply_patch <<EOF\n{patch(UPDATE.replace('a.txt', '../a.txt'))}\nEOF", "workdir": "sub"}),
    ],
)  # fmt: skip
async def test_a_patch_is_taken_in_every_wrapping(project, files, name, arguments):
    project.add("sub/a.txt", "alpha\n")
    sent = ToolCall("1", name, arguments if isinstance(arguments, str) else json.dumps(arguments))
    await (await project.tools.prepare(sent)).run()
    assert [(project / it).read_text() for it in ("a.txt", "sub/a.txt")] == ["beta\n", "alpha\n"]


def test_a_command_that_does_more_than_patch_stays_a_command(project):
    command = f"apply_patch <<EOF\n{patch(UPDATE)}\nEOF\nmake"
    assert project.tools.meant(ToolCall("1", "shell", json.dumps({"command": command}))).name == "shell"


@pytest.mark.parametrize(
    ("rule", "bound"),
    [
        ({"edit": "deny"}, [UPDATE, ADD, DELETE, MOVE]),
        ({"edit": {"far/*": "deny"}}, [MOVE]),
        ({"read": {"a.txt": "deny"}}, [UPDATE]),
        ({"write": "deny"}, [ADD]),
        ({"move": "deny"}, [MOVE]),
        ({"delete": "deny"}, [DELETE]),
    ],
)
async def test_rules_bind_each_section(project, files, rule, bound):
    project.set_rules(Rules.parse(rule))
    for section in UPDATE, ADD, DELETE, MOVE:
        verdict = await project.verdict("apply_patch", input=patch(section))
        assert (verdict.decision is Decision.DENY) == (section in bound)


async def test_a_patch_does_only_what_the_tool_list_allows(project, files):
    project.tools = ToolRegistry(replace(project.context), lambda name: name == "edit")
    for section in ADD, DELETE, MOVE:
        with pytest.raises(ToolError, match="which you do not have"):
            await project.run("apply_patch", input=patch(section))
    assert "Edited" in await project.run("apply_patch", input=patch(UPDATE))


async def test_a_mask_is_never_written(project):
    file = project.add("a.py", f'token = "{KEY}"\n')
    line = project.context.masker().masked(file.read_text()).strip()
    assert KEY not in line
    with pytest.raises(ToolError, match="stands for a secret"):
        await project.run("apply_patch", input=patch(f"*** Add File: b.py\n+{line}"))
    await project.run("apply_patch", input=patch(f"*** Update File: a.py\n-{line}\n+{line}  # ours"))
    assert tree(project.root) == {"a.py": f'token = "{KEY}"  # ours\n'}


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "cp1252")]
)
async def test_the_mark_the_encoding_and_the_line_ends_stay(project, mark, encoding):
    file = project.add("a.txt", mark + "alpha\r\ncafé".encode(encoding))
    await project.run("apply_patch", input=patch(UPDATE, "@@\n café\n+more"))
    assert file.read_bytes() == mark + "beta\r\ncafé\r\nmore".encode(encoding)


@pytest.mark.parametrize(
    ("text", "hunks", "result"),
    [
        (
            TWINS,
            "@@ class B:\n@@     def run(self):\n-        return 1\n+        return 2",
            TWINS[:-2] + "2\n",
        ),
        (TWINS, "@@ class A\n-        return 1\n+        return 2", TWINS.replace("1", "2", 1)),
        ("a\nb\nc\n", "@@ a\n-b\n+B\n@@ a\n-c\n+C", "a\nB\nC\n"),
        ("x\nx\n", "-x\n+y\n*** End of File", "x\ny\n"),
        ("a\nb\n", "@@ a\n+new", "a\nnew\nb\n"),
        ("a\nb\n", "@@\n+new", "a\nb\nnew\n"),
        ("", "+new", "new\n"),
        ("a\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+c\n", "a\n\nc\n"),
        ("a\nb\nc\n", "-a\n+A\n b\n@@\n b\n-c\n+C", "A\nb\nC\n"),
        ("if a:\n\tb\n", " if a:\n-    b\n+    c", "if a:\n\tc\n"),
        ("max = 1\nx = 1\n", "-x = 1\n+x = 2", "max = 1\nx = 2\n"),
    ],
)
def test_a_hunk_finds_its_place(text, hunks, result):
    assert applied(text, hunks) == result


@pytest.mark.parametrize(
    ("hunks", "why"),
    [
        ("-        return 1\n+x", r"several places \(lines 3, 6\)"),
        ("@@ def run(self):\n-        return 1\n+x", "several places"),
        ("@@ class C:\n-        return 1\n+x", "@@ is not in the file"),
        ("-class a:\n+x", "not in the file"),
        ("-class A:\n+x\n*** End of File", "not in the file"),
    ],
)
def test_a_hunk_is_never_placed_by_a_guess(hunks, why):
    with pytest.raises(ToolError, match=why):
        applied(TWINS, hunks)


@pytest.mark.parametrize("seed", range(5))
def test_a_random_patch_gives_the_file_that_it_describes(seed):
    chance = random.Random(seed)
    for _ in range(100):
        old, new, lines = [], [], []
        for number in range(chance.randint(1, 8)):
            kept, gone, fresh, between = (
                [chance.choice(["", " a", "\tb", "+", "@@", "é"]) for _ in range(chance.randint(0, 2))]
                for _ in range(4)
            )
            kept, fresh = [f"line {number}", *kept], [*fresh, "z"]
            old, new = old + kept + gone + between, new + kept + fresh + between
            lines += [
                "@@",
                *(sign + it for sign, part in zip(" -+", (kept, gone, fresh), strict=True) for it in part),
            ]
        end = chance.choice(["\n", "\r\n"])
        last = chance.choice(["", end]) if old[-1] and len(old) > 1 else end
        assert applied(end.join(old) + last, "\n".join(lines)) == end.join(new) + last


@pytest.mark.parametrize("seed", range(5))
def test_a_jumbled_patch_is_applied_or_explained(seed):
    chance = random.Random(seed)
    pieces = ["@@", "@@ a", " a", "-a", "-b", "+c", "", " ", "-", "*** End of File", "*** Move to: b", "?"]
    for _ in range(300):
        lines = chance.choices(pieces, k=chance.randint(1, 6))
        try:
            result = applied("a\n\nb\nkept\n", "\n".join(lines))
        except ToolError:
            continue
        assert "kept\n" in result
        assert result.count("c") == lines.count("+c")
