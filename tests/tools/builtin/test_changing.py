import codecs
import errno
import os
import sys

import pytest

from tuppence.core.actions import FileDiff, Hunk
from tuppence.core.errors import ToolError


def utf16(text):
    return codecs.BOM_UTF16_BE + text.encode("utf-16-be")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nC\nd", b"a\r\nb\nC\r\nd\n"),
        (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
        *((mark + b"\ta\n", "  a\n", "  b\n", mark + b"\tb\n") for mark in (b"", codecs.BOM_UTF8)),
        (utf16("a\r\né\r\n"), "a\né", "😀\né", utf16("😀\r\né\r\n")),
        (b"n=1\n# caf\xe9\x81\n", "1", "2", b"n=2\n# caf\xe9\x81\n"),
        (b"# caf\xe9\n", "café", "thé", b"# th\xe9\n"),
        (b"all:\n\tcc a.c\n", "    cc a.c", "    cc b.c\n    strip b", b"all:\n\tcc b.c\n\tstrip b\n"),
    ],
)
async def test_an_edit_changes_only_the_bytes_asked_for(project, before, old, new, after):
    path = project.add("a", before)
    await project.edit("a", old, new)
    assert path.read_bytes() == after


async def test_an_unknown_code_page_is_not_guessed_at(project):
    path = project.add("a", "да".encode("cp1251"))
    with pytest.raises(ToolError, match="code page is unknown"):
        await project.edit("a", "ä", "é")
    assert path.read_bytes() == "да".encode("cp1251")


async def test_edits_apply_in_order_all_or_none(project):
    path = project.add("a", "a a b\n")
    edits = [{"old": "a", "new": "c", "all": True}, {"old": "c b", "new": "d"}]
    with pytest.raises(ToolError, match="Edit 3 of 3"):
        await project.run("edit", path="a", edits=[*edits, {"old": "z", "new": ""}])
    action = await project.prepare("edit", path="a", edits=edits)
    assert path.read_text() == "a a b\n"
    assert action.diffs == (FileDiff("a", (Hunk(1, 1, ("-a a b", "+c d")),), 1, 1),)
    assert (await action.run()).diffs == action.diffs
    assert path.read_text() == "c d\n"


async def test_editing_through_a_link_keeps_the_link(project):
    real = project.add("real/cfg", "a\n")
    (project / "cfg").symlink_to("real/cfg")
    await project.edit("cfg", "a", "b")
    assert (project / "cfg").is_symlink()
    assert real.read_text() == "b\n"


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("new", ["", "something longer"])
async def test_owner_mode_attributes_and_hard_links_survive(project, linked, new):
    path = other = project.add("run", "old\n")
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    path.chmod(0o2750)
    if sys.platform == "linux":
        os.setxattr(path, "user.note", b"kept")
    if linked:
        (other := project / "twin").hardlink_to(path)
    before = path.stat()
    await project.edit("run", "old", new)
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert other.read_text() == f"{new}\n"
    assert sys.platform != "linux" or os.getxattr(path, "user.note") == b"kept"


@pytest.mark.parametrize(("linked", "failing"), [(False, 1), (True, 1), (True, 2)])
async def test_a_failed_write_leaves_the_old_file(project, monkeypatch, linked, failing):
    path = project.add("a", "old\n")
    if linked:
        (project / "../twin").hardlink_to(path)
    calls = []

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(ToolError, match="No space"):
        await project.edit("a", "old", "much longer")
    assert path.read_text() == "old\n"
    assert os.listdir(project.root) == ["a"]


async def test_a_read_only_file_stays_as_it_is(project):
    project.add("a").chmod(0o444)
    with pytest.raises(ToolError, match="read-only"):
        await project.edit("a", "x", "y")


async def test_a_file_changed_since_it_was_read_must_be_read_again(project):
    path = project.add("a", "one\n")
    await project.run("read", path="a")
    project.add("a", "one\nmine\n")
    with pytest.raises(ToolError, match="Read it again"):
        await project.edit("a", "one", "1")
    with pytest.raises(ToolError, match="Read it again"):
        await project.run("write", path="a", content="1\n")
    await project.run("read", path="a")
    await project.edit("a", "one", "1")
    await project.edit("a", "1", "2")
    assert path.read_text() == "2\nmine\n"


@pytest.mark.parametrize(
    ("tool", "arguments", "touched"),
    [
        ("edit", {"path": "d/a", "edits": [{"old": "x", "new": "y"}]}, "d/a"),
        ("write", {"path": "new", "content": "y"}, "new"),
        ("move", {"source": "d/a", "destination": "new"}, "new"),
        ("delete", {"paths": ["d"]}, "d/a"),
        ("delete", {"paths": ["d"]}, "d/new"),
    ],
)
async def test_work_saved_while_the_card_is_open_is_kept(project, tool, arguments, touched):
    project.add("d/a")
    action = await project.prepare(tool, **arguments)
    path = project.add(touched, "x\nmine\n")
    with pytest.raises(ToolError, match=r"changed while|already exists"):
        await action.run()
    assert path.read_text() == "x\nmine\n"


async def test_write_replaces_only_what_was_read_in_full(project):
    path = project.add("a", b"\xef\xbb\xbfone\r\ntwo\r\n")
    with pytest.raises(ToolError, match="have not read it"):
        await project.run("write", path="a", content="")
    await project.run("read", path="a", limit=1)
    with pytest.raises(ToolError, match="line 2 is the first unread"):
        await project.run("write", path="a", content="")
    await project.run("read", path="a", offset=2)
    await project.run("write", path="a", content="one\n2\n")
    assert path.read_bytes() == b"\xef\xbb\xbfone\r\n2\r\n"


async def test_an_edit_is_no_licence_to_replace_an_unread_file(project):
    project.add("a", "x\nunseen\n")
    await project.edit("a", "x", "y")
    with pytest.raises(ToolError, match="have not read"):
        await project.run("write", path="a", content="")


async def test_the_models_own_file_stays_its_own_after_a_move(project):
    await project.run("write", path="a/b/c", content="1\n")
    await project.run("move", source="a", destination="x/y")
    await project.run("write", path="x/y/b/c", content="2\n")
    await project.run("move", source="x/y/b/c", destination="x/")
    assert (project / "x/c").read_text() == "2\n"


async def test_move_never_overwrites(project):
    project.add("d/a")
    project.add("b", "kept")
    (project / "dangling").symlink_to("nowhere")
    await project.run("mkdir", path="empty/inner")
    for source, destination in [("d/a", "b"), ("d/a", "dangling"), ("d", "empty/inner"), ("b", "b")]:
        with pytest.raises(ToolError, match="already exists"):
            await project.run("move", source=source, destination=destination)
    with pytest.raises(ToolError, match="into itself"):
        await project.run("move", source="d", destination="d/e/f")
    assert (project / "b").read_text() == "kept"


async def test_delete_takes_links_and_not_their_targets(project):
    kept = project.add("../sibling/kept")
    project.add("d/a")
    (project / "d/link").symlink_to(kept.parent)
    (project / "link").symlink_to(kept.parent)
    with pytest.raises(ToolError, match="does not exist"):
        await project.run("delete", paths=["d", "missing"])
    await project.run("delete", paths=["d", "d/a", "link/"])
    assert os.listdir(project.root) == []
    assert kept.exists()


@pytest.mark.parametrize(
    ("encoding", "old", "new"),
    [("cp1251", "да", "нет"), ("shift_jis", "表", "示す"), ("cp1252", "é", "ü€"), ("utf-16-le", "a", "é")],
)
async def test_a_file_read_in_its_code_page_is_edited_in_it(project, encoding, old, new):
    path = project.add("a", f"{old}\r\n".encode(encoding))
    assert await project.run("read", path="a", encoding=encoding) == f"{old}\n"
    await project.edit("a", old, new)
    assert path.read_bytes() == f"{new}\r\n".encode(encoding)


async def test_a_code_page_that_does_not_fit_is_refused(project):
    project.add("a", "да".encode("cp1251"))
    for encoding, words in (("ascii", "bytes are not ascii"), ("base64", "no encoding")):
        with pytest.raises(ToolError, match=words):
            await project.run("read", path="a", encoding=encoding)
    await project.run("read", path="a", encoding="cp1251")
    with pytest.raises(ToolError, match="cp1251 has no '表'"):
        await project.edit("a", "да", "表")
