import os
import shutil

import pytest

from tests.fakes.wire import Answer, call
from tuppence.core.own_copies import ConflictError
from tuppence.workspace.content.stand_ins import with_stand_ins


async def test_both_sides_work_is_merged_whether_committed_or_not(repository, git, make, copies, lab, edit):
    copy = await make()
    for folder, first in ((copy.path, 1), (repository, 10)):
        edit(folder / "text.txt", first, "committed")
        git("commit", "-am", "Work", at=folder)
        edit(folder / "text.txt", first + 4, "not yet")
    index = (repository / ".git/index").read_bytes()
    assert (await copies.bring_in(lab.chat)).changed == ["text.txt"]
    lines = (repository / "text.txt").read_text().splitlines()
    assert [lines[it] for it in (0, 4, 9, 13)] == ["committed", "not yet"] * 2
    assert (repository / ".git/index").read_bytes() == index
    assert not await copies.unbrought(copy)


async def test_every_kind_of_change_arrives_and_is_undone_as_one(any_project, make, copies, lab):
    for name in ("old/gone.txt", "swap/inner.txt"):
        (any_project / name).parent.mkdir()
        (any_project / name).write_text(name)
    copy = await make()
    shutil.rmtree(copy.path / "old")
    shutil.rmtree(copy.path / "swap")
    (copy.path / "swap").write_bytes(b"\0\1")
    (copy.path / "text.txt").chmod(0o755)
    (copy.path / "a.txt").unlink()
    (copy.path / "a.txt").mkdir()
    (copy.path / "a.txt/link").symlink_to("../text.txt")
    await copies.bring_in(lab.chat)
    assert not (any_project / "old").exists()
    assert (any_project / "swap").read_bytes() == b"\0\1"
    assert os.access(any_project / "text.txt", os.X_OK)
    assert os.readlink(any_project / "a.txt/link") == "../text.txt"
    assert not await copies.unbrought(copy)
    assert not (await copies.undo_bring_in(lab.chat)).left
    assert (any_project / "a.txt").read_text() == "alpha\n"
    assert (any_project / "old/gone.txt").exists()
    assert not os.access(any_project / "text.txt", os.X_OK)


@pytest.mark.parametrize("renamer", ["copy", "project", "both"])
async def test_an_edit_follows_a_rename(any_project, make, copies, lab, edit, renamer):
    copy = await make()
    for side, folder, line in (("copy", copy.path, 1), ("project", any_project, 10)):
        edit(folder / "text.txt", line, side)
        if renamer in (side, "both"):
            (folder / "text.txt").rename(folder / "moved.txt")
    await copies.bring_in(lab.chat)
    lines = (any_project / "moved.txt").read_text().splitlines()
    assert (lines[0], lines[9], (any_project / "text.txt").exists()) == ("copy", "project", False)
    assert not await copies.unbrought(copy)
    assert await copies.resolve(lab.chat) == ""
    assert (copy.path / "moved.txt").read_text().splitlines() == lines
    assert not (copy.path / "text.txt").exists()


async def test_a_second_time_brings_only_what_is_new(any_project, make, copies, lab, edit):
    copy = await make()
    edit(copy.path / "text.txt", 1, "first")
    (copy.path / "unwanted.txt").write_text("x")
    await copies.bring_in(lab.chat)
    (any_project / "unwanted.txt").unlink()
    (file := any_project / "text.txt").write_text(file.read_text().replace("first", "reworded"))
    assert (await copies.bring_in(lab.chat)).changed == []
    edit(copy.path / "text.txt", 10, "second")
    assert (await copies.bring_in(lab.chat)).changed == ["text.txt"]
    assert file.read_text().splitlines()[0:10:9] == ["reworded", "second"]


@pytest.mark.parametrize("paths", [(), ("a.txt",)])
async def test_what_was_undone_can_be_brought_in_again(any_project, make, copies, lab, paths):
    copy = await make()
    for name in ("a.txt", "b.txt"):
        (copy.path / name).write_text("new")
    await copies.bring_in(lab.chat)
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id), paths=paths)
    again = list(paths) or ["a.txt", "b.txt"]
    assert (await copies.unbrought(copy)).files == again
    assert (await copies.bring_in(lab.chat)).changed == again
    assert (any_project / "a.txt").read_text() == "new"


async def test_a_conflict_changes_nothing_until_it_is_resolved(any_project, make, copies, lab, edit):
    copy = await make()
    edit(copy.path / "text.txt", 5, "agent")
    (copy.path / "new.txt").write_text("new")
    edit(any_project / "text.txt", 5, "user")
    (any_project / "a.txt").write_text("the user's")
    with pytest.raises(ConflictError) as raised:
        await copies.bring_in(lab.chat)
    assert raised.value.files == ["text.txt"]
    assert not (any_project / "new.txt").exists()
    assert "text.txt" in await copies.resolve(lab.chat)
    marked = "<<<<<<< this copy\nagent\n=======\nuser\n>>>>>>> the project\n"
    text = (copy.path / "text.txt").read_text()
    assert marked in text
    assert (copy.path / "a.txt").read_text() == "the user's"
    with pytest.raises(ConflictError, match="still marked"):
        await copies.bring_in(lab.chat)
    (copy.path / "text.txt").write_text(text.replace(marked, "both\n"))
    assert (await copies.bring_in(lab.chat)).changed == ["new.txt", "text.txt"]
    assert "line 4\nboth\nline 6" in (any_project / "text.txt").read_text()


async def test_a_change_that_the_user_has_made_too_needs_no_writing(repository, make, copies, lab, edit):
    copy = await make()
    for folder in (copy.path, repository):
        edit(folder / "text.txt", 2, "same")
    edit(repository / "text.txt", 15, "user")
    assert (await copies.bring_in(lab.chat)).changed == []
    assert not await copies.unbrought(copy)


async def test_merged_lines_do_not_count_as_an_earlier_runs(project, make, copies, lab, server):
    copy = await make()
    server.script(
        Answer(calls=[call("edit", path="a.txt", edits=[{"old": "alpha", "new": "agent"}])]), "Done."
    )
    await lab.send()
    (project / "a.txt").write_text("the\nuser's\n")
    await copies.resolve(lab.chat)
    earlier = (await lab.app.undo.runs(lab.chat.info.id))[:1]
    changes = await lab.app.changes.of_runs(earlier)
    assert (changes.added, changes.removed) == (1, 1)
    # The next bringing in would otherwise delete the user's lines.
    await lab.chat.restore(earlier)
    assert "user's" in (copy.path / "a.txt").read_text()


async def test_undoing_a_resolve_does_not_revert_the_users_work(any_project, make, copies, lab):
    await make()
    (any_project / "a.txt").write_text("the user's")
    await copies.resolve(lab.chat)
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert (await copies.bring_in(lab.chat)).changed == []


@pytest.mark.parametrize(
    ("agents", "users"),
    [(b"\0a", b"\0u"), (None, b"u\n"), (b"a\n", None), (b"\0a", None), (b"a\n", "folder")],
)
async def test_conflicts_that_are_not_about_lines(project, make, copies, lab, agents, users):
    copy = await make()
    for folder, content in ((copy.path, agents), (project, users)):
        (folder / "a.txt").unlink()
        if content == "folder":
            (folder / "a.txt").mkdir()
            (folder / "a.txt/inner").write_text("x")
        elif content:
            (folder / "a.txt").write_bytes(content)
    with pytest.raises(ConflictError):
        await copies.bring_in(lab.chat)
    assert "a.txt" in await copies.resolve(lab.chat)
    with pytest.raises(ConflictError):
        await copies.bring_in(lab.chat)
    for file in list(copy.path.iterdir()):
        file.unlink()
    (copy.path / "settled").write_text("s")
    assert "settled" in (await copies.bring_in(lab.chat)).changed


async def test_nothing_is_written_through_a_link(any_project, make, copies, lab, tmp_path):
    copy = await make()
    (copy.path / "out").mkdir()
    (copy.path / "out/x.txt").write_text("x")
    (outside := tmp_path / "outside").mkdir()
    (any_project / "out").symlink_to(outside)
    with pytest.raises(ConflictError):
        await copies.bring_in(lab.chat)
    assert os.listdir(outside) == []


async def test_settings_and_stand_ins_stay_in_the_copy(repository, git, make, copies, lab):
    git("config", "core.hooksPath", "tools/hooks")
    copy = await make()
    protected = [".mcp.json", ".claude/settings.json", "tools/hooks/pre-commit", ".zed.set-aside/tasks.json"]
    for name in (*protected, "fine.txt"):
        (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
        (copy.path / name).write_text("x")
    (copy.path / "settings.txt").write_bytes(with_stand_ins(b"API_KEY=k8Zq2LmN4vXw9RtY\n"))
    result = await copies.bring_in(lab.chat)
    assert (result.changed, set(result.held)) == (["fine.txt"], {*protected, "settings.txt"})
    assert (await copies.bring_in(lab.chat, [".mcp.json", "settings.txt"])).changed == [".mcp.json"]
    assert len((await copies.unbrought(copy)).files) == 4


async def test_a_set_aside_file_comes_only_under_its_own_name(repository, make, copies, lab):
    (aside := (await make()).path / ".mcp.json.set-aside").write_text("{}")
    result = await copies.bring_in(lab.chat, [aside.name])
    assert (result.changed, result.acceptable) == ([], [])
    aside.rename(aside.with_name(".mcp.json"))
    acceptable = (await copies.bring_in(lab.chat)).acceptable
    assert (await copies.bring_in(lab.chat, acceptable)).changed == [".mcp.json"]


@pytest.mark.parametrize("autocrlf", ["false", "true"])
async def test_a_stash_in_the_copy_wipes_none_of_the_users_work(repository, git, make, copies, lab, autocrlf):
    git("config", "core.autocrlf", autocrlf)
    for name in ("text.txt", "notes.txt"):
        (repository / name).write_text("mine\n")
    copy = await make()
    git("stash", "--include-untracked", at=copy.path)
    (copy.path / "a.txt").write_text("agent\n")
    result = await copies.bring_in(lab.chat)
    assert (result.changed, result.acceptable) == (["a.txt"], ["notes.txt", "text.txt"])
    assert (await copies.bring_in(lab.chat, result.acceptable)).changed == ["notes.txt", "text.txt"]


async def test_ordinary_changes_to_uncommitted_files_are_brought_in(repository, make, copies, lab):
    for name in ("text.txt", "notes.txt"):
        (repository / name).write_text("mine\n")
    copy = await make()
    (copy.path / "notes.txt").unlink()
    (copy.path / "text.txt").write_text("ours\n")
    (copy.path / "a.txt").chmod(0o755)
    assert (await copies.bring_in(lab.chat)).changed == ["a.txt", "notes.txt", "text.txt"]


@pytest.mark.parametrize("way", [("checkout", "."), ("stash", "-u")])
async def test_work_that_git_took_back_can_be_brought_in_again(repository, git, make, copies, lab, edit, way):
    copy = await make()
    edit(copy.path / "text.txt", 1, "first")
    edit(repository / "text.txt", 9, "mine")
    (copy.path / "new.txt").write_text("new")
    await copies.bring_in(lab.chat)
    git(*way)
    assert "text.txt" in (await copies.unbrought(copy)).files
    for old, new in (("first", "second"), ("second", "third")):
        (file := copy.path / "text.txt").write_text(file.read_text().replace(old, new))
        await copies.bring_in(lab.chat)
        assert (repository / "text.txt").read_text() == file.read_text()
    assert (repository / "new.txt").exists()
    assert not await copies.unbrought(copy)


async def test_one_file_that_the_user_reverted_stays_so(repository, git, make, copies, lab):
    copy = await make()
    for name in ("a.txt", "text.txt"):
        (copy.path / name).write_text("agent\n")
    await copies.bring_in(lab.chat)
    git("checkout", "a.txt")
    assert (await copies.bring_in(lab.chat)).changed == []
