import builtins
import io
import os
from functools import partial

import pytest

from tests.workspace.undo.conftest import tree


@pytest.fixture(autouse=True)
def ignores_case(project, monkeypatch):
    """As the disks of macOS and Windows do. Elsewhere, names in the project are looked up that way."""
    if (project / "A.TXT").exists():
        return
    listdir, exists = os.listdir, partial(os.access, mode=os.F_OK, follow_symlinks=False)

    def on_disk(path):
        if isinstance(path, int) or not os.fsdecode(path).startswith(f"{project}/") or exists(path):
            return path
        folder, name = os.path.split(os.fspath(path))
        names = listdir(folder) if os.path.isdir(folder := on_disk(folder)) else ()
        return os.path.join(folder, next((it for it in names if it.lower() == name.lower()), name))

    def ignoring_case(function):
        def call(path, *rest, **options):
            if (folder := options.get("dir_fd", options.get("src_dir_fd"))) is None:
                return function(on_disk(path), *rest, **options)
            whole = os.path.join(os.readlink(f"/proc/self/fd/{folder}"), os.fsdecode(path))
            return function(os.path.basename(on_disk(whole)), *rest, **options)

        return call

    for name in (
        "access",
        "chmod",
        "listdir",
        "lstat",
        "mkdir",
        "open",
        "rename",
        "replace",
        "rmdir",
        "stat",
        "unlink",
    ):
        monkeypatch.setattr(os, name, ignoring_case(getattr(os, name)))
    for module in (builtins, io):
        monkeypatch.setattr(module, "open", ignoring_case(module.open))


def rename(desk, old, new):
    with desk.run() as run:
        run.before_command(lambda _: None)
        os.rename(desk.project / old, desk.project / "between")
        os.rename(desk.project / "between", desk.project / new)
        run.after_call()


def test_a_file_renamed_in_letter_case_gets_its_name_back(desk):
    before = tree(desk.project)
    rename(desk, "a.txt", "A.txt")
    after = tree(desk.project)
    assert (desk.undo(), tree(desk.project)) == ({}, before)
    assert (desk.undo(redo=True), tree(desk.project)) == ({}, after)


def test_a_folder_renamed_in_letter_case_keeps_its_files(desk):
    (desk.project / "src").mkdir()
    (desk.project / "src/b.txt").write_text("beta")
    rename(desk, "src", "Src")
    assert "letter case" in desk.undo()["Src"]
    assert desk.text("Src/b.txt") == "beta"


def move(desk, old, new):
    with desk.run() as run:
        run.before_tool([os.fsencode(desk.project / name) for name in (old, new)], lambda _: None)
        os.rename(desk.project / old, desk.project / new)
        run.after_call()


@pytest.mark.parametrize("named", ["a.txt", "a.TXT"])
def test_a_file_that_a_tool_renamed_in_letter_case_gets_its_name_back(desk, named):
    before = tree(desk.project)
    move(desk, named, "A.txt")
    after = tree(desk.project)
    assert (desk.undo(), tree(desk.project)) == ({}, before)
    assert (desk.undo(redo=True), tree(desk.project)) == ({}, after)


def test_a_folder_that_a_tool_renamed_in_letter_case_is_listed_as_left(desk):
    (desk.project / "src").mkdir()
    (desk.project / "src/b.txt").write_text("beta")
    move(desk, "src", "Src")
    assert "letter case" in desk.undo()["Src"]
    assert desk.text("Src/b.txt") == "beta"


def test_a_file_that_a_tool_deleted_under_another_spelling_comes_back(desk):
    with desk.run() as run:
        desk.tool(run, "rm a.txt", "A.TXT")
    assert (desk.undo(), desk.text("a.txt")) == ({}, "alpha\n")
